// What a packet needs to leave by a port: the crossbar, credits or the end of a pause, and the
// wire.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

using namespace metric;
using Kind = Resource::Kind;

/// Of the time in which a port had something to send.
constexpr double kNotableStall = 0.05;
/// Of an input's longest wait for an output.
constexpr double kNotableWait = 0.25;
constexpr std::array<std::string_view, 3> kWires{"host link", "uplink", "core link"};

Bytes power_of_two_from(Bytes bytes) {
  Bytes size = kKiB;
  while (size < bytes) size *= 2;
  return size;
}

int most_stalled_lane(const Evidence& evidence, const Statistics& port) {
  const auto stalls_of = [&](int lane) { return port[lane_node(lane)][kLaneEndedStalls]; };
  int found = 0;
  for (int lane = 1; port[kStalled] > 0 && lane < evidence.config().link.lanes; ++lane) {
    if (stalls_of(lane) > stalls_of(found)) found = lane;
  }
  return found;
}

std::string stall_text(const Evidence& evidence, const CableEnd& sender) {
  const Statistics& port = evidence.port(sender);
  const bool pauses = evidence.config().link.is_ethernet();
  return fmt::format("{} {} {} {} {} of the time", evidence.topology().port_path(sender),
                     pauses ? "priority" : "lane", most_stalled_lane(evidence, port),
                     pauses ? "was paused" : "waited for credit",
                     percent(evidence.share_at(sender, port[kStalled])));
}

/// The buffer at the far end of a cable, as its sender sees it.
struct FarBuffer {
  FarBuffer(const Evidence& evidence, const CableEnd& sender, const Statistics& port) {
    const FabricConfig& config = evidence.config();
    is_switchs = evidence.topology().is_switch(evidence.cable(sender).device);
    size = is_switchs ? config.switches.vl_buffer / config.switches.split : config.hca.rx_buffer;
    // Only a port that has stalled reports it.
    window = port[kStalled] > 0 ? port[lane_node(most_stalled_lane(evidence, port))][kCreditWindow]
                                : size;
    packet =
        divide_up(config.largest_packet(), config.link.credit_block) * config.link.credit_block;
  }

  /// Only whole packets get credit.
  Bytes usable() const { return window / packet * packet; }

  bool is_switchs;
  Bytes size;
  Bytes window;
  Bytes packet;
};

Finding credit_finding(const Evidence& evidence, const CableEnd& sender) {
  const FabricConfig& config = evidence.config();
  const Adviser& adviser = evidence.adviser;
  const FarBuffer far(evidence, sender, evidence.port(sender));
  const Bytes needed = divide_up(credit_round_trip(evidence.plan, sender), far.packet) * far.packet;
  const Bytes enough = power_of_two_from(needed + far.packet);
  const bool follows_switch = config.has_switches() && !adviser.is_users("hca.rx_buffer");
  const Advice buffer =
      far.is_switchs || follows_switch
          ? adviser.raise("switch.vl_buffer", static_cast<double>(enough * config.switches.split))
          : adviser.raise("hca.rx_buffer", static_cast<double>(enough));
  const Bytes wanted = std::max(enough, 2 * far.window);
  std::int64_t bits = config.link.credit_bits;
  while (config.link.credit_block << (bits - 1) < wanted) ++bits;
  const Advice counters =
      adviser.is_users("link.credit_bits")
          ? adviser.choose("raise link.credit_bits", "link.credit_bits", std::to_string(bits))
          : Advice{};
  const bool is_capped = far.window < far.size && !counters.set.empty();
  return {"credit", evidence.topology().port_path(sender), 0,
          fmt::format(needed > far.window
                          ? "{}; its round trip needs {} KiB and it has {}"
                          : "{}; its round trip needs {} KiB of its {}, which leaves too little "
                            "for bursts",
                      stall_text(evidence, sender), divide_up(needed, kKiB), far.window / kKiB),
          is_capped ? together(counters, far.size < wanted ? buffer : Advice{})
                    : together(buffer, counters)};
}

Finding pause_finding(const Evidence& evidence, const CableEnd& sender) {
  const bool is_switchs = evidence.topology().is_switch(evidence.cable(sender).device);
  return {"pfc", evidence.topology().port_path(sender), 0,
          stall_text(evidence, sender) + ", though what its packets waited for was not as busy",
          evidence.adviser.raise(is_switchs ? "switch.buffer.size" : "hca.rx_buffer")};
}

Finding crossbar_finding(const Evidence& evidence, const CableEnd& output) {
  const SwitchConfig& chip = evidence.config().switches;
  const Adviser& adviser = evidence.adviser;
  const Statistics& port = evidence.port(output);
  const std::string& name = evidence.name(output.device);
  if (evidence.statistics[kDevicesNode][name][kRtlNode][kRtlOccupied] > 0) {
    return {"rtl",
            "switch@" + name,
            0,
            fmt::format("{} was idle {} of the time while packets for it waited in the RTL",
                        evidence.topology().port_path(output),
                        percent(evidence.share_at(output, port[kStarved]))),
            {"make that RTL faster; without --rtl, the run shows what the model would give"}};
  }
  Finding finding{
      "crossbar", name, 0,
      fmt::format(
          "{} was idle {} of the time while packets for it waited {}",
          evidence.topology().port_path(output), percent(evidence.share_at(output, port[kStarved])),
          chip.queueing == "fifo" ? "behind the heads of their input queues" : "for the crossbar"),
      adviser.raise("switch.speedup")};
  // A transfer takes a whole cycle, however short its packet is.
  const double transfer = port.real(kBusy) / port.real(kPacketsSent) / chip.speedup;
  if (chip.queueing == "fifo") {
    finding.advice = adviser.choose("queue by output", "switch.queueing", "voq");
  } else if (transfer <= static_cast<double>(Clock(chip.clock).period())) {
    finding.advice = because("each packet takes a whole cycle", adviser.raise("switch.clock"));
  } else if (chip.output_buffer < 2 * evidence.config().largest_packet()) {
    finding.advice = together(adviser.raise("switch.output_buffer"), finding.advice);
  }
  return finding;
}

}  // namespace

