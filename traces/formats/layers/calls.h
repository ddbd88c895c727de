#pragma once

#include "traces/formats/layers/layer_file.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight::layers {

/// The two simulators read the same columns, but not the same all-gather size.
enum class Dialect : std::uint8_t { SimAi, AstraSim };

/// A layer's collectives, by Pass. A collective among a single rank has no group.
using LayerCalls = std::array<std::optional<Call>, 3>;

/// Gives each collective its group and rank 0's input, and fills the groups and the summary of
/// `rank`, whose world size may be unknown. Throws InputError without a place.
std::vector<LayerCalls> make_calls(const LayerFile& file, Dialect dialect,
                                   const TraceOptions& options, RankTrace& rank,
                                   AssumptionLog& assumptions);

}  // namespace inflight::layers
