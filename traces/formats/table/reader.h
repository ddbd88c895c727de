#pragma once

#include "traces/formats/trace_format.h"

/// Our own format: a CSV table, described in docs/trace-table.md.
namespace inflight::table {

TraceFormat format();

}  // namespace inflight::table
