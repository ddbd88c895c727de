#pragma once

#include "traces/formats/kineto/events.h"
#include "traces/formats/pytorch/call_maker.h"

namespace inflight::kineto {

/// The GPU work that is launched inside a recorded call is that call, whatever its name: NCCL's
/// kernels, copies by the copy engines, and the copies into and out of PyTorch's buffers. This
/// leaves one NcclKernel event for each call, which spans its work.
void join_work_of_calls(Events& events, const pytorch::CallMaker& maker);

}  // namespace inflight::kineto
