// Times one collective over all GPUs, as nccl-tests does.

#include <fmt/core.h>

#include <numeric>

#include "models/base/containers.h"
#include "testbenches/run/job_setup.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/traffic.h"
#include "testbenches/run/workload_driver.h"
#include "testbenches/system/archive.h"

namespace inflight {

void archive_fields(Archive& archive, SweepRow& row) {
  archive(row.bytes, row.count, row.time, row.algorithm_gbytes, row.bus_gbytes, row.end,
          row.nvlink_bytes, row.background_flows, row.background_gbits, row.background_payload);
  CallRecord& call = row.record;
  archive(call.kind, call.algorithm, call.tuning, call.tree, call.widens, call.bytes, call.fallback,
          call.first_ready, call.start, call.last_rank, call.end);
  archive(call.score.payload, call.score.checksum, call.score.error, call.score.ring_error);
}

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

void set_times(const ReplayResult& replayed, double bus_share, SweepRow& row) {
  row.record = replayed.collectives.front();
  row.time = row.record.end - row.record.first_ready;
  row.end = replayed.end;
  row.nvlink_bytes = replayed.nvlink_bytes;
  if (row.time <= 0) return;
  row.algorithm_gbytes = static_cast<double>(row.bytes) / to_nanoseconds(row.time);
  row.bus_gbytes = row.algorithm_gbytes * bus_share;
}

Workload workload_of(const Collective& collective, int ranks) {
  Workload workload;
  workload.groups.push_back({"world", std::vector<int>(ranks)});
  std::iota(workload.groups[0].ranks.begin(), workload.groups[0].ranks.end(), 0);
  workload.collectives.push_back(collective);
  Program program;
  program.push_back({Operation::Kind::Collective, 0, 0, {}});
  workload.programs.assign(ranks, program);
  return workload;
}

class CollectiveDriver final : public WorkloadDriver {
 public:
  CollectiveDriver(RunContext& context, CollectiveSweep& sweep)
      : context_(context),
        sweep_(sweep),
        result_(context.result.workload.emplace<CollectiveResult>()) {
    const Collective& collective = result_.collective = collective_of(sweep);
    if (sweep.background) check_traffic(*sweep.background);
    require(!sweep.background || !sweep.background->has_datagrams(),
            "--background: it takes a pattern of flows, such as permutation or incast");
    require(all_of(sweep.sizes, [](Bytes size) { return size >= 0 && size <= kMaxBenchmarkSize; }),
            "a collective's size must be from 0 to " + readable_bytes(kMaxBenchmarkSize));
    if (sweep.tensors) context.scenario.payload = true;
    context.warn_without({Feature::Jobs}, kNoJobs);
    context.warn_without({Feature::Compute}, "nothing computes here");
    if (sweep.op && !reduces(sweep.kind)) {
      context.warn(
          {fmt::format("--op has no effect, since {} reduces nothing", name_of(sweep.kind))});
    }
    if (sweep.kind == CollectiveKind::Barrier) {
      if (!sweep.sizes.empty()) context.warn({"a barrier has no size to sweep"});
      sweep.sizes = {0};
    } else if (sweep.sizes.empty() && sweep.tensors) {
      sweep.sizes = {sweep.tensors->elements() * element_size(collective.type, collective.op) *
                     (sweep.kind == CollectiveKind::AllGather ? sweep.tensors->members() : 1)};
    } else if (sweep.sizes.empty()) {
      sweep.sizes = {32 * kMiB};
    }
  }

  std::optional<int> ranks() const override {
    return sweep_.tensors ? std::optional(sweep_.tensors->members()) : std::nullopt;
  }
  std::vector<Bytes> sizes() const override { return sweep_.sizes; }

  /// The ranks start together, but for skew and stragglers, which count in the time.
  Time measure(Simulation& simulation, Bytes size) override {
    ReplayOptions options = replay_options(sweep_, context_.scenario);
    const int ranks = Gpus(simulation.fabric(), options.gpu).count();
    Collective collective = result_.collective;
    require(collective.root >= 0 && collective.root < ranks,
            fmt::format("--root {}: the ranks are 0 to {}", collective.root, ranks - 1));
    SweepRow row;
    collective.bytes = set_size(collective, size, ranks, row);
    const Workload workload = workload_of(collective, ranks);

    std::optional<BackgroundTraffic> flows;
    if (sweep_.background) {
      flows.emplace(simulation, *sweep_.background);
      options.on_done = [&] { flows->stop(); };
    }
    result_.last = replay(simulation, workload, options);
    set_times(result_.last, bus_factor(collective.kind, ranks), row);
    if (flows) {
      const TrafficResult background = flows->result();
      row.background_flows = static_cast<std::int64_t>(background.flows.size());
      row.background_gbits = background.mean_rate();
      row.background_payload = background.payload;
    }

    for (Observer* observer : context_.control.observers)
      observer->on_replay("", workload, result_.last);
    context_.result.payload.add(row.record.score.payload);
    context_.result.payload.add(row.background_payload);
    return result_.rows.emplace_back(row).end;
  }

  void transfer(Archive& archive) override { archive(result_.rows); }

  void warn_of_result() override {
    context_.warn_of_calls(
        transformed(result_.rows, [](const SweepRow& row) { return &row.record; }));
  }

 private:
  static Collective collective_of(const CollectiveSweep& sweep) {
    Collective collective;
    collective.kind = sweep.kind;
    if (sweep.type || sweep.tensors) {
      const std::optional<DataType> type = sweep.type ? sweep.type : sweep.tensors->type();
      if (!type) throw InputError("--tensors holds raw bits; say what they are with --dtype");
      collective.type = *type;
    }
    if (sweep.op && reduces(sweep.kind)) collective.op = *sweep.op;
    require(applies_to(collective.op, collective.type),
            fmt::format("--op {} is only for integers; add --dtype int32 or another",
                        name_of(collective.op)));
    require(!sweep.root || has_root(sweep.kind),
            fmt::format("--root: {} has none; leave it out", name_of(sweep.kind)));
    collective.root = sweep.root.value_or(0);
    return collective;
  }

  RunContext& context_;
  const CollectiveSweep& sweep_;
  CollectiveResult& result_;
};

}  // namespace

std::unique_ptr<WorkloadDriver> collective_driver(RunContext& context, CollectiveSweep& sweep) {
  return std::make_unique<CollectiveDriver>(context, sweep);
}

}  // namespace inflight
