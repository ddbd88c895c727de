#pragma once

#include "traces/workload/workload.h"

namespace inflight {

/// The half of check_workload() that needs no walk: indices, sizes and membership, and that every
/// rank of a collective or message has exactly one operation for it. Throws InputError, or
/// StallError for a rank that has none while another waits.
void check_workload_shape(const Workload& workload);

/// The limit over all ranks. So many operations take about 4 GB in a replay.
constexpr std::size_t kMaxOperations = 20'000'000;

std::size_t operations_of(const Workload& workload);
/// Throws InputError, which names `cause`, for a graph too large to hold.
void require_room(std::size_t operations, const std::string& cause);

}  // namespace inflight
