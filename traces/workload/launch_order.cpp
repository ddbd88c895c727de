#include "traces/workload/launch_order.h"

#include <map>
#include <set>
#include <utility>

#include "models/base/containers.h"
#include "traces/workload/graph_walks.h"

namespace inflight {
namespace {

/// Runs the ranks' launches without time, to find where they get stuck.
class LaunchWalk {
 public:
  LaunchWalk(std::vector<RankTrace>& ranks, const Workload& workload)
      : ranks_(ranks),
        states_(ranks.size()),
        first_message_(static_cast<int>(workload.collectives.size())),
        transfers_(workload.collectives.size() + workload.messages.size()) {
    for (int rank = 0; rank < static_cast<int>(ranks.size()); ++rank) {
      for (std::size_t call = 0; call < ranks[rank].calls.size(); ++call) {
        if (const int transfer = transfer_of(rank, call); transfer != kNone)
          transfers_[transfer].members.push_back({rank, call});
      }
      idle_.push_back(rank);
    }
    // The messages from one rank to another go in order.
    std::map<std::pair<int, int>, int> latest;
    int transfer = first_message_;
    for (const Message& message : workload.messages) {
      int& before = latest.try_emplace({message.from, message.to}, kNone).first->second;
      transfers_[transfer].previous = before;
      if (before != kNone) transfers_[before].next = transfer;
      before = transfer++;
    }
  }

  /// Returns how many launches were joined to the one before.
  std::int64_t run() {
    std::int64_t joined = 0;
    for (int stuck = 0;;) {
      while (!idle_.empty()) {
        const int rank = idle_.back();
        idle_.pop_back();
        while (states_[rank].open.empty() && has_more(rank)) launch(rank);
      }
      while (stuck < static_cast<int>(ranks_.size()) && !has_more(stuck)) ++stuck;
      if (stuck == static_cast<int>(ranks_.size())) return joined;
      std::vector<int> cycle = cycle_behind(stuck, [&](int rank) { return awaited_by(rank); });
      // Collectives that ranks make in opposite orders are a true deadlock, reported later.
      const auto is_in_collective = [&](int rank) {
        return *states_[rank].open.begin() < first_message_;
      };
      erase_if(cycle, is_in_collective);
      if (cycle.empty()) return joined;
      for (const int rank : cycle) {
        ranks_[rank].calls[states_[rank].launched].joins_previous = true;
        launch(rank);
        ++joined;
      }
    }
  }

 private:
  struct Member {
    int rank = 0;
    std::size_t call = 0;
  };

  /// A collective or a message.
  struct Transfer {
    std::vector<Member> members;
    std::size_t arrived = 0;
    int previous = kNone;  ///< The message that must end first, until it has.
    int next = kNone;
  };

  struct State {
    std::size_t launched = 0;  ///< How many of its calls have started.
    std::set<int> open;        ///< The transfers that it waits in.
  };

  bool has_more(int rank) const { return states_[rank].launched < ranks_[rank].calls.size(); }

  /// kNone for a call that was left out.
  int transfer_of(int rank, std::size_t call) const {
    const Operation& operation = ranks_[rank].program[ranks_[rank].calls[call].operation];
    if (!operation.communicates()) return kNone;
    return operation.index + (operation.kind == Operation::Kind::Collective ? 0 : first_message_);
  }

  /// A rank whose waits are recorded is not ours to change, and is taken never to hold others up.
  void launch(int rank) {
    State& state = states_[rank];
    const RankTrace& trace = ranks_[rank];
    do {
      const int transfer = transfer_of(rank, state.launched++);
      if (transfer == kNone) continue;
      state.open.insert(transfer);
      ++transfers_[transfer].arrived;
      settle(transfer);
    } while (has_more(rank) && (!trace.is_chained || trace.calls[state.launched].joins_previous));
  }

  void settle(int index) {
    while (index != kNone) {
      const Transfer& transfer = transfers_[index];
      if (transfer.arrived < transfer.members.size() || transfer.previous != kNone) return;
      for (const Member& member : transfer.members) {
        states_[member.rank].open.erase(index);
        if (states_[member.rank].open.empty()) idle_.push_back(member.rank);
      }
      index = transfer.next;
      if (index != kNone) transfers_[index].previous = kNone;
    }
  }

  /// A rank that has yet to make a call for which `rank` waits.
  int awaited_by(int rank) const {
    const Transfer* transfer = &transfers_[*states_[rank].open.begin()];
    while (transfer->previous != kNone) transfer = &transfers_[transfer->previous];
    return find_if(
               transfer->members,
               [&](const Member& member) { return states_[member.rank].launched <= member.call; })
        ->rank;
  }

  std::vector<RankTrace>& ranks_;
  std::vector<State> states_;
  int first_message_;  ///< In `transfers_`, where the collectives come first.
  std::vector<Transfer> transfers_;
  std::vector<int> idle_;  ///< Ranks that may be able to go on.
};

}  // namespace

void chain_launches(RankTrace& rank) {
  Program program{{Operation::Kind::Gap, 0, 0, {}}};
  std::vector<int> before{0};
  std::vector<int> latest;
  for (std::size_t index = 0; index < rank.calls.size(); ++index) {
    Call& call = rank.calls[index];
    if (index > 0 && !call.joins_previous) {
      before = std::exchange(latest, {});
      // Otherwise two large launches would need an edge for each pair of their calls.
      const bool is_group = index + 1 < rank.calls.size() && rank.calls[index + 1].joins_previous;
      if (is_group && before.size() > 2)
        before = {append_to(program, {Operation::Kind::Gap, 0, 0, before})};
    }
    Operation operation = call.operation == kNone ? program.front() : rank.program[call.operation];
    operation.after = before;
    call.operation = append_to(program, std::move(operation));
    latest.push_back(call.operation);
  }
  rank.program = std::move(program);
  rank.is_chained = true;
}

void break_launch_cycles(std::vector<RankTrace>& ranks, const Workload& workload,
                         AssumptionLog& assumptions) {
  const auto is_chained = [](const RankTrace& rank) { return rank.is_chained; };
  if (workload.messages.empty() || none_of(ranks, is_chained)) return;
  const std::int64_t joined = LaunchWalk(ranks, workload).run();
  if (joined == 0) return;
  assumptions.note("a send or receive that would deadlock if waited for runs beside the next call",
                   joined);
  for (RankTrace& rank : ranks) {
    if (rank.is_chained) chain_launches(rank);
  }
}

}  // namespace inflight
