#pragma once

#include <algorithm>
#include <array>

#include "models/base/ring_queue.h"
#include "models/link/ethernet.h"

namespace inflight {

/// The pauses that a port's peer has asked for, each from when the port has reacted to it. Times
/// asked about must not go back.
class PauseState {
 public:
  /// A `length` of 0 ends a pause.
  void hear(Time from, VirtualLane lane, Time length) {
    lanes_[lane].coming.push({from, from + length});
    heard_lanes_ |= 1U << lane;
  }

  /// Whether no lane is paused, or about to be.
  bool is_clear(Time now) {
    for (unsigned rest = heard_lanes_; rest != 0; rest &= rest - 1) {
      const auto lane = static_cast<VirtualLane>(__builtin_ctz(rest));
      if (!is_paused(now, lane) && lanes_[lane].coming.empty()) heard_lanes_ &= ~(1U << lane);
    }
    return heard_lanes_ == 0;
  }

  bool is_paused(Time now, VirtualLane lane) {
    Priority& own = lanes_[lane];
    while (!own.coming.empty() && own.coming.front().at <= now) own.replace(own.coming.pop());
    return now < own.current.until;
  }

  /// When the pause runs out, unless it is renewed.
  Time expiry(VirtualLane lane) const { return lanes_[lane].current.until; }

  /// When the first frame that has been heard and ends the pause takes effect, or kNever.
  Time next_resume(VirtualLane lane) const {
    const RingQueue<Pause>& coming = lanes_[lane].coming;
    for (std::uint32_t index = 0; index < coming.size(); ++index) {
      if (coming[index].until == coming[index].at) return coming[index].at;
    }
    return kNever;
  }

  void clear(Time now) {
    for (VirtualLane lane = 0; lane < kPriorities; ++lane) {
      is_paused(now, lane);
      lanes_[lane].coming = {};
      lanes_[lane].replace({now, now});
    }
  }

  Time time_paused(Time now, VirtualLane lane) {
    is_paused(now, lane);
    return lanes_[lane].earlier + lanes_[lane].current.length_by(now);
  }

 private:
  struct Pause {
    Time at = 0;
    Time until = 0;

    Time length_by(Time end) const { return std::min(until, end) - at; }
  };

  struct Priority {
    Pause current;
    Time earlier = 0;
    RingQueue<Pause> coming;

    void replace(const Pause& next) {
      earlier += current.length_by(next.at);
      current = next;
    }
  };

  unsigned heard_lanes_ = 0;  ///< Since is_clear last found them so.
  std::array<Priority, kPriorities> lanes_;
};

}  // namespace inflight
