#include "traces/workload/workload_shape.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "models/base/containers.h"
#include "models/base/errors.h"

namespace inflight {
namespace {

using Kind = Operation::Kind;

template <class... Arguments>
void require(bool holds, fmt::format_string<const Arguments&...> complaint,
             const Arguments&... arguments) {
  if (!holds) throw InputError("malformed workload: " + fmt::format(complaint, arguments...));
}

template <class List>
bool indexes(int index, const List& list) {
  return index >= 0 && static_cast<std::size_t>(index) < list.size();
}

/// Returns each group's ranks in ascending order.
std::vector<std::vector<int>> check_groups(const Workload& workload) {
  std::vector<std::vector<int>> sorted;
  for (const Group& group : workload.groups) {
    std::vector<int>& ranks = sorted.emplace_back(group.ranks);
    std::sort(ranks.begin(), ranks.end());
    require(!ranks.empty(), "group '{}' has no ranks", group.name);
    require(indexes(ranks.front(), workload.programs) && indexes(ranks.back(), workload.programs),
            "group '{}' has a rank outside the job's {}", group.name, workload.programs.size());
    require(std::adjacent_find(ranks.begin(), ranks.end()) == ranks.end(),
            "group '{}' lists a rank twice", group.name);
  }
  return sorted;
}

void check_collective(const Workload& workload, std::size_t index) {
  const Collective& collective = workload.collectives[index];
  require(indexes(collective.group, workload.groups), "collective {} has no group {}", index,
          collective.group);
  const std::vector<int>& ranks = workload.groups[collective.group].ranks;
  const auto check_size = [&](Bytes bytes) {
    require(bytes >= 0 && bytes % size_of(collective.type) == 0,
            "collective {} has {} bytes, which are not whole elements of {}", index, bytes,
            name_of(collective.type));
  };
  check_size(collective.bytes);
  require(indexes(collective.root, ranks), "the root {} of collective {} is not a member index",
          collective.root, index);
  if (collective.parts.empty()) return;
  require(collective.kind == CollectiveKind::AllToAll,
          "collective {} has parts but is no all-to-all", index);
  for (const std::vector<Bytes>& row : collective.parts) {
    require(collective.parts.size() == ranks.size() && row.size() == ranks.size(),
            "collective {} needs a part from each of its {} members to each", index, ranks.size());
    for (const Bytes part : row) check_size(part);
  }
}

void check_operation(const Workload& workload, int rank, std::size_t position) {
  const Program& program = workload.programs[rank];
  const Operation& operation = program[position];
  for (const int earlier : operation.after) {
    require(indexes(earlier, program), "operation {} of rank {} follows {}, which does not exist",
            position, rank, earlier);
  }
  require(operation.duration >= 0 && operation.duration < kNever,
          "operation {} of rank {} lasts {} ps", position, rank, operation.duration);
  if (operation.kind == Kind::Collective) {
    require(indexes(operation.index, workload.collectives),
            "operation {} of rank {} is collective {}, which does not exist", position, rank,
            operation.index);
  } else if (operation.kind == Kind::Send || operation.kind == Kind::Receive) {
    require(indexes(operation.index, workload.messages),
            "operation {} of rank {} is message {}, which does not exist", position, rank,
            operation.index);
  } else if (operation.kind == Kind::Unsimulated) {
    require(indexes(operation.index, workload.unsimulated),
            "operation {} of rank {} has the name {}, which does not exist", position, rank,
            operation.index);
  }
}

/// `callers` are the ranks with an operation for something that needs `members`. Both ascend.
template <class Describe>
void check_callers(const std::vector<int>& callers, const std::vector<int>& members,
                   const Describe& describe) {
  if (callers == members) return;
  const std::string what = describe();
  require(!callers.empty(), "no rank runs {}", what);
  for (std::size_t index = 0; index < callers.size(); ++index) {
    require(std::binary_search(members.begin(), members.end(), callers[index]),
            "rank {} runs {} but is not a member", callers[index], what);
    require(index == 0 || callers[index] != callers[index - 1], "rank {} runs {} twice",
            callers[index], what);
  }
  const int absent = *std::mismatch(callers.begin(), callers.end(), members.begin()).second;
  throw StallError(fmt::format("deadlock: rank {} waits in {} for rank {}, which never calls it",
                               callers.front(), what, absent));
}

}  // namespace

std::size_t operations_of(const Workload& workload) {
  std::size_t operations = 0;
  for (const Program& program : workload.programs) operations += program.size();
  return operations;
}

void require_room(std::size_t operations, const std::string& cause) {
  if (operations <= kMaxOperations) return;
  throw InputError(fmt::format(
      "{}: {} operations are too many, since the limit is {}; use fewer ranks, or replay a part "
      "with --steps or --calls",
      cause, operations, kMaxOperations));
}

void check_workload_shape(const Workload& workload) {
  require(!workload.programs.empty(), "it has no ranks");
  const std::vector<std::vector<int>> members = check_groups(workload);
  for (std::size_t index = 0; index < workload.collectives.size(); ++index) {
    check_collective(workload, index);
  }
  for (std::size_t index = 0; index < workload.messages.size(); ++index) {
    const Message& message = workload.messages[index];
    require(indexes(message.from, workload.programs) && indexes(message.to, workload.programs) &&
                message.from != message.to && message.bytes >= 0,
            "message {} has {} bytes from rank {} to rank {}", index, message.bytes, message.from,
            message.to);
    if (!message.group) continue;
    const auto is_member = [&](int rank) {
      return std::binary_search(members[*message.group].begin(), members[*message.group].end(),
                                rank);
    };
    require(indexes(*message.group, workload.groups) && is_member(message.from) &&
                is_member(message.to),
            "message {} is in group {}, which does not have ranks {} and {}", index, *message.group,
            message.from, message.to);
  }

  const auto exists = [&](OperationId id) {
    return indexes(id.rank, workload.programs) && indexes(id.operation, workload.programs[id.rank]);
  };
  for (const Trigger& trigger : workload.triggers) {
    require(exists(trigger.target) && all_of(trigger.sources, exists),
            "a trigger of rank {} names an operation that does not exist", trigger.target.rank);
    require(indexes(trigger.needed - 1, trigger.sources),
            "a trigger of rank {} needs {} of its {} sources", trigger.target.rank, trigger.needed,
            trigger.sources.size());
  }

  std::vector<std::vector<int>> callers(workload.collectives.size());
  std::vector<std::vector<int>> ends(workload.messages.size());
  for (int rank = 0; indexes(rank, workload.programs); ++rank) {
    for (std::size_t position = 0; position < workload.programs[rank].size(); ++position) {
      check_operation(workload, rank, position);
      const Operation& operation = workload.programs[rank][position];
      if (operation.kind == Kind::Collective) callers[operation.index].push_back(rank);
      if (operation.kind != Kind::Send && operation.kind != Kind::Receive) continue;
      const Message& message = workload.messages[operation.index];
      require(rank == (operation.kind == Kind::Send ? message.from : message.to),
              "rank {} is at the wrong end of message {}", rank, operation.index);
      ends[operation.index].push_back(rank);
    }
  }

  std::vector<int> ordinals(workload.groups.size());
  for (std::size_t index = 0; index < callers.size(); ++index) {
    const Collective& collective = workload.collectives[index];
    const int ordinal = ++ordinals[collective.group];
    check_callers(callers[index], members[collective.group], [&] {
      return fmt::format("{} #{} of group '{}'", name_of(collective.kind), ordinal,
                         workload.groups[collective.group].name);
    });
  }
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const Message& message = workload.messages[index];
    const auto [low, high] = std::minmax(message.from, message.to);
    check_callers(ends[index], {low, high}, [&] {
      return fmt::format("message {} from rank {} to rank {}", index, message.from, message.to);
    });
  }
}

}  // namespace inflight
