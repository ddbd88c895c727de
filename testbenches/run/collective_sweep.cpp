// Times one collective over all GPUs, as nccl-tests does.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/file_drafts.h"
#include "models/fabric/faults.h"
#include "testbenches/run/call_series.h"
#include "testbenches/run/job_setup.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/traffic.h"
#include "testbenches/run/workload_driver.h"
#include "testbenches/system/archive.h"
#include "testbenches/system/process.h"

namespace inflight {

void archive_fields(Archive& archive, SweepRow& row) {
  archive(row.bytes, row.count, row.time, row.algorithm_gbytes, row.bus_gbytes, row.end,
          row.nvlink_bytes, row.background_flows, row.background_gbits, row.background_payload);
  archive(row.iterations, row.counted_calls, row.tier_bytes_of_other_calls);
  CallRecord& call = row.record;
  archive(call.kind, call.algorithm, call.tuning, call.tree, call.spans_nodes, call.widens,
          call.bytes, call.fallback, call.first_ready, call.start, call.last_rank, call.end);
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

void set_time(Time time, double bus_share, SweepRow& row) {
  row.time = time;
  if (time <= 0) return;
  row.algorithm_gbytes = static_cast<double>(row.bytes) / to_nanoseconds(time);
  row.bus_gbytes = row.algorithm_gbytes * bus_share;
}

/// The row describes the first call, but a wrong element of any call counts.
void set_counts(const ReplayResult& replayed, Simulation& simulation, SweepRow& row) {
  const auto calls = static_cast<int>(replayed.collectives.size());
  row.counted_calls = calls;
  row.record = replayed.collectives.front();
  row.record.score.payload.wrong = replayed.score.payload.wrong;
  row.record.score.payload.first_wrong = replayed.score.payload.first_wrong;
  row.end = replayed.end;
  row.nvlink_bytes = replayed.nvlink_bytes / calls;
  if (calls == 1) return;
  const Statistics statistics = simulation.statistics();
  for (const Tier tier : {Tier::Host, Tier::Uplink, Tier::Core}) {
    const Bytes bytes = bytes_on(tier, simulation.fabric().topology(), statistics);
    row.tier_bytes_of_other_calls[tier] = bytes - bytes / calls;
  }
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
    const auto require_count = [](const char* flag, std::optional<int> count, int least) {
      require(!count || (*count >= least && *count <= CollectiveSweep::kMaxCalls),
              fmt::format("{} must be from {} to {}", flag, least, CollectiveSweep::kMaxCalls));
    };
    require_count("--iters", sweep.iterations, 1);
    require_count("--warmup_iters", sweep.warm_ups, 0);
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
  bool calls_nccl() const override { return true; }
  std::vector<Bytes> sizes() const override { return sweep_.sizes; }

  /// Unless the user has chosen the calls, they are timed in a copy of the process. This one then
  /// runs a single call, so that counts and recordings do not depend on how many were needed.
  Time measure(Simulation& simulation, Bytes size) override {
    const int ranks = Gpus(simulation.fabric(), context_.scenario.gpu).count();
    Collective collective = result_.collective;
    require(collective.root >= 0 && collective.root < ranks,
            fmt::format("--root {}: the ranks are 0 to {}", collective.root, ranks - 1));
    SweepRow row;
    collective.bytes = set_size(collective, size, ranks, row);
    const int iterations = sweep_.iterations.value_or(CollectiveSweep::kIterations);
    CallSeries series = sweep_.has_own_counts()
                            ? CallSeries{sweep_.warm_ups.value_or(CollectiveSweep::kWarmUps),
                                         iterations, iterations}
                            : CallSeries::shortest_for(collective.kind, row.bytes, ranks,
                                                       simulation.fabric().nodes());
    std::optional<Time> time;
    if (!sweep_.has_own_counts()) {
      // A fault is set for a time in one call, and must not strike calls that were only added.
      if (any_of(parse_faults(context_.scenario.fabric.faults),
                 [](const Fault& fault) { return fault.at > 0; }))
        series = {};
      if (series.timed > 1)
        time = time_in_copy(simulation, series, series.workload(collective, ranks));
    }
    row.iterations = series.timed;
    if (time) series = {};
    const Workload workload = series.workload(collective, ranks);
    const Time own_time = run_calls(simulation, series, workload, row);
    set_time(time.value_or(own_time), bus_factor(collective.kind, ranks), row);
    set_counts(result_.last, simulation, row);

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
  /// Returns the time of a call. Skew and stragglers delay every call, and count in it.
  Time run_calls(Simulation& simulation, const CallSeries& series, const Workload& workload,
                 SweepRow& row) {
    ReplayOptions options = replay_options(sweep_, context_.scenario);
    options.keeps_history = true;
    std::optional<BackgroundTraffic> flows;
    if (sweep_.background) {
      flows.emplace(simulation, *sweep_.background);
      options.has_background = true;
      options.on_done = [&] { flows->stop(); };
    }
    result_.last = replay(simulation, workload, options);
    if (flows) {
      const TrafficResult background = flows->result();
      row.background_flows = static_cast<std::int64_t>(background.flows.size());
      row.background_gbits = background.mean_rate();
      row.background_payload = background.payload;
    }
    return series.time_of_a_call(result_.last.history, options.start);
  }

  /// Nothing if the calls failed or lost a packet. The result must then show them all, since one
  /// call might not explain their time.
  std::optional<Time> time_in_copy(Simulation& simulation, const CallSeries& series,
                                   const Workload& workload) {
    HostUsage& usage = context_.result.in_copies;
    bool is_clean = false;
    Time time = 0;
    const auto transfer = [&](Archive& archive) { archive(is_clean, time, usage, drawn_chances); };
    std::optional<std::string> bytes = Process::answer_of_copy([&] {
      FileDrafts::discard_all();
      for (Observer* observer : context_.control.observers) observer->begin_unrecorded_copy();
      simulation.fabric().runtime().payload = false;  // It changes no time.
      Time& limit = simulation.limits().simulated_time;
      limit = std::min(limit, kNever / (2 * series.calls())) * series.calls();
      SweepRow row;
      time = run_calls(simulation, series, workload, row);
      is_clean = simulation.runtime().drops.packets() == 0;
      usage = host_usage(usage);
      Archive answer;
      transfer(answer);
      return answer.bytes();
    });
    if (!bytes) return {};
    Archive answer(std::move(*bytes));
    transfer(answer);
    return is_clean ? std::optional(time) : std::nullopt;
  }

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
