#pragma once

#include <vector>

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

// The order of a rank's calls in a format that records neither times nor waits. A launch is a call
// and those after it that have Call::joins_previous, as between ncclGroupStart and ncclGroupEnd.

namespace inflight {

/// Gives the rank a program in which each launch starts when the one before it has ended.
void chain_launches(RankTrace& rank);

/// Where chained ranks would wait for each other in a cycle, the job cannot have waited: it had
/// grouped those messages, made them asynchronously, or had them buffered. Lets each such rank
/// start its next launch too. The ranks' operations must refer to `workload`.
void break_launch_cycles(std::vector<RankTrace>& ranks, const Workload& workload,
                         AssumptionLog& assumptions);

}  // namespace inflight
