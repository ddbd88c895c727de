#pragma once

#include "traces/workload/assumption_log.h"
#include "traces/workload/workload.h"

namespace inflight {

/// Copies a job's data-parallel replicas until there are `replicas`. `group` names one of the
/// groups that have a rank in each, or is "auto". Throws InputError.
void widen(Workload& workload, int replicas, const std::string& group, AssumptionLog& assumptions);

}  // namespace inflight
