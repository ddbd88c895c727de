#include "models/transport/dcqcn.h"

#include <algorithm>
#include <cmath>

namespace inflight {
namespace {

constexpr double kAlphaScale = 1024;

}  // namespace

Dcqcn::Dcqcn(const DcqcnConfig& config, BitRate line_rate)
    : config_(config),
      line_rate_(static_cast<double>(line_rate)),
      current_(line_rate_),
      target_(line_rate_) {}

void Dcqcn::on_notification(Time now) {
  catch_up(now);
  if (!std::exchange(is_limiting_, true)) {
    alpha_ = static_cast<double>(config_.initial_alpha);
    next_alpha_ = now + config_.alpha_period;
    if (config_.first_rate > 0)
      current_ = target_ = std::min(static_cast<double>(config_.first_rate), line_rate_);
  }
  is_notified_ = true;
  next_cut_ = std::max(now, earliest_cut_);
  catch_up(now);
}

Time Dcqcn::spacing(Time now, Time packet_time) {
  if (!is_limiting_) return 0;
  catch_up(now);
  last_sent_ = now;
  last_packet_time_ = packet_time;
  bytes_counted_ += line_rate_ / 8e12 * static_cast<double>(packet_time);
  if (bytes_counted_ >= static_cast<double>(config_.byte_reset)) {
    bytes_counted_ = 0;
    raise();
  }
  return further_wait(now);
}

/// A long wait is worked out again whenever the rate rises.
Time Dcqcn::further_wait(Time now) {
  catch_up(now);
  if (current_ >= line_rate_) return 0;
  const auto gap =
      static_cast<Time>(static_cast<double>(last_packet_time_) * line_rate_ / current_);
  return std::min(last_sent_ + gap, next_raise_) - now;
}

void Dcqcn::catch_up(Time now) {
  while (std::min(next_cut_, next_raise_) <= now) {
    if (next_cut_ <= next_raise_) {
      cut(std::exchange(next_cut_, kNever));
      continue;
    }
    raise();
    has_risen_by_timer_ = true;
    next_raise_ = current_ < line_rate_ ? next_raise_ + config_.time_reset : kNever;
  }
  if (is_limiting_) update_alpha(now);
}

void Dcqcn::update_alpha(Time now) {
  if (now < next_alpha_) return;
  const double kept = static_cast<double>(config_.gain) / kAlphaScale;
  const std::int64_t quiet_periods = (now - next_alpha_) / config_.alpha_period;
  alpha_ = alpha_ * kept + (std::exchange(is_notified_, false) ? kAlphaScale * (1 - kept) : 0);
  alpha_ *= std::pow(kept, quiet_periods);
  next_alpha_ += (quiet_periods + 1) * config_.alpha_period;
}

void Dcqcn::cut(Time at) {
  update_alpha(at);
  if (config_.always_clamps ||
      (config_.clamps_after_timer ? has_risen_ : has_risen_ && !has_risen_by_timer_))
    target_ = current_;
  const double factor = std::max(1 - std::ldexp(alpha_, -static_cast<int>(config_.cut_shift)),
                                 static_cast<double>(config_.least_percent) / 100);
  current_ =
      std::min(std::max(current_ * factor, static_cast<double>(config_.least_rate)), line_rate_);
  stage_ = 0;
  bytes_counted_ = 0;
  has_risen_ = has_risen_by_timer_ = false;
  earliest_cut_ = at + config_.monitor_period;
  next_raise_ = at + config_.time_reset;
}

void Dcqcn::raise() {
  if (stage_ >= config_.threshold) {
    const BitRate step = stage_ == config_.threshold ? config_.additive : config_.hyper;
    target_ = std::min(target_ + static_cast<double>(step), line_rate_);
  }
  ++stage_;
  has_risen_ = true;
  // Hardware counts in whole Mb/s, so it does reach its target.
  constexpr double kResolution = 1e6;
  current_ = target_ - current_ < kResolution ? target_ : (current_ + target_) / 2;
}

}  // namespace inflight
