#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/fabric/fabric_statistics.h"
#include "models/kernel/scheduler.h"

namespace inflight {

/// Samples chosen counters at a fixed interval, as a value change dump. It needs
/// Runtime::occupancies, and changes no result.
class CounterWaves {
 public:
  /// Each glob is matched against INSTANCE.COUNTER. Throws InputError if one matches nothing.
  /// `plan` must outlive it.
  CounterWaves(const FabricPlan& plan, Sampler sampler, Scheduler& scheduler,
               const std::vector<std::string>& globs, Time interval);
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
    int device;
    std::string instance;
    std::string name;
    /// From the device's Sample::Levels. Empty for a signal that list_counters() gives.
    std::function<std::int64_t(const Statistics& device)> read;
    std::int64_t value = -1;
  };

  std::vector<Signal> signals_of(int device) const;
  Counters counters_of(int device) const;
  void sample();
  void write_changes(Time now);

  const FabricPlan& plan_;
  Sampler sampler_;
  Scheduler& scheduler_;
  Time interval_;
  std::vector<Signal> signals_;
  std::string text_;
  Time origin_ = 0;
  Time last_written_ = 0;
  MemberEvent<CounterWaves, &CounterWaves::sample> sample_{*this, Event::Kind::Background};
};

}  // namespace inflight
