#include "traces/workload/workload_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/errors.h"
#include "traces/workload/rank_trace.h"

namespace inflight {
namespace {

Bytes input_of(const Workload& workload, const Collective& collective, int rank) {
  if (collective.parts.empty()) return collective.bytes;
  const std::vector<Bytes>& parts =
      collective.parts[member_index(workload.groups[collective.group].ranks, rank)];
  return std::accumulate(parts.begin(), parts.end(), Bytes{0});
}

}  // namespace

void RankSummary::count(const std::string& kind, Bytes bytes) {
  CallTotal& total = collectives[kind];
  if (bytes > kNever - total.bytes) {
    throw InputError(fmt::format("{}: the sizes of its {} calls add up to over 2 EiB; correct them",
                                 file, kind));
  }
  ++total.count;
  total.bytes += bytes;
}

std::map<std::string, UnsimulatedTotal> unsimulated_totals(const Program& program,
                                                           const std::vector<std::string>& names) {
  std::map<std::string, UnsimulatedTotal> totals;
  for (const Operation& operation : program) {
    if (operation.kind != Operation::Kind::Unsimulated || operation.duration == 0) continue;
    UnsimulatedTotal& total = totals[names[operation.index]];
    ++total.count;
    total.time = std::min(total.time + operation.duration, kNever);
  }
  return totals;
}

std::vector<RankSummary> summarize_ranks(const Workload& workload, const std::string& file) {
  using Kind = Operation::Kind;
  std::vector<RankSummary> ranks;
  for (const Program& program : workload.programs) {
    RankSummary& rank = ranks.emplace_back();
    rank.rank = static_cast<int>(ranks.size()) - 1;
    rank.file = file;
    const auto add = [&](CollectiveKind kind, Bytes bytes) {
      rank.count(std::string(name_of(kind)), bytes);
    };
    for (const Operation& operation : program) {
      if (operation.kind == Kind::Collective) {
        const Collective& collective = workload.collectives[operation.index];
        add(collective.kind, input_of(workload, collective, rank.rank));
      } else if (operation.communicates()) {
        add(CollectiveKind::SendRecv, workload.messages[operation.index].bytes);
      }
      rank.kernels += operation.kind == Kind::Compute ? 1 : 0;
    }
    rank.unsimulated = unsimulated_totals(program, workload.unsimulated);
  }
  return ranks;
}

std::vector<std::pair<std::string, UnsimulatedTotal>> unsimulated_kernels(
    const Workload& workload) {
  if (workload.unsimulated.empty()) return {};
  std::map<std::string, UnsimulatedTotal> totals;
  for (const Program& program : workload.programs) {
    for (const auto& [name, own] : unsimulated_totals(program, workload.unsimulated)) {
      totals[name].count += own.count;
      totals[name].time += own.time / static_cast<Time>(workload.programs.size());
    }
  }
  std::vector<std::pair<std::string, UnsimulatedTotal>> kernels(totals.begin(), totals.end());
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const auto& a, const auto& b) { return a.second.time > b.second.time; });
  return kernels;
}

}  // namespace inflight
