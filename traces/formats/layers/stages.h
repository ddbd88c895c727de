#pragma once

#include "traces/formats/layers/pipeline.h"

namespace inflight::layers {

/// The workload of all ranks, of which a stage has consecutive ones. `first` is rank 0, with its
/// groups and the world size. `calls` is TraceOptions::calls. Throws InputError.
Workload fill_stages(const Pipeline& pipeline, RankTrace first, const std::optional<Range>& calls,
                     AssumptionLog& assumptions);

}  // namespace inflight::layers
