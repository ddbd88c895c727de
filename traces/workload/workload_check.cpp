#include "traces/workload/workload_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <queue>
#include <string>
#include <unordered_map>
#include <utility>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "traces/workload/workload_shape.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;
using Node = std::size_t;

constexpr Node kNoNode = ~Node{0};
constexpr std::size_t kMaxStory = 8;

/// A graph with a node for each operation, and after them one for each collective, message and
/// trigger: a meeting. An operation's node is passed when the operation starts, a meeting's when it
/// is over.
class Walk {
 public:
  explicit Walk(const Workload& workload) : workload_(workload) {
    for (const Program& program : workload.programs) {
      first_of_rank_.push_back(first_meeting_);
      first_meeting_ += program.size();
    }
    first_message_ = first_meeting_ + workload.collectives.size();
    first_trigger_ = first_message_ + workload.messages.size();
    blockers_.resize(first_trigger_ + workload.triggers.size());
  }

  /// Throws StallError if some node is never passed.
  void check() {
    std::vector<Node> ready = link_nodes();
    while (!ready.empty()) {
      const Node node = ready.back();
      ready.pop_back();
      pass(node, [&](Node next) { ready.push_back(next); });
    }
    require_all_passed();
  }

  /// Communication takes its captured time, unless it `is_free`. Nodes are passed in the order of
  /// time, which decides who gets a unit first and when a trigger has enough of its sources.
  WorkloadTimes times(const std::map<int, Time>& delays, bool is_free) {
    std::vector<Time> starts(blockers_.size());
    std::map<std::pair<std::size_t, int>, Time> unit_free;
    using Ending = std::pair<Time, Node>;
    std::priority_queue<Ending, std::vector<Ending>, std::greater<>> running;
    Time now = 0;
    const auto start = [&](Node node) {
      Time begin = now;
      Time duration = 0;
      if (node < first_meeting_) {
        const std::size_t rank = rank_of(node);
        const Operation& operation = workload_.programs[rank][node - first_of_rank_[rank]];
        if (const auto delay = delays.find(static_cast<int>(rank)); delay != delays.end())
          begin = std::max(begin, delay->second);
        duration = is_free && operation.kind == Kind::Unsimulated ? 0 : operation.duration;
        if (operation.kind == Kind::Compute && operation.unit >= 0) {
          Time& free = unit_free[{rank, operation.unit}];
          begin = std::max(begin, free);
          free = std::min(begin + duration, kNever);
        }
      } else if (node < first_message_ && !is_free) {
        duration = workload_.collectives[node - first_meeting_].captured.value_or(0);
      }
      starts[node] = begin;
      running.emplace(std::min(begin + duration, kNever), node);
    };
    for (const Node node : link_nodes()) start(node);
    while (!running.empty()) {
      const auto [end, node] = running.top();
      running.pop();
      now = end;
      pass(node, start);
    }
    require_all_passed();

    const auto part = [&](Node first, std::size_t count) {
      return std::vector<Time>(starts.data() + first, starts.data() + first + count);
    };
    WorkloadTimes times{{},
                        part(first_meeting_, workload_.collectives.size()),
                        part(first_message_, workload_.messages.size()),
                        now};
    for (std::size_t rank = 0; rank < workload_.programs.size(); ++rank)
      times.operations.push_back(part(first_of_rank_[rank], workload_.programs[rank].size()));
    return times;
  }

 private:
  /// Returns the nodes that follow none.
  std::vector<Node> link_nodes() {
    offsets_.resize(blockers_.size() + 1);
    for_each_edge([&](Node from, Node to) {
      ++offsets_[from];
      ++blockers_[to];
    });
    for (std::size_t index = 0; index < workload_.triggers.size(); ++index)
      blockers_[first_trigger_ + index] = workload_.triggers[index].needed;
    for (Node node = 1; node < offsets_.size(); ++node) offsets_[node] += offsets_[node - 1];
    successors_.resize(offsets_.back());
    for_each_edge([&](Node from, Node to) { successors_[--offsets_[from]] = to; });

    std::vector<Node> ready;
    for (Node node = 0; node < blockers_.size(); ++node) {
      if (blockers_[node] == 0) ready.push_back(node);
    }
    return ready;
  }

  template <class OnReady>
  void pass(Node node, const OnReady& on_ready) {
    for (std::size_t edge = offsets_[node]; edge < offsets_[node + 1]; ++edge) {
      if (--blockers_[successors_[edge]] == 0) on_ready(successors_[edge]);
    }
  }

  void require_all_passed() {
    for (Node node = 0; node < blockers_.size(); ++node) {
      if (blockers_[node] > 0) throw StallError("deadlock: " + tell(cycle_behind(node)));
    }
  }

  /// The node that is passed when the operation is over.
  Node end_of(std::size_t rank, std::size_t position) const {
    const Operation& operation = workload_.programs[rank][position];
    if (operation.kind == Kind::Collective) return first_meeting_ + operation.index;
    if (operation.kind == Kind::Receive ||
        (operation.kind == Kind::Send &&
         workload_.messages[operation.index].mode != Message::Mode::Eager)) {
      return first_message_ + operation.index;
    }
    return first_of_rank_[rank] + position;
  }

