#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "models/fabric/fabric_statistics.h"
#include "testbenches/cosim/tally.h"
#include "testbenches/run/replay_result.h"
#include "testbenches/run/scenario.h"
#include "testbenches/run/skipped_work.h"
#include "testbenches/system/host.h"

namespace inflight {

/// How a run ended.
struct Ending {
  enum class Kind : std::uint8_t {
    Finished,     ///< All work was done. `code` is Mismatch if the payload came out wrong.
    Partial,      ///< It was stopped or it stalled. The result has the work that was finished.
    RtlMismatch,  ///< RTL differed from its model. The result has the counts up to there.
    Failed,       ///< An error left nothing to show.
  };

  Kind kind = Kind::Finished;
  ExitCode code = ExitCode::Done;
  std::string error = {};     ///< For the user. Empty if `code` is Done.
  RunProgress progress = {};  ///< How far a partial run got.

  /// Whether a limit or an interrupt ended a run that could have gone on.
  bool was_stopped() const { return kind == Kind::Partial && progress.was_stopped(); }
};

/// Of a trace, a generated step, a Workload or a JobSet. All are indexed as in Result::jobs().
struct JobsResult {
  std::vector<ReplayResult> jobs;  ///< Empty unless the run finished.
  /// Of a JobSet: each job's time with the fabric to itself, if it finished so.
  std::vector<std::optional<Time>> alone;
  std::vector<TrafficResult> storage;
  std::vector<FinishedWork> finished;  ///< Only if the run was stopped or stalled.
};

struct CollectiveResult {
  Collective collective;       ///< What was timed, without its size.
  std::vector<SweepRow> rows;  ///< For each size that finished.
  ReplayResult last;           ///< Of the last size.
};

struct PerftestResult {
  std::vector<PerftestRow> rows;  ///< For each size that finished.
};

/// A stretch of the life of a packet that was followed.
struct PacketStage {
  std::string place;
  std::string name;
  Time start;
  Time end;
};

/// What Recorders have recorded. Each is empty unless it was asked for.
struct Recordings {
  std::string history;   ///< Loads and occupancies over time, as JSON.
  std::string timeline;  ///< In the trace event format.
  std::string waves;     ///< As a value change dump.
  std::string packet;    ///< Says which packet was followed, and what became of it.
  std::vector<PacketStage> packet_stages;
};

/// All that a run found. It is a plain value, and refers to nothing that was simulated.
struct Result {
  /// As it ran: each "auto" has its value, and the workload has all its sizes. A trace, a step or a
  /// Workload has become a JobSet of one job without a name.
  Scenario scenario;
  FabricPlan plan = {};
  Ending ending = {};
  /// Until all work was done, summed over the sizes. None unless the run finished.
  std::optional<Time> time = {};
  std::variant<JobsResult, CollectiveResult, PerftestResult, TrafficResult> workload = {};
  PayloadScore payload = {};
  Statistics statistics = {};  ///< Summed over the sizes.
  Skipped skipped = {};        ///< Likewise. The statistics include it.

  /// Each of several sizes runs on a fresh fabric. Use and limits are reported for the last.
  struct LastSize {
    Time time = 0;
    Statistics statistics = {};
  };
  std::optional<LastSize> last_size = {};  ///< Only if there were several.
  /// Each size's counters in their own units, summed. Only if there were several sizes, and
  /// counters or occupancies were recorded.
  Counters summed_counters = {};

  std::vector<Tally> rtl = {};
  Recordings recordings = {};
  std::vector<std::string> seed_dependence = {};  ///< What the seed decided, in words.
  std::vector<std::string> warnings = {};
  HostUsage in_copies = {};  ///< Of the forked processes that ran the earlier sizes.

  /// The loaded and placed jobs, if `workload` is a JobsResult.
  const JobSet& jobs() const { return std::get<JobSet>(scenario.workload); }
  const Statistics& last_statistics() const {
    return last_size ? last_size->statistics : statistics;
  }
};

}  // namespace inflight
