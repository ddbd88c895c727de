#pragma once

#include <vector>

#include "traces/formats/nccl/job.h"

namespace inflight::nccl {

/// Renames the GPUs' hosts where their names are not the nodes that NCCL saw, as in containers.
/// `ranks` is by GPU. `world` is a communicator that holds every GPU, or null.
void name_hosts(Job& job, const std::vector<int>& ranks, const Communicator* world);

}  // namespace inflight::nccl
