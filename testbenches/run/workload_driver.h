#pragma once

#include <memory>

#include "testbenches/run/run_context.h"

namespace inflight {

class Simulation;

/// Puts one kind of workload on a fabric, and fills in that part of the result. Making one loads
/// and checks the workload, and throws InputError.
class WorkloadDriver {
 public:
  virtual ~WorkloadDriver() = default;

  /// The GPUs that the fabric must have, if the workload fixes them.
  virtual std::optional<int> ranks() const { return {}; }
  /// NCCL asks InfiniBand for adaptive routing.
  virtual bool calls_nccl() const { return false; }
  /// Each needs a fabric of its own. A workload without sizes has one that means nothing.
  virtual std::vector<Bytes> sizes() const { return {0}; }
  /// Once the fabric is planned, while a copy of the process could still build one of its own.
  virtual void before_building() {}
  /// Runs one size on a fabric that nothing has used, and returns when it ended.
  virtual Time measure(Simulation& simulation, Bytes size) = 0;
  /// Packs or unpacks what the sizes so far have added to the result.
  virtual void transfer(Archive& /*archive*/) {}
  /// After the last size, when the result has its statistics.
  virtual void warn_of_result() {}
};

// Each is for the workload in the context's scenario.
std::unique_ptr<WorkloadDriver> collective_driver(RunContext& context, CollectiveSweep& sweep);
std::unique_ptr<WorkloadDriver> perftest_driver(RunContext& context, PerftestOptions& options);
std::unique_ptr<WorkloadDriver> traffic_driver(RunContext& context, const TrafficOptions& options);
/// For a TraceFile, a TrainingStep, a Workload or a JobSet.
std::unique_ptr<WorkloadDriver> jobs_driver(RunContext& context);

/// Why a benchmark has no use for the settings of jobs.
constexpr const char* kNoJobs = "only run has a trace or a model";

/// Checks a benchmark's options. The message names the flags that stand for them.
inline void require(bool holds, const std::string& message) {
  if (!holds) throw InputError(message);
}

}  // namespace inflight
