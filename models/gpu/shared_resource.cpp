#include "models/gpu/shared_resource.h"

#include <algorithm>
#include <cmath>

namespace inflight {

void SharedResource::add(Time work, Client& client) {
  catch_up();
  const Job job{service_ + static_cast<double>(work), &client};
  jobs_.insert(std::partition_point(jobs_.begin(), jobs_.end(),
                                    [&](const Job& other) { return other.end > job.end; }),
               job);
  schedule_next_end();
}

void SharedResource::catch_up() {
  const Time now = scheduler_.now();
  service_ = jobs_.empty() ? 0
                           : service_ + static_cast<double>(now - updated_) /
                                            static_cast<double>(jobs_.size());
  updated_ = now;
}

/// A newcomer delays the others, and the event then fires early and finds nothing to end.
void SharedResource::schedule_next_end() {
  if (jobs_.empty()) return;
  const double left = (jobs_.back().end - service_) * static_cast<double>(jobs_.size());
  scheduler_.schedule(next_end_, updated_ + static_cast<Time>(std::ceil(std::max(left, 0.0))));
}

void SharedResource::end_jobs() {
  // Rounding must not leave a job with less than a picosecond to go.
  constexpr double kSlack = 1;
  catch_up();
  while (!jobs_.empty() && jobs_.back().end <= service_ + kSlack) {
    Client& client = *jobs_.back().client;
    jobs_.pop_back();
    client.on_served();
  }
  schedule_next_end();
}

}  // namespace inflight
