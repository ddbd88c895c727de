#pragma once

#include "traces/formats/nccl/job.h"

namespace inflight::nccl {

/// Makes one call of a group that carried out one call of the framework: a coalesced collective,
/// or an all-to-all, gather or scatter that was made of sends and receives.
void fold_launches(Job& job);

}  // namespace inflight::nccl
