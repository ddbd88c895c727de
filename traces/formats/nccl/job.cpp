#include "traces/formats/nccl/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "models/base/containers.h"
#include "models/base/line_reader.h"
#include "models/base/text.h"
#include "traces/workload/launch_order.h"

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
    {"gather", Kind::Collective, CollectiveKind::AllToAll, Call::Fan::Gather},
    {"scatter", Kind::Collective, CollectiveKind::AllToAll, Call::Fan::Scatter},
    {"send", Kind::Send, CollectiveKind::SendRecv},
    {"recv", Kind::Receive, CollectiveKind::SendRecv},
}};

bool counts_each_member(const Function& function) {
  return function.kind == CollectiveKind::ReduceScatter ||
         (function.kind == CollectiveKind::AllToAll && function.fan == Call::Fan::None);
}

struct Numbering {
  std::vector<int> ranks;  ///< By GPU.
  int world_size = 0;
  bool is_partial = false;              ///< Whether some ranks have no log.
  const Communicator* world = nullptr;  ///< The one that gave the numbers, if any did.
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
    numbering.world = &world;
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
  sort_by(order, key);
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
    rank_.obstacle = job_.obstacle;
    if (numbering_.world != nullptr) {
      const auto& positions = numbering_.world->positions;
      if (const auto own = positions.find(rank_.summary.rank); own != positions.end())
        rank_.ranks_per_host = own->second.local_ranks;
    }
    for (const LoggedCall& logged : gpu.calls) add(logged);
    chain_launches(rank_);
    report_gaps(gpu);
    return std::move(rank_);
  }

 private:
  void add(const LoggedCall& logged) {
    const Function& function = *logged.function;
    const int members = job_.communicators[logged.communicator].size;
    Call call;
    call.role = function.role;
    call.kind = function.kind;
    call.fan = function.fan;
    // The two ends of a message need only agree on its bytes.
    call.type = call.role == Kind::Collective ? logged.type : DataType::Uint8;
    call.op = logged.op;
    call.parts = logged.parts;
    call.bytes = !call.parts.empty()
                     ? std::accumulate(call.parts.begin(), call.parts.end(), Bytes{0})
                     : logged.bytes * (counts_each_member(function) ? members : 1);
    call.peer = function.has_peer() ? logged.peer : kNone;
    call.measured = logged.duration.has_value();
    call.duration = logged.duration.value_or(0);
    call.joins_previous = logged.joins_previous;
    rank_.summary.count(summary_name(call), call.bytes);
    if (members == 1) return assumptions_.note("a call in a group of one is not replayed");
    call.group = group_of(logged.communicator);
    rank_.calls.push_back(std::move(call));
  }

  void report_gaps(const Gpu& gpu) {
    if (gpu.unlogged_launches > 0) {
      report_missing_calls(
          fmt::format("opCount jumps {}, and in all the log lacks {} or more, as when a CUDA graph "
                      "replays calls, which are logged only once, when the graph is captured",
                      gpu.first_jump, counted(gpu.unlogged_launches, "launch", "launches")),
          is_material(gpu.unlogged_launches, static_cast<std::int64_t>(rank_.calls.size())),
          options_, rank_, assumptions_);
    }
    Bytes known = 0;
    for (const Call& call : rank_.calls) known = std::min(known + call.bytes, kNever);
    for (const auto& [function, total] : gpu.unknown_calls) {
      if (total.bytes == 0) {
        assumptions_.note("a call of " + function + " moves no data and is left out", total.count);
        continue;
      }
      report_missing_calls(
          fmt::format("it calls {}, which is not modelled or does not log its sizes and peers",
                      function),
          is_material(total.bytes, known), options_, rank_, assumptions_);
    }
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
  std::map<int, int> groups_;  ///< Into RankTrace::groups, by communicator.
};

/// Each member's node, or nothing if the positions do not add up. NCCL numbers a node's ranks in
/// ascending order, so local rank k belongs to a node that has k ranks so far.
std::vector<int> nodes_by_position(const Job& job, const Communicator& world, int count) {
  struct Node {
    std::string_view host;
    int size = 0;
    int taken = 0;
  };
  std::vector<Node> nodes;
  std::vector<int> unfilled;
  std::vector<int> found;
  for (const auto& [member, gpu] : world.members) {
    const auto known = world.positions.find(member);
    if (known == world.positions.end()) return {};
    NodePosition position = known->second;
    if (position.local_ranks == 0) {
      // Launchers fill a node before the next.
      position.local_ranks = std::max(world.size / count, 1);
      position.local_rank = member % position.local_ranks;
    }
    const std::string_view host = job.gpus[gpu].host;
    if (position.local_rank == 0) {
      unfilled.push_back(static_cast<int>(nodes.size()));
      nodes.push_back({host, position.local_ranks});
    }
    const auto first_fit = [&](bool by_name) {
      return find_if(unfilled, [&](int index) {
        const Node& node = nodes[index];
        return node.size == position.local_ranks && node.taken == position.local_rank &&
               (!by_name || node.host == host);
      });
    };
    auto chosen = first_fit(true);
    if (chosen == unfilled.end()) chosen = first_fit(false);
    if (chosen == unfilled.end()) return {};
    found.push_back(*chosen);
    if (++nodes[*chosen].taken == position.local_ranks) unfilled.erase(chosen);
  }
  return static_cast<int>(nodes.size()) == count ? found : std::vector<int>{};
}

