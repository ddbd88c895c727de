#pragma once

#include <optional>
#include <string>
#include <variant>

#include "models/cost/area_config.h"
#include "models/fabric/fabric_plan.h"
#include "models/nccl/algorithm.h"
#include "testbenches/cosim/rtl_options.h"
#include "testbenches/run/benchmarks.h"
#include "testbenches/run/jobs.h"
#include "testbenches/run/run_limits.h"

namespace inflight {

/// A file, a folder of per-rank files, or a Chakra prefix. The replay.* settings apply to it.
struct TraceFile {
  std::string path;
};

/// A generated step of one of model_names(). The model.* and parallel.* settings shape it.
struct TrainingStep {
  std::string model;
};

using ScenarioWorkload = std::variant<TraceFile, TrainingStep, Workload, JobSet, CollectiveSweep,
                                      PerftestOptions, TrafficOptions>;

/// What a run keeps beyond its usual statistics. Each costs CPU time, and changes no result.
struct Recording {
  bool counters = false;     ///< Each lane's occupancy and stalls, and packet latencies.
  bool latencies = false;    ///< Packet latencies, and an Ethernet switch's queue depths.
  bool occupancies = false;  ///< How full the buffers are, for observers that sample them.
  bool operations = false;   ///< When each operation of each rank ran: ReplayResult::history.
};

// NOLINTBEGIN(bugprone-exception-escape): moving a scenario declares its settings again.
struct ScenarioFields {
  void declare(Settings& settings);

  ScenarioWorkload workload;
  std::string algorithm = "auto";  ///< Of collectives, as --algo takes it.
  std::uint64_t seed = 1;
  bool payload = false;  ///< Whether real data is carried and checked.
  bool exact = false;    ///< Whether every packet is simulated, even where the work repeats.
  RtlOptions rtl;
  Recording recording;
  FabricPolicies policies;
  Algorithms algorithms = standard_algorithms();

  // Change these through Scenario::set, which checks each value and notes that it was chosen. A run
  // fits what was not chosen to its workload.
  std::string preset = "no preset";
  FabricConfig fabric;
  GpuConfig gpu;
  ReplayConfig replay;
  TrainingConfig training;
  AreaConfig area;
  RunLimits limits;
};

/// All that decides a run. It is a value, and can be copied.
class Scenario : public WithSettings<ScenarioFields> {
 public:
  /// Call it before set(). Throws InputError.
  void use_preset(const std::string& name);
  /// As --set KEY=VALUE. Throws InputError.
  void set(const std::string& key, const std::string& value);
  /// Adds settings of your own, and gives them their defaults. Their variables must outlive the
  /// scenario and its copies, which share them.
  void add_settings(const std::function<void(Settings&)>& declare_more);
  /// Throws InputError for an unknown one.
  void use_algorithm(const std::string& name);

  /// Whether the settings say or imply how many GPUs a node has.
  bool fixes_gpus_per_node() const;
  int gpus_per_node() const;

  /// Fits the fabric to a workload of `ranks`, where there is one, changing only what the user has
  /// not set. Then plans it, which resolves the settings here too. Throws InputError.
  FabricPlan fit(std::optional<int> ranks, bool calls_nccl = false);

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
// NOLINTEND(bugprone-exception-escape)

}  // namespace inflight
