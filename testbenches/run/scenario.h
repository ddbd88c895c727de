#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/base/settings.h"
#include "models/cost/area_config.h"
#include "models/fabric/fabric_plan.h"
#include "models/gpu/gpu_config.h"
#include "models/nccl/algorithm.h"
#include "testbenches/run/run_limits.h"
#include "traces/replay_config.h"
#include "traces/training/training.h"

namespace inflight {

/// Every setting of a run, with a record of which the user chose.
class Scenario {
 public:
  Scenario();
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;

  /// Whether the settings say or imply how many GPUs a node has.
  bool fixes_gpus_per_node() const;
  int gpus_per_node() const;

  /// Fits the fabric to a workload of `ranks`, where there is one, changing only what the user has
  /// not set. Then plans it, which resolves the settings here too. Throws InputError.
  FabricPlan fit(std::optional<int> ranks) { return fit(ranks, policies); }
  FabricPlan fit(std::optional<int> ranks, const FabricPolicies& other_policies);

  FabricConfig fabric;
  GpuConfig gpu;
  ReplayConfig replay;
  TrainingConfig training;
  AreaConfig area;
  RunLimits limits;
  FabricPolicies policies;
  Algorithms algorithms = standard_algorithms();
  Settings settings;

 private:
  const TopologyGenerator& generator() const {
    return policies.topologies.find(fabric.shape.topology);
  }
  bool reads_cluster_file() const;
  /// As set, or as the topology or the cluster file implies. Throws InputError for a bad file.
  std::int64_t hcas_per_node() const;
  void choose_topology(std::optional<int> ranks);

  mutable std::shared_ptr<const Cluster> cluster_;  ///< Read when first needed.
};

}  // namespace inflight
