#pragma once

#include "models/topology/switch_graph.h"

namespace inflight {

/// Up*/down* routing. Switches are ranked, and a path climbs and then descends, but never climbs
/// again, so no cycle of channels can close. A forwarding table cannot tell where a packet came
/// from, so a switch that can descend to the target always does.
class UpDown : public PathFinder {
 public:
  /// Ranks the switches by level if they form a tree with a switch above all leaves. Without
  /// multicast, a switch above each pair of leaves is enough. Otherwise it ranks as rooted() does.
  static UpDown for_fabric(const Topology& topology, const SwitchGraph::Filter& keep);
  /// Ranks by the distance from one root in each connected part. That works for any graph.
  static UpDown rooted(SwitchGraph graph);

  const SwitchGraph& graph() const { return graph_; }
  int part_of(int at) const { return part_of_[at]; }
  /// The sets of switches that are joined, each from the lowest rank to the highest.
  const std::vector<std::vector<int>>& parts() const { return parts_; }

  void find_ports_toward(int leaf, const Sink& sink) override;
  /// Finds the ports toward any of `targets`, which must be in one connected part.
  void find_ports_toward_any(const std::vector<int>& targets, const Sink& sink);

  /// A shallow tree that only descends from its root.
  std::vector<Branch> span(const std::vector<int>& ends, std::size_t variant) override;

 private:
  /// A greater height is a higher rank; ties go to the later switch.
  UpDown(SwitchGraph graph, const std::vector<int>& heights);

  bool has_switch_above_all_leaves() const;
  bool has_switch_above_any_two_leaves();
  /// Fills descent_ for the targets' part.
  void measure_descents(const std::vector<int>& targets);

  SwitchGraph graph_;
  std::vector<std::vector<SwitchGraph::Link>> ups_;
  std::vector<std::vector<SwitchGraph::Link>> downs_;
  std::vector<std::vector<int>> parts_;
  std::vector<int> part_of_;
  std::vector<int> descent_;  ///< Hops to a target, downward only.
  std::vector<int> hops_;     ///< Hops to a target on a legal path.
};

}  // namespace inflight
