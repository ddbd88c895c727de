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

/// How far a run got that ended with work left.
struct RunProgress {
  /// interrupt, simulated_time, wall_time, deadlock, livelock or failure. While the run is still
  /// going on, it is "unfinished".
  std::string reason;
  Time reached = 0;
  double share_done = 0;
  std::vector<std::string> unfinished = {};  ///< Who waits for what.

  /// Whether it could have gone on.
  bool was_stopped() const {
    return reason != "deadlock" && reason != "livelock" && reason != "failure";
  }
};

struct UnfinishedRun : StallError {
  UnfinishedRun(const std::string& message, RunProgress its_progress)
      : StallError(message), progress(std::move(its_progress)) {}

  RunProgress progress;
};

}  // namespace inflight
