#include "testbenches/run/collective_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/fabric/fabric.h"
#include "models/fabric/reduction_trees.h"
#include "models/link/runtime.h"
#include "models/nccl/pairwise.h"
#include "testbenches/run/algorithm_choice.h"
#include "testbenches/run/memory_estimates.h"
#include "testbenches/run/message_groups.h"

namespace inflight {
namespace {

CollectiveCall call_for(const Collective& collective, int members) {
  CollectiveCall call{0,       collective.kind,  collective.type,
                      members, collective.bytes, collective.root};
  if (!collective.parts.empty()) call.parts = &collective.parts;
  if (reduces(call.kind)) call.op = collective.op;
  if (call.kind == CollectiveKind::Barrier) {
    call.kind = CollectiveKind::AllReduce;
    call.type = DataType::Int32;
    call.op = ReduceOp::Sum;
    call.bytes = size_of(call.type);
  }
  return call;
}

bool needs_trees(const CollectivePlan& plan, const PlannedCall& planned) {
  return planned.algorithm != nullptr &&
         planned.algorithm->needs_trees(plan.communicators[planned.communicator]->layout());
}

void require_gpu_hosts(const std::vector<int>& placement, const Gpus& gpus) {
  const Topology& topology = gpus.fabric().topology();
  for (const int gpu : placement) {
    const int node = gpus.node_of(gpu);
    if (node < topology.gpu_nodes()) continue;
    throw InputError(fmt::format(
        "a rank is placed on node {}, but {} has only {}, and the host of {} is taken to have no "
        "GPUs; use fewer nodes, or if it has GPUs, lower node.hcas or give it a name like theirs",
        node, gpus.fabric().config().shape.file, counted(topology.gpu_nodes(), "GPU host"),
        topology.devices[topology.first_hca_of(node)].name));
  }
}

struct TreeDemand {
  Communicator* communicator;
  double traffic;
  TreeRequest request;
};

std::vector<TreeDemand> tree_demands_of(const CollectivePlan& plan, int job) {
  std::map<int, TreeDemand> by_communicator;
  for (const PlannedCall& planned : plan.calls) {
    if (!needs_trees(plan, planned)) continue;
    const auto [entry, is_new] = by_communicator.try_emplace(planned.communicator);
    TreeDemand& demand = entry->second;
    if (is_new) {
      Communicator& communicator = *plan.communicators[planned.communicator];
      demand = {&communicator,
                0,
                {communicator.rails(), job, false, false, plan.sharp_quota,
                 static_cast<std::uint8_t>(communicator.gpus().config().service_level)}};
    }
    demand.traffic += static_cast<double>(planned.call.whole_bytes()) * planned.call.members;
    (planned.is_low_latency ? demand.request.wants_low_latency : demand.request.wants_streaming) =
        true;
  }
  std::vector<TreeDemand> demands =
      transformed(by_communicator, [](const auto& entry) { return entry.second; });
  stable_sort_by(demands, [](const TreeDemand& demand) { return -demand.traffic; });
  return demands;
}

}  // namespace

void grant_trees(const std::vector<CollectivePlan*>& jobs, Fabric& fabric) {
  std::vector<Communicator*> communicators;
  std::vector<TreeRequest> requests;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    for (TreeDemand& demand : tree_demands_of(*jobs[job], static_cast<int>(job))) {
      communicators.push_back(demand.communicator);
      requests.push_back(std::move(demand.request));
    }
  }
  const std::vector<TreeGrant> grants = fabric.trees().reserve(std::move(requests), 0);
  for (std::size_t index = 0; index < grants.size(); ++index)
    communicators[index]->join_trees(grants[index]);
  for (CollectivePlan* plan : jobs) {
    for (PlannedCall& planned : plan->calls) {
      if (needs_trees(*plan, planned)) choose_algorithm(*plan, planned, plan->wanted, true);
    }
  }
  require_memory_for_calls(jobs, fabric.runtime().payload);
}

std::string require_algorithm(const std::string& name, const Algorithms& algorithms) {
  std::vector<std::string> names = algorithms.names();
  names.insert(names.begin(), {"auto", "sharp"});
  return names[choose("algorithm", name, names)];
}

CollectivePlan plan_collectives(const Workload& workload, const std::vector<int>& placement,
                                const std::string& wanted, const Algorithms& algorithms,
                                Gpus& gpus) {
  require_gpu_hosts(placement, gpus);
  require_memory_for_workload(workload);
  CollectivePlan plan;
  plan.wanted = require_algorithm(wanted, algorithms);
  plan.algorithms = &algorithms;
  for (const Group& group : workload.groups) {
    plan.communicators.push_back(std::make_unique<Communicator>(
        gpus, transformed(group.ranks, [&](int rank) { return placement[rank]; })));
  }
  for (const Collective& collective : workload.collectives) {
    PlannedCall& planned = plan.calls.emplace_back();
    planned.call = call_for(collective, plan.communicators[collective.group]->layout().size());
    planned.communicator = collective.group;
  }
  MessageGroups groups(workload, placement, plan, gpus);
  std::map<std::pair<int, int>, int> pairs;
  for (const Message& message : workload.messages) {
    PlannedCall& planned = plan.calls.emplace_back();
    planned.call = {0, CollectiveKind::Broadcast, DataType::Uint8, 2, message.bytes};
    planned.call.is_message = true;
    planned.communicator = -1;
    if (message.mode != Message::Mode::Library) continue;
    const auto [pair, is_new] =
        pairs.try_emplace({message.from, message.to}, static_cast<int>(plan.communicators.size()));
    if (is_new)
      plan.communicators.push_back(std::make_unique<Communicator>(gpus, groups.gpus_of(message)));
    planned.communicator = pair->second;
    const GroupLayout& own = plan.communicators[pair->second]->layout();
    const GroupLayout& group = groups.layout_of(message);
    planned.algorithm = algorithms.find("pairwise").get();
    planned.tuning = tune_message(message.bytes, own.nodes() == 1, group);
    planned.spans_nodes = group.nodes() > 1;
  }

  std::uint32_t id = 0;
  for (PlannedCall& planned : plan.calls) {
    planned.call.id = id++;
    if (planned.call.is_message) continue;
    planned.spans_nodes = plan.communicators[planned.communicator]->layout().nodes() > 1;
    choose_algorithm(plan, planned, planned.call.members > 1 ? plan.wanted : "auto", false);
  }
  return plan;
}

}  // namespace inflight
