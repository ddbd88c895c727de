#pragma once

#include <string>
#include <vector>

#include "traces/trace.h"

namespace inflight::chakra {

/// Writes PREFIX.RANK.et for each rank, and PREFIX.groups.json. No file is replaced until all have
/// been written. Returns what Chakra's own fields cannot express; our reader takes it back from
/// extra attributes. Throws InputError, also for triggers and for files of a larger job at PREFIX.
std::vector<Assumption> write(const Trace& trace, const std::string& prefix);

}  // namespace inflight::chakra
