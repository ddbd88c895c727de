#pragma once

#include <functional>
#include <string>
#include <vector>

#include "testbenches/run/result.h"

namespace inflight {

class Archive;
class Fabric;
class Scheduler;

/// Watches a run's fabric while it runs, and must not change what happens in it.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Before the fabric is built. It may turn on what it needs of `recording`.
  virtual void prepare(const FabricPlan& /*plan*/, Recording& /*recording*/) {}
  /// Whether it must see every packet, so that no work may be skipped. If not, it should go by
  /// Fabric::job_clock(), and it is told of all skipped work if it wants_skipped_work().
  virtual bool needs_every_packet() const { return true; }
  virtual bool wants_skipped_work() const { return false; }
  virtual void on_skipped(const SkippedWork& /*work*/) {}
  /// Before any traffic. Returns warnings.
  virtual std::vector<std::string> attach(Fabric& fabric, Scheduler& scheduler) = 0;
  /// A job, or one size of a collective, has finished.
  virtual void on_replay(const std::string& /*job*/, const Workload&, const ReplayResult&) {}
  /// All work has finished. It may add to `result`, and returns warnings.
  virtual std::vector<std::string> finish(Result& /*result*/) { return {}; }
  /// Called however the run ends. After it, the fabric and the scheduler must not be used.
  virtual void detach() {}

  // Of several sizes, all but the last run in forked copies of the process, each from time zero. An
  // observer that leaves these four alone sees only the last size.

  /// In the copy, before and after its size.
  virtual void begin_copy() {}
  virtual void end_copy() {}
  /// Packs what the sizes so far have recorded in the copy, and unpacks it in the original.
  virtual void transfer(Archive& /*archive*/) {}
  /// A size has failed in a copy, and the original will now run it again.
  virtual void repeat_size() {}

  /// In a copy that only times a collective's calls back to back. Nothing of it is to be recorded.
  virtual void begin_unrecorded_copy() {}
};

enum class RunPhase : std::uint8_t {
  Reading,     ///< A job's workload. It is entered once for each job.
  Building,    ///< The fabric has been planned, so the settings are known to be good.
  Simulating,  ///< From here on, is_interrupted is asked.
  Finishing,   ///< All work is done, and the result is being gathered.
  Stopping,    ///< The simulation has ended early.
};

/// How the caller follows and stops a run. Each may be left empty. While a forked copy of the
/// process runs a size, on_progress and is_interrupted are called in that copy.
struct RunControl {
  std::function<void(RunPhase)> on_phase;
  std::function<void(double)> on_progress;  ///< With the share of the phase that is done.
  std::function<void(const std::string&)> on_warning;  ///< The result has them too.
  std::function<void(const std::string&)> on_note;     ///< Explains a wait.
  /// After each of several sizes, with what there would be to show if the process were killed.
  std::function<void(const Result&)> on_partial_result;
  std::function<bool()> is_interrupted;
  std::vector<Observer*> observers;
};

/// Simulates the scenario. It prints nothing, and writes no file that the scenario or an observer
/// does not ask for, apart from the waves and vectors of an RTL mismatch.
///
/// Once the simulation has begun, a stall, a limit or a mismatch is reported in Result::ending. Any
/// failure before that throws an Error, and bad input always throws InputError. So does a second
/// call in a process that has built a fabric, because SystemC elaborates only once.
Result run(Scenario scenario, const RunControl& control = {});

/// The scenario's trace, step or Workload as the replay.* settings reshape it, without simulating.
/// Throws InputError, or StallError if it could never finish.
Trace trace_of(const Scenario& scenario, const RunControl& control = {});

}  // namespace inflight
