#include "models/stats/level_meter.h"

#include <algorithm>
#include <utility>

namespace inflight {

void LevelMeter::change(Time now, Time at, std::int64_t step) {
  coming_.push_in_time_order({at, step});
  level(now);
}

std::int64_t LevelMeter::level(Time now) {
  while (!coming_.empty() && coming_.front().at <= now) apply(state_, coming_.pop());
  return state_.level;
}

std::int64_t LevelMeter::take_peak(Time now) {
  const std::int64_t current = level(now);
  return std::max(std::exchange(state_.recent_peak, 0), current);
}

void LevelMeter::apply(State& state, const Change& change) const {
  if (state.level > 0 && change.at > state.since) {
    state.summary.peak = std::max(state.summary.peak, state.level);
    state.recent_peak = std::max(state.recent_peak, state.level);
    state.summary.raised += change.at - state.since;
    const std::int64_t bin =
        std::min<std::int64_t>((state.level - 1) * kBins / capacity_, kBins - 1);
    state.summary.bins[bin] += change.at - state.since;
  }
  state.since = change.at;
  state.level += change.step;
}

LevelMeter::Summary LevelMeter::summary() const {
  State state = state_;
  for (std::uint32_t index = 0; index < coming_.size(); ++index) apply(state, coming_[index]);
  return state.summary;
}

}  // namespace inflight
