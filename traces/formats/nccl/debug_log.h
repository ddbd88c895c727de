#pragma once

#include "traces/formats/trace_format.h"

namespace inflight::nccl {

/// What NCCL or RCCL prints with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,COLL.
TraceFormat debug_log_format();

/// Whether a call is logged in the first 64 MiB of a file of text. A job may print much before it,
/// and NCCL_DEBUG=INFO alone logs none. False for a pipe, which cannot be read twice.
bool logs_calls(const std::string& path);

}  // namespace inflight::nccl
