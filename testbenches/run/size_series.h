#pragma once

#include "testbenches/run/workload_driver.h"

namespace inflight {

class Cosimulation;

/// Runs each of a workload's sizes on a fabric that nothing has used, so that its row is what it
/// would give alone. SystemC elaborates once in a process. So the process is forked, with its
/// fabric built, for every size but the last.
class SizeSeries {
 public:
  SizeSeries(RunContext& context, WorkloadDriver& driver, Cosimulation& cosimulation);

  /// Runs them all. Throws what stopped a size, and the result then has those before it.
  void measure_all(Simulation& simulation);
  /// Runs only the one after the first `finished`, for a copy of the process that repeats it.
  void repeat(Simulation& simulation, std::size_t finished);
  /// However the run has ended: adds what this process's own fabric has counted to the result.
  void collect_statistics(Simulation& simulation);

  /// The sizes before the one that runs.
  std::size_t finished() const { return finished_; }
  /// Those of the fabrics that have finished their size.
  const std::vector<std::string>& fabric_warnings() const { return fabric_warnings_; }
  /// Of all the work, given that of the size that runs.
  double share_of_all(double share_done) const;
  /// Says which size `message` is about, unless it is the first.
  std::string with_size(const std::string& message) const;
  /// `message` and `progress` are about the size that runs.
  Ending partial_ending(ExitCode code, const std::string& message, RunProgress progress) const;

 private:
  void measure_next(Simulation& simulation);
  /// Throws the InputError that the last size would, before the others have cost any time.
  void check_last_size(Simulation& simulation);
  /// Returns false if the size failed there.
  bool measure_in_copy(Simulation& simulation);
  std::string answer_as_copy(Simulation& simulation);
  void transfer_finished_sizes(Archive& archive);
  Statistics statistics_of(const Simulation& simulation) const;
  void add_statistics(const Statistics& of_one_size);

  RunContext& context_;
  WorkloadDriver& driver_;
  Cosimulation& cosimulation_;
  std::vector<Bytes> sizes_;
  std::size_t finished_ = 0;
  Time finished_time_ = 0;
  Time last_time_ = 0;  ///< Of the size that ended last.
  std::vector<std::string> fabric_warnings_;
};

}  // namespace inflight
