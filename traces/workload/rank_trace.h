#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/trace.h"
#include "traces/workload/assumption_log.h"

namespace inflight {

constexpr int kMaxRanks = 1 << 20;
/// The largest call that is accepted. Sums of many such calls still fit in 64 bits.
constexpr Bytes kMaxCallBytes = 1024 * kGiB;
constexpr int kNone = -1;

/// By Message::Mode.
constexpr std::array<std::string_view, 3> kModeNames{"library", "eager", "rendezvous"};

constexpr std::string_view kEmptyCallNote = "a collective with no data and no kernel is left out";

constexpr std::string_view kUnseenGraphNote =
    "any calls that a CUDA graph replayed are missing, since a rank's file neither records nor "
    "shows them";

/// A group as one rank's file records it.
struct RecordedGroup {
  std::string name;
  std::vector<int> ranks;  ///< Empty if the file does not say.
  int size = 0;            ///< Zero if the file does not say.
};

/// One rank's part in a collective or a message.
struct Call {
  /// A gather or scatter is an all-to-all whose `bytes` are one member's share.
  enum class Fan : std::uint8_t { None, Gather, Scatter };

  /// Collective, Send or Receive.
  Operation::Kind role = Operation::Kind::Collective;
  CollectiveKind kind = CollectiveKind::AllReduce;
  DataType type = DataType::Fp32;
  int group = 0;  ///< Index into RankTrace::groups.
  Bytes bytes = 0;
  std::vector<Bytes> parts;  ///< What an all-to-all sends to each member. Empty for equal parts.
  int peer = kNone;          ///< Member index of the other end, or of the root.
  /// The call's number in its group. Sends and receives are numbered apart from collectives.
  std::optional<std::int64_t> sequence;
  bool measured = false;  ///< Whether `duration` and `end` were captured.
  Time duration = 0;
  Time end = 0;           ///< From the start of the rank's program.
  int operation = kNone;  ///< Index into RankTrace::program; kNone if it is not replayed.
  ReduceOp op = ReduceOp::Sum;
  /// A send meets only a receive with its tag. A rank's messages are listed by ascending tag.
  std::int64_t tag = 0;
  Message::Mode mode = Message::Mode::Library;  ///< The sender's mode is the one that applies.
  Fan fan = Fan::None;
  /// All that an all-to-all receives, if that is recorded and its parts are not.
  std::optional<Bytes> received = {};
  bool joins_previous = false;  ///< Whether it was launched together with the call before it.
  bool is_unfinished = false;   ///< Whether the file says that it had not ended.
};

/// What the reader of any format makes of one rank's file.
struct RankTrace {
  RankSummary summary;  ///< Its rank is kNone if the file does not say.
  int world_size = 0;   ///< Zero if the file does not say.
  std::string gpu;
  std::string host;        ///< Empty if the file does not say.
  int ranks_per_host = 0;  ///< Zero if the file does not say.
  int device = kNone;      ///< Its GPU's number among those that its process saw.
  std::vector<RecordedGroup> groups;
  std::vector<Call> calls;  ///< In program order.
  /// The first operation is a Gap that all others follow, for the rank's late start. A call's
  /// operation is an empty Gap, or Unsimulated, until it is matched with other ranks'.
  Program program;
  std::vector<std::string> unsimulated;  ///< As in Workload.
  /// It begins with a step that is not the capture's first. How late it was then is part of the
  /// step before, so it starts at time zero.
  bool follows_earlier_step = false;
  bool cut_at_start = false;    ///< Communication was under way when the capture began.
  bool cut_at_end = false;      ///< Communication was under way when the capture ended.
  bool is_ring_buffer = false;  ///< Whether the file has only the rank's latest calls.
  bool is_chained = false;      ///< Whether chain_launches() made its program.
  /// Why the file can be summarized but not replayed, with the remedy. Empty if it can be.
  std::string obstacle;

  /// Sets `obstacle`, unless there is one already.
  void refuse_replay(const std::string& cause_and_remedy) {
    if (obstacle.empty()) obstacle = cause_and_remedy;
  }
};

/// "all_reduce of 4096 bytes of fp32", for messages.
std::string describe(const Call& call);

/// The call's name in RankSummary::collectives.
std::string summary_name(const Call& call);

/// Reports communication that the file shows to have happened but does not describe. If it is
/// `material`, the rank is not replayed unless the user has chosen calls. Otherwise it is noted.
void report_missing_calls(const std::string& cause, bool material, const TraceOptions& options,
                          RankTrace& rank, AssumptionLog& assumptions);
/// Whether leaving `missing` out beside `present` can change a time by more than a few percent.
inline bool is_material(std::int64_t missing, std::int64_t present) {
  return missing > present / 20;
}

/// Gives a gather or scatter its parts, from its root and the share in its bytes. Throws
/// InputError.
void spread_over_members(Call::Fan fan, int members, Collective& collective);

/// Adds an operation at the end, and returns its index.
inline int append_to(Program& program, Operation operation) {
  program.push_back(std::move(operation));
  return static_cast<int>(program.size()) - 1;
}

/// Rounds `bytes` up, and notes it if that changes them.
Bytes in_whole_elements(Bytes bytes, DataType type, AssumptionLog& assumptions);

/// The position of `name` in `names`, to which it is added if it is new.
int name_index(std::vector<std::string>& names, std::string_view name);

/// "0, 2-5, 7" for ascending ranks, cut short if long.
std::string list_ranks(const std::vector<int>& ranks);

/// The position of `rank` in `ranks`, or kNone.
int member_index(const std::vector<int>& ranks, int rank);

/// Joins the calls of all ranks of a job, by their order in each group, and gives each rank its
/// captured start. Groups must list their members. Throws InputError and StallError.
Workload match_ranks(std::vector<RankTrace> ranks, AssumptionLog& assumptions);

/// A workload in which `ranks` ranks all do what `captured` did in a job of `world_size`. Its
/// groups must list their members. Throws InputError where one rank cannot stand for the others.
Workload mirror_rank(const RankTrace& captured, int world_size, int ranks,
                     AssumptionLog& assumptions);

}  // namespace inflight
