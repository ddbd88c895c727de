#pragma once

#include "traces/formats/trace_format.h"

/// The text workloads of ASTRA-sim 1.0 and of its descendant SimAI: a row for each layer.
namespace inflight::layers {

/// Takes the files with a mark of SimAI or of its generator, so it comes first.
TraceFormat simai_format();
TraceFormat astra_format();

}  // namespace inflight::layers
