#include "traces/workload/rank_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {

std::string describe(const Call& call) {
  std::string name = summary_name(call);
  if (call.role == Operation::Kind::Send) name = "send";
  if (call.role == Operation::Kind::Receive) name = "receive";
  return fmt::format("{} of {} bytes of {}", name, call.bytes, name_of(call.type));
}

std::string summary_name(const Call& call) {
  if (call.fan != Call::Fan::None) return call.fan == Call::Fan::Gather ? "gather" : "scatter";
  const bool collective = call.role == Operation::Kind::Collective;
  return std::string(name_of(collective ? call.kind : CollectiveKind::SendRecv));
}

void report_missing_calls(const std::string& cause, bool material, const TraceOptions& options,
                          RankTrace& rank, AssumptionLog& assumptions) {
  if (!material || options.calls) {
    assumptions.note("communication is understated, since " + cause);
  } else {
    rank.refuse_replay(
        cause + "; capture again without that, or replay only the recorded calls with --calls 1..");
  }
}

void spread_over_members(Call::Fan fan, int members, Collective& collective) {
  if (fan == Call::Fan::None) return;
  constexpr int kMaxMembers = 8192;  // Half a GiB of parts.
  if (members > kMaxMembers) {
    throw InputError(fmt::format(
        "a gather or scatter among {} ranks is too large to replay; use at most {} ranks", members,
        kMaxMembers));
  }
  collective.parts.assign(members, std::vector<Bytes>(members));
  for (int member = 0; member < members; ++member) {
    (fan == Call::Fan::Gather ? collective.parts[member][collective.root]
                              : collective.parts[collective.root][member]) = collective.bytes;
  }
  if (fan == Call::Fan::Scatter) collective.bytes *= members;
  collective.root = 0;
}

Bytes in_whole_elements(Bytes bytes, DataType type, AssumptionLog& assumptions) {
  const Bytes element = size_of(type);
  if (bytes % element != 0) assumptions.note("a size is rounded up to whole elements");
  return divide_up(bytes, element) * element;
}

int name_index(std::vector<std::string>& names, std::string_view name) {
  // Real jobs have a few dozen. The limit keeps this search and the result short.
  constexpr std::size_t kMaxNames = 1000;
  constexpr std::string_view kOthers = "other communication";
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  if (names.size() >= kMaxNames && name != kOthers) return name_index(names, kOthers);
  names.emplace_back(name);
  return static_cast<int>(names.size()) - 1;
}

std::string list_ranks(const std::vector<int>& ranks) {
  constexpr std::size_t kMaxRuns = 12;
  std::vector<std::string> runs;
  for (std::size_t first = 0; first < ranks.size();) {
    if (runs.size() == kMaxRuns) return join(runs) + ", ...";
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(last == first ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
    first = last + 1;
  }
  return join(runs);
}

int member_index(const std::vector<int>& ranks, int rank) {
  const auto found = std::find(ranks.begin(), ranks.end(), rank);
  return found == ranks.end() ? kNone : static_cast<int>(found - ranks.begin());
}

}  // namespace inflight
