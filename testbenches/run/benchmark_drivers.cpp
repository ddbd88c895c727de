// Checks and runs the three micro-benchmarks. Messages name the flags that stand for their options.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "testbenches/run/collective_sweep.h"
#include "testbenches/run/job_setup.h"
#include "testbenches/run/perftest.h"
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

constexpr const char* kNoJobs = "only run has a trace or a model";

void require(bool holds, const std::string& message) {
  if (!holds) throw InputError(message);
}

void check_traffic(const TrafficOptions& options) {
  require(options.pattern != TrafficOptions::Pattern::Flows || !options.flows.empty(),
          "traffic flows needs a --flow FROM:TO");
  require(!options.senders || options.pattern == TrafficOptions::Pattern::Incast,
          "--senders is only for incast; leave it out");
  require(!options.window || options.has_flows(),
          "--window: datagrams are never acknowledged; leave it out");
  require(options.load >= kMinLoad && options.load <= 1,
          fmt::format("the load of {} is outside {} to 1", options.load, kMinLoad));
  require(std::min({options.size.value_or(1), options.message.value_or(1),
                    options.window.value_or(1), Bytes{options.senders.value_or(1)}}) > 0,
          "traffic's size, message, window and senders must each be at least 1");
  const auto is_valid = [](const FlowSpec& flow) {
    return flow.source != flow.destination && std::min(flow.source, flow.destination) >= 0 &&
           flow.service_level < kServiceLevels;
  };
  require(options.service_level < kServiceLevels &&
              std::all_of(options.flows.begin(), options.flows.end(), is_valid),
          "a flow needs two different HCAs, and a service level of 0 to 15");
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
    require(std::all_of(sweep.sizes.begin(), sweep.sizes.end(),
                        [](Bytes size) { return size >= 0 && size <= kMaxBenchmarkSize; }),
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

  Time measure(Simulation& simulation, Bytes size) override {
    TimedCollective timed =
        time_collective(simulation, result_.collective, size,
                        replay_options(sweep_, context_.scenario), sweep_.background);
    for (Observer* observer : context_.control.observers)
      observer->on_replay("", timed.workload, timed.replay);
    context_.result.payload.add(timed.row.record.score.payload);
    context_.result.payload.add(timed.row.background_payload);
    result_.last = std::move(timed.replay);
    return result_.rows.emplace_back(timed.row).end;
  }

  void transfer(Archive& archive) override { archive(result_.rows); }

  void warn_of_result() override {
    std::vector<const CallRecord*> calls;
    calls.reserve(result_.rows.size());
    for (const SweepRow& row : result_.rows) calls.push_back(&row.record);
    context_.warn_of_calls(calls);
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

class PerftestDriver final : public WorkloadDriver {
 public:
  PerftestDriver(RunContext& context, PerftestOptions& options)
      : context_(context),
        options_(options),
        result_(context.result.workload.emplace<PerftestResult>()) {
    context.warn_without({Feature::Jobs}, kNoJobs);
    const bool is_atomic = options.verb == Verb::FetchAdd;
    if (options.sizes.empty()) {
      options.sizes = {is_atomic               ? kAtomicBytes
                       : options.times_latency ? 2
                       : options.datagrams     ? context.scenario.fabric.link.mtu
                                               : 64 * kKiB};
    }
    require(!options.datagrams || options.verb == Verb::Send,
            "-c UD: a datagram can only be a send; use send_bw or send_lat");
    require(!options.bidirectional || !(options.times_latency || is_atomic),
            "--bidirectional: it is for write_bw, send_bw and read_bw; leave it out");
    require(options.post_list <= options.tx_depth,
            fmt::format("--post_list {} does not fit a queue of {}; raise --tx-depth",
                        options.post_list, options.tx_depth));
    require(!is_atomic || options.sizes == std::vector{kAtomicBytes},
            "-s: an atomic has 8 bytes; leave it out");
    require(options.verb != Verb::CompareSwap, "perftest's atomic is FetchAdd; use that");
    require(std::min({options.iterations.value_or(1), options.queue_pairs, options.post_list}) > 0,
            "perftest's iterations, queue_pairs and post_list must each be at least 1");
    require(!options.times_latency || (options.queue_pairs == 1 && options.post_list == 1),
            "a latency test has one message in flight; leave queue_pairs and post_list at 1");
    require(options.service_level < kServiceLevels, "a service level is from 0 to 15");
    context.warn_without({Feature::Collectives}, "perftest runs no collective");
    if (!options.on_gpu) context.warn_without({Feature::GpuMemory}, "--use_cuda is not given");
  }

  std::vector<Bytes> sizes() const override { return options_.sizes; }

  Time measure(Simulation& simulation, Bytes size) override {
    const TimedPerftest timed = run_perftest(simulation, options_, size);
    result_.rows.push_back(timed.row);
    context_.result.payload.add(timed.payload);
    return timed.end;
  }

  void transfer(Archive& archive) override { archive(result_.rows); }

 private:
  static constexpr Bytes kAtomicBytes = 8;

  RunContext& context_;
  const PerftestOptions& options_;
  PerftestResult& result_;
};

class TrafficDriver final : public WorkloadDriver {
 public:
  TrafficDriver(RunContext& context, const TrafficOptions& options)
      : context_(context),
        options_(options),
        result_(context.result.workload.emplace<TrafficResult>()) {
    constexpr Time kMaxDuration = 1000 * kSecond;
    check_traffic(options);
    require(options.size || (options.warm_up >= 0 && options.duration > options.warm_up &&
                             options.duration <= kMaxDuration),
            fmt::format("--duration: {} must be longer than the warm-up of {}, and at most {}",
                        readable_time(options.duration), readable_time(options.warm_up),
                        readable_time(kMaxDuration)));
    require(!options.size || (options.duration == 0 && options.warm_up == 0),
            "traffic has either a size, or a duration and a warm-up; leave one of them out");
    context.warn_without({Feature::Jobs}, kNoJobs);
    context.warn_without({Feature::Collectives, Feature::GpuMemory}, "traffic runs no collective");
    context.warn_without({Feature::HostCpu}, "no CPU limits traffic's sources");
    if (!options.has_flows())
      context.warn_without({Feature::Acknowledgements}, "datagrams are never acknowledged");
  }

  Time measure(Simulation& simulation, Bytes /*size*/) override {
    result_ = run_traffic(simulation, options_);
    context_.result.payload = result_.payload;
    return result_.end;
  }

  void warn_of_result() override {
    constexpr std::int64_t kMinWrites = 4;
    constexpr std::int64_t kMinDatagrams = 100;
    if (options_.size) return;
    const auto rough =
        std::count_if(result_.flows.begin(), result_.flows.end(),
                      [](const FlowResult& flow) { return flow.writes_measured < kMinWrites; });
    if (rough > 0) {
      context_.warn(
          {fmt::format("{} delivered fewer than {} writes in the measured time, too few for a "
                       "rate; raise --duration or lower --message",
                       counted(rough, "flow"), kMinWrites)});
    }
    if (options_.has_datagrams() && result_.datagrams_sent < kMinDatagrams) {
      context_.warn({fmt::format("the run sent {}, too few for a throughput; raise --duration",
                                 counted(result_.datagrams_sent, "datagram"))});
    }
  }

 private:
  RunContext& context_;
  const TrafficOptions& options_;
  TrafficResult& result_;
};

}  // namespace

std::unique_ptr<WorkloadDriver> benchmark_driver(RunContext& context) {
  ScenarioWorkload& workload = context.scenario.workload;
  if (auto* sweep = std::get_if<CollectiveSweep>(&workload))
    return std::make_unique<CollectiveDriver>(context, *sweep);
  if (auto* perftest = std::get_if<PerftestOptions>(&workload))
    return std::make_unique<PerftestDriver>(context, *perftest);
  if (auto* traffic = std::get_if<TrafficOptions>(&workload))
    return std::make_unique<TrafficDriver>(context, *traffic);
  return nullptr;
}

}  // namespace inflight
