#pragma once

#include <map>
#include <vector>

#include "traces/workload/workload.h"

namespace inflight {

/// Walks the graph without time, so that a workload that cannot finish is refused before any packet
/// is simulated. A collective or message counts as finished once all its ranks have reached it.
/// Throws InputError for a malformed graph, and StallError, saying who waits for whom, for a
/// deadlock.
void check_workload(const Workload& workload);

struct WorkloadTimes {
  std::vector<std::vector<Time>> operations;  ///< When each starts, by rank.
  /// When the last rank has reached each. The same goes for `messages`.
  std::vector<Time> collectives;
  std::vector<Time> messages;
  Time end = 0;
};

/// The same walk with times. Each collective takes its captured time if it has one, and a message
/// none.
WorkloadTimes captured_times(const Workload& workload);

/// How long a checked workload lasts if no communication takes any time. `delays` are those of the
/// ranks' starts.
Time time_with_free_communication(const Workload& workload, const std::map<int, Time>& delays = {});

}  // namespace inflight
