#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/gpu/gpus.h"
#include "models/nccl/algorithm.h"
#include "models/stats/statistics.h"
#include "models/topology/topology.h"
#include "testbenches/run/critical_path.h"
#include "testbenches/run/numbers/error_report.h"
#include "testbenches/run/payload.h"
#include "testbenches/run/time_split.h"

namespace inflight {

struct CallScore {
  PayloadScore payload;
  /// The CRC-32 of all members' results, to tell whether two runs gave the same bits.
  std::uint32_t checksum = 0;
  ErrorReport error;
  /// For a call that was offloaded: what a ring in rank order makes of the same input.
  ErrorReport ring_error;
};

/// The algorithm of a message that no collective library carries.
constexpr std::string_view kPlainRdma = "rdma_write";

/// How one collective or message went.
struct CallRecord {
  CollectiveKind kind = CollectiveKind::SendRecv;
  std::string algorithm;
  Tuning tuning;
  /// "streaming" or "low_latency" if the switches took part, and otherwise empty.
  std::string tree;
  bool spans_nodes = false;  ///< Whether its communicator does.
  bool widens = false;       ///< The switches added in a type wider than the data's.
  Bytes bytes = 0;           ///< What the members must send each other in all.
  std::string fallback;      ///< Why the algorithm asked for was not used, if it was not.
  Time first_ready = kNever;
  Time start = 0;  ///< When its last rank was ready.
  int last_rank = 0;
  Time end = 0;  ///< When its last rank had finished.
  CallScore score;
  int ranks = 0;
  Time waited = 0;  ///< For the last rank, summed over the others.
  /// Some of its ranks also send each other messages, as the stages of a pipeline do.
  bool joins_stages = false;
  int communicator = -1;  ///< As in CollectivePlan; none for plain RDMA.
  int sort = 0;           ///< Equal for calls of one name, one algorithm and about one size.

  /// Such as "all_reduce of 8 ranks within a node".
  std::string name() const;
};

/// What the devices that a communicator uses counted while some of its calls of one sort ran. That
/// includes the traffic of other calls meanwhile.
struct CallWatch {
  int sort = 0;
  int communicator = 0;
  std::int64_t calls = 0;
  Time time = 0;
  Statistics fabric = {};
  Statistics gpus = {};  ///< Only for these calls.
};

struct ReplayResult {
  Time end = 0;
  std::vector<CallRecord> collectives;  ///< As in Workload::collectives.
  std::vector<CallRecord> messages;
  std::vector<TimeSplit> ranks;  ///< From the job's start to its end.
  CallScore score;               ///< Over all calls.
  Bytes nvlink_bytes = 0;
  std::vector<Time> step_ends;  ///< When the last rank had finished each.
  CriticalPath critical_path;
  /// What the job would take if communication took no time. Only if most of the critical path is
  /// not communication.
  std::optional<Time> with_free_communication;
  History history;                 ///< If it was to be kept.
  Statistics gpus;                 ///< See Gpus::report.
  std::vector<CallWatch> watches;  ///< Only if its calls have several names, or company.
  BitRate planned_rate = 0;        ///< As collective.planned_rate; 0 if NCCL uses no HCA.

  TimeSplit mean_split() const;
  /// Null unless the segment is a collective or a message.
  const CallRecord* call_of(const CriticalPath::Segment& segment) const;
};

void add_score(const CallScore& part, CallScore& whole);

/// What a job had finished when its run was stopped or failed. The rest could not have changed it.
struct FinishedWork {
  std::vector<Time> step_ends;  ///< Of the first steps, which every rank had finished.
  /// Each with its place among the workload's collectives, which its messages follow.
  std::vector<std::pair<std::size_t, CallRecord>> calls;
};

/// One size of a sweep, in nccl-tests' terms.
struct SweepRow {
  /// The whole buffer: an all-gather's output, a reduce-scatter's or an all-to-all's input. It is
  /// the size asked for, rounded down to whole elements in equal shares.
  Bytes bytes = 0;
  std::int64_t count = 0;       ///< Elements, of one share where there are shares.
  Time time = 0;                ///< Of a call among others, averaged over the ranks.
  double algorithm_gbytes = 0;  ///< 10^9 bytes a second.
  double bus_gbytes = 0;
  CallRecord record;       ///< Of the first call, but with the wrong elements of all.
  Time end = 0;            ///< Of its run, with the background's lead.
  Bytes nvlink_bytes = 0;  ///< Of one call.
  std::int64_t background_flows = 0;
  double background_gbits = 0;  ///< The mean of those flows.
  PayloadScore background_payload;
  int iterations = 1;     ///< The calls that were simulated and timed.
  int counted_calls = 1;  ///< The calls that the statistics and the recordings cover.
  /// What the statistics hold beyond one call's share.
  std::map<Tier, Bytes> tier_bytes_of_other_calls;
};

}  // namespace inflight
