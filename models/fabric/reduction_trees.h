#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "models/hca/verbs.h"
#include "models/sharp/reduction_log.h"
#include "models/switch/local_agent.h"
#include "models/topology/aggregation_manager.h"

namespace inflight {

class AggregationNode;
class Fabric;

/// A reduction tree, as its members see it.
struct OpenTree {
  std::map<int, std::uint32_t> queue_pairs;  ///< By HCA.
  ReductionLog* log = nullptr;
  Bytes least_memory = 0;  ///< That it has in any switch.
  Bytes slot_payload = 0;
  std::vector<Endpoint> endpoints;  ///< Of all its connections.
};

/// A fabric's aggregation nodes, and the trees that are set up on them. Setting up takes no
/// simulated time.
class ReductionTrees {
 public:
  explicit ReductionTrees(Fabric& fabric);
  ~ReductionTrees();

  /// Gives that switch an aggregation node.
  void add_node(int device, LocalAgent::Ports& ports);
  /// Null for a device that has none.
  AggregationNode* node(int device) const { return nodes_[device].get(); }

  /// Plans all the trees of a run at once, since they share cables and slots. Results will come on
  /// `service_level`, unless a request has its own.
  std::vector<TreeGrant> reserve(std::vector<TreeRequest> requests, std::uint8_t service_level);
  OpenTree open(const TreePlan& plan, bool is_low_latency,
                const std::function<CompletionHandler&(int hca)>& handler);

 private:
  std::string why_no_reduction_lane(std::uint8_t level) const;
  void refuse_without_nodes(TreeGrant::Kind& kind) const;

  Fabric& fabric_;
  std::vector<std::unique_ptr<AggregationNode>> nodes_;  ///< By device.
  std::deque<ReductionLog> logs_;
  bool has_reserved_ = false;
};

}  // namespace inflight
