#include "testbenches/cosim/devices/switch_fit.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "testbenches/cosim/devices/device_contract.h"

namespace inflight {
namespace {

constexpr Bytes kBlock = ClockedSwitch::kBlockBytes;

[[noreturn]] void refuse(const DeviceSite& site, const std::string& cause) {
  throw InputError(
      fmt::format("--rtl: switch cannot stand in for {}: {}", site.device.name, cause));
}

LinkConfig link_of(const DeviceSite& site, int port) {
  return site.plan.config.link_at(site.device.ports[port]);
}

/// From a frame's start on the wire until its last beat has left the pins, at most.
Time longest_frame(const DeviceSite& site, int port) {
  const FabricConfig& config = site.plan.config;
  return Serializer(static_cast<double>(link_of(site, port).rate))
             .time_for(config.largest_packet()) +
         Clock(config.switches.clock).period();
}

void require_standard_link(const DeviceSite& site) {
  const FabricConfig& config = site.plan.config;
  if (config.switches.shared_buffer > 0)
    refuse(site, "its lanes share no buffer; set switch.shared_buffer=0B");
  if (config.link.credit_bits != kInfinibandCreditBits || config.link.credit_block != kBlock) {
    refuse(site,
           "a flow-control packet counts blocks of 64B in 12 bits; set link.credit_bits=12 and "
           "link.credit_block=64B, and keep switch.vl_buffer to 128KiB");
  }
  if (config.switches.vl_buffer > kBlock << (kInfinibandCreditBits - 1))
    refuse(site, "it advertises all of a lane's buffer; keep switch.vl_buffer to 128KiB");
  if (config.sharp.header % 4 != 0)
    refuse(site, "a packet's length counts words of 4 bytes; make sharp.header a multiple of 4B");
  if (site.plan.topology.steps_lanes)
    refuse(site, "a dragonfly needs it to change a packet's lane; choose another fabric.topology");
}

std::int64_t power_of_two_from(std::int64_t count) { return std::int64_t{1} << index_bits(count); }

}  // namespace

Parameters switch_shortfall(const CatalogueEntry& entry, const DeviceSite& site) {
  const FabricConfig& config = site.plan.config;
  const bool is_ethernet = config.link.is_ethernet();
  if ((optional_parameter(entry, "Ethernet") == 1) != is_ethernet) {
    refuse(site, fmt::format("the fabric is {}, and {} is not. Give --rtl-library a module built "
                             "with Ethernet={}, as examples/rtl_switch shows",
                             is_ethernet ? "Ethernet" : "InfiniBand", entry.describe(),
                             is_ethernet ? 1 : 0));
  }
  if (!is_ethernet) require_standard_link(site);

  const ClockedSwitch::Config setup = switch_config_at(site);
  const BitRate fastest = *std::max_element(setup.rates.begin(), setup.rates.end());
  Lid last_lid = 0;
  for (int hca = 0; hca < site.plan.topology.hcas; ++hca)
    last_lid = std::max(last_lid, site.plan.topology.devices[hca].lid);
  Parameters needed{{"Ports", static_cast<std::int64_t>(setup.rates.size())},
                    {"Bytes", power_of_two_from(divide_up(fastest, 8 * config.switches.clock))},
                    {"Lids", power_of_two_from(last_lid + 1)}};
  if (!is_ethernet) {
    needed.insert({{"Lanes", power_of_two_from(setup.lanes)},
                   {"LaneBlocks", setup.lane_blocks},
                   {"OutputBlocks", divide_up(config.switches.output_buffer, kBlock)}});
  }
  Parameters lacking;
  for (const auto& [name, value] : needed) {
    if (optional_parameter(entry, name).value_or(value) < value) lacking[name] = value;
  }
  return lacking;
}

ClockedSwitch::Config switch_config_at(const DeviceSite& site) {
  const FabricConfig& config = site.plan.config;
  if (config.switches.split > 1) refuse(site, "its ports cannot be split; set switch.split=1");
  ClockedSwitch::Config setup{{},
                              config.link.is_ethernet(),
                              static_cast<int>(config.link.lanes),
                              config.switches.vl_buffer / kBlock,
                              (config.switches.output_buffer - config.largest_packet()) / kBlock,
                              site.device.lid};
  for (const Topology::Port& cable : site.device.ports)
    setup.rates.push_back(config.link_at(cable).rate);
  return setup;
}

Time switch_lead(const DeviceSite& site) {
  const auto ports = static_cast<int>(site.device.ports.size());
  Time lead = 0;
  for (int port = 0; port < ports; ++port)
    lead = std::max(lead, longest_frame(site, port) - link_of(site, port).latency());
  for (int port = 0; port < ports; ++port) {
    if (lead > link_of(site, port).latency()) throw InputError(cable_too_short(site, port));
  }
  return lead;
}

std::string cable_too_short(const DeviceSite& site, int port) {
  const Topology& topology = site.plan.topology;
  const bool faces_rtl = any_of(site.device.ports, [&](const Topology::Port& cable) {
    return topology.is_switch(cable.device) &&
           site.plan.devices.find(topology, cable.device) != nullptr;
  });
  Time longest = 0;
  for (int each = 0; each < static_cast<int>(site.device.ports.size()); ++each)
    longest = std::max(longest, longest_frame(site, each));
  const LinkConfig link = link_of(site, port);
  const Time needed = faces_rtl ? longest : divide_up(longest, 2);
  return fmt::format(
      "--rtl: switch cannot stand in for {}: a packet takes {} to leave its pins, and can be "
      "passed "
      "on only then, so each cable must delay it by {}, not {}; make the cables {}m long, or lower "
      "link.mtu",
      site.device.name, readable_time(longest), readable_time(needed),
      readable_time(link.latency()), divide_up(needed - link.fec_latency, link.delay_per_metre));
}

}  // namespace inflight
