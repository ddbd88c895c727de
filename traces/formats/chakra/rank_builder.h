#pragma once

#include <vector>

#include "traces/formats/chakra/group_finder.h"
#include "traces/workload/rooted_exchange.h"

namespace inflight::chakra {

struct BuiltRank {
  RankTrace trace;
  /// By index into RankTrace::calls. Their parts are filled in once the world size is known.
  std::vector<std::pair<std::size_t, RootedExchange>> exchanges;
  bool has_durations = false;
  bool lacks_durations = false;  ///< Whether some compute is known not to have one.
};

/// Throws InputError.
BuiltRank build_rank(const NodeFile& file, const TraceOptions& options, GroupFinder& groups,
                     AssumptionLog& assumptions);

}  // namespace inflight::chakra
