#pragma once

#include <deque>

#include "testbenches/cosim/devices/frame_streams.h"

namespace inflight {

/// What stands between one port's streams and its wire. Its own delay is part of the link's.
///
/// A beat comes in with the first clock edge after its first byte. Beats are taken out as fast as
/// the wire carries them. If a frame's beats come more slowly, the frame starts so late that it
/// needs no gap.
class Mac {
 public:
  /// `overhead` is what a frame takes of the wire beyond its bytes: the link's CRC and any gap.
  Mac(int port, BitRate rate, Bytes overhead, Time period)
      : port_(port), serializer_(static_cast<double>(rate)), overhead_(overhead), period_(period) {}

  void receive(Frame frame) { arriving_.push_back(std::move(frame)); }
  /// When the next beat is due, or kNever.
  Time next_beat() const {
    return arriving_.empty() ? kNever : arriving_.front().start + serializer_.time_for(shown_);
  }
  /// For the cycle that starts at `now`. Returns whether there is a beat.
  bool show(const FrameStreams& rx, Time now) {
    if (next_beat() > now) {
      rx.show_nothing(port_);
      return false;
    }
    if (rx.show(port_, arriving_.front(), std::exchange(shown_, shown_ + rx.width()))) {
      arriving_.pop_front();
      shown_ = 0;
    }
    return true;
  }

  /// Whether it takes a beat at `edge`. It holds a little, so that short beats leave no gap.
  bool is_ready(Time edge) const { return drained_ <= edge + 2 * period_; }
  /// Takes the beat that shows. Returns the frame if that ends it.
  std::optional<Frame> take(const FrameStreams& tx, Time edge) {
    const auto offset = static_cast<Bytes>(leaving_.bytes.size());
    if (offset == 0) leaving_.start = std::max(drained_, edge);
    // A cycle of slack absorbs the jitter between the wire's rate and the clock's.
    const Time late =
        std::max<Time>(edge - serializer_.time_for(offset) - period_ - leaving_.start, 0);
    leaving_.start += late;
    leaving_.held += late;
    const bool is_last = tx.take(port_, leaving_);
    const auto bytes = static_cast<Bytes>(leaving_.bytes.size());
    drained_ = leaving_.start + serializer_.time_for(bytes + (is_last ? overhead(bytes) : 0));
    return is_last ? std::optional(std::exchange(leaving_, {})) : std::nullopt;
  }

 private:
  /// A flow-control packet has two bytes of framing too.
  Bytes overhead(Bytes bytes) const { return std::max(overhead_, 8 - bytes); }

  int port_;
  Serializer serializer_;
  Bytes overhead_;
  Time period_;
  std::deque<Frame> arriving_;
  Bytes shown_ = 0;
  Frame leaving_;
  Time drained_ = 0;  ///< When all that it has taken will have left.
};

}  // namespace inflight
