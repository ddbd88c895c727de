#pragma once

#include "traces/formats/trace_format.h"

/// The schedules of LogGOPSim and ATLAHS, as text.
namespace inflight::goal {

TraceFormat format();

}  // namespace inflight::goal
