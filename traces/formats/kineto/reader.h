#pragma once

#include "traces/formats/trace_format.h"

namespace inflight::kineto {

/// The PyTorch profiler's JSON, one file a rank.
TraceFormat format();

}  // namespace inflight::kineto
