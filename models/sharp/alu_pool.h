#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "models/sharp/sharp_config.h"

namespace inflight {

/// When a resource does a piece of work that was booked with it.
struct Booking {
  Time waited = 0;
  Time end = 0;
};

/// The cycles of one beat, by data type.
using BeatCycles = std::array<std::int64_t, static_cast<int>(DataType::Uint64) + 1>;
/// Reads sharp.alu.cycles. Throws InputError.
BeatCycles parse_beat_cycles(const std::string& text);

/// A switch's ALUs. Contributions are served in the order in which they come, so a booking needs no
/// event. No SystemC.
class AluPool {
 public:
  AluPool(const SharpConfig::Alus& config, int ports);

  /// It ends when the last beat has entered the pipeline.
  Booking book(Time now, int port, DataType type, Bytes bytes);

  Time beat_time(DataType type) const { return clock_.cycles(cycles_[static_cast<int>(type)]); }
  bool is_pooled() const { return pooled_; }
  Time depth() const { return depth_; }
  std::int64_t count() const { return static_cast<std::int64_t>(free_.size()); }
  /// Summed over the ALUs.
  Time busy() const { return std::accumulate(busy_.begin(), busy_.end(), Time{0}); }
  Time busiest() const {
    return pooled_ ? busy() / count() : *std::max_element(busy_.begin(), busy_.end());
  }
  /// For an ALU whose twin took longer than was booked.
  void add_busy(int port, Time time) { busy_[pooled_ ? 0 : port] += time; }

 private:
  Clock clock_;
  Bytes width_;
  Time depth_;
  BeatCycles cycles_;
  bool pooled_;
  std::vector<Time> free_;  ///< By port, or as a heap with the earliest first.
  std::vector<Time> busy_;  ///< By port, or one for the pool.
};

}  // namespace inflight
