#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "models/base/containers.h"
#include "traces/workload/call_alignment.h"
#include "traces/workload/launch_order.h"
#include "traces/workload/rank_trace.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

/// In whole elements, the first members getting one more where they do not divide.
std::vector<Bytes> equal_parts(const Call& call, std::size_t members) {
  const Bytes element = size_of(call.type);
  const std::int64_t elements = call.bytes / element;
  const auto count = static_cast<std::int64_t>(members);
  std::vector<Bytes> parts(members, elements / count * element);
  for (std::int64_t index = 0; index < elements % count; ++index) parts[index] += element;
  return parts;
}

/// Parts with which each member sends and receives the totals that it recorded: every sender
/// divides its input in proportion to what the others have yet to receive. Empty if those totals
/// are unknown, all equal, or do not add up.
std::vector<std::vector<Bytes>> parts_from_totals(const std::vector<const Call*>& calls) {
  const Bytes element = size_of(calls.front()->type);
  std::vector<std::int64_t> room;
  std::int64_t sent = 0;
  for (const Call* call : calls) {
    if (!call->received) return {};
    room.push_back(*call->received / element);
    sent += call->bytes / element;
  }
  if (sent != std::accumulate(room.begin(), room.end(), std::int64_t{0}) ||
      std::adjacent_find(room.begin(), room.end(), std::not_equal_to()) == room.end())
    return {};
  std::vector<std::vector<Bytes>> parts;
  for (const Call* call : calls) {
    std::vector<Bytes>& row = parts.emplace_back();
    std::int64_t unsent = call->bytes / element;
    std::int64_t room_left = sent;
    sent -= unsent;
    for (std::int64_t& free : room) {
      __extension__ using Wide = __int128;
      const auto part = static_cast<std::int64_t>(free == 0 ? 0 : Wide{unsent} * free / room_left);
      room_left -= free;
      free -= part;
      unsent -= part;
      row.push_back(part * element);
    }
  }
  return parts;
}

/// Empty if all parts are equal.
std::vector<std::vector<Bytes>> all_to_all_parts(const std::vector<const Call*>& calls) {
  if (auto parts = parts_from_totals(calls); !parts.empty()) return parts;
  const auto is_even = [&](const Call* call) {
    return call->bytes == calls.front()->bytes &&
           all_of(call->parts, [&](Bytes part) { return part == call->parts.front(); });
  };
  if (all_of(calls, is_even)) return {};
  std::vector<std::vector<Bytes>> parts;
  parts.reserve(calls.size());
  for (const Call* call : calls) {
    parts.push_back(call->parts.empty() ? equal_parts(*call, calls.size()) : call->parts);
  }
  return parts;
}

class Matcher {
 public:
  Matcher(std::vector<RankTrace> ranks, AssumptionLog& assumptions)
      : ranks_(std::move(ranks)),
        assumptions_(assumptions),
        clocks_(static_cast<int>(ranks_.size())) {}

  Workload run() {
    for (RankTrace& rank : ranks_) sort_calls(rank);
    for (std::size_t group = 0; group < members_.size(); ++group) {
      match_collectives(static_cast<int>(group));
    }
    match_messages();
    break_launch_cycles(ranks_, workload_, assumptions_);
    const std::vector<Time> starts = clocks_.starts(assumptions_);
    for (RankTrace& rank : ranks_) {
      if (rank.program.empty()) {
        assumptions_.note("a rank that makes no call with another is left idle");
        rank.program.push_back({Kind::Gap, 0, 0, {}});
      }
      if (!rank.follows_earlier_step) rank.program.front().duration = starts[rank.summary.rank];
      for (Operation& operation : rank.program) {
        if (operation.kind == Kind::Unsimulated)
          operation.index = name_index(workload_.unsimulated, rank.unsimulated[operation.index]);
      }
      workload_.programs.push_back(std::move(rank.program));
    }
    return std::move(workload_);
  }

 private:
  int group_number(const RecordedGroup& group) {
    const auto [entry, added] = group_numbers_.try_emplace(
        {group.name, group.ranks}, static_cast<int>(workload_.groups.size()));
    if (added) {
      workload_.groups.push_back({group.name, group.ranks});
      std::vector<CallList>& lists = members_.emplace_back();
      for (const int rank : group.ranks) lists.push_back({&ranks_[rank], {}});
    }
    return entry->second;
  }

  void sort_calls(RankTrace& rank) {
    const int own = rank.summary.rank;
    std::vector<std::pair<int, int>> places;  // The group's number, and this rank's member index.
    places.reserve(rank.groups.size());
    for (const RecordedGroup& group : rank.groups) {
      places.emplace_back(group_number(group), member_index(group.ranks, own));
    }
    for (const Call& call : rank.calls) {
      const auto [group, member] = places[call.group];
      if (call.role == Kind::Collective) {
        members_[group][member].calls.push_back(&call);
        continue;
      }
      const int peer = workload_.groups[group].ranks[call.peer];
      if (peer == own) {
        assumptions_.note("a send or receive between a rank and itself is left out");
        rank.program[call.operation].duration = 0;
        continue;
      }
      const bool sends = call.role == Kind::Send;
      const int from = sends ? own : peer;
      const int to = sends ? peer : own;
      std::vector<CallList>& ends = channels_[{from, to, group, call.tag}];
      if (ends.empty()) ends = {{&ranks_[from], {}}, {&ranks_[to], {}}};
      ends[sends ? 0 : 1].calls.push_back(&call);
    }
  }

