// The changes that a ReplayConfig asks of a trace that has been read.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "traces/replay_config.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"
#include "traces/workload/window.h"
#include "traces/workload/workload.h"
#include "traces/workload/workload_shape.h"

namespace inflight {
namespace {

[[noreturn]] void refuse_widening(const std::string& cause_and_remedy) {
  throw InputError("--data-parallel: " + cause_and_remedy);
}

int stride_of(const Group& group) { return group.ranks[1] - group.ranks[0]; }

const Group& find_data_parallel_group(const Workload& workload, const std::string& wanted) {
  std::set<int> reducing;
  for (const Collective& collective : workload.collectives) {
    if (reduces(collective.kind)) reducing.insert(collective.group);
  }
  std::map<std::pair<std::size_t, int>, const Group*> by_shape;
  std::vector<std::string> candidates;
  for (int index = 0; index < static_cast<int>(workload.groups.size()); ++index) {
    const Group& group = workload.groups[index];
    if (group.ranks.size() < 2) continue;
    const std::string family = group.name.substr(0, group.name.find('/'));
    if (group.name == wanted || family == wanted) return group;
    const std::string name = lower_case(family);
    if (wanted == "auto" && (name == "dp" || starts_with(name, "data"))) return group;
    const std::set<std::string> of_a_replica{"tp",     "pp",       "ep",    "model",
                                             "tensor", "pipeline", "expert"};
    if (reducing.count(index) == 0 || of_a_replica.count(name) > 0) continue;
    if (by_shape.try_emplace({group.ranks.size(), stride_of(group)}, &group).second)
      candidates.push_back(fmt::format("'{}' (ranks {})", group.name, list_ranks(group.ranks)));
  }
  if (by_shape.empty())
    refuse_widening(
        "no group that could be the data-parallel one reduces anything; name one in "
        "replay.data_parallel_group");
  if (wanted == "auto" && by_shape.size() == 1) return *by_shape.begin()->second;
  refuse_widening(fmt::format("{}; set replay.data_parallel_group to one of {}",
                              wanted == "auto"
                                  ? "several kinds of group could be the data-parallel one"
                                  : "there is no group '" + wanted + "' of several ranks",
                              join(candidates)));
}

class Widener {
 public:
  Widener(const Workload& old, const Group& group, int replicas, AssumptionLog& assumptions)
      : old_(old),
        assumptions_(assumptions),
        stride_(stride_of(group)),
        before_(static_cast<int>(group.ranks.size())),
        after_(replicas) {
    bool is_even = stride_ > 0 && old.programs.size() % (std::int64_t{stride_} * before_) == 0;
    for (int member = 0; is_even && member < before_; ++member)
      is_even = group.ranks[member] == group.ranks[0] + member * stride_ &&
                replica_of(group.ranks[member]) == member;
    if (!is_even) {
      refuse_widening(
          fmt::format("group '{}' (ranks {}) does not repeat evenly over the job; name another "
                      "in replay.data_parallel_group",
                      group.name, list_ranks(group.ranks)));
    }
    if (!old.triggers.empty()) refuse_widening("a workload with triggers cannot be widened");
    require_room(operations_of(old) / before_ * after_, "--data-parallel");
  }

  Workload run() {
    for (const Group& group : old_.groups) copy_group(group);
    for (const Collective& collective : old_.collectives) copy_collective(collective);
    for (const Message& message : old_.messages) copy_message(message);
    new_.unsimulated = old_.unsimulated;
    new_.programs.resize(old_.programs.size() / before_ * after_);
    for (int rank = 0; rank < static_cast<int>(old_.programs.size()); ++rank) {
      for (int replica = replica_of(rank); replica < after_; replica += before_) {
        Program& program = new_.programs[new_rank(rank, replica)] = old_.programs[rank];
        for (Operation& operation : program) {
          if (!operation.communicates()) continue;
          const Copies copies =
              (operation.kind == Operation::Kind::Collective ? collectives_
                                                             : messages_)[operation.index];
          operation.index = copies.first + (copies.spans ? 0 : replica / before_);
        }
      }
    }
    return std::move(new_);
  }

 private:
  /// Where something of the old workload stands in the new.
  struct Copies {
    int first;
    bool spans;  ///< All replicas share one. Otherwise each copy of its replica has its own.
  };

