#pragma once

#include <array>

#include "models/base/ring_queue.h"
#include "models/base/units.h"

namespace inflight {

/// How long a level, such as a buffer's occupancy, spends at each height. Changes may be announced
/// ahead of their time, and out of order.
class LevelMeter {
 public:
  static constexpr int kBins = 16;

  struct Summary {
    std::int64_t peak = 0;
    Time raised = 0;  ///< How long the level was above zero.
    /// The time in `raised`, split by the level into sixteenths of the capacity.
    std::array<Time, kBins> bins{};
  };

  explicit LevelMeter(std::int64_t capacity = 1) : capacity_(capacity) {}

  /// The level moves by `step` at `at`, which is `now` or later.
  void change(Time now, Time at, std::int64_t step);

  std::int64_t level(Time now);
  /// The highest level since the previous call.
  std::int64_t take_peak(Time now);

  /// Counts every change announced so far, and the time up to the last of them.
  Summary summary() const;

 private:
  struct Change {
    Time at;
    std::int64_t step;
  };

  struct State {
    Time since = 0;
    std::int64_t level = 0;
    Summary summary;
    std::int64_t recent_peak = 0;
  };

  void apply(State& state, const Change& change) const;

  std::int64_t capacity_;
  RingQueue<Change> coming_;
  State state_;
};

}  // namespace inflight
