#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "traces/trace_options.h"
#include "traces/workload/workload.h"

namespace inflight {

/// Something that the trace does not say and the reader had to decide.
struct Assumption {
  std::string text;        ///< What was assumed, as a sentence fragment without a number.
  std::int64_t count = 0;  ///< How often, over all ranks read.
};

/// The calls of one kind on one rank. Calls in a group of one rank are included.
struct CallTotal {
  std::int64_t count = 0;
  Bytes bytes = 0;  ///< The rank's input.
};

/// A rank's communication of one name that keeps its captured time.
struct UnsimulatedTotal {
  std::int64_t count = 0;
  Time time = 0;
};

struct RankSummary {
  int rank = 0;
  std::string file;
  /// By name_of(CollectiveKind). Sends and receives count under "sendrecv".
  std::map<std::string, CallTotal> collectives;
  std::map<std::string, UnsimulatedTotal> unsimulated;
  std::int64_t kernels = 0;
  Time span = 0;                    ///< From the first work on the GPU to the end of the last.
  std::vector<std::int64_t> steps;  ///< The numbers of the steps that the file marks.

  /// Adds a call to `collectives`.
  void count(const std::string& kind, Bytes bytes);
};

/// What a trace holds.
struct TraceSummary {
  std::string format;
  int world_size = 0;
  std::string gpu;                 ///< Empty where the trace does not say.
  std::vector<RankSummary> ranks;  ///< Those read, in rank order.
  std::vector<Assumption> assumptions;
  int ranks_per_host = 0;  ///< Zero where the trace does not say.
  /// Each rank's host, numbered from 0, where the trace names them for all ranks.
  std::vector<int> hosts;
  bool has_times = true;  ///< Whether compute and host time are known.
};

struct Trace {
  TraceSummary summary;
  Workload workload;
};

/// Reads a file, a folder of per-rank files or a Chakra prefix. Missing ranks are no error here.
/// Throws InputError.
TraceSummary summarize_trace(const std::string& path, const TraceOptions& options = {});

/// Reads a trace to replay it. Throws InputError, also for a missing rank, and StallError where a
/// rank waits for a call that another never makes.
Trace load_trace(const std::string& path, const TraceOptions& options = {});

}  // namespace inflight
