#include "testbenches/run/run_limits.h"

#include "models/base/settings.h"

namespace inflight {

RunLimits::RunLimits() { apply_defaults(*this); }

void RunLimits::declare(Settings& settings) {
  settings.add(simulated_time, Unit::Duration,
               {"limit.simulated_time", "0ns", "0ns", "240h", Origin::Scenario,
                "A run that has work left then is stopped, and gives a partial result. 0 is no "
                "limit."});
  settings.add(wall_time, Unit::Duration,
               {"limit.wall_time", "0ns", "0ns", "240h", Origin::Scenario,
                "The same for real time, from the start of the command: 90s, 20min or 8h."});
  settings.add(livelock, Unit::Duration,
               {"limit.livelock", "auto", "0ns", "240h", Origin::Scenario,
                "A run that is busy for this much simulated time, and gets nothing done, is in a "
                "livelock. auto: 100ms more than all retries and watchdogs can take. 0 never says "
                "so."});
}

bool RunLimits::is_out_of_wall_time() const {
  const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - started;
  return wall_time > 0 && taken.count() >= wall_time / kNanosecond;
}

}  // namespace inflight
