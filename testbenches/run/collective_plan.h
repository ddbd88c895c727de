#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "models/nccl/communicator.h"
#include "traces/workload/workload.h"

namespace inflight {

/// A collective or a message of a workload, and how it will run.
struct PlannedCall : ScheduledCall {
  int communicator = 0;
  bool spans_nodes = false;   ///< Whether the group that makes it does.
  std::string fallback = {};  ///< Why the algorithm asked for is not the one used, if it is not.
};

/// Roughly in proportion to the time that it takes to simulate.
inline double work_of(const CollectiveCall& call) {
  return static_cast<double>(call.whole_bytes() + 4 * kKiB) * (call.members - 1);
}

/// How a workload's communication maps onto a fabric.
struct CollectivePlan {
  /// One for each group, then one for each ordered pair of ranks that exchange messages.
  /// A pair has the GPU whose HCA sends as a third member, if that is another.
  std::vector<std::unique_ptr<Communicator>> communicators;
  /// The collectives, then the messages. One that is plain RDMA has no algorithm.
  std::vector<PlannedCall> calls;
  std::string wanted;
  const Algorithms* algorithms = nullptr;
  std::optional<double> sharp_quota;

  struct Offload {
    const CollectiveAlgorithm* algorithm;
    Tuning tuning;
  };
  /// What "sharp" has chosen: by a group's members, nodes, rails and their rate, and by the call.
  std::map<std::tuple<int, int, int, double, CollectiveKind, DataType, ReduceOp, Bytes>, Offload>
      fastest_offloads;
};

/// Gives each call the algorithm called `wanted` where that can run it, and otherwise or for "auto"
/// the one that NCCL's tuner would. "sharp" is the fastest of those that use SHARP.
/// `workload`, `algorithms` and `gpus` must outlive the plan. `placement` has each rank's GPU.
CollectivePlan plan_collectives(const Workload& workload, const std::vector<int>& placement,
                                const std::string& wanted, const Algorithms& algorithms,
                                Gpus& gpus);

/// Reserves the reduction trees of all jobs: in their order, and within each, first for the groups
/// with the most to reduce. A call that gets none is given another algorithm. Throws
/// InputError if the calls, as they will then run, cannot fit in memory.
void grant_trees(const std::vector<CollectivePlan*>& jobs, Fabric& fabric);

/// Returns `name` as it is spelled in `algorithms`, or "auto" or "sharp". Throws InputError.
std::string require_algorithm(const std::string& name, const Algorithms& algorithms);

}  // namespace inflight
