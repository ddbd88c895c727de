#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/formats/trace_format.h"

/// What NCCL's debug log and its Inspector have in common: calls on communicators, and no global
/// ranks.
namespace inflight::nccl {

struct Function {
  std::string_view name;
  Operation::Kind role = Operation::Kind::Collective;
  CollectiveKind kind = CollectiveKind::AllReduce;
  Call::Fan fan = Call::Fan::None;

  bool has_peer() const;  ///< A root counts as a peer.
};

/// Null for a function that is not replayed.
const Function* find_function(std::string_view name);

struct LoggedCall {
  const Function* function = nullptr;
  int communicator = 0;  ///< Index into Job::communicators.
  int member = kNone;    ///< The caller's rank in it, if known.
  Bytes bytes = 0;       ///< NCCL's count, times the size of an element.
  DataType type = DataType::Fp32;
  ReduceOp op = ReduceOp::Sum;
  int peer = 0;  ///< The peer, or the root.
  std::optional<Time> duration;
  std::int64_t op_count = 0;  ///< kNone for a call that ran outside NCCL's own launches.
  std::size_t stream = 0;     ///< A hash of the stream's address.
  std::vector<Bytes> parts;   ///< Of an all-to-all that was made of sends and receives.
  bool joins_previous = false;
  bool is_folded = false;  ///< Whether it has become part of another call.

  bool is_message() const { return function->role != Operation::Kind::Collective; }
  bool sends() const { return function->role == Operation::Kind::Send; }
};

struct Gpu {
  std::string host;
  std::string file;
  std::int64_t place = 0;  ///< Orders the GPUs of a host.
  std::vector<LoggedCall> calls;
  bool is_cut = false;  ///< Whether its log ends before the process did.
  std::int64_t unlogged_launches = 0;
  /// The first jump of an opCount over unlogged launches, as in "from 1 to 5".
  std::string first_jump = {};
  /// The calls that cannot be replayed, by function.
  std::map<std::string, CallTotal> unknown_calls = {};

  /// Counts a call that find_function does not know. `bytes` is none if the log does not give them.
  void leave_out(std::string_view function, std::optional<Bytes> bytes);
  /// Appends what a later process did on the same device.
  void continue_with(Gpu later);
};

/// Where NCCL says that a member of a communicator is. Zero counts mean that it does not say.
struct NodePosition {
  int nodes = 0;
  int local_ranks = 0;
  int local_rank = 0;
};

struct Communicator {
  std::string name;
  int size = 0;
  std::map<int, int> members;  ///< Index into Job::gpus, by rank in the communicator.
  std::string obstacle;        ///< Why its calls cannot be replayed.
  std::map<int, NodePosition> positions = {};  ///< By rank in the communicator.
};

struct Job {
  std::vector<Gpu> gpus;
  std::vector<Communicator> communicators;  ///< In the order of their first mention.
  std::string obstacle;                     ///< Why none of it can be replayed.
};

/// Whether a rank's input, which for some functions is `bytes` for each member, is of a sane size.
bool fits(const Function& function, Bytes bytes, int members);

/// A line that has lost a part. Only a file's last one is forgiven.
struct DamagedLine {
  std::string cause_and_remedy;
};

/// Calls `read` with each line that is not blank, and gives its InputError or DamagedLine the
/// line's place.
void for_each_log_line(InputFile& file, AssumptionLog& assumptions,
                       const std::function<void(std::string_view)>& read);

/// Numbers and places the GPUs, and gives each its calls in order. Throws InputError.
Reading to_reading(Job job, const TraceOptions& options, AssumptionLog& assumptions);

// Two stages of to_reading(), in launches.cpp and folding.cpp.

/// Sets LoggedCall::joins_previous for the sends and receives that were grouped. Needs the hosts.
void find_launches(Job& job, AssumptionLog& assumptions);

/// Makes one call of a group that carried out one call of the framework: a coalesced collective,
/// or an all-to-all, gather or scatter that was made of sends and receives.
void fold_launches(Job& job);

}  // namespace inflight::nccl
