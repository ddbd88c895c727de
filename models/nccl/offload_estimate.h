#pragma once

#include "models/nccl/algorithm.h"

namespace inflight {

/// Roughly how long a call takes by one of NCCL's algorithms that use SHARP, leaving out the launch
/// and the tree's latency, which are the same for all. It only ranks them: no simulated time comes
/// from it. The algorithm must not refuse the call.
Time offload_estimate(const CollectiveAlgorithm& algorithm, const CollectiveCall& call,
                      const GroupLayout& layout);

}  // namespace inflight
