#pragma once

#include "traces/formats/trace_format.h"

namespace inflight::param {

/// PARAM's basic trace: a JSON list of one rank's calls.
TraceFormat format();

}  // namespace inflight::param