/// NCCL refuses two ranks on one GPU, so those with one host name and bus id are on several hosts.
void separate_by_device(Job& job, const std::vector<int>& ranks) {
  std::map<int, Gpu*> by_rank;
  for (std::size_t gpu = 0; gpu < ranks.size(); ++gpu) by_rank[ranks[gpu]] = &job.gpus[gpu];
  std::map<std::pair<std::string, std::int64_t>, int> users;
  for (const auto& [rank, gpu] : by_rank) {
    if (const int ordinal = ++users[{gpu->host, gpu->place}]; ordinal > 1)
      gpu->host += fmt::format(" #{}", ordinal);
  }
}

/// Renames the GPUs' hosts where their names are not the nodes that NCCL saw, as in containers.
/// `ranks` is by GPU. `world` is a communicator that holds every GPU, or null.
void name_hosts(Job& job, const std::vector<int>& ranks, const Communicator* world) {
  if (world != nullptr && !world->positions.empty()) {
    const int count = world->positions.begin()->second.nodes;
    std::set<std::string_view> names;
    for (const Gpu& gpu : job.gpus) names.insert(gpu.host);
    if (static_cast<int>(names.size()) == count) return;
    if (const std::vector<int> nodes = nodes_by_position(job, *world, count); !nodes.empty()) {
      auto node = nodes.begin();
      for (const auto& [member, gpu] : world->members)
        job.gpus[gpu].host = fmt::format("node {}", *node++);
      return;
    }
  }
  separate_by_device(job, ranks);
}

}  // namespace

bool Function::has_peer() const {
  return role != Kind::Collective || fan != Call::Fan::None || kind == CollectiveKind::Broadcast ||
         kind == CollectiveKind::Reduce;
}

const Function* find_function(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const Function& function : kFunctions) {
    if (function.name == lower) return &function;
  }
  return nullptr;
}

void Gpu::leave_out(std::string_view function, std::optional<Bytes> bytes) {
  constexpr std::size_t kMaxNames = 16;
  const bool has_room = unknown_calls.size() < kMaxNames;
  CallTotal& total = unknown_calls[std::string(has_room ? function.substr(0, 40) : "a function")];
  ++total.count;
  total.bytes = std::min(total.bytes + bytes.value_or(kNever), kNever);
}

void Gpu::continue_with(Gpu later) {
  std::move(later.calls.begin(), later.calls.end(), std::back_inserter(calls));
  is_cut |= later.is_cut;
  if (first_jump.empty()) first_jump = later.first_jump;
  unlogged_launches += later.unlogged_launches;
  for (const auto& [function, more] : later.unknown_calls) {
    CallTotal& total = unknown_calls[function];
    total.count += more.count;
    total.bytes = std::min(total.bytes + more.bytes, kNever);
  }
}

bool fits(const Function& function, Bytes bytes, int members) {
  return bytes <= kMaxCallBytes / (counts_each_member(function) ? members : 1);
}

void for_each_log_line(InputFile& file, AssumptionLog& assumptions,
                       const std::function<void(std::string_view)>& read) {
  LineReader lines(file);
  std::string damage;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (trim(*line).empty()) continue;
    if (!damage.empty()) throw InputError(damage);
    try {
      read(*line);
    } catch (const DamagedLine& damaged) {
      damage = lines.place() + ": " + damaged.cause_and_remedy;
    } catch (const InputError& error) {
      lines.fail(error.what());
    }
  }
  if (!damage.empty()) assumptions.note("a log's last line is cut short and left out");
}

Reading to_reading(Job job, const TraceOptions& options, AssumptionLog& assumptions) {
  Reading reading;
  reading.has_times = false;
  const Numbering numbering = number_gpus(job, assumptions);
  name_hosts(job, numbering.ranks, numbering.world);
  find_launches(job, assumptions);
  fold_launches(job);
  for (std::size_t gpu = 0; gpu < job.gpus.size(); ++gpu) {
    reading.ranks.push_back(RankBuilder(job, numbering, options, assumptions).run(gpu));
  }
  assumptions.note("a rank's launches run one at a time, whatever their streams",
                   static_cast<std::int64_t>(job.gpus.size()));
  return reading;
}

}  // namespace inflight::nccl
