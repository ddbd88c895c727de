#pragma once

#include "traces/formats/goal/block.h"

namespace inflight::goal {

/// Gives each NIC of each rank a rank of its own, which has an HCA of its own: rank R's NIC K
/// becomes rank R * `nics` + K. Its compute and dependencies stay with NIC 0. `ends` has the
/// sends and receives that name another NIC, by rank.
Workload spread_over_nics(Workload workload, const std::vector<std::vector<End>>& ends, int nics);

}  // namespace inflight::goal