  void match_collectives(int group) {
    std::vector<CallList>& lists = members_[group];
    const Group& named = workload_.groups[group];
    align_calls(lists, fmt::format("group '{}'", named.name), assumptions_);
    std::vector<const Call*> calls(lists.size());
    for (std::size_t index = 0; index < lists.front().calls.size(); ++index) {
      for (std::size_t member = 0; member < lists.size(); ++member) {
        calls[member] = lists[member].calls[index];
      }
      Collective collective = combine(calls);
      if (collective.bytes == 0 && !collective.captured &&
          collective.kind != CollectiveKind::Barrier) {
        assumptions_.note(kEmptyCallNote);
        continue;
      }
      collective.group = group;
      for (std::size_t member = 0; member < lists.size(); ++member) {
        bind(named.ranks[member], *calls[member], workload_.collectives.size());
        clocks_.add(named.ranks.front(), *calls.front(), named.ranks[member], *calls[member]);
      }
      workload_.collectives.push_back(std::move(collective));
    }
  }

  Collective combine(const std::vector<const Call*>& calls) {
    Collective collective;
    collective.kind = calls.front()->kind;
    collective.type = calls.front()->type;
    collective.op = calls.front()->op;
    int root = kNone;
    bool one_root = true;
    for (const Call* call : calls) {
      collective.bytes = std::max(collective.bytes, call->bytes);
      // The last rank to arrive waited for no other.
      if (call->measured) {
        collective.captured = std::min(collective.captured.value_or(kNever), call->duration);
      }
      if (root == kNone) root = call->peer;
      one_root &= call->peer == kNone || call->peer == root;
    }
    // Some versions of PyTorch record the caller where later ones record the root.
    if (!one_root) assumptions_.note("a root on which the ranks disagree is the first member");
    collective.root = one_root ? std::max(root, 0) : 0;
    if (calls.front()->fan != Call::Fan::None) {
      spread_over_members(calls.front()->fan, static_cast<int>(calls.size()), collective);
    } else if (collective.kind == CollectiveKind::AllToAll) {
      collective.parts = all_to_all_parts(calls);
    }
    return collective;
  }

  void match_messages() {
    struct Pair {
      int from;
      int to;
      int group;
      const Call* send;
      const Call* receive;
    };
    std::vector<Pair> pairs;
    for (auto& [key, ends] : channels_) {
      const auto [from, to, group, tag] = key;
      align_calls(ends,
                  fmt::format("the messages from rank {} to rank {}{} in group '{}'", from, to,
                              tag == 0 ? "" : fmt::format(" with tag {}", tag),
                              workload_.groups[group].name),
                  assumptions_);
      for (std::size_t index = 0; index < ends[0].calls.size(); ++index) {
        pairs.push_back({from, to, group, ends[0].calls[index], ends[1].calls[index]});
      }
    }
    // Two ranks may share several groups, and their messages go in the sender's order.
    sort_by(pairs, [](const Pair& each) {
      return std::tie(each.from, each.send->tag, each.send->operation);
    });
    for (const Pair& pair : pairs) {
      bind(pair.from, *pair.send, workload_.messages.size());
      bind(pair.to, *pair.receive, workload_.messages.size());
      clocks_.add(pair.from, *pair.send, pair.to, *pair.receive);
      workload_.messages.push_back({pair.from, pair.to, pair.send->bytes, pair.send->mode});
      if (pair.send->mode == Message::Mode::Library) workload_.messages.back().group = pair.group;
    }
  }

  void bind(int rank, const Call& call, std::size_t index) {
    Operation& operation = ranks_[rank].program[call.operation];
    operation.kind = call.role;
    operation.index = static_cast<int>(index);
    operation.duration = 0;
  }

  std::vector<RankTrace> ranks_;
  AssumptionLog& assumptions_;
  ClockAlignment clocks_;
  Workload workload_;
  std::map<std::pair<std::string, std::vector<int>>, int> group_numbers_;
  std::vector<std::vector<CallList>> members_;  ///< By group and member.
  /// By sender, receiver, group and tag: the sends, then the receives.
  std::map<std::tuple<int, int, int, std::int64_t>, std::vector<CallList>> channels_;
};

}  // namespace

Workload match_ranks(std::vector<RankTrace> ranks, AssumptionLog& assumptions) {
  return Matcher(std::move(ranks), assumptions).run();
}

}  // namespace inflight
