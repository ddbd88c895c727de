#include "testbenches/run/traffic.h"

#include <fmt/core.h>

#include <deque>
#include <numeric>
#include <set>

#include "models/base/errors.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/traffic_sources.h"
#include "testbenches/run/usable_memory.h"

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
  for (const FlowSpec& flow : flows) {
    const Bytes outstanding = std::min(flow_window(run, flow), run.options.size.value_or(kNever));
    requests += static_cast<double>(divide_up(outstanding, write_size(run)));
  }
  require_memory_for_requests(requests, "lower --window, or raise --message");
  if (!run.fabric.runtime().payload) return;
  double bytes = 0;
  for (const FlowSpec& flow : flows) bytes += 3.0 * static_cast<double>(flow_window(run, flow));
  require_payload_memory(bytes, counted(static_cast<std::int64_t>(flows.size()), "flow"));
}

class Traffic final : public Simulation::Driver {
 public:
  Traffic(Simulation& simulation, const TrafficOptions& options)
      : simulation_(simulation), run_{simulation.fabric(), simulation.scheduler(), options} {
    const std::vector<FlowSpec> flows =
        flows_of(options, run_.fabric.hcas(), simulation.runtime().seed);
    require_memory_for(run_, flows);
    for (const FlowSpec& flow : flows) {
      flows_.emplace_back(run_, flow, static_cast<int>(flows_.size()));
      receivers_.insert(flow.destination);
    }
    if (options.pattern == Pattern::Uniform || options.pattern == Pattern::Multicast)
      add_datagrams();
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
    TrafficResult& result = run_.result;
    const TrafficOptions& options = run_.options;
    if (options.size) note_end();
    const Time measured = (options.size ? result.end : options.duration) - options.warm_up;
    result.throughput = static_cast<double>(busy_at_end_ - busy_at_start_) /
                        static_cast<double>(measured) / static_cast<double>(receivers_.size());
    for (const FlowSource& flow : flows_) result.flows.push_back(flow.result());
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
    return over_.pending() || std::any_of(flows_.begin(), flows_.end(), awaits) ||
           std::any_of(datagrams_.begin(), datagrams_.end(), awaits);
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

}  // namespace

struct BackgroundTraffic::Flows {
  Flows(Simulation& simulation, TrafficOptions its_options)
      : options(std::move(its_options)),
        run{simulation.fabric(), simulation.scheduler(), options} {}

  TrafficOptions options;
  TrafficRun run;
  std::deque<FlowSource> sources;
};

BackgroundTraffic::BackgroundTraffic(Simulation& simulation, const TrafficOptions& options,
                                     Time lead)
    : flows_(std::make_unique<Flows>(simulation, options)) {
  if (simulation.fabric().hcas() < 2)
    throw InputError("--background needs two HCAs; set fabric.nodes to 2 or more");
  flows_->options.duration = kNever;
  flows_->options.warm_up = simulation.fabric().runtime().latencies_from = lead;
  flows_->options.is_measured = false;
  const std::vector<FlowSpec> flows =
      flows_of(options, simulation.fabric().hcas(), simulation.runtime().seed);
  require_memory_for(flows_->run, flows);
  for (const FlowSpec& flow : flows)
    flows_->sources.emplace_back(flows_->run, flow, static_cast<int>(flows_->sources.size()));
}

BackgroundTraffic::~BackgroundTraffic() = default;

void BackgroundTraffic::stop() {
  flows_->options.duration = flows_->run.fabric.runtime().latencies_until =
      flows_->run.scheduler.now();
}

TrafficResult BackgroundTraffic::result() const {
  TrafficResult result = flows_->run.result;
  for (const FlowSource& source : flows_->sources) result.flows.push_back(source.result());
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