  template <class Visit>
  void for_each_edge(const Visit& visit) const {
    for (std::size_t rank = 0; rank < workload_.programs.size(); ++rank) {
      const Program& program = workload_.programs[rank];
      std::unordered_map<int, Node> last_in_group;
      for (std::size_t position = 0; position < program.size(); ++position) {
        const Operation& operation = program[position];
        const Node start = first_of_rank_[rank] + position;
        const Node end = end_of(rank, position);
        for (const int earlier : operation.after) visit(end_of(rank, earlier), start);
        if (operation.communicates())
          visit(start, operation.kind == Kind::Collective ? end : first_message_ + operation.index);
        if (operation.kind != Kind::Collective) continue;
        const int group = workload_.collectives[operation.index].group;
        const auto [last, first] = last_in_group.try_emplace(group, end);
        if (!first) visit(std::exchange(last->second, end), start);
      }
    }
    std::map<std::pair<int, int>, Node> last_between;
    for (std::size_t index = 0; index < workload_.messages.size(); ++index) {
      const Message& message = workload_.messages[index];
      if (message.mode != Message::Mode::Library) continue;
      const Node node = first_message_ + index;
      const auto [last, first] = last_between.try_emplace({message.from, message.to}, node);
      if (!first) visit(std::exchange(last->second, node), node);
    }
    for (std::size_t index = 0; index < workload_.triggers.size(); ++index) {
      const Trigger& trigger = workload_.triggers[index];
      for (const OperationId source : trigger.sources)
        visit(end_of(source.rank, source.operation), first_trigger_ + index);
      visit(first_trigger_ + index, first_of_rank_[trigger.target.rank] + trigger.target.operation);
    }
  }

  /// Each node of the result is blocked by the next, and the last by the first.
  std::vector<Node> cycle_behind(Node stuck) const {
    std::vector<Node> blocker(blockers_.size(), kNoNode);
    for_each_edge([&](Node from, Node to) {
      if (blockers_[from] > 0 && blocker[to] == kNoNode) blocker[to] = from;
    });
    std::vector<bool> seen(blockers_.size());
    for (; !seen[stuck]; stuck = blocker[stuck]) seen[stuck] = true;
    std::vector<Node> cycle{stuck};
    while (blocker[cycle.back()] != stuck) cycle.push_back(blocker[cycle.back()]);
    return cycle;
  }

  std::size_t rank_of(Node operation) const {
    return std::upper_bound(first_of_rank_.begin(), first_of_rank_.end(), operation) -
           first_of_rank_.begin() - 1;
  }

  std::string describe(Node meeting) const {
    if (meeting >= first_trigger_) return fmt::format("trigger {}", meeting - first_trigger_);
    if (meeting >= first_message_) {
      const Message& message = workload_.messages[meeting - first_message_];
      return fmt::format("message {} from rank {} to rank {}", meeting - first_message_,
                         message.from, message.to);
    }
    const auto collective =
        workload_.collectives.begin() + static_cast<std::ptrdiff_t>(meeting - first_meeting_);
    const auto ordinal =
        std::count_if(workload_.collectives.begin(), collective + 1,
                      [&](const Collective& other) { return other.group == collective->group; });
    return fmt::format("{} #{} of group '{}'", name_of(collective->kind), ordinal,
                       workload_.groups[collective->group].name);
  }

  std::string tell(std::vector<Node> cycle) const {
    const auto is_meeting = [&](Node node) { return node >= first_meeting_; };
    const auto meetings = static_cast<std::size_t>(count_if(cycle, is_meeting));
    // Every cycle has an operation, since messages only follow earlier ones.
    std::rotate(cycle.begin(), std::find_if_not(cycle.begin(), cycle.end(), is_meeting),
                cycle.end());
    const std::size_t first_rank = rank_of(cycle.front());
    if (meetings == 0) {
      std::string story = fmt::format("on rank {}, operation {}", first_rank,
                                      cycle.front() - first_of_rank_[first_rank]);
      for (std::size_t step = 1; step <= std::min(cycle.size(), kMaxStory); ++step) {
        story += fmt::format("{} follows operation {}", step > 1 ? ", which" : "",
                             cycle[step % cycle.size()] - first_of_rank_[first_rank]);
      }
      return story + tail(cycle.size());
    }

    std::string story = fmt::format("rank {}", first_rank);
    std::size_t told = 0;
    for (std::size_t step = 1; step < cycle.size() && told < kMaxStory; ++step) {
      if (!is_meeting(cycle[step])) continue;
      if (is_meeting(cycle[step - 1])) {
        story += " behind ";
      } else {
        story += told == 0 ? " waits in " : ", which waits in ";
      }
      story += describe(cycle[step]);
      ++told;
      const Node next = cycle[(step + 1) % cycle.size()];
      if (!is_meeting(next)) story += fmt::format(" for rank {}", rank_of(next));
    }
    return story + tail(meetings);
  }

  static std::string tail(std::size_t length) {
    if (length <= kMaxStory) return "";
    return fmt::format(", and so on round a cycle of {}", length);
  }

  const Workload& workload_;
  std::vector<Node> first_of_rank_;
  Node first_meeting_ = 0;
  Node first_message_ = 0;
  Node first_trigger_ = 0;
  std::vector<std::int32_t> blockers_;  ///< For each node, those before it not yet passed.
  // Successors stand in one array, since a list for each node would take several times the room.
  std::vector<std::size_t> offsets_;
  std::vector<Node> successors_;
};

}  // namespace

void check_workload(const Workload& workload) {
  check_workload_shape(workload);
  Walk(workload).check();
}

WorkloadTimes captured_times(const Workload& workload) {
  check_workload_shape(workload);
  return Walk(workload).times({}, /*is_free=*/false);
}

Time time_with_free_communication(const Workload& workload, const std::map<int, Time>& delays) {
  return Walk(workload).times(delays, /*is_free=*/true).end;
}

}  // namespace inflight
