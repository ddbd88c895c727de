#pragma once

#include "traces/formats/trace_format.h"

namespace inflight::chakra {

/// Chakra execution traces: a file PREFIX.RANK.et for each rank.
TraceFormat format();

}  // namespace inflight::chakra
