#include "testbenches/run/collective_sweep.h"

#include <fmt/core.h>

#include <numeric>

#include "testbenches/run/simulation.h"
#include "testbenches/run/traffic.h"

namespace inflight {
namespace {

bool is_shared_out(CollectiveKind kind) {
  return kind == CollectiveKind::AllGather || kind == CollectiveKind::ReduceScatter ||
         kind == CollectiveKind::AllToAll;
}

/// nccl-tests' bus bandwidth over its algorithm bandwidth.
double bus_factor(CollectiveKind kind, int ranks) {
  const double others = (ranks - 1.0) / ranks;
  if (kind == CollectiveKind::AllReduce) return 2 * others;
  return is_shared_out(kind) ? others : 1;
}

/// Sets the row's size from the one that was asked for, and returns a rank's input.
Bytes set_size(const Collective& collective, Bytes size, int ranks, SweepRow& row) {
  const CollectiveKind kind = collective.kind;
  const Bytes unit =
      element_size(collective.type, collective.op) * (is_shared_out(kind) ? ranks : 1);
  row.count = kind == CollectiveKind::Barrier ? 0 : size / unit;
  row.bytes = row.count * unit;
  return kind == CollectiveKind::AllGather ? row.bytes / ranks : row.bytes;
}

}  // namespace

TimedCollective time_collective(Simulation& simulation, Collective collective, Bytes size,
                                ReplayOptions options,
                                const std::optional<TrafficOptions>& background) {
  const int ranks = Gpus(simulation.fabric(), options.gpu).count();
  if (collective.root < 0 || collective.root >= ranks)
    throw InputError(fmt::format("--root {}: the ranks are 0 to {}", collective.root, ranks - 1));
  TimedCollective timed;
  SweepRow& row = timed.row;
  collective.bytes = set_size(collective, size, ranks, row);
  Workload& workload = timed.workload;
  workload.groups.push_back({"world", std::vector<int>(ranks)});
  std::iota(workload.groups[0].ranks.begin(), workload.groups[0].ranks.end(), 0);
  workload.collectives.push_back(collective);
  Program program;
  program.push_back({Operation::Kind::Collective, 0, 0, {}});
  workload.programs.assign(ranks, program);
  std::optional<BackgroundTraffic> flows;
  if (background) {
    flows.emplace(simulation, *background);
    options.on_done = [&] { flows->stop(); };
  }

  timed.replay = replay(simulation, workload, options);
  row.record = timed.replay.collectives.front();
  row.time = row.record.end - row.record.first_ready;
  row.end = timed.replay.end;
  row.nvlink_bytes = timed.replay.nvlink_bytes;
  if (row.time > 0) {
    row.algorithm_gbytes = static_cast<double>(row.bytes) / to_nanoseconds(row.time);
    row.bus_gbytes = row.algorithm_gbytes * bus_factor(collective.kind, ranks);
  }
  if (flows) {
    const TrafficResult result = flows->result();
    row.background_flows = static_cast<std::int64_t>(result.flows.size());
    row.background_gbits = result.mean_rate();
    row.background_payload = result.payload;
  }
  return timed;
}

}  // namespace inflight
