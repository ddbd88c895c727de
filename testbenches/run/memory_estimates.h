#pragma once

#include <vector>

#include "models/fabric/fabric_plan.h"
#include "testbenches/run/collective_plan.h"

// Each throws InputError if what is about to be built cannot fit in memory. The figures for one
// port, connection and so on are measured, and tests/trust/limits_test.py compares them with real
// runs.

namespace inflight {

void require_memory_for_fabric(const FabricPlan& plan, bool keeps_counters, bool keeps_history);

/// For a generated step, before it is written.
void require_memory_for_step(double operations);

/// For the state of its operations, and its calls' part of the result.
void require_memory_for_workload(const Workload& workload);

/// For the connections of all jobs' calls, and their data if the run carries payload.
void require_memory_for_calls(const std::vector<CollectivePlan*>& jobs, bool carries_payload);

}  // namespace inflight
