#pragma once

#include "traces/formats/goal/block.h"

namespace inflight::goal {

/// Gives each receive its send, by source, tag and order. Throws StallError for one that is left
/// over, and InputError where there are too many wildcards to try.
Workload pair_messages(const std::string& path, std::vector<Schedule> ranks,
                       AssumptionLog& assumptions);

}  // namespace inflight::goal
