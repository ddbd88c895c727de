#pragma once

#include "traces/formats/trace_format.h"

namespace inflight::pytorch_et {

/// PyTorch's execution trace, one file a rank. It has calls and waits, and no times.
TraceFormat format();

}  // namespace inflight::pytorch_et
