#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "traces/io/input_file.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// What a trace's files hold. Either `ranks` or `workload` is given.
struct Reading {
  /// Each rank's own calls, still to be matched with the others'. In any order.
  std::vector<RankTrace> ranks;
  /// Its one entry describes every rank of RankTrace::world_size, and is always mirrored. With a
  /// world size of zero it can be summarized only.
  bool stands_for_all = false;

  /// From a format that describes a whole job.
  std::optional<Workload> workload;
  std::string gpu;  ///< Like `ranks_per_host`, set only with a workload whose file says.
  int ranks_per_host = 0;

  /// If set, this makes the workload to replay, with TraceOptions::calls applied, and the members
  /// above serve only the summary. It is for a workload that is costly to make, or may be refused.
  std::function<Workload(AssumptionLog&)> make_workload;

  /// Whether compute and host time are known. If not, a replay gives no step time.
  bool has_times = true;
};

/// Reads one trace. Its functions throw InputError.
class TraceReader {
 public:
  virtual ~TraceReader() = default;
  /// Is given each file that its format recognized, in name order. May throw ForeignFile to reject
  /// it.
  virtual void read(InputFile& file) = 0;
  /// Is called after at least one file has been read.
  virtual Reading finish() = 0;
};

struct TraceFormat {
  /// The TraceOptions that only some formats use.
  enum Option : unsigned { kSteps = 1, kGroups = 2, kType = 4, kSizeScale = 8, kTimeUnit = 16 };

  std::string_view name;
  /// From the start of a file's text: InputFile::chunk(), before it has advanced.
  bool (*recognizes)(std::string_view head);
  /// Both arguments outlive the reader.
  std::unique_ptr<TraceReader> (*make_reader)(const TraceOptions&, AssumptionLog&);
  unsigned options = 0;
  bool is_one_file = false;  ///< Whether each file is a whole trace.
};

/// The usual TraceFormat::make_reader.
template <class Reader>
std::unique_ptr<TraceReader> new_reader(const TraceOptions& options, AssumptionLog& assumptions) {
  return std::make_unique<Reader>(options, assumptions);
}

/// A file has the first format that recognizes it. A folder has the format of most of its files.
const std::vector<TraceFormat>& trace_formats();

}  // namespace inflight
