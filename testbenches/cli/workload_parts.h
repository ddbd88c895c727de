#pragma once

#include <string>
#include <vector>

#include "testbenches/cli/json_output.h"
#include "testbenches/run/jobs.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

json::array assumptions_json(const std::vector<Assumption>& assumptions);

/// A line for each, starting with '#'.
std::string assumptions_text(const std::vector<Assumption>& assumptions);

/// With a progress bar, and the job's name in any InputError.
void load_job(Job& job, std::uint64_t seed, const RunLimits& limits = {});

}  // namespace inflight
