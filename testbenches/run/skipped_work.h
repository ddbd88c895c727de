#pragma once

#include <vector>

#include "models/stats/statistics.h"
#include "models/topology/topology.h"

namespace inflight {

/// How much of the calls' work was skipped. Work is roughly the bytes that members exchange.
struct Skipped {
  double work = 0;
  double work_skipped = 0;
  std::int64_t late_calls = 0;  ///< Those that were held, and then simulated after all.

  double share() const { return work > 0 ? work_skipped / work : 0; }
  Skipped& operator+=(const Skipped& other) {
    work += other.work;
    work_skipped += other.work_skipped;
    late_calls += other.late_calls;
    return *this;
  }
};

/// What the fabric would have counted in a stretch of the job's time, had the work not been
/// skipped.
struct SkippedWork {
  struct Part {
    CableEnd place;   ///< A port of -1 is the device itself.
    int measured_at;  ///< The device that counted this: the same one, or one that is like it.
    const Statistics* counts;
  };

  Time begin;
  Time end;
  double scale;  ///< Of the sums in `parts`.
  std::vector<Part> parts;
};

}  // namespace inflight
