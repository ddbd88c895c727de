#pragma once

#include "traces/formats/trace_format.h"

namespace inflight::nccl {

/// The logs of NCCL's Inspector plugin: a JSON object on each line.
TraceFormat inspector_format();

}  // namespace inflight::nccl
