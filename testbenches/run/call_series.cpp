#include "testbenches/run/call_series.h"

#include "testbenches/run/benchmarks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "testbenches/run/benchmarks.h"

namespace inflight {
namespace {

/// The first timed call of each rank waits until every rank has ended its warm-up. The barrier goes
/// through one more operation of rank 0, so that its size is not the square of the ranks.
void add_barrier(int warm_ups, Workload& workload) {
  const auto ranks = static_cast<int>(workload.programs.size());
  Program& first = workload.programs.front();
  const OperationId barrier{0, static_cast<int>(first.size())};
  first.push_back({Operation::Kind::Gap, 0, 0, {}});
  Trigger all_arrived{{}, ranks, barrier};
  for (int rank = 0; rank < ranks; ++rank) {
    all_arrived.sources.push_back({rank, warm_ups - 1});
    workload.triggers.push_back({{barrier}, 1, {rank, warm_ups}});
  }
  workload.triggers.push_back(std::move(all_arrived));
}

double mean_end(const History& history, int call) {
  double sum = 0;
  for (const auto& rank : history) sum += static_cast<double>(rank[call].end);
  return sum / static_cast<double>(history.size());
}

Time last_end(const History& history, int call) {
  Time last = 0;
  for (const auto& rank : history) last = std::max(last, rank[call].end);
  return last;
}

}  // namespace

CallSeries CallSeries::shortest_for(CollectiveKind kind, Bytes size, int ranks, int nodes) {
  if (ranks == 1) return {0, 1, CollectiveSweep::kIterations};
  // Where a rank needs only its neighbours, calls overlap, and take a while to find their pace.
  const bool overlaps = has_root(kind) || kind == CollectiveKind::SendRecv;
  // A rough cost of simulating one call: its packets, and its steps if it goes round a ring.
  const double steps = static_cast<double>(ranks) * (overlaps ? 1 : ranks);
  const double cost =
      static_cast<double>(size) * (kind == CollectiveKind::AllToAll ? ranks : nodes) + steps * kKiB;
  if (!overlaps)
    return {0, cost <= 4 * kMiB ? 5 : cost <= 256 * kMiB ? 3 : 1, CollectiveSweep::kIterations};
  // One call of a chain never shows the pace, since its last rank starts so late.
  const double fewest = has_root(kind) ? 2 : 1;
  return {
      0,
      static_cast<int>(std::clamp<double>(640 * kMiB / cost, fewest, CollectiveSweep::kIterations)),
      CollectiveSweep::kIterations};
}

Workload CallSeries::workload(const Collective& collective, int ranks) const {
  Workload workload;
  workload.groups.push_back({"world", std::vector<int>(ranks)});
  std::iota(workload.groups[0].ranks.begin(), workload.groups[0].ranks.end(), 0);
  workload.collectives.assign(calls(), collective);
  Program program;
  for (int call = 0; call < calls(); ++call) {
    program.push_back({Operation::Kind::Collective, call, 0, {}});
    if (call > 0) program.back().after = {call - 1};
  }
  workload.programs.assign(ranks, program);
  if (warm_ups > 0) add_barrier(warm_ups, workload);
  return workload;
}

Time CallSeries::time_of_a_call(const History& history, Time start) const {
  if (warm_ups > 0) start = last_end(history, warm_ups - 1);
  // The slowest rank sets the pace, since the others can get only so far ahead of it.
  const Time first = last_end(history, warm_ups);
  const double pace =
      timed == 1 ? static_cast<double>(first - start)
                 : static_cast<double>(last_end(history, calls() - 1) - first) / (timed - 1);
  const double end = mean_end(history, calls() - 1) + (iterations - timed) * pace;
  return std::llround((end - static_cast<double>(start)) / iterations);
}

}  // namespace inflight
