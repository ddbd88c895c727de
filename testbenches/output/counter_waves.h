#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/fabric/fabric.h"
#include "models/kernel/scheduler.h"

namespace inflight {

/// Samples chosen counters at a fixed interval, as a value change dump. It needs
/// Runtime::occupancies, and changes no result.
class CounterWaves {
 public:
  /// Each glob is held against INSTANCE.COUNTER. Throws InputError if one matches nothing.
  CounterWaves(Fabric& fabric, Scheduler& scheduler, const std::vector<std::string>& globs,
               Time interval);
  ~CounterWaves() { scheduler_.cancel(sample_); }

  /// What is added to every time from now on.
  void set_origin(Time origin) { origin_ = origin; }
  /// The last sample of a run that another will follow in the same dump.
  void end_part(Time end) { write_changes(end); }
  template <class Archive>
  void carry(Archive& archive) {
    archive(text_);
  }

  /// Once, after the run.
  std::string finish();

 private:
  struct Signal {
    std::string instance;
    std::string name;
    std::function<std::int64_t()> read;  ///< Empty for one of Fabric::counters().
    std::int64_t value = -1;
  };

  std::vector<Signal> all_signals() const;
  void sample();
  void write_changes(Time now);

  Fabric& fabric_;
  Scheduler& scheduler_;
  Time interval_;
  std::vector<Signal> signals_;
  std::string text_;
  Time origin_ = 0;
  Time last_written_ = 0;
  MemberEvent<CounterWaves, &CounterWaves::sample> sample_{*this, Event::Kind::Background};
};

}  // namespace inflight
