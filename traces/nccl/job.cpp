#include "traces/nccl/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <tuple>

#include "models/base/text.h"

namespace inflight::nccl {
namespace {

using Kind = Operation::Kind;

constexpr std::array<Function, 10> kFunctions{{
    {"allreduce", Kind::Collective, CollectiveKind::AllReduce},
    {"allgather", Kind::Collective, CollectiveKind::AllGather},
    {"reducescatter", Kind::Collective, CollectiveKind::ReduceScatter},
    {"alltoall", Kind::Collective, CollectiveKind::AllToAll},
    {"broadcast", Kind::Collective, CollectiveKind::Broadcast},
    {"reduce", Kind::Collective, CollectiveKind::Reduce},
    {"gather", Kind::Collective, CollectiveKind::AllToAll, RootedExchange::Gather},
    {"scatter", Kind::Collective, CollectiveKind::AllToAll, RootedExchange::Scatter},
    {"send", Kind::Send, CollectiveKind::SendRecv},
    {"recv", Kind::Receive, CollectiveKind::SendRecv},
}};

bool counts_each_member(const Function& function) {
  return function.kind == CollectiveKind::ReduceScatter ||
         function.kind == CollectiveKind::AllToAll;
}

struct Numbering {
  std::vector<int> ranks;  ///< By GPU.
  int world_size = 0;
  bool is_partial = false;  ///< Whether some ranks have no log.
};

/// A GPU's rank is that in the first of the largest communicators that holds every GPU seen.
Numbering number_gpus(const Job& job, AssumptionLog& assumptions) {
  Numbering numbering;
  numbering.ranks.resize(job.gpus.size());
  const int gpus = static_cast<int>(job.gpus.size());
  for (const Communicator& communicator : job.communicators) {
    numbering.world_size = std::max(numbering.world_size, communicator.size);
  }
  numbering.is_partial = gpus < numbering.world_size;
  for (const Communicator& world : job.communicators) {
    std::set<int> held;
    for (const auto& [member, gpu] : world.members) held.insert(gpu);
    if (world.size < numbering.world_size || held.size() < job.gpus.size()) continue;
    for (const auto& [member, gpu] : world.members) numbering.ranks[gpu] = member;
    assumptions.note("a GPU's rank is that in the largest communicator", gpus);
    return numbering;
  }
  std::vector<int> order(job.gpus.size());
  std::iota(order.begin(), order.end(), 0);
  // By length first, so that node9 stands before node10.
  const auto key = [&](int index) {
    const Gpu& gpu = job.gpus[index];
    return std::make_tuple(gpu.host.size(), std::string_view(gpu.host), gpu.place, index);
  };
  std::sort(order.begin(), order.end(),
            [&](int left, int right) { return key(left) < key(right); });
  for (int rank = 0; rank < gpus; ++rank) numbering.ranks[order[rank]] = rank;
  numbering.world_size = std::max(numbering.world_size, gpus);
  assumptions.note("no communicator holds all GPUs, so a rank is numbered by host and device",
                   gpus);
  return numbering;
}

class RankBuilder {
 public:
  RankBuilder(const Job& job, const Numbering& numbering, const TraceOptions& options,
              AssumptionLog& assumptions)
      : job_(job), numbering_(numbering), options_(options), assumptions_(assumptions) {}

  RankTrace run(std::size_t index) {
    const Gpu& gpu = job_.gpus[index];
    rank_.summary.file = gpu.file;
    rank_.summary.rank = numbering_.ranks[index];
    rank_.world_size = numbering_.world_size;
    rank_.host = gpu.host;
    rank_.cut_at_end = gpu.is_cut;
    rank_.program.push_back({Kind::Gap, 0, 0, {}});
    for (const LoggedCall& logged : gpu.calls) add(logged);
    return std::move(rank_);
  }

 private:
  void add(const LoggedCall& logged) {
    const Function& function = *logged.function;
    const int members = job_.communicators[logged.communicator].size;
    Call call;
    call.role = function.role;
    call.kind = function.kind;
    // The two ends of a message need only agree on its bytes.
    call.type = call.role == Kind::Collective ? logged.type : DataType::Uint8;
    call.op = logged.op;
    call.bytes = logged.bytes * (counts_each_member(function) ? members : 1);
    call.peer = function.has_peer() ? logged.peer : kNone;
    call.measured = logged.duration.has_value();
    call.duration = logged.duration.value_or(0);
    if (function.exchange != RootedExchange::None) set_parts(logged, call);
    rank_.summary.count(summary_name(call), call.bytes);
    if (members == 1) return assumptions_.note("a call in a group of one is not replayed");
    call.group = group_of(logged.communicator);
    call.operation = append(call.role != Kind::Collective);
    rank_.calls.push_back(std::move(call));
  }

