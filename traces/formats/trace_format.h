#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "models/base/input_file.h"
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

/// The file is of a kind that is not read, as opposed to a broken one. A folder may hold such
/// files.
struct ForeignFile : InputError {
  using InputError::InputError;
};

/// Reads one trace. Its functions throw InputError.
class TraceReader {
 public:
  TraceReader(const TraceOptions& options, AssumptionLog& assumptions)
      : options_(options), assumptions_(assumptions) {}
  virtual ~TraceReader() = default;
  /// Is given each file that its format recognized, in name order. May throw ForeignFile to reject
  /// it.
  virtual void read(InputFile& file) = 0;
  /// Is called after at least one file has been read.
  virtual Reading finish() { return std::move(reading_); }

 protected:
  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  Reading reading_;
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
/// Null if no format recognizes the file.
const TraceFormat* format_of(const InputFile& file);

// Each format is defined beside its reader, in the folder that has its namespace's name.
namespace chakra {
TraceFormat format();  ///< Chakra execution traces: a file PREFIX.RANK.et for each rank.
}
namespace flight_recorder {
TraceFormat format();  ///< The dumps of PyTorch's flight recorder, as pickles or as JSON.
}
namespace flows {
TraceFormat htsim_format();
TraceFormat hpcc_format();
}  // namespace flows
namespace goal {
TraceFormat format();  ///< The schedules of LogGOPSim and ATLAHS, as text.
}
namespace kineto {
TraceFormat format();  ///< The PyTorch profiler's JSON.
}
/// The text workloads of ASTRA-sim 1.0 and of its descendant SimAI: a row for each layer.
namespace layers {
TraceFormat simai_format();  ///< Takes the files with a mark of SimAI, so it comes first.
TraceFormat astra_format();
}  // namespace layers
namespace nccl {
/// What NCCL or RCCL prints with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,COLL.
TraceFormat debug_log_format();
TraceFormat inspector_format();  ///< NCCL's Inspector plugin: a JSON object on each line.
/// Whether a call is logged in the first 64 MiB of a file of text. A job may print much before it,
/// and NCCL_DEBUG=INFO alone logs none. False for a pipe, which cannot be read twice.
bool logs_calls(const std::string& path);
}  // namespace nccl
namespace param {
TraceFormat format();  ///< PARAM's basic trace: a JSON list of one rank's calls.
}
namespace pytorch_et {
TraceFormat format();  ///< PyTorch's execution trace, which has calls and waits but no times.
}
namespace table {
TraceFormat format();  ///< Our own CSV table, which docs/trace-table.md describes.
}

}  // namespace inflight