Bytes credit_round_trip(const FabricPlan& plan, const CableEnd& sender) {
  const FabricConfig& config = plan.config;
  const Topology::Port& cable = plan.topology.port(sender);
  const LinkConfig link = config.link_at(cable);
  const Clock clock(config.switches.clock);
  const Time inside =
      plan.topology.is_switch(cable.device)
          ? clock.cycles(config.switches.stages.total() - config.switches.stages.crossbar)
          : config.hca.rx_latency;
  const Time loop =
      2 * link.latency() + inside + link.credit_interval +
      (plan.topology.is_switch(sender.device) ? clock.cycles(config.switches.stages.transmit) : 0);
  return static_cast<Bytes>(static_cast<double>(link.rate) / 8 * static_cast<double>(loop) /
                            kSecond) +
         config.largest_packet();
}

void add_lookups(const Evidence& evidence, Resources& resources, Waypoints& waypoints) {
  const auto rate = static_cast<double>(evidence.config().switches.packet_rate);
  for (int device = evidence.topology().hcas; device < evidence.topology().size(); ++device) {
    double packets = 0;
    for (const Topology::Port& cable : evidence.topology().devices[device].ports)
      packets += evidence.port({cable.device, cable.port}).real(kPacketsSent);
    const double taken = evidence.of_all(static_cast<Time>(packets * kSecond / rate));
    waypoints.inside[device].push_back(
        resources.add({"lookup", Kind::Server, taken, [&evidence, device, taken] {
                         return Finding{"crossbar", evidence.name(device), 0,
                                        fmt::format("{} routed packets at {} of its packet rate",
                                                    evidence.name(device), percent(taken)),
                                        evidence.adviser.raise("switch.packet_rate")};
                       }}));
  }
}

std::vector<std::pair<CableEnd, int>> add_ports(const Evidence& evidence, Resources& resources,
                                                Waypoints& waypoints) {
  const bool pauses = evidence.config().link.is_ethernet();
  std::vector<std::pair<CableEnd, int>> stalled;
  for (const CableEnd& end : evidence.topology().all_ports()) {
    const Statistics& port = evidence.port(end);
    const Time busy = port[kBusy];
    const Time wanted = busy + port[kStalled];
    if (wanted == 0) continue;
    const Topology::Port& cable = evidence.cable(end);
    Resource wire{kWires[static_cast<std::size_t>(cable.tier)], Kind::Server,
                  evidence.share_at(end, busy),
                  [&evidence, end] { return link_finding(evidence, end); }};
    wire.is_part_of_latency = true;
    wire.is_last_on_its_way = !evidence.topology().is_switch(cable.device);
    int first = resources.add(std::move(wire));

    Resource room{evidence.topology().is_switch(cable.device) ? "switch buffer" : "HCA buffer",
                  Kind::Holder,
                  evidence.share_at(end, wanted),
                  [&evidence, end, pauses] {
                    return pauses ? pause_finding(evidence, end) : credit_finding(evidence, end);
                  },
                  {first}};
    if (!pauses) {
      // A port of the user's own may stall, and not say what its window is.
      const auto usable = static_cast<double>(FarBuffer(evidence, end, port).usable());
      room.need = usable == 0 ? 0
                              : resources[first].taken / usable *
                                    static_cast<double>(credit_round_trip(evidence.plan, end));
    }
    if (share_of(port[kStalled], wanted) >= kNotableStall)
      room.symptom = [&evidence, end] { return stall_text(evidence, end); };
    first = resources.add(std::move(room));
    if (wanted > busy) stalled.emplace_back(end, first);

    if (port[kStarved] > 0) {
      std::vector<int> next = waypoints.inside[end.device];
      next.push_back(first);
      first =
          resources.add({"crossbar", Kind::Holder, evidence.share_at(end, wanted + port[kStarved]),
                         [&evidence, end] { return crossbar_finding(evidence, end); }, next});
    }
    waypoints.outputs[end.device][end.port] = first;
  }
  return stalled;
}

void add_back_pressure(const Evidence& evidence, const std::vector<std::pair<CableEnd, int>>& ports,
                       Resources& resources, const Waypoints& waypoints) {
  for (const auto& [sender, number] : ports) {
    const CableEnd input = evidence.topology().far_end(sender);
    std::vector<int>& next = resources[number].next;
    append(next, waypoints.inside[input.device]);
    const Statistics::Array& waits = evidence.port(input).array(kWaitBehindOutput);
    if (waits.empty()) continue;
    const auto longest = static_cast<double>(*std::max_element(waits.begin(), waits.end()));
    for (const auto& [output, first] : waypoints.outputs[input.device]) {
      if (output < static_cast<int>(waits.size()) &&
          static_cast<double>(waits[output]) > kNotableWait * longest)
        next.push_back(first);
    }
  }
}

}  // namespace inflight
