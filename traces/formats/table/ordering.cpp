#include "traces/formats/table/ordering.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "traces/io/words.h"
#include "traces/workload/rank_trace.h"

namespace inflight::table {

int Ordering::number_of(std::string_view name) {
  const auto [entry, added] = numbers_.try_emplace(lower_case(name), names_.size());
  if (added) names_.emplace_back(name);
  return entry->second;
}

int Ordering::latest(int rank, int name) const {
  const auto found = latest_[rank].find(name);
  return found == latest_[rank].end() ? kNone : found->second;
}

void Ordering::link(const Row& row, const std::vector<int>& ranks, std::int64_t line) {
  const auto define = [&](const std::string& name, bool is_stream) {
    const int number = number_of(name);
    if (is_stream_.try_emplace(number, is_stream).first->second != is_stream)
      throw InputError(fmt::format("{} names a row and a stream; rename one", cited(name)));
    return number;
  };
  const int main = define("main", true);
  const int stream = row[kStream].empty() ? main : define(row[kStream], true);
  const int name = row[kName].empty() ? kNone : define(row[kName], false);

  std::vector<std::string> words = split(row[kAfter], kBetweenNames);
  const bool only = !words.empty() && (is_word(words.front(), "only") ||
                                       (words.size() == 1 && is_word(words.front(), "nothing")));
  std::vector<int> awaited;
  for (std::size_t at = only ? 1 : 0; at < words.size(); ++at)
    awaited.push_back(number_of(words[at]));

  for (const int rank : ranks) {
    const int position = static_cast<int>(workload_.programs[rank].size()) - 1;
    std::vector<int>& after = workload_.programs[rank].back().after;
    if (!only && latest(rank, stream) != kNone) after.push_back(latest(rank, stream));
    if (!only && stream != main && latest(rank, main) != kNone) after.push_back(latest(rank, main));
    for (const int other : awaited) {
      after.push_back(latest(rank, other));
      if (after.back() == kNone)
        forward_references_.emplace(key(rank, other),
                                    ForwardReference{{rank, position}, after.size() - 1, line});
    }
    latest_[rank][stream] = position;
    if (name == kNone) continue;
    latest_[rank][name] = position;
    const auto [first, last] = forward_references_.equal_range(key(rank, name));
    for (auto kept = first; kept != last; ++kept) {
      const ForwardReference& reference = kept->second;
      workload_.programs[rank][reference.waiter.operation].after[reference.slot] = position;
    }
    forward_references_.erase(first, last);
  }
}

OperationId Ordering::find(int rank, std::string_view name) {
  const int position = latest(rank, number_of(name));
  if (position == kNone) {
    throw InputError(
        fmt::format("rank {} has no row named {} above; put a trigger below the rows that it names",
                    rank, cited(name)));
  }
  return {rank, position};
}

void Ordering::add_triggers(const Row& row, const std::vector<int>& ranks) {
  Trigger trigger;
  const auto last_rank = static_cast<std::int64_t>(workload_.programs.size()) - 1;
  for (const std::string& source : split(row[kAfter], kBetweenNames)) {
    const std::size_t at = source.rfind('@');
    if (at == std::string::npos)
      throw InputError(fmt::format("{} has no rank; write it like sent@3", cited(source)));
    const std::int64_t rank = whole_number("a rank", source.substr(at + 1), 0, last_rank);
    trigger.sources.push_back(find(static_cast<int>(rank), source.substr(0, at)));
  }
  const auto sources = static_cast<std::int64_t>(trigger.sources.size());
  if (sources == 0 || row[kName].empty())
    throw InputError("a trigger needs the row that waits in name, and rows like sent@3 in after");
  trigger.needed = static_cast<int>(
      row[kNeeded].empty() ? sources : whole_number("needed", row[kNeeded], 1, sources));
  for (const int rank : ranks) {
    trigger.target = find(rank, row[kName]);
    workload_.triggers.push_back(trigger);
  }
}

void Ordering::finish(const std::string& path) {
  if (forward_references_.empty()) return;
  const auto& [first_key, reference] = *std::min_element(
      forward_references_.begin(), forward_references_.end(), [](const auto& a, const auto& b) {
        return std::pair(a.second.line, a.first) < std::pair(b.second.line, b.first);
      });
  throw InputError(fmt::format(
      "{}: line {}: rank {} has no row named {}, and no such stream above; correct the name in "
      "after, which has no spaces",
      path, reference.line, reference.waiter.rank, cited(names_[first_key >> 32])));
}

}  // namespace inflight::table
