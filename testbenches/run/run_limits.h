#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "models/base/errors.h"
#include "models/base/units.h"

namespace inflight {

class Settings;

/// When a run that has not ended is stopped. The fields are explained in declare().
struct RunLimits {
  RunLimits();
  void declare(Settings& settings);

  bool is_out_of_wall_time() const;

  Time simulated_time;
  Time wall_time;
  Time livelock;
  /// What the wall time counts from. Not a setting.
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
};

/// A run that ended with work left, and how far it got.
struct UnfinishedRun : StallError {
  struct Progress {
    std::string reason;  ///< interrupt, simulated_time, wall_time, deadlock, livelock or failure.
    Time reached = 0;
    double share_done = 0;
    std::vector<std::string> unfinished;
  };

  UnfinishedRun(const std::string& message, Progress its_progress)
      : StallError(message), progress(std::move(its_progress)) {}

  /// Whether it could have gone on.
  bool was_stopped() const {
    return progress.reason != "deadlock" && progress.reason != "livelock" &&
           progress.reason != "failure";
  }

  Progress progress;
};

}  // namespace inflight
