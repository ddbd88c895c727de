#include "testbenches/run/traffic.h"

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <set>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/usable_memory.h"
#include "testbenches/run/workload_driver.h"

namespace inflight {
namespace {

using Pattern = TrafficOptions::Pattern;

std::vector<FlowSpec> flows_of(const TrafficOptions& options, int hcas, std::uint64_t seed) {
  std::vector<FlowSpec> flows;
  if (options.pattern == Pattern::Permutation) {
    // Sattolo's shuffle makes one cycle, so no HCA sends to itself.
    std::vector<int> to(hcas);
    std::iota(to.begin(), to.end(), 0);
    RandomStream random(seed, "permutation", Chance::Traffic);
    for (int last = hcas - 1; last > 0; --last) std::swap(to[last], to[random.below(last)]);
    for (int from = 0; from < hcas; ++from)
      flows.push_back({from, to[from], options.service_level});
  } else if (options.pattern == Pattern::Incast) {
    const int senders = options.senders.value_or(hcas - 1);
    if (senders >= hcas) {
      throw InputError(
          fmt::format("--senders {}: the fabric has {} HCAs; raise fabric.nodes", senders, hcas));
    }
    for (int from = 0; from < senders; ++from)
      flows.push_back({from, hcas - 1, options.service_level});
  }
  for (const FlowSpec& flow : options.flows) {
    if (std::max(flow.source, flow.destination) >= hcas) {
      throw InputError(fmt::format("--flow {}:{}: the HCAs are 0 to {}; raise fabric.nodes",
                                   flow.source, flow.destination, hcas - 1));
    }
    flows.push_back(flow);
  }
  return flows;
}

void require_memory_for(const TrafficRun& run, const std::vector<FlowSpec>& flows) {
  double requests = 0;
  double bytes = 0;
  for (const FlowSpec& flow : flows) {
    const Bytes window = flow_window(run, flow);
    const Bytes outstanding = std::min(window, run.options.size.value_or(kNever));
    requests += static_cast<double>(divide_up(outstanding, write_size(run)));
    bytes += 3.0 * static_cast<double>(window);
  }
  require_memory_for_requests(requests, "lower --window, or raise --message");
  if (run.fabric.runtime().payload) require_payload_memory(bytes, counted(flows.size(), "flow"));
}

void start_flows(TrafficRun& run, std::deque<FlowSource>& sources) {
  const std::vector<FlowSpec> flows =
      flows_of(run.options, run.fabric.hcas(), run.fabric.runtime().seed);
  require_memory_for(run, flows);
  for (const FlowSpec& flow : flows)
    sources.emplace_back(run, flow, static_cast<int>(sources.size()));
}

class Traffic final : public Simulation::Driver {
 public:
  Traffic(Simulation& simulation, const TrafficOptions& options)
      : simulation_(simulation), run_{simulation.fabric(), simulation.scheduler(), options} {
    start_flows(run_, flows_);
    for (const FlowSource& source : flows_) receivers_.insert(source.flow().destination);
    if (options.has_datagrams()) add_datagrams();
    run_.scheduler.schedule(warm_, options.warm_up);
    if (options.size) return;
    run_.scheduler.schedule(over_, options.duration);
    run_.fabric.runtime().latencies_from = options.warm_up;
    run_.fabric.runtime().latencies_until = options.duration;
  }

  ~Traffic() {
    run_.scheduler.cancel(warm_);
    run_.scheduler.cancel(over_);
  }

  TrafficResult run() {
    simulation_.run(*this);
    // Without --window, a send queue is deep enough never to be the limit.
    std::map<int, Time> full;
    for (const FlowSource& source : flows_) {
      Time& longest = full[source.flow().source];
      if (run_.options.window) longest = std::max(longest, source.queue_full());
    }
    for (const auto& [hca, time] : full) simulation_.add_count(hca, metric::kSendQueueFull, time);
    TrafficResult& result = run_.result;
    const TrafficOptions& options = run_.options;
    if (options.size) note_end();
    const Time measured = (options.size ? result.end : options.duration) - options.warm_up;
    result.throughput = static_cast<double>(busy_at_end_ - busy_at_start_) /
                        static_cast<double>(measured) / static_cast<double>(receivers_.size());
    result.flows = transformed(flows_, &FlowSource::result);
    check_datagrams();
    return result;
  }

  double progress() const override {
    const TrafficOptions& options = run_.options;
    if (!options.size)
      return std::min(
          1.0, static_cast<double>(run_.scheduler.now()) / static_cast<double>(options.duration));
    return static_cast<double>(run_.messages_sent) / static_cast<double>(run_.messages);
  }

  std::vector<std::string> unfinished() const override {
    std::vector<std::string> lines;
    const auto ask = [&](const TrafficSource& source) {
      if (std::string line = source.unfinished(); !line.empty()) lines.push_back(std::move(line));
    };
    for (const FlowSource& source : flows_) ask(source);
    for (const DatagramSource& source : datagrams_) ask(source);
    // A deadlock of datagrams leaves no request outstanding, only packets.
    const std::int64_t stuck = simulation_.runtime().packets.in_use();
    if (!datagrams_.empty() && stuck > 0)
      lines.push_back("the fabric still holds " + counted(stuck, "packet"));
    return lines;
  }

