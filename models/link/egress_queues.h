#pragma once

#include <algorithm>
#include <array>

#include "models/base/hints.h"
#include "models/link/packet.h"

namespace inflight {

/// Who put a packet in a port's queues.
enum class Source : std::uint8_t {
  Transit,          ///< The crossbar, or an HCA's send engine.
  Aggregation,      ///< The switch's aggregation node. Takes turns with Transit.
  Acknowledgement,  ///< Goes before the rest of its lane.
};

/// The packets of one lane that wait for a port's wire.
class alignas(64) EgressQueues {
 public:
  /// Returns whether the packet is the first from its source.
  bool push(Packet& packet, Source source) {
    PacketQueue& queue = queues_[static_cast<int>(source)];
    if (!queue.empty()) {
      queue.back().next_ready = packet.ready;
      queue.push(packet);
      return false;
    }
    ready_ = std::min(ready_, packet.ready);
    queue.push(packet);
    filled_ |= bit(source);
    return true;
  }

  const PacketQueue& queue(Source source) const { return queues_[static_cast<int>(source)]; }

  /// For prefetching: a packet that may go next, or null.
  const Packet* likely_next() const {
    return empty() ? nullptr : queues_[31 - __builtin_clz(filled_)].first();
  }

  bool holds(Source source) const { return (filled_ & bit(source)) != 0; }
  bool empty() const { return filled_ == 0; }
  bool is_ready(Source source, Time now) const {
    return holds(source) && front(source).ready <= now;
  }

  /// When a packet is first ready to go, or kNever.
  Time ready() const { return ready_; }

  /// When the first packet that is not ready at `now` will be, or kNever.
  Time ready_after(Time now) const {
    Time earliest = kNever;
    for (const PacketQueue& queue : queues_) {
      if (!queue.empty() && queue.front().ready > now) {
        earliest = std::min(earliest, queue.front().ready);
      }
    }
    return earliest;
  }

  /// Whose turn it is. Something must be ready at `now`.
  Source next(Time now) const {
    if (usually(filled_ == bit(Source::Transit))) return Source::Transit;
    if (is_ready(Source::Acknowledgement, now)) return Source::Acknowledgement;
    return is_ready(turn_, now) ? turn_ : other(turn_);
  }

  const Packet& front(Source source) const { return queues_[static_cast<int>(source)].front(); }

  Packet& pop(Source source) {
    PacketQueue& queue = queues_[static_cast<int>(source)];
    Packet& packet = queue.pop();
    if (source != Source::Acknowledgement) turn_ = other(source);
    if (usually(filled_ == bit(source))) {
      prefetch_lines(packet.next);
      ready_ = queue.empty() ? kNever : packet.next_ready;
      filled_ = queue.empty() ? 0 : filled_;
      return packet;
    }
    if (queue.empty()) filled_ &= ~bit(source);
    ready_ = kNever;
    for (unsigned rest = filled_; rest != 0; rest &= rest - 1)
      ready_ = std::min(ready_, queues_[__builtin_ctz(rest)].front().ready);
    return packet;
  }

 private:
  static unsigned bit(Source source) { return 1U << static_cast<int>(source); }

  static Source other(Source source) {
    return source == Source::Transit ? Source::Aggregation : Source::Transit;
  }

  Time ready_ = kNever;
  unsigned filled_ = 0;
  Source turn_ = Source::Transit;
  std::array<PacketQueue, 3> queues_;
};

}  // namespace inflight
