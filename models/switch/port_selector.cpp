#include "models/switch/port_selector.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace inflight {
namespace {

std::uint64_t flow_of(const Packet& packet) {
  return std::uint64_t{packet.queue_pair} << 32 | std::uint64_t{packet.source} << 16 |
         packet.destination;
}

/// Among equals, one at random. `otherwise` if all are down.
int least_loaded(const Packet& packet, const ForwardingTable::Ports& choices, int otherwise,
                 OutputView& outputs, RandomStream& random) {
  int best = otherwise;
  Time least = kNever;
  std::uint32_t equals = 0;
  for (const int port : choices) {
    if (!outputs.is_up(port)) continue;
    const Time load = outputs.load(port, packet);
    if (load > least) continue;
    equals = load < least ? 1 : equals + 1;
    least = load;
    if (random.below(equals) == 0) best = port;
  }
  return best;
}

/// A hash of the flow, salted for each switch. A port that is down passes its flows to the next.
class FlowHash final : public PortSelector {
 public:
  explicit FlowHash(const RandomStream& random) : random_(random) {}

  int select(const Packet& packet, const ForwardingTable::Ports& choices, int listed,
             OutputView& outputs) override {
    // Drawn only now, so that a run whose packets never have a choice does not depend on the seed.
    if (!salt_) salt_ = random_.next();
    std::size_t place =
        RandomStream(*salt_ ^ flow_of(packet)).below(static_cast<std::uint32_t>(choices.size()));
    for (std::size_t tried = 0; tried < choices.size(); ++tried) {
      if (outputs.is_up(choices[place])) return choices[place];
      place = (place + 1) % choices.size();
    }
    return listed;
  }

 private:
  RandomStream random_;
  std::optional<std::uint64_t> salt_;
};

/// The least loaded port for each packet that may be reordered.
class LeastLoaded final : public PortSelector {
 public:
  LeastLoaded(Time grade, const RandomStream& random) : grade_(grade), random_(random) {}

  int select(const Packet& packet, const ForwardingTable::Ports& choices, int listed,
             OutputView& outputs) override {
    if (packet.has(Packet::kAdaptive)) {
      if (grade_ > 0) return deal(packet, choices, listed, outputs);
      // So many ties even out that a hash serves, and the run then needs no second seed.
      RandomStream ties(flow_of(packet) ^ hashes_.next());
      return least_loaded(packet, choices, listed, outputs, ties);
    }
    if (outputs.leads_on(listed, packet)) return listed;
    const auto other = std::find_if(choices.begin(), choices.end(),
                                    [&](int port) { return outputs.leads_on(port, packet); });
    return other == choices.end() ? listed : *other;
  }

 private:
  /// With news that is late, all would rush to the very least. Dealing also spreads the links
  /// beyond.
  int deal(const Packet& packet, const ForwardingTable::Ports& choices, int listed,
           OutputView& outputs) {
    const auto [turn, is_new] = turns_.try_emplace(packet.destination);
    if (is_new) turn->second = random_.below(static_cast<std::uint32_t>(choices.size()));
    const std::size_t first = turn->second;
    Time best_grade = kNever;
    for (std::size_t place = first; place < first + choices.size() && best_grade > 0; ++place) {
      const int port = choices[place % choices.size()];
      const Time grade = outputs.is_up(port) ? outputs.load(port, packet) / grade_ : kNever;
      if (grade >= best_grade) continue;
      best_grade = grade;
      listed = port;
      turn->second = (place + 1) % choices.size();
    }
    return listed;
  }

  Time grade_;
  RandomStream random_;
  RandomStream hashes_{0};
  std::unordered_map<Lid, std::size_t> turns_;
};

/// A flow keeps its port until it falls silent for a gap, and then takes the least loaded. If the
/// gap is shorter than the paths differ, packets are reordered.
class Flowlets final : public PortSelector {
 public:
  Flowlets(Time gap, const RandomStream& random) : gap_(gap), random_(random) {}

  int select(const Packet& packet, const ForwardingTable::Ports& choices, int listed,
             OutputView& outputs) override {
    Flowlet& flowlet = flowlets_[flow_of(packet)];
    if (outputs.now() >= flowlet.ends || !outputs.leads_on(flowlet.port, packet) ||
        std::find(choices.begin(), choices.end(), flowlet.port) == choices.end()) {
      flowlet.port = least_loaded(packet, choices, listed, outputs, random_);
    }
    flowlet.ends = outputs.now() + gap_;
    return flowlet.port;
  }

 private:
  struct Flowlet {
    int port = 0;
    Time ends = 0;
  };

  Time gap_;
  RandomStream random_;
  std::unordered_map<std::uint64_t, Flowlet> flowlets_;
};

}  // namespace

Registry<RoutingPolicy> standard_routing_policies() {
  Registry<RoutingPolicy> policies("fabric.routing");
  policies.add("static", {});
  policies.add("ecmp", {[](const SwitchConfig&, const RandomStream& random) {
                          return std::make_unique<FlowHash>(random);
                        },
                        false, true});
  policies.add("flowlet", {[](const SwitchConfig& config, const RandomStream& random) {
                 return std::make_unique<Flowlets>(config.flowlet_gap, random);
               }});
  policies.add("adaptive", {[](const SwitchConfig& config, const RandomStream& random) {
                              return std::make_unique<LeastLoaded>(config.load_grade, random);
                            },
                            true});
  return policies;
}

}  // namespace inflight