  bool awaits_timer() const override {
    const auto awaits = [](const TrafficSource& source) { return source.awaits_timer(); };
    return over_.pending() || any_of(flows_, awaits) || any_of(datagrams_, awaits);
  }

 private:
  void add_datagrams() {
    Fabric& fabric = run_.fabric;
    if (const Bytes mtu = fabric.config().link.mtu; run_.options.message > mtu) {
      throw InputError(
          fmt::format("--message: a datagram is at most link.mtu, {}", readable_bytes(mtu)));
    }
    const bool multicasts = run_.options.pattern == Pattern::Multicast;
    std::vector<int> all(fabric.hcas());
    std::iota(all.begin(), all.end(), 0);
    if (multicasts) destinations_.push_back({fabric.add_multicast_group(all), kMulticastQueuePair});
    for (int hca = multicasts ? 1 : 0; hca < fabric.hcas(); ++hca) {
      const Endpoint& sink = sinks_.emplace_back(run_, hca).endpoint();
      receivers_.insert(hca);
      if (multicasts) {
        fabric.hca(hca).join_multicast(sink.queue_pair, destinations_[0].lid);
      } else {
        destinations_.push_back(sink);
      }
    }
    for (int hca = 0; hca < (multicasts ? 1 : fabric.hcas()); ++hca)
      datagrams_.emplace_back(run_, hca, destinations_);
  }

  Time busy_time() const {
    const Topology& topology = run_.fabric.topology();
    const Statistics statistics = run_.fabric.statistics();
    Time busy = 0;
    for (const int hca : receivers_)
      busy += port_statistics(topology, statistics, topology.far_end({hca, 0}))[metric::kBusy];
    return busy;
  }

  void note_warm() { busy_at_start_ = busy_time(); }
  void note_end() { busy_at_end_ = busy_time(); }

  void check_datagrams() const {
    const TrafficResult& result = run_.result;
    const auto copies =
        static_cast<std::int64_t>(run_.options.pattern == Pattern::Multicast ? sinks_.size() : 1);
    const std::int64_t missing = result.datagrams_sent * copies - result.datagrams_received;
    const std::int64_t dropped = simulation_.runtime().dropped_packets;
    // A multicast tree that was laid around a dead cable leaves members out without a drop.
    const bool tree_changed =
        run_.options.pattern == Pattern::Multicast && run_.fabric.config().faults != "none";
    if (missing < 0 ||
        (!tree_changed && (missing > dropped * copies || result.datagrams_repeated > 0))) {
      throw InternalError(fmt::format("{} datagrams were sent and {} arrived, with {} dropped",
                                      result.datagrams_sent, result.datagrams_received, dropped));
    }
  }

  Simulation& simulation_;
  TrafficRun run_;
  std::set<int> receivers_;
  std::vector<Endpoint> destinations_;
  std::deque<FlowSource> flows_;
  std::deque<DatagramSink> sinks_;
  std::deque<DatagramSource> datagrams_;
  Time busy_at_start_ = 0;
  Time busy_at_end_ = 0;
  MemberEvent<Traffic, &Traffic::note_warm> warm_{*this};
  MemberEvent<Traffic, &Traffic::note_end> over_{*this};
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
    const auto rough = count_if(
        result_.flows, [](const FlowResult& flow) { return flow.writes_measured < kMinWrites; });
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

std::unique_ptr<WorkloadDriver> traffic_driver(RunContext& context, const TrafficOptions& options) {
  return std::make_unique<TrafficDriver>(context, options);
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
  require(options.service_level < kServiceLevels && all_of(options.flows, is_valid),
          "a flow needs two different HCAs, and a service level of 0 to 15");
}

BackgroundTraffic::BackgroundTraffic(Simulation& simulation, TrafficOptions options, Time lead)
    : options_(std::move(options)), run_{simulation.fabric(), simulation.scheduler(), options_} {
  if (run_.fabric.hcas() < 2)
    throw InputError("--background needs two HCAs; set fabric.nodes to 2 or more");
  options_.duration = kNever;
  options_.warm_up = run_.fabric.runtime().latencies_from = lead;
  options_.is_measured = false;
  start_flows(run_, sources_);
}

void BackgroundTraffic::stop() {
  options_.duration = run_.fabric.runtime().latencies_until = run_.scheduler.now();
}

TrafficResult BackgroundTraffic::result() const {
  TrafficResult result = run_.result;
  result.flows = transformed(sources_, &FlowSource::result);
  return result;
}

std::vector<std::string> pattern_names() {
  return {"uniform", "permutation", "incast", "multicast", "flows"};
}

double TrafficResult::mean_rate() const {
  double sum = 0;
  for (const FlowResult& flow : flows) sum += flow.gbits_per_second;
  return sum / static_cast<double>(flows.size());
}

double TrafficResult::fairness() const {
  double sum = 0;
  double squares = 0;
  for (const FlowResult& flow : flows) {
    sum += flow.gbits_per_second;
    squares += flow.gbits_per_second * flow.gbits_per_second;
  }
  return squares == 0 ? 1 : sum * sum / (squares * static_cast<double>(flows.size()));
}

TrafficResult run_traffic(Simulation& simulation, const TrafficOptions& options) {
  if (simulation.fabric().hcas() < 2)
    throw InputError("traffic needs two HCAs; set fabric.nodes to 2 or more");
  return Traffic(simulation, options).run();
}

}  // namespace inflight
