#include "models/topology/aggregation_manager.h"

#include <algorithm>

#include "models/topology/tree_planner.h"

namespace inflight {
namespace {

std::int64_t quota_of(const AggregationLimits& limits, std::int64_t whole) {
  return static_cast<std::int64_t>(limits.job_quota * static_cast<double>(whole) + 1e-9);
}

std::int64_t trees_per_subnet(const AggregationLimits& limits) {
  return limits.version == "v2" ? 63 : 511;
}

TreeRules streaming_rules(const AggregationLimits& limits) {
  TreeRules rules{limits.slots,
                  quota_of(limits, limits.slots),
                  trees_per_subnet(limits),
                  limits.radix,
                  true,
                  "sharp.buffer and sharp.slots leave no slot for another tree"};
  if (limits.version == "v2") {
    rules.trees_per_switch = 1;
    rules.shortage = "SHARP v2 locks a whole switch for one streaming tree";
  }
  return rules;
}

TreeRules low_latency_rules(const AggregationLimits& limits) {
  return {limits.operations / limits.group_operations,
          quota_of(limits, limits.operations) / limits.group_operations,
          trees_per_subnet(limits),
          limits.radix,
          false,
          "sharp.llt.operations are all granted"};
}

TreeGrant::Kind grant(TreePlanner& planner, const TreeRequest& request) {
  TreeGrant::Kind granted;
  for (const std::vector<int>& hcas : request.rails) {
    TreePlan tree = planner.plan(hcas, request.job);
    if (!tree.refusal.empty()) {
      for (const TreePlan& earlier : granted.rails) planner.give_back(earlier, request.job);
      return {{}, tree.refusal};
    }
    granted.rails.push_back(std::move(tree));
  }
  return granted;
}

}  // namespace

std::vector<TreeGrant> grant_trees(const Topology& topology,
                                   const std::vector<TreeRequest>& requests,
                                   const AggregationLimits& limits) {
  TreePlanner streaming(topology, streaming_rules(limits));
  TreePlanner low_latency(topology, low_latency_rules(limits));
  std::vector<TreeGrant> grants(requests.size());
  const auto limits_of = [&](const TreeRequest& request) {
    AggregationLimits own = limits;
    own.job_quota = request.job_quota.value_or(limits.job_quota);
    return own;
  };
  for (std::size_t index = 0; index < requests.size(); ++index) {
    streaming.limit_job(streaming_rules(limits_of(requests[index])).job_trees_per_switch);
    low_latency.limit_job(low_latency_rules(limits_of(requests[index])).job_trees_per_switch);
    if (requests[index].wants_streaming)
      grants[index].streaming = grant(streaming, requests[index]);
    if (requests[index].wants_low_latency)
      grants[index].low_latency = grant(low_latency, requests[index]);
  }
  for (std::size_t index = 0; index < requests.size(); ++index) {
    for (TreePlan& tree : grants[index].streaming.rails) {
      for (auto& [device, slots] : tree.switches) {
        slots = std::min(limits.slots / streaming.trees_on(device),
                         quota_of(limits_of(requests[index]), limits.slots) /
                             streaming.trees_on(device, requests[index].job));
      }
    }
    for (TreePlan& tree : grants[index].low_latency.rails) {
      for (TreePlan::Reservation& each : tree.switches) each.slots = limits.group_operations;
    }
  }
  return grants;
}

}  // namespace inflight
