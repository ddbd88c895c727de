#pragma once

#include "models/kernel/job_clock.h"
#include "testbenches/run/simulation.h"

namespace inflight {

/// Watches one Simulation::run, and throws UnfinishedRun if it must not or cannot go on.
class Supervisor {
 public:
  /// All must outlive it.
  Supervisor(const Simulation::Options& options, const Simulation::Driver& driver,
             const Fabric& fabric);

  /// Call it every few thousand events.
  void on_heartbeat();
  /// A component has given up. Rethrows its failure, with how far the run got.
  [[noreturn]] void on_failure(const StallError& failure) const;
  /// Once nothing more can happen. Throws InternalError if the fabric has kept anything.
  void on_idle() const;

 private:
  /// The last sign of progress.
  struct Mark {
    Time at = 0;
    double share_done = -1;
    std::int64_t acknowledged = -1;  ///< Counted only when it matters, since that is slow.
    std::int64_t heartbeats = 0;
  };

  void stop_if_out_of_wall_time();
  void on_time_up();
  void look_for_livelock(double share_done);
  void stop_if_unfinished(const std::string& reason, const std::string& cause);
  [[noreturn]] void report_stall(const std::string& reason, const std::string& headline) const;

  const Simulation::Options& options_;
  const Simulation::Driver& driver_;
  const Fabric& fabric_;
  JobClock& clock_;
  Time livelock_time_;
  Mark mark_;
  bool is_time_up_ = false;
  std::int64_t stops_deferred_ = 0;
  JobClock::Alarm time_up_{clock_, [this] { on_time_up(); }, Event::Kind::Background};
};

}  // namespace inflight
