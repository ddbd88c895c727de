#include "models/kernel/calendar.h"

#include <algorithm>
#include <cmath>

#include "models/base/errors.h"

namespace inflight {
namespace {

constexpr std::int64_t kEventsPerHeartbeat = 16384;

std::int64_t resolution_units_per_ps() {
  const double units = 1e-12 / sc_core::sc_get_time_resolution().to_seconds();
  if (units < 0.5) {
    throw InputError("the SystemC time resolution is " +
                     sc_core::sc_get_time_resolution().to_string() +
                     ", too coarse for these models; use sc_set_time_resolution(1, SC_PS)");
  }
  return std::llround(units);
}

}  // namespace

Calendar::Calendar(const sc_core::sc_module_name& name, int tick_bits)
    : sc_module(name),
      Scheduler(tick_bits),
      kernel_time_(sc_core::sc_time_stamp()),
      resolution_(sc_core::sc_get_time_resolution()),
      units_per_ps_(resolution_units_per_ps()) {
#if SC_VERSION_MAJOR < 3
  using SC_CURRENT_USER_MODULE = Calendar;
#endif
  SC_METHOD(wake);
  sensitive << wake_;
}

void Calendar::elaborate() {
  if (!sc_core::sc_start_of_simulation_invoked()) sc_core::sc_start(sc_core::SC_ZERO_TIME);
}

void Calendar::run() {
  running_ = true;
  try {
    elaborate();  // That may itself schedule work.
    if (!idle()) sc_core::sc_start();
  } catch (const sc_core::sc_report&) {
    if (failure_) std::rethrow_exception(failure_);
    throw;
  }
  running_ = false;
}

Time Calendar::time_outside() const {
  return std::max(time_after(sc_core::SC_ZERO_TIME), horizon());
}

void Calendar::on_change_outside() {
  // Before the start there is no need: the method runs once at initialisation.
  if (sc_core::sc_start_of_simulation_invoked()) plan_wake();
}

void Calendar::wake() {
  try {
    if (planned_ <= time_after(sc_core::SC_ZERO_TIME)) {
      dispatch(planned_, planned_ + (running_ && is_alone_ ? quantum_ : 0),
               events_fired() + kEventsPerHeartbeat);
    }
    if (events_fired() >= next_heartbeat_ && heartbeat_) {
      next_heartbeat_ = events_fired() + kEventsPerHeartbeat;
      heartbeat_();
    }
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  plan_wake();
}

void Calendar::plan_wake() {
  planned_ = next_tick_start();
  if (planned_ != kNever) {
    const std::int64_t delay =
        planned_ * units_per_ps_ - static_cast<std::int64_t>(kernel_time_.value());
    wake_.notify(sc_core::sc_time::from_value(std::max<std::int64_t>(delay, 0)));
  }
  if (running_ && idle()) sc_core::sc_pause();
}

}  // namespace inflight
