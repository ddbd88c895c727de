#include "models/fabric/fabric_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/random.h"
#include "models/base/settings.h"
#include "models/fabric/buffer_plan.h"
#include "models/hca/pcie_bus.h"
#include "models/link/lane_tables.h"

namespace inflight {
namespace {

constexpr std::int64_t kAdaptiveReorderWindow = 4096;
constexpr Time kReorderTimeout = 50 * kMicrosecond;
constexpr Bytes kMarkingThreshold = 32 * kKiB;

void fill(std::int64_t& setting, std::int64_t value) {
  if (setting == kAuto) setting = value;
}

double ratio(BitRate one, BitRate other) {
  return static_cast<double>(one) / static_cast<double>(other);
}

void plan_shape(FabricPlan& plan, const Registry<TopologyGenerator>& topologies) {
  FabricConfig& config = plan.config;
  fill(config.uplink.rate, config.link.rate);
  fill(config.uplink.length, config.link.length);
  fill(config.core.rate, config.uplink.rate);
  fill(config.core.length, config.uplink.length);
  const TopologyLimits limits{config.switches.ports, config.switches.split,
                              ratio(config.uplink.rate * config.switches.split, config.link.rate),
                              ratio(config.core.rate, config.uplink.rate)};
  plan.topology = plan_topology(config.shape, limits, plan.warnings, topologies);
  plan.topology.may_multicast = false;
  assign_lids(plan.topology);
}

/// The total is exact, and no leaf loses two more than another.
void fail_uplinks(FabricPlan& plan) {
  Topology& topology = plan.topology;
  RandomStream random(plan.config.failure_seed, "failed uplinks", Chance::None);
  const int gpu_hcas = topology.first_hca_of(topology.gpu_nodes());
  double due = 0.5;
  int failed = 0;
  for (int device = topology.hcas; device < topology.size(); ++device) {
    const std::vector<Topology::Port>& ports = topology.devices[device].ports;
    if (std::none_of(ports.begin(), ports.end(),
                     [&](const Topology::Port& port) { return port.device < gpu_hcas; }))
      continue;
    std::vector<int> uplinks;
    for (int port = 0; port < static_cast<int>(ports.size()); ++port) {
      if (ports[port].tier == Tier::Uplink && ports[port].up && ports[port].device != device)
        uplinks.push_back(port);
    }
    for (due += plan.config.failed_uplinks * static_cast<double>(uplinks.size()); due >= 1;
         --due, ++failed) {
      std::swap(uplinks[random.below(static_cast<std::uint32_t>(uplinks.size()))], uplinks.back());
      topology.set_cable_up(device, uplinks.back(), false);
      uplinks.pop_back();
    }
  }
  if (failed == 0)
    plan.warnings.emplace_back(
        "fabric.failed_uplinks has no effect, since that share is less than one uplink");
}

/// A dragonfly needs the lane above each service level's own.
void plan_lanes(FabricConfig& config, const Topology& topology) {
  LinkConfig& link = config.link;
  if (topology.steps_lanes && link.is_ethernet()) {
    throw InputError(
        "a dragonfly avoids deadlock by changing a packet's lane, which an Ethernet switch does "
        "not; choose another fabric.topology");
  }
  if (topology.steps_lanes && link.sl_to_vl == "auto") {
    link.sl_to_vl = "0";
    for (int lane = 2; lane + 1 < link.lanes; lane += 2) link.sl_to_vl += fmt::format(",{}", lane);
  }
  const LaneTables tables(link);
  for (const VirtualLane lane : tables.lane_of) {
    if (!topology.steps_lanes || !tables.serves(lane) ||
        tables.serves(static_cast<VirtualLane>(lane + 1)))
      continue;
    throw InputError(fmt::format(
        "a dragonfly avoids deadlock by moving packets from lane {} to lane {}, which {}", lane,
        lane + 1,
        lane + 1 < link.lanes ? "has no weight; add it to link.arbitration.low"
                              : "does not exist; raise link.lanes"));
  }
}

bool has_given_tables(const FabricConfig& config) {
  return config.shape.uses("fabric.lfts") && !config.shape.lfts.empty();
}

/// Bit errors rule it out, since our receivers would notice a loss only by the sender's timeout.
bool suits_adaptive_routing(const FabricPlan& plan) {
  const FabricConfig& config = plan.config;
  const bool has_bit_errors = config.link.bit_error_rate > 0 ||
                              any_of(parse_faults(config.faults),
                                     [](const Fault& fault) { return fault.bit_error_rate > 0; });
  return !config.link.is_ethernet() && plan.topology.size() - plan.topology.hcas > 1 &&
         !has_given_tables(config) && plan.devices.empty() &&
         config.hca.transport.reorder_window != 0 && !has_bit_errors;
}

void plan_routes(FabricPlan& plan) {
  FabricConfig& config = plan.config;
  const bool has_tables = has_given_tables(config);
  plan.routes = has_tables ? read_forwarding_tables(config.shape.lfts, plan.topology)
                           : route_topology(plan.topology);
  if (const std::string flaw = find_unreachable(plan.topology, plan.routes); !flaw.empty()) {
    if (config.failed_uplinks > 0)
      throw InputError(flaw + "; lower fabric.failed_uplinks, or change fabric.failure_seed");
    const std::string source = config.shape.uses("fabric.file")
                                   ? config.shape.file
                                   : "fabric.topology=" + config.shape.topology;
    throw InputError(
        has_tables ? fmt::format("{}: {}; save the tables and the topology at the "
                                 "same time, or leave fabric.lfts out",
                                 config.shape.lfts, flaw)
                   : fmt::format("{}: {}; give the fabric a cable that joins them", source, flaw));
  }
  if (has_tables && plan.routing.make_selector) {
    throw InputError(
        fmt::format("fabric.routing is {}, but fabric.lfts gives each destination one port; leave "
                    "out one of them",
                    config.routing));
  }
  if (std::string warning = plan.check_credit_loops(); !warning.empty())
    plan.warnings.push_back(std::move(warning));
  // The manual describes the routes of our own topologies.
  if (const auto& ours = standard_topologies().names();
      std::count(ours.begin(), ours.end(), config.shape.topology) == 0) {
    if (std::string detours = describe_detours(plan.topology, plan.routes); !detours.empty())
      plan.warnings.push_back(std::move(detours));
  }

  TransportConfig& transport = config.hca.transport;
  const bool is_selective = transport.retransmission == "selective";
  fill(transport.reorder_window,
       plan.routing.reorders || is_selective ? kAdaptiveReorderWindow : 0);
  fill(transport.reorder_timeout,
       plan.routing.reorders || config.routing == "flowlet" ? kReorderTimeout : 0);
  if (is_selective && transport.reorder_window == 0) {
    throw InputError(
        "hca.retransmission is selective, but with hca.reorder_window=0 a receiver keeps nothing; "
        "raise that");
  }
  if (plan.routing.reorders && config.hca.transport.reorder_window == 0) {
    plan.warnings.push_back(fmt::format(
        "fabric.routing is {}, but with hca.reorder_window=0 no packet may leave its flow's path",
        config.routing));
  }
}

void plan_congestion_control(FabricPlan& plan) {
  FabricConfig& config = plan.config;
  const auto control = plan.make_congestion_control(config.hca.transport);
  const bool reacts = control && !control->times_round_trips();
  fill(config.switches.fecn.threshold, reacts ? kMarkingThreshold : 0);
  const std::int64_t level = config.hca.transport.cnp_service_level;
  if (const LaneTables tables(config.link);
      level != kAuto && !tables.serves(tables.lane_of[level])) {
    throw InputError(fmt::format(
        "hca.cnp_service_level uses lane {}, which has no weight; add it to link.arbitration.low",
        tables.lane_of[level]));
  }
  const bool marks =
      config.link.is_ethernet() ? config.switches.ecn.marks : config.switches.fecn.threshold > 0;
  if (reacts && (!marks || !config.has_switches())) {
    plan.warnings.emplace_back(
        "hca.congestion_control has no effect, since no switch marks packets");
  }
}

void plan_faults(FabricPlan& plan) {
  plan.faults = parse_faults(plan.config.faults);
  for (Fault& fault : plan.faults) {
    try {
      fault.cable = find_cable(plan.topology, fault.where);
      const BitRate rate =
          plan.config.link_at(plan.topology.devices[fault.cable.device].ports[fault.cable.port])
              .rate;
      if (fault.rate > rate) {
        throw InputError(
            fmt::format("a fault cannot make the link faster than its {}; raise link.rate",
                        format_quantity(rate, Unit::Rate)));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("fabric.faults: '{}': {}", fault.text, error.what()));
    }
  }
}

BitRate fastest_host_link(const FabricPlan& plan) {
  BitRate fastest = 0;
  for (int hca = 0; hca < plan.topology.hcas; ++hca) {
    fastest = std::max(fastest, plan.config.link_at(plan.topology.devices[hca].ports[0]).rate);
  }
  return fastest;
}

void check_pcie(FabricPlan& plan) {
  PcieConfig& pcie = plan.config.hca.pcie;
  pcie.rate = pcie.coded_rate();
  const BitRate fastest = fastest_host_link(plan);
  const Bytes mtu = plan.config.link.mtu;
  const Time on_bus = PcieBus(pcie).write_time(mtu);
  if (on_bus <=
      Serializer(static_cast<double>(fastest))
          .time_for(wire_size(Opcode::WriteMiddle, mtu) + plan.config.link.framing().extra_bytes()))
    return;
  plan.warnings.push_back(
      fmt::format("PCIe carries about {:.0f} Gb/s of payload, less than the link's {}; raise "
                  "pcie.generation or pcie.lanes if the "
                  "host is not meant to be the limit",
                  8.0 * static_cast<double>(mtu) / to_nanoseconds(on_bus),
                  format_quantity(fastest, Unit::Rate)));
}

}  // namespace

std::string FabricPlan::describe() const {
  std::set<BitRate> rates;
  for (const Topology::Device& device : topology.devices) {
    for (const Topology::Port& port : device.ports) rates.insert(config.link_at(port).rate);
  }
  std::vector<std::string> texts;
  texts.reserve(rates.size());
  for (const BitRate rate : rates) texts.push_back(format_quantity(rate, Unit::Rate));
  return fmt::format("{}, {}{}", describe_topology(config.shape, topology), join(texts, " and "),
                     devices.empty() ? "" : ", with " + devices.describe());
}

std::string FabricPlan::check_credit_loops(const std::vector<MulticastTree>& multicast) const {
  if (config.link.is_ethernet() && parse_lane_set(config.link.pfc.priorities) == 0) return "";
  const std::vector<std::string> loop =
      find_credit_loop(topology, routes, routing.make_selector != nullptr, multicast);
  if (loop.empty()) return "";
  std::string finding = fmt::format("the routes have a credit loop, so they can deadlock: {} -> {}",
                                    join(loop, " -> "), loop.front());
  if (config.allow_credit_loops) return finding;
  throw InputError(
      finding +
      "; leave fabric.lfts out, or set fabric.allow_credit_loops=true to see what happens");
}

FabricPlan plan_fabric(const FabricConfig& config, const FabricPolicies& policies,
                       bool asks_for_adaptive_routing) {
  FabricPlan plan;
  plan.config = config;
  plan.make_allocator = policies.allocators.find(config.switches.allocator);
  plan.make_buffer_policy = policies.buffer_policies.find(config.switches.buffer_policy);
  plan.devices = policies.devices;
  plan.make_congestion_control =
      policies.congestion_controls.find(config.hca.transport.congestion_control);
  plan_shape(plan, policies.topologies);
  plan.devices.check(plan.topology);
  if (config.routing == "auto")
    plan.config.routing =
        asks_for_adaptive_routing && suits_adaptive_routing(plan) ? "adaptive" : "static";
  plan.routing = policies.routing.find(plan.config.routing);
  if (!plan.devices.empty() && plan.routing.looks_at_loads() &&
      config.switches.notification_interval > 0) {
    plan.warnings.emplace_back(
        "a switch of your own that sends no load reports looks idle to its neighbours, and so gets "
        "more than its share; send them, or set switch.notification_interval=0ns");
  }
  if (config.failed_uplinks > 0) fail_uplinks(plan);
  plan_lanes(plan.config, plan.topology);
  plan_buffers(plan.config, fastest_host_link(plan), plan.warnings);
  plan_congestion_control(plan);
  plan_faults(plan);
  check_pcie(plan);
  plan_routes(plan);
  return plan;
}

}  // namespace inflight
