#pragma once

#include <exception>
#include <functional>
#include <systemc>

#include "models/kernel/scheduler.h"

namespace inflight {

/// Drives the Scheduler from SystemC, with one SC_METHOD that wakes for each non-empty tick.
///
/// It is an ordinary module, so the models can live in anyone's sc_main. It runs up to a tick
/// ahead of the kernel, so a call from outside takes effect after the current tick. Construct it
/// before the components that use it. Refuses a time resolution coarser than 1 ps.
class Calendar final : public sc_core::sc_module, public Scheduler {
 public:
  /// 1024 ps, about one core clock.
  static constexpr int kTickBits = 10;

  explicit Calendar(const sc_core::sc_module_name& name, int tick_bits = kTickBits);

  /// Has SystemC elaborate and start the modules, unless it has already. No time passes.
  static void elaborate();

  /// For drivers without their own sc_start: simulates until idle(). An exception from an event
  /// comes out as it was thrown, where sc_start would make an sc_report of it.
  void run();

  /// Lets run() get this far ahead of the kernel, as TLM's quantum does, which saves a wake-up in
  /// most ticks. Only for a simulation in which no other SystemC process acts, since such a process
  /// would hear of things early, and be heard late. It changes no result.
  void set_quantum(Time quantum) { quantum_ = quantum; }

  /// Overrules the quantum, since another process will act.
  void keep_in_step() { is_alone_ = false; }

  /// Calls `heartbeat` every few thousand events, for progress bars.
  void set_heartbeat(std::function<void()> heartbeat) { heartbeat_ = std::move(heartbeat); }

  /// The annotation for a socket call: sc_time_stamp() plus it is exactly `at`.
  sc_core::sc_time delay_until(Time at) const {
    // Exact for any delay under 2^52 units, and inline, unlike sc_time::from_value.
    return resolution_ * static_cast<double>(at * units_per_ps_ -
                                             static_cast<std::int64_t>(kernel_time_.value()));
  }

  /// The time that a socket call's annotation stands for.
  Time time_after(const sc_core::sc_time& delay) const {
    const auto units = static_cast<std::int64_t>(kernel_time_.value() + delay.value());
    return units_per_ps_ == 1 ? units : divide_up(units, units_per_ps_);
  }

 private:
  Time time_outside() const override;
  void on_change_outside() override;
  void wake();
  void plan_wake();

  const sc_core::sc_time& kernel_time_;
  sc_core::sc_time resolution_;
  std::int64_t units_per_ps_;
  sc_core::sc_event wake_;
  Time planned_ = kNever;  ///< The start of the tick to wake for.
  Time quantum_ = 0;
  bool is_alone_ = true;
  bool running_ = false;
  std::exception_ptr failure_;
  std::function<void()> heartbeat_;
  std::int64_t next_heartbeat_ = 0;
};

}  // namespace inflight
