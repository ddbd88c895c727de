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

/// For a TraceFile, a TrainingStep, a Workload or a JobSet.
std::unique_ptr<WorkloadDriver> jobs_driver(RunContext& context);
/// For a CollectiveSweep, PerftestOptions or TrafficOptions. Null for any other workload.
std::unique_ptr<WorkloadDriver> benchmark_driver(RunContext& context);

}  // namespace inflight
