#pragma once

#include "traces/formats/trace_format.h"

namespace inflight::flight_recorder {

/// A dump of PyTorch's flight recorder as a pickle or as JSON, one file a rank.
TraceFormat format();

}  // namespace inflight::flight_recorder
