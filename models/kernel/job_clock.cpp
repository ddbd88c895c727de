#include "models/kernel/job_clock.h"

#include <algorithm>

namespace inflight {

void JobClock::Alarm::set(Time at) {
  if (at >= at_) return;
  if (!is_set()) clock_.alarms_.push_back(*this);
  at_ = at;
  clock_.scheduler_.schedule(*this, at - clock_.offset());
}

void JobClock::Alarm::cancel() {
  if (!is_set()) return;
  clock_.alarms_.erase(clock_.alarms_.iterator_to(*this));
  at_ = kNever;
  clock_.scheduler_.cancel(*this);
}

void JobClock::Alarm::fire() {
  cancel();
  // The action may destroy its alarm.
  const std::function<void()> action = action_;
  action();
}

Time JobClock::skip(Time most, const std::function<bool()>& must_stop) {
  const auto is_earlier = [](const Alarm& a, const Alarm& b) { return a.at_ < b.at_; };
  Time passed = 0;
  while (!must_stop()) {
    const auto next = std::min_element(alarms_.begin(), alarms_.end(), is_earlier);
    const Time wait = next == alarms_.end() ? kNever : next->at_ - in_fabric();
    const Time step = std::min(wait, most - passed);
    scheduler_.job_offset_ += step;
    passed += step;
    if (step < wait) break;
    next->fire();
  }
  shift(0);
  return passed;
}

void JobClock::rewind(Time moment) {
  reached_ = now();
  if (moment < in_fabric()) shift(moment - in_fabric());
}

void JobClock::shift(Time by) {
  scheduler_.job_offset_ += by;
  for (Alarm& alarm : alarms_) {
    scheduler_.cancel(alarm);
    scheduler_.schedule(alarm, alarm.at_ - offset());
  }
}

}  // namespace inflight
