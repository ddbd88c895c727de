#pragma once

#include <deque>
#include <string>
#include <vector>

#include "models/base/random.h"
#include "models/sharp/tree_node.h"
#include "models/stats/metrics.h"

namespace inflight {

/// A switch's reduction engine: an endpoint of reliable connections, whose trees share its ALUs and
/// its memory. docs/sharp.md has the diagram, and says what is timed and what is left out.
class AggregationNode final : public LocalAgent {
 public:
  struct Place {
    std::string name;  ///< Of the switch.
    Lid lid;
    int ports;
    Bytes mtu;
    ReducerMaker make_reducer = {};
  };

  AggregationNode(const Place& place, const SharpConfig& config, const TransportConfig& transport,
                  LocalAgent::Ports& ports, Runtime& runtime);

  TreeNode& add_tree(const TreeNode::Config& config);
  /// Each opens a connection of one of its trees, to the neighbour on `port`. Children are in their
  /// fixed order. `members` are the HCAs at or below the child.
  Endpoint add_child(TreeNode& tree, int port, std::vector<int> ranks, bool is_switch);
  Endpoint add_parent(TreeNode& tree, int port);
  void connect(std::uint32_t queue_pair, const Endpoint& remote);

  void on_packet(int port, Packet& packet) override;
  void on_leave(const Packet& packet) override;

  void report(Statistics& node) const;
  /// Sample::Levels or Sample::Peaks.
  void sample(Statistics& node, Sample part);
  void describe_unfinished(std::vector<std::string>& lines) const;

 private:
  struct Neighbour {
    TreeNode* tree;
    int number;
    TreeLink* link;
  };

  void attach_reducer();
  Endpoint next_endpoint();
  void add_neighbour(TreeNode& tree, int number);

  Place place_;
  AggregationCore core_;
  std::deque<TreeNode> trees_;
  std::vector<Neighbour> neighbours_;  ///< By queue pair, from the first.
  RandomStream random_;
  bool is_paced_by_streams_ = false;  ///< Into a Reducer that drives.
};

}  // namespace inflight
