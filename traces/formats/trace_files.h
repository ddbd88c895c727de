#pragma once

#include <string>

#include "traces/formats/trace_format.h"

namespace inflight {

struct TraceFiles {
  std::string format;
  Reading reading;  ///< Its ranks are in order, each with its number.
};

/// Reads a file, the traces in a folder, or the files PATH.N.et, with the reader that their content
/// calls for. Throws InputError.
TraceFiles read_trace_files(const std::string& path, const TraceOptions& options,
                            AssumptionLog& assumptions);

/// Every file that read_trace_files() could look into.
std::vector<std::string> files_of_trace(const std::string& path);

/// Gives each rank without a number the one in its file's name, and sorts them. A reader that
/// needs the numbers may call it first. Throws InputError.
void number_ranks(std::vector<RankTrace>& ranks, AssumptionLog& assumptions);

}  // namespace inflight