  int replica_of(int rank) const { return rank / stride_ % before_; }
  int new_rank(int rank, int replica) const {
    return (rank / (stride_ * before_) * after_ + replica) * stride_ + rank % stride_;
  }

  void copy_group(const Group& group) {
    std::set<int> replicas;
    std::set<int> places;
    for (const int rank : group.ranks) {
      replicas.insert(replica_of(rank));
      places.insert(new_rank(rank, 0));
    }
    groups_.push_back({static_cast<int>(new_.groups.size()), replicas.size() > 1});
    if (replicas.size() == 1) {
      for (int replica = *replicas.begin(); replica < after_; replica += before_) {
        Group& copy = new_.groups.emplace_back(group);
        if (replica >= before_) copy.name += fmt::format("/replica{}", replica);
        for (int& rank : copy.ranks) rank = new_rank(rank, replica);
      }
      return;
    }
    if (places.size() * before_ != group.ranks.size()) {
      refuse_widening(
          fmt::format("group '{}' (ranks {}) joins only some of the replicas, and nothing says "
                      "how it would grow; generate such a job with --model",
                      group.name, list_ranks(group.ranks)));
    }
    Group& wide = new_.groups.emplace_back(Group{group.name, {}});
    for (const int place : places) {
      for (int replica = 0; replica < after_; ++replica)
        wide.ranks.push_back(place + replica * stride_);
    }
    std::sort(wide.ranks.begin(), wide.ranks.end());
  }

  void copy_collective(Collective collective) {
    const Copies group = groups_[collective.group];
    const std::vector<int>& members = old_.groups[collective.group].ranks;
    collectives_.push_back({static_cast<int>(new_.collectives.size()), group.spans});
    collective.group = group.first;
    if (!group.spans) {
      for (int replica = replica_of(members[0]); replica < after_;
           replica += before_, ++collective.group)
        new_.collectives.push_back(collective);
      return;
    }
    const int root = members[collective.root];
    collective.root =
        member_index(new_.groups[group.first].ranks, new_rank(root, replica_of(root) % after_));
    collective.captured.reset();
    if (collective.kind == CollectiveKind::AllGather) {
      const Bytes element = size_of(collective.type);
      collective.bytes = divide_up(collective.bytes / element * before_, after_) * element;
      assumptions_.note(
          "a widened all-gather keeps the size of its result, as with sharded weights");
    }
    if (collective.kind == CollectiveKind::AllToAll) {
      assumptions_.note(
          "a widened all-to-all spreads each rank's input evenly, as if its experts or tables were "
          "too");
      if (!collective.parts.empty()) spread_parts(collective, members);
    }
    new_.collectives.push_back(std::move(collective));
  }

  void spread_parts(Collective& collective, const std::vector<int>& old_members) const {
    const std::vector<int>& members = new_.groups[collective.group].ranks;
    const Bytes element = size_of(collective.type);
    std::vector<std::vector<Bytes>> parts(members.size());
    for (std::size_t old = 0; old < old_members.size(); ++old) {
      const std::vector<Bytes>& sent = collective.parts[old];
      const Bytes part = divide_up(std::accumulate(sent.begin(), sent.end(), Bytes{0}) / element,
                                   static_cast<Bytes>(members.size())) *
                         element;
      collective.bytes =
          std::max(old == 0 ? 0 : collective.bytes, part * static_cast<Bytes>(members.size()));
      for (int replica = replica_of(old_members[old]); replica < after_; replica += before_)
        parts[member_index(members, new_rank(old_members[old], replica))].assign(members.size(),
                                                                                 part);
    }
    collective.parts = std::move(parts);
  }

  void copy_message(const Message& message) {
    if (replica_of(message.from) != replica_of(message.to)) {
      refuse_widening(
          fmt::format("rank {} sends to rank {} of another replica, and nothing says what new "
                      "replicas would do",
                      message.from, message.to));
    }
    messages_.push_back({static_cast<int>(new_.messages.size()), false});
    for (int replica = replica_of(message.from); replica < after_; replica += before_) {
      new_.messages.push_back({new_rank(message.from, replica), new_rank(message.to, replica),
                               message.bytes, message.mode});
      if (!message.group) continue;
      const Copies group = groups_[*message.group];
      new_.messages.back().group = group.first + (group.spans ? 0 : replica / before_);
    }
  }

