#include "traces/formats/kineto/window.h"

#include <algorithm>

namespace inflight::kineto {
namespace {

template <class Event, class Predicate>
void keep_if(std::vector<Event>& events, Predicate is_kept) {
  events.erase(std::remove_if(events.begin(), events.end(),
                              [&](const Event& event) { return !is_kept(event); }),
               events.end());
}

/// When the host handed the work over, as far as the file says.
Time launch_time(const DeviceEvent& event, const Events& events) {
  if (event.launch != kNone) return events.runtime_calls[event.launch].start;
  return event.early ? -kNever : event.start;
}

}  // namespace

void keep_steps(Events& events, const std::optional<Range>& window, AssumptionLog& assumptions) {
  if (events.steps.empty()) return;
  if (!window) {
    events.step_span = {events.steps.front().start, events.steps.back().end};
    return;
  }
  const bool has_next = events.steps.back().start > window->last;
  events.step_span = {window->first, window->last + (has_next ? 1 : 0)};
  events.has_chosen_steps = true;

  keep_if(events.device,
          [&](const DeviceEvent& event) { return launch_time(event, events) <= window->last; });
  std::int64_t without_launch = 0;
  for (DeviceEvent& event : events.device) {
    event.before_chosen_steps = launch_time(event, events) < window->first;
    if (event.launch == kNone && !event.before_chosen_steps) ++without_launch;
  }
  assumptions.note("work whose launch was not captured belongs to the step in which it started",
                   without_launch);
  const auto starts_in_time = [&](const auto& event) { return event.start <= window->last; };
  keep_if(events.runtime_calls, starts_in_time);
  keep_if(events.annotations, starts_in_time);
  keep_if(events.operators, starts_in_time);
  keep_if(events.host_operators, [&](const Interval& event) { return window->holds(event.start); });
  // A job on gloo alone pairs these with operators, across the window's edges.
  if (!events.is_host_job) keep_if(events.gloo_annotations, starts_in_time);
}

}  // namespace inflight::kineto
