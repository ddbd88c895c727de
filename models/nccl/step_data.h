#pragma once

#include "models/nccl/communicator.h"
#include "models/nccl/slice.h"

namespace inflight {

/// What a step does to real data: reduces the member's input and `operands` as a GPU would, keeping
/// subnormals and saturating fp8, and writes the member's output. Returns what it passes on.
Slice compute_step(const CollectiveCall& call, const Step& step, int member,
                   std::vector<Slice> operands, CallData& data);

}  // namespace inflight
