#pragma once

#include "traces/workload/assumption_log.h"
#include "traces/workload/gpu_timeline.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// Turns captured times into the rank's program, in which every wait is a dependency and only work
/// and idle time have a duration. Puts the rank's calls in program order. The rules are in
/// docs/formats-pytorch.md.
void infer_program(const GpuTimeline& timeline, RankTrace& rank, AssumptionLog& assumptions);

}  // namespace inflight
