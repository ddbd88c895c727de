#include "models/fabric/reduction_trees.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/errors.h"
#include "models/fabric/fabric.h"
#include "models/link/lane_tables.h"
#include "models/sharp/aggregation_node.h"

namespace inflight {
namespace {

/// A slot must be able to hold a whole packet.
std::int64_t whole_slots(const FabricConfig& config) {
  return std::min(config.sharp.slots, config.sharp.buffer / config.link.mtu);
}

}  // namespace

ReductionTrees::ReductionTrees(Fabric& fabric)
    : fabric_(fabric), nodes_(fabric.topology().size()) {}

ReductionTrees::~ReductionTrees() = default;

void ReductionTrees::add_node(int device, LocalAgent::Ports& ports) {
  const Topology::Device& own = fabric_.topology().devices[device];
  const FabricConfig& config = fabric_.config();
  nodes_[device] = std::make_unique<AggregationNode>(
      AggregationNode::Place{own.name, own.lid, static_cast<int>(own.ports.size()), config.link.mtu,
                             fabric_.plan().devices.make_reducer},
      config.sharp, config.hca.transport, ports, fabric_.runtime());
  ports.attach(own.lid, *nodes_[device]);
}

void ReductionTrees::refuse_without_nodes(TreeGrant::Kind& kind) const {
  for (const TreePlan& tree : kind.rails) {
    for (const auto& [device, slots] : tree.switches) {
      if (node(device) == nullptr)
        kind.refusal = fabric_.topology().devices[device].name + " has no aggregation node";
    }
  }
  if (!kind.refusal.empty()) kind.rails.clear();
}

std::string ReductionTrees::why_no_reduction_lane(std::uint8_t level) const {
  const LaneTables tables(fabric_.config().link);
  const auto last = static_cast<VirtualLane>(fabric_.config().link.lanes - 1);
  if (tables.lane_of[level] + (fabric_.topology().steps_lanes ? 1 : 0) >= last) {
    return fmt::format(
        "streaming needs the last lane to itself, and service level {} uses it; raise link.lanes",
        level);
  }
  return tables.serves(last)
             ? ""
             : fmt::format("streaming uses lane {}, which no arbitration table gives weight", last);
}

std::vector<TreeGrant> ReductionTrees::reserve(std::vector<TreeRequest> requests,
                                               std::uint8_t service_level) {
  if (std::exchange(has_reserved_, true)) throw InternalError("trees are reserved only once");
  if (fabric_.config().link.is_ethernet()) {
    TreeGrant none;
    none.streaming.refusal = none.low_latency.refusal =
        "an Ethernet switch has no aggregation node";
    return std::vector<TreeGrant>(requests.size(), none);
  }
  for (TreeRequest& request : requests) {
    request.service_level = request.service_level.value_or(service_level);
    request.wants_streaming =
        request.wants_streaming && why_no_reduction_lane(*request.service_level).empty();
  }
  const SharpConfig& sharp = fabric_.config().sharp;
  std::vector<TreeGrant> grants =
      grant_trees(fabric_.topology(), requests,
                  {sharp.version, sharp.radix, sharp.job_quota, whole_slots(fabric_.config()),
                   sharp.low_latency.operations, sharp.low_latency.group_operations});
  for (std::size_t index = 0; index < grants.size(); ++index) {
    const std::uint8_t level = *requests[index].service_level;
    if (std::string no_lane = why_no_reduction_lane(level); !no_lane.empty())
      grants[index].streaming.refusal = std::move(no_lane);
    for (TreeGrant::Kind* kind : {&grants[index].streaming, &grants[index].low_latency}) {
      for (std::size_t rail = 0; rail < kind->rails.size(); ++rail) {
        kind->rails[rail].service_level = level;
        kind->rails[rail].members = requests[index].rails[rail];
      }
      refuse_without_nodes(*kind);
    }
  }
  return grants;
}

OpenTree ReductionTrees::open(const TreePlan& plan, bool is_low_latency,
                              const std::function<CompletionHandler&(int hca)>& handler) {
  const SharpConfig& sharp = fabric_.config().sharp;
  const std::uint8_t level = plan.service_level;
  const VirtualLane data_lane = LaneTables(fabric_.config().link).lane_of[level];
  OpenTree opened{{},
                  &logs_.emplace_back(),
                  kNever,
                  is_low_latency ? std::min(sharp.low_latency.payload, fabric_.config().link.mtu)
                                 : fabric_.config().link.mtu,
                  {}};
  TreeNode::Config shape{
      0,
      kNever,
      opened.slot_payload,
      is_low_latency,
      level,
      data_lane,
      is_low_latency ? data_lane : static_cast<VirtualLane>(fabric_.config().link.lanes - 1),
      opened.log};
  std::map<int, TreeNode*> nodes;
  for (const auto& [device, slots] : plan.switches) {
    shape.slots = is_low_latency ? slots : sharp.slots * slots / whole_slots(fabric_.config());
    if (!is_low_latency) shape.memory = sharp.buffer * slots / whole_slots(fabric_.config());
    opened.least_memory = std::min(opened.least_memory, shape.memory);
    nodes[device] = &node(device)->add_tree(shape);
  }

  std::map<int, CableEnd> parent_of;
  for (const auto& [child, port] : plan.edges) parent_of[child] = fabric_.far_end({child, port});
  std::map<int, std::vector<int>> ranks_below;
  for (int rank = 0; rank < static_cast<int>(plan.members.size()); ++rank) {
    for (int at = plan.members[rank]; parent_of.count(at) != 0; at = parent_of[at].device)
      ranks_below[at].push_back(rank);
  }

  for (const auto& [child, child_port] : plan.edges) {
    const CableEnd parent = parent_of[child];
    const bool is_switch = fabric_.topology().is_switch(child);
    const Endpoint above =
        node(parent.device)
            ->add_child(*nodes.at(parent.device), parent.port, ranks_below[child], is_switch);
    Endpoint below;
    if (is_switch) {
      below = node(child)->add_parent(*nodes.at(child), child_port);
      node(child)->connect(below.queue_pair, above);
    } else {
      QueuePairOptions options;
      options.service_level = level;
      options.reduction_lane = shape.contribution_lane;
      options.extension_bytes = sharp.header;
      below = fabric_.hca(child).create_queue_pair(handler(child), options);
      fabric_.hca(child).connect(below.queue_pair, above);
      opened.queue_pairs[child] = below.queue_pair;
    }
    node(parent.device)->connect(above.queue_pair, below);
    opened.endpoints.insert(opened.endpoints.end(), {above, below});
  }
  for (const auto& [device, part] : nodes) part->attach_twin();
  return opened;
}

}  // namespace inflight
