#pragma once

#include <vector>

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// Joins the calls of all ranks of a job, by their order in each group, and gives each rank its
/// captured start. Groups must list their members. Throws InputError and StallError.
Workload match_ranks(std::vector<RankTrace> ranks, AssumptionLog& assumptions);

}  // namespace inflight
