#pragma once

#include <deque>
#include <string>
#include <vector>

#include "models/base/with_settings.h"
#include "models/gpu/gpu_config.h"
#include "models/nccl/algorithm.h"
#include "testbenches/run/benchmarks.h"
#include "traces/replay_config.h"
#include "traces/training/training.h"

namespace inflight {

class Scenario;

struct JobFields {
  /// The keys of a job in a jobs file.
  void declare(Settings& settings);

  std::string algorithm;
  Algorithms algorithms;  ///< That it may name.
  ReplayConfig replay;
  TrainingConfig training;
  GpuConfig gpu;  ///< Only its collective.* settings are the job's own.
  double sharp_quota;

  std::string name = {};
  std::string path = {};   ///< Of a trace to read.
  std::string model = {};  ///< Of a step to generate.
  /// The run fills it from `path` or `model`. Without either, put your own workload here.
  Trace trace = {};

  // The run fills these in.
  std::string description = {};  ///< Of a generated step.
  int gpus_per_node = 0;         ///< That the workload was captured on or made for, if any.
  std::vector<int> gpus = {};    ///< By rank.
};

/// One workload, and the settings that may differ between the jobs of a run.
struct Job : WithSettings<JobFields> {
  /// It starts from the scenario's algorithm and settings, as they are now.
  explicit Job(const Scenario& scenario);
};

struct StorageFields {
  void declare(Settings& settings);
  /// Its flows are between nodes, not HCAs. Throws InputError.
  TrafficOptions traffic() const;

  std::string from;  ///< Nodes, as "0-3,8".
  std::string to;
  double load = 1;
  std::int64_t service_level = 0;
  Bytes message = 64 * kKiB;
};

/// Flows that run for as long as any job does.
using StorageFlows = WithSettings<StorageFields>;

/// Jobs that share a fabric. Each is also timed alone.
struct JobSet {
  std::deque<Job> jobs;
  std::deque<StorageFlows> storage;
};

/// Throws InputError.
JobSet read_jobs_file(const std::string& path, const Scenario& scenario);

}  // namespace inflight
