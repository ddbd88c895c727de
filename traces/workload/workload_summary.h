#pragma once

#include "traces/trace.h"

namespace inflight {

/// Each rank's calls and bytes, for a workload that did not come from a file for each rank.
std::vector<RankSummary> summarize_ranks(const Workload& workload, const std::string& file);

/// The totals by name. `names` are those that the program's operations refer to.
std::map<std::string, UnsimulatedTotal> unsimulated_totals(const Program& program,
                                                           const std::vector<std::string>& names);

/// The same over all ranks, the longest first. Each time is the mean of the ranks.
std::vector<std::pair<std::string, UnsimulatedTotal>> unsimulated_kernels(const Workload& workload);

}  // namespace inflight
