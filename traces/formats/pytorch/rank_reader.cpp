#include "traces/formats/pytorch/rank_reader.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "traces/formats/pytorch/call_maker.h"
#include "traces/formats/trace_files.h"

namespace inflight::pytorch {

RankReader::RankReader(const TraceOptions& options, AssumptionLog& assumptions)
    : options_(options), assumptions_(assumptions) {
  if (options.groups) given_groups_ = read_group_file(*options.groups);
}

Reading RankReader::finish() {
  number_ranks(reading_.ranks, assumptions_);
  bool used_groups = false;
  bool has_calls = false;
  for (RankTrace& rank : reading_.ranks) {
    for (RecordedGroup& group : rank.groups) used_groups |= give_ranks(rank, group);
    for (Call& call : rank.calls) {
      has_calls = true;
      const RecordedGroup& group = rank.groups[call.group];
      if (group.ranks.empty() && group.size == 0) {
        assumptions_.note("a call whose group is not recorded involves all ranks");
      }
      if (call.peer != kOwnMember) continue;
      const int own = rank.summary.rank;
      call.peer = group.ranks.empty() ? own : member_index(group.ranks, own);
    }
  }
  if (options_.groups && has_calls && !used_groups) {
    throw InputError(fmt::format(
        "{}: none of its groups is one that {} calls; give them the trace's names, or leave "
        "--groups out",
        *options_.groups, reading_.ranks.front().summary.file));
  }
  return std::move(reading_);
}

void RankReader::explain_no_calls(std::string_view cause_and_remedy) {
  for (const RankTrace& rank : reading_.ranks) {
    if (!rank.summary.collectives.empty() || !rank.obstacle.empty()) return;
  }
  for (RankTrace& rank : reading_.ranks) rank.obstacle = cause_and_remedy;
}

/// A group without a name is the only given one that holds the rank and has the recorded size.
bool RankReader::give_ranks(const RankTrace& rank, RecordedGroup& group) const {
  if (const auto named = given_groups_.find(group.name); named != given_groups_.end()) {
    group.ranks = named->second;
    return true;
  }
  if (!group.ranks.empty() || !starts_with(group.name, kUnnamedGroup)) return false;
  std::vector<std::string> fitting;
  for (const auto& [name, ranks] : given_groups_) {
    if ((group.size == 0 || group.size == static_cast<int>(ranks.size())) &&
        member_index(ranks, rank.summary.rank) != kNone) {
      fitting.push_back(name);
    }
  }
  if (fitting.empty()) return false;
  if (fitting.size() > 1) {
    throw InputError(fmt::format(
        "{}: does not name its groups, and '{}' of --groups all fit one of rank {}; give only one",
        rank.summary.file, join(fitting, "', '"), rank.summary.rank));
  }
  group.name.replace(0, kUnnamedGroup.size(), fitting.front());
  group.ranks = given_groups_.at(fitting.front());
  return true;
}

bool has_key(std::string_view head, std::string_view key) {
  const std::string quoted = fmt::format("\"{}\"", key);
  for (std::size_t at = 0; (at = head.find(quoted, at)) != std::string_view::npos;) {
    at = head.find_first_not_of(" \t\r\n", at + quoted.size());
    if (at != std::string_view::npos && head[at] == ':') return true;
  }
  return false;
}

}  // namespace inflight::pytorch
