#pragma once

#include <ostream>

#include "traces/trace.h"

namespace inflight::table {

/// Writes a table that reads back as the same workload, though its collectives and messages may be
/// numbered otherwise. Throws as check_workload_shape does, and StallError if the members of a
/// group call its collectives in different orders. The caller checks the stream.
void write(const Trace& trace, std::ostream& out);

}  // namespace inflight::table
