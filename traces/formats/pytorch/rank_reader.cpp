#include "traces/formats/pytorch/rank_reader.h"

#include <fmt/core.h>

#include <limits>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "traces/formats/pytorch/call_maker.h"
#include "traces/formats/trace_files.h"
#include "traces/io/json.h"
#include "traces/workload/rank_trace.h"

namespace inflight::pytorch {

RankReader::RankReader(const TraceOptions& options, AssumptionLog& assumptions)
    : TraceReader(options, assumptions) {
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

RankTrace& RankReader::add_untimed_rank(const InputFile& file) {
  reading_.has_times = false;
  RankTrace& rank = reading_.ranks.emplace_back();
  rank.summary.file = file.path();
  rank.summary.rank = kNone;
  return rank;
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

std::optional<std::int64_t> step_number(std::string_view name) {
  constexpr std::string_view kPrefix = "ProfilerStep#";
  if (name.substr(0, kPrefix.size()) != kPrefix) return std::nullopt;
  const std::int64_t number = parse_integer(name.substr(kPrefix.size())).value_or(-1);
  if (number < 0 || number >= std::numeric_limits<int>::max()) return std::nullopt;
  return number;
}

std::optional<Range> choose_steps(std::vector<Step> steps, const std::optional<Range>& wanted,
                                  const std::string& file, std::vector<std::int64_t>& numbers) {
  sort_by(steps, &Step::start);
  std::vector<int> present;
  present.reserve(steps.size());
  for (const Step& step : steps) present.push_back(static_cast<int>(step.number));
  sort_unique(present);
  for (const int number : present) {
    if (!wanted || wanted->holds(number)) numbers.push_back(number);
  }
  if (!wanted) return std::nullopt;

  if (present.empty()) {
    throw InputError(fmt::format(
        "{}: marks no steps; leave --steps out, or capture with a schedule and profiler.step()",
        file));
  }
  std::int64_t absent = wanted->first;
  for (const std::int64_t number : numbers) absent += number == absent ? 1 : 0;
  if (numbers.empty() ||
      (absent <= wanted->last && (wanted->last != kNever || absent == wanted->first))) {
    throw InputError(fmt::format("{}: has no step {}; choose among its steps, which are {}", file,
                                 absent, list_ranks(present)));
  }
  std::optional<Range> window;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (!wanted->holds(steps[index].number)) continue;
    if (!window) window.emplace().first = steps[index].start;
    window->last = index + 1 < steps.size() ? steps[index + 1].start - 1 : steps[index].end;
  }
  return window;
}

}  // namespace inflight::pytorch
