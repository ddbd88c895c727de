#include "testbenches/output/recorders/packet_life.h"

#include <fmt/core.h>

namespace inflight {

PacketLife::PacketLife(Fabric& fabric, int hca, std::int64_t number)
    : fabric_(fabric), hca_(hca), number_(number) {
  for (const CableEnd& end : fabric.topology().all_ports()) {
    if (end.device == hca || fabric.topology().is_switch(end.device))
      fabric.observe(end, watchers_.emplace_back(*this, end));
  }
}

void PacketLife::see(const CableEnd& sender, const Packet& packet) {
  const bool is_same = !hops_.empty() && packet.source == label_.source &&
                       packet.destination == label_.destination &&
                       packet.queue_pair == label_.queue_pair && packet.psn == label_.psn;
  if (sender.device == hca_ && ++sent_ == number_) {
    label_ = label_of(packet);
    ready_ = packet.ready;
  } else {
    // A copy that is sent again must not pass for one that was lost on the way.
    is_superseded_ = is_superseded_ || (is_same && sender.device == hca_);
    if (!is_same || is_superseded_ || fabric_.far_end(hops_.back().sender).device != sender.device)
      return;
  }
  hops_.push_back({sender, packet.head, packet.tail, packet.damage});
}

std::string PacketLife::description() const {
  if (hops_.empty()) return "";
  const Topology& topology = fabric_.topology();
  const Topology::Device& last = topology.devices[fabric_.far_end(hops_.back().sender).device];
  const bool has_arrived = last.lid == label_.destination ||
                           (label_.destination >= kFirstMulticastLid && last.ports.size() == 1);
  return fmt::format("packet {} of {}, with {} bytes and PSN {}, {} {}", number_,
                     topology.devices[hca_].name, label_.wire_bytes, label_.psn,
                     !has_arrived
                         ? (is_superseded_ ? "was sent again after it had got to" : "was lost at")
                     : hops_.back().damage != Damage::None ? "came damaged to"
                                                           : "reached",
                     last.name);
}

std::vector<PacketStage> PacketLife::stages() const {
  const FabricConfig& config = fabric_.config();
  const Topology& topology = fabric_.topology();
  const SwitchConfig::Stages& fixed = config.switches.stages;
  const Clock clock(config.switches.clock);
  std::vector<PacketStage> stages;
  Time now = ready_ - config.hca.tx_latency;
  const auto add = [&](const std::string& place, const char* name, Time end) {
    stages.push_back({place, name, now, std::max(now, end)});
    now = stages.back().end;
  };
  for (const Hop& hop : hops_) {
    const std::string& device = topology.devices[hop.sender.device].name;
    const std::string port = fabric_.topology().port_path(hop.sender);
    const Time leaves =
        hop.head -
        config.link_at(topology.devices[hop.sender.device].ports[hop.sender.port]).latency();
    if (fabric_.plan().devices.find(topology, hop.sender.device) != nullptr) {
      add(device, "inside", leaves);
    } else if (topology.is_switch(hop.sender.device)) {
      for (const auto& [name, cycles] : {std::pair("receive", fixed.receive),
                                         {"route", fixed.route},
                                         {"enqueue", fixed.enqueue}})
        add(device, name, now + clock.cycles(cycles));
      add(device, "wait", leaves - clock.cycles(fixed.allocate + fixed.crossbar + fixed.transmit));
      add(device, "allocate", now + clock.cycles(fixed.allocate));
      add(device, "crossbar", now + clock.cycles(fixed.crossbar));
      add(port, "transmit", leaves);
    } else {
      add(device, "send pipeline", ready_);
      add(port, "wait", leaves);
    }
    add(port, "FEC and cable", hop.head);
  }
  if (!hops_.empty())
    add(topology.devices[fabric_.far_end(hops_.back().sender).device].name, "rest of the packet",
        hops_.back().tail);
  return stages;
}

}  // namespace inflight