  const Workload& old_;
  AssumptionLog& assumptions_;
  int stride_;  ///< Between a rank and the same one of the next replica.
  int before_;
  int after_;
  Workload new_;
  std::vector<Copies> groups_;
  std::vector<Copies> collectives_;
  std::vector<Copies> messages_;
};

/// Copies a job's data-parallel replicas until there are `replicas`. `group` names one of the
/// groups that have a rank in each, or is "auto". Throws InputError.
void widen(Workload& workload, int replicas, const std::string& group, AssumptionLog& assumptions) {
  check_workload_shape(workload);
  const Group& found = find_data_parallel_group(workload, group);
  if (static_cast<int>(found.ranks.size()) == replicas) return;
  assumptions.note(fmt::format(
      "group '{}' (ranks {}) is data-parallel, and each new replica does what a captured one did",
      found.name, list_ranks(found.ranks)));
  workload = Widener(workload, found, replicas, assumptions).run();
}

void change_times(Workload& workload, const ReplayConfig& config) {
  for (Program& program : workload.programs) {
    for (Operation& operation : program) {
      if (operation.kind == Operation::Kind::Gap && config.host_gaps == "drop")
        operation.duration = 0;
      if (operation.kind != Operation::Kind::Compute || config.compute_scale == 1) continue;
      operation.duration =
          std::llround(std::min(static_cast<double>(operation.duration) * config.compute_scale,
                                static_cast<double>(kNever) / 2));
    }
  }
}

/// The operations that no other follows.
std::vector<int> last_operations(const Program& program) {
  std::vector<bool> is_followed(program.size());
  for (const Operation& operation : program) {
    for (const int earlier : operation.after) is_followed.at(earlier) = true;
  }
  std::vector<int> last;
  for (int index = 0; index < static_cast<int>(program.size()); ++index) {
    if (!is_followed[index]) last.push_back(index);
  }
  return last;
}

/// A rank begins each pass when it has finished all of the one before.
void repeat(Workload& workload, int passes) {
  Workload once = workload;
  for (Program& program : once.programs)
    program.push_back({Operation::Kind::Gap, 0, 0, last_operations(program)});
  require_room(operations_of(once) * passes, "replay.repeat");
  workload = {{once.programs.size(), Program()}, once.groups, {}, {}, {}, once.unsimulated};
  for (int pass = 0; pass < passes; ++pass) {
    const auto moved = [&](int rank, int operation) {
      return operation + pass * static_cast<int>(once.programs[rank].size());
    };
    for (int rank = 0; rank < static_cast<int>(once.programs.size()); ++rank) {
      for (Operation operation : once.programs[rank]) {
        for (int& earlier : operation.after) earlier = moved(rank, earlier);
        if (operation.after.empty() && pass > 0) operation.after = {moved(rank, -1)};
        if (operation.communicates()) {
          operation.index += static_cast<int>(operation.kind == Operation::Kind::Collective
                                                  ? workload.collectives.size()
                                                  : workload.messages.size());
        }
        workload.programs[rank].push_back(std::move(operation));
      }
    }
    for (Trigger trigger : once.triggers) {
      for (OperationId& id : trigger.sources) id.operation = moved(id.rank, id.operation);
      trigger.target.operation = moved(trigger.target.rank, trigger.target.operation);
      workload.triggers.push_back(std::move(trigger));
    }
    workload.collectives.insert(workload.collectives.end(), once.collectives.begin(),
                                once.collectives.end());
    workload.messages.insert(workload.messages.end(), once.messages.begin(), once.messages.end());
  }
}

}  // namespace

void reshape(Trace& trace, const ReplayConfig& config) {
  AssumptionLog assumptions;
  if (const std::optional<Range> window = config.window_range()) {
    if (lower_case(config.calls) != "all")
      throw InputError("--window and --calls each choose a part of the trace; give one of them");
    if (!trace.summary.has_times) {
      throw InputError(fmt::format(
          "--window: this {} trace has no times; choose a part of it with --calls FIRST..LAST",
          trace.summary.format));
    }
    keep_window(trace.workload, *window, assumptions);
  }
  if (config.data_parallel != kAuto) {
    widen(trace.workload, static_cast<int>(config.data_parallel), config.data_parallel_group,
          assumptions);
  }
  change_times(trace.workload, config);
  if (config.repeat > 1) repeat(trace.workload, static_cast<int>(config.repeat));
  std::vector<Assumption>& all = trace.summary.assumptions;
  all.insert(all.end(), assumptions.entries().begin(), assumptions.entries().end());
}

}  // namespace inflight
