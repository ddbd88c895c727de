#include "models/transport/swift.h"

#include <algorithm>
#include <cmath>

namespace inflight {
namespace {

/// The windows between which the target grows by the scaling range, as in the paper.
constexpr double kSmallWindow = 0.1;
constexpr double kLargeWindow = 100;
constexpr double kMinWindow = 0.001;
/// The window covers two round trips, since a packet also waits for the hosts' DMA within it.
constexpr double kMaxRoundTrips = 2;

}  // namespace

Swift::Swift(const SwiftConfig& config, Bytes mtu)
    : config_(config),
      initial_window_(
          std::max(static_cast<double>(config.initial_window) / static_cast<double>(mtu), 1.0)),
      window_(initial_window_) {}

/// Many flows have small windows, and need a longer queue between them.
Time Swift::target() const {
  const double place = (1 / std::sqrt(window_) - 1 / std::sqrt(kLargeWindow)) /
                       (1 / std::sqrt(kSmallWindow) - 1 / std::sqrt(kLargeWindow));
  return min_round_trip_ + config_.target +
         static_cast<Time>(std::clamp(place, 0.0, 1.0) *
                           static_cast<double>(config_.scaling_range));
}

void Swift::on_round_trip(Time now, Time round_trip, std::int64_t packets) {
  round_trip_ = round_trip;
  min_round_trip_ = std::min(min_round_trip_, round_trip);
  if (const Time excess = round_trip - target(); excess > 0) {
    return shrink(now,
                  1 - config_.beta * static_cast<double>(excess) / static_cast<double>(round_trip));
  }
  const double useful = kMaxRoundTrips * static_cast<double>(target()) /
                        static_cast<double>(std::max<Time>(packet_time_, 1));
  window_ =
      std::min(window_ + config_.increase * static_cast<double>(packets) / std::max(window_, 1.0),
               std::max(useful, initial_window_));
}

void Swift::on_loss(Time now) { shrink(now, 0); }

void Swift::shrink(Time now, double factor) {
  if (now - last_decrease_ < round_trip_) return;
  last_decrease_ = now;
  window_ = std::max(window_ * std::max(factor, 1 - config_.most_decrease), kMinWindow);
}

std::int64_t Swift::window() const { return std::max<std::int64_t>(std::llround(window_), 1); }

Time Swift::spacing(Time, Time packet_time) {
  packet_time_ = std::max(packet_time_, packet_time);
  return window_ < 1 ? static_cast<Time>(static_cast<double>(round_trip_) / window_) : 0;
}

}  // namespace inflight
