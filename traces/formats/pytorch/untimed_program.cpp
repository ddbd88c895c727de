#include "traces/formats/pytorch/untimed_program.h"

#include <algorithm>
#include <map>
#include <utility>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/workload/launch_order.h"

namespace inflight::pytorch {
namespace {

bool is_wait(const HostAction& action) { return action.record.name == "wait"; }

class ProgramBuilder {
 public:
  ProgramBuilder(CallMaker& maker, RankTrace& rank, AssumptionLog& assumptions)
      : maker_(maker), rank_(rank), assumptions_(assumptions) {}

  void build(const std::vector<HostAction>& actions) {
    has_waits_ = any_of(actions, is_wait);
    const auto is_async = [](const HostAction& action) { return action.record.is_async == true; };
    if (!has_waits_ && none_of(actions, is_async)) {
      chain(actions);
    } else {
      follow_waits(actions);
    }
    maker_.note_unnamed_groups("communicator");
  }

 private:
  void chain(const std::vector<HostAction>& actions) {
    for (const HostAction& action : actions) {
      if (!action.record.names_a_call() || !make_call(action) || action.record.is_async) continue;
      assumptions_.note("a call without a recorded wait ends before the next launch begins");
    }
    chain_launches(rank_);
  }

  void follow_waits(const std::vector<HostAction>& actions) {
    add({});
    for (const HostAction& action : actions) {
      if (is_wait(action)) {
        wait(action);
      } else if (action.record.names_a_call()) {
        call(action);
      }
    }
    for (const auto& [request, calls] : pending_) {
      for (const Pending& each : calls) {
        assumptions_.note("a call that nothing is recorded to wait for holds up only its own group",
                          each.operation != kNone ? 1 : 0);
      }
    }
  }

  struct Pending {
    const CallRecord* record;
    int operation;  ///< kNone in a group of one.
  };

  int add(std::vector<int> after) {
    return append_to(rank_.program, {Operation::Kind::Gap, 0, 0, std::move(after)});
  }

  /// One operation that ends with all that the host has waited for.
  int host() {
    if (awaited_.size() > 1) awaited_ = {add(awaited_)};
    return awaited_.front();
  }

  /// Returns whether the call is one to replay, and so the last of the rank's.
  bool make_call(const HostAction& action) {
    const CallRecord& record = action.record;
    std::optional<Call> counted = maker_.count(record);
    if (!counted || maker_.has_one_rank(record)) return false;
    counted->measured = action.duration.has_value();
    counted->duration = action.duration.value_or(0);
    counted->joins_previous = action.joins_previous;
    counted->is_unfinished = action.is_unfinished;
    maker_.add(record, std::move(*counted), record.group_id.value_or(0));
    return true;
  }

  void call(const HostAction& action) {
    const CallRecord& record = action.record;
    if (!make_call(action)) {
      // Its wait must not be taken for another call's.
      if (action.request) pending_[*action.request].push_back({&record, kNone});
      return;
    }
    Call& made = rank_.calls.back();
    const bool is_message = made.role != Operation::Kind::Collective;
    const bool guessed = !has_waits_ && !record.is_async;
    // One after the other, two ranks that both send first would deadlock.
    if (!guessed || !is_message) {
      awaited_.insert(awaited_.end(), messages_.begin(), messages_.end());
      messages_.clear();
    }
    std::vector<int> after{host()};
    last_in_group_.resize(rank_.groups.size(), kNone);
    int& last = last_in_group_[made.group];
    if (!is_message && last != kNone && last != after.front()) after.push_back(last);
    made.operation = add(std::move(after));
    if (!is_message) last = made.operation;

    if (guessed) {
      assumptions_.note(is_message ? "a send or receive without a recorded wait runs beside those "
                                     "next to it, and ends before the next collective"
                                   : "a collective without a recorded wait ends before the next "
                                     "call begins");
      (is_message ? messages_ : awaited_).push_back(made.operation);
    } else if (record.is_async == false || (contains(record.name, "barrier") && !action.request)) {
      awaited_.push_back(made.operation);
      if (action.request) pending_[*action.request].push_back({&record, kNone});
    } else {
      pending_[action.request.value_or("")].push_back({&record, made.operation});
    }
  }

  void wait(const HostAction& action) {
    if (!action.request) {
      for (auto& [request, calls] : pending_) release(calls, calls.begin());
      pending_.clear();
      return;
    }
    // Finding none is no loss: the call came before the capture, or was waited for already.
    const auto found = pending_.find(*action.request);
    if (found == pending_.end()) return;
    std::vector<Pending>& calls = found->second;
    // Groups number their calls alike, and few waits name the group: then it is the last call's.
    const CallRecord& named =
        action.record.group.name.empty() ? *calls.back().record : action.record;
    const bool by_name = !named.group.name.empty();
    release(calls, std::stable_partition(calls.begin(), calls.end(), [&](const Pending& each) {
              return by_name ? each.record->group.name != named.group.name
                             : each.record->group_id != named.group_id;
            }));
    if (calls.empty()) pending_.erase(found);
  }

  void release(std::vector<Pending>& calls, std::vector<Pending>::iterator first) {
    for (auto each = first; each != calls.end(); ++each) {
      if (each->operation != kNone) awaited_.push_back(each->operation);
    }
    calls.erase(first, calls.end());
  }

  CallMaker& maker_;
  RankTrace& rank_;
  AssumptionLog& assumptions_;
  bool has_waits_ = false;
  std::vector<int> awaited_{0};  ///< What the next call follows.
  std::vector<int> messages_;    ///< The latest run of sends and receives without waits.
  std::vector<int> last_in_group_;
  std::map<std::string, std::vector<Pending>> pending_;  ///< By request.
};

}  // namespace

void build_untimed_program(const std::vector<HostAction>& actions, CallMaker& maker,
                           RankTrace& rank, AssumptionLog& assumptions) {
  ProgramBuilder(maker, rank, assumptions).build(actions);
}

}  // namespace inflight::pytorch