  void set_parts(const LoggedCall& logged, Call& call) {
    const Communicator& communicator = job_.communicators[logged.communicator];
    const RootedExchange exchange = logged.function->exchange;
    assumptions_.note(kRootedExchangeNote);
    if (!options_.mirror && static_cast<int>(communicator.members.size()) == communicator.size) {
      return spread(call, exchange, logged.bytes, communicator.size, logged.member, logged.peer);
    }
    rank_.obstacle = kMirroredExchangeObstacle;
    if (exchange == RootedExchange::Gather) call.bytes = logged.bytes;
    if (exchange == RootedExchange::Scatter && logged.member != logged.peer) call.bytes = 0;
  }

  /// The log does not mark group calls, and a send that blocked its own receive would deadlock.
  int append(bool is_message) {
    if (!is_message || !in_batch_) {
      before_ = std::move(latest_);
      latest_.clear();
    }
    in_batch_ = is_message;
    latest_.push_back(static_cast<int>(rank_.program.size()));
    rank_.program.push_back({Kind::Gap, 0, 0, before_});
    return latest_.back();
  }

  int group_of(int index) {
    const auto [entry, added] = groups_.try_emplace(index, rank_.groups.size());
    if (!added) return entry->second;
    const Communicator& communicator = job_.communicators[index];
    RecordedGroup& group = rank_.groups.emplace_back();
    group.name = communicator.name;
    group.size = communicator.size;
    if (!communicator.obstacle.empty()) {
      rank_.obstacle = communicator.obstacle;
    } else if (static_cast<int>(communicator.members.size()) == communicator.size) {
      for (const auto& [member, gpu] : communicator.members)
        group.ranks.push_back(numbering_.ranks[gpu]);
    } else if (numbering_.is_partial && communicator.size == numbering_.world_size) {
      assumptions_.note("a communicator as large as the largest has all ranks");
    } else {
      rank_.obstacle = fmt::format(
          "only {} of the {} ranks of communicator {} were found; give the logs of all processes",
          communicator.members.size(), communicator.size, communicator.name);
    }
    return entry->second;
  }

  const Job& job_;
  const Numbering& numbering_;
  const TraceOptions& options_;
  AssumptionLog& assumptions_;
  RankTrace rank_;
  std::map<int, int> groups_;   ///< Into RankTrace::groups, by communicator.
  std::vector<int> before_;     ///< What the latest operations follow.
  std::vector<int> latest_{0};  ///< One collective, or a run of sends and receives.
  bool in_batch_ = false;
};

}  // namespace

bool Function::has_peer() const {
  return role != Kind::Collective || exchange != RootedExchange::None ||
         kind == CollectiveKind::Broadcast || kind == CollectiveKind::Reduce;
}

const Function* find_function(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const Function& function : kFunctions) {
    if (function.name == lower) return &function;
  }
  return nullptr;
}

void note_unknown_function(std::string_view name, AssumptionLog& assumptions) {
  constexpr std::size_t kMostNotes = 64;
  const bool has_room = assumptions.entries().size() < kMostNotes;
  assumptions.note(fmt::format("a call of {} is left out, with any data that it moves",
                               has_room ? name.substr(0, 40) : "an unknown function"));
}

bool fits(const Function& function, Bytes bytes, int members) {
  return bytes <= kMaxCallBytes / (counts_each_member(function) ? members : 1);
}

Reading to_reading(const Job& job, const TraceOptions& options, AssumptionLog& assumptions) {
  Reading reading;
  reading.has_times = false;
  const Numbering numbering = number_gpus(job, assumptions);
  for (std::size_t gpu = 0; gpu < job.gpus.size(); ++gpu) {
    reading.ranks.push_back(RankBuilder(job, numbering, options, assumptions).run(gpu));
  }
  assumptions.note(
      "a rank's calls run one at a time, except that consecutive sends and receives go together",
      static_cast<std::int64_t>(job.gpus.size()));
  return reading;
}

}  // namespace inflight::nccl
