#pragma once

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// A workload in which `ranks` ranks all do what `captured` did in a job of `world_size`. Its
/// groups must list their members. Throws InputError where one rank cannot stand for the others.
Workload mirror_rank(const RankTrace& captured, int world_size, int ranks,
                     AssumptionLog& assumptions);

}  // namespace inflight
