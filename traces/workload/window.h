#pragma once

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

// Parts of a trace. Each throws InputError if its part holds no communication.

namespace inflight {

/// Keeps the calls that start in that stretch of captured time, and the compute and gaps within it.
void keep_window(Workload& workload, Range window, AssumptionLog& assumptions);

/// Keeps each rank's calls of those numbers, with the work that leads up to each. A call's number
/// is the one that it has on its lowest rank.
void keep_calls(Workload& workload, Range calls, AssumptionLog& assumptions);
/// The same for a rank that is yet to be mirrored.
void keep_calls(RankTrace& rank, Range calls, AssumptionLog& assumptions);

/// The call numbers that keep_calls() selects by.
struct CallNumbers {
  std::vector<std::int64_t> collectives;
  std::vector<std::int64_t> messages;
};
CallNumbers call_numbers(const Workload& workload);

}  // namespace inflight
