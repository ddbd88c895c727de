#pragma once

#include <vector>

#include "traces/formats/kineto/calls.h"
#include "traces/workload/gpu_timeline.h"

namespace inflight::kineto {

/// Puts the GPU's work and the host's waits in issue order. Makes the ends of the rank's calls
/// count from its start, and gives it the names of what is not simulated.
GpuTimeline build_timeline(const Events& events, const Communication& communication,
                           RankTrace& rank);

}  // namespace inflight::kineto
