#pragma once

#include <cstdint>
#include <vector>

#include "traces/workload/rank_trace.h"

namespace inflight {

enum class OperationOrigin : std::uint8_t { EarlierStep, Host, Device };

/// The last operations of the steps before the chosen ones.
struct EndOfEarlierSteps {
  int host = 0;
  int device = 0;  ///< On the stream that computes most.
};

/// Leaves the rank with the program of the chosen steps. They begin when both the host and the GPU
/// would have finished the earlier ones if communication took no time. So a host that runs ahead of
/// the GPU's compute keeps its head start, but one that only ran ahead of a slow network does not.
/// Each operation must follow only those before it, and the calls must have no duration yet.
void drop_earlier_steps(const std::vector<OperationOrigin>& origins, EndOfEarlierSteps last,
                        RankTrace& rank);

}  // namespace inflight
