#include "models/fabric/topology.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "models/fabric/topology_shapes.h"

namespace inflight {
namespace {

/// A byte each, here and again in the switches.
constexpr std::int64_t kMostTableEntries = std::int64_t{1} << 29;

Topology plan_back_to_back(TopologyConfig& config) {
  config.nodes = given_or(config.nodes, 2);
  if (config.nodes != 2) {
    throw InputError(fmt::format(
        "back_to_back joins 2 nodes, not {}; set fabric.topology=single_switch", config.nodes));
  }
  if (config.hcas_per_node != 1) {
    throw InputError(fmt::format(
        "back_to_back is one cable, but node.hcas is {}; set fabric.topology=single_switch",
        config.hcas_per_node));
  }
  Topology topology = start_topology(config, 0);
  topology.cable(0, 1, Tier::Host);
  topology.shape = "back to back";
  return topology;
}

Topology plan_single_switch(TopologyConfig& config, const TopologyLimits& limits) {
  const std::int64_t room = std::min(limits.ports * limits.split, kMostSwitchPorts);
  config.nodes = given_or(config.nodes,
                          std::clamp<std::int64_t>(room / config.hcas_per_node, 1, kDefaultNodes));
  if (config.nodes * config.hcas_per_node > room) {
    throw InputError(fmt::format(
        "{}{} do not fit one switch of {} ports; set fabric.topology=fat_tree",
        counted(config.nodes, "node"),
        config.hcas_per_node == 1 ? "" : fmt::format(" of {} HCAs", config.hcas_per_node), room));
  }
  Topology topology = start_topology(config, 1);
  const int only = topology.add("switch0");
  for (int hca = 0; hca < topology.hcas; ++hca) topology.cable(hca, only, Tier::Host);
  topology.shape = "on one switch";
  return topology;
}

Topology plan_file(TopologyConfig& config, std::vector<std::string>& warnings) {
  if (config.file.empty()) {
    throw InputError(
        "fabric.topology is file, but no file is named; set fabric.file to the saved output of "
        "ibnetdiscover");
  }
  if (config.hcas_per_node != 1) {
    throw InputError(fmt::format(
        "node.hcas is {}, but each HCA of fabric.file counts as one node; leave node.hcas at auto",
        config.hcas_per_node));
  }
  Topology topology = read_ibnetdiscover(config.file, warnings);
  config.nodes = given_or(config.nodes, topology.hcas);
  if (config.nodes > topology.hcas) {
    throw InputError(fmt::format("{} nodes are needed, but {} has {}; lower fabric.nodes",
                                 config.nodes, config.file, counted(topology.hcas, "HCA")));
  }
  return topology;
}

}  // namespace

int Topology::add(std::string name) {
  devices.push_back({std::move(name), {}});
  return size() - 1;
}

void Topology::cable(int first, int second, Tier tier) {
  const int near = static_cast<int>(devices[first].ports.size());
  const int far = static_cast<int>(devices[second].ports.size());
  devices[first].ports.push_back({second, far, near + 1, tier});
  devices[second].ports.push_back({first, near, far + 1, tier});
}

void Topology::set_cable_up(int device, int port, bool up) {
  Port& near = devices[device].ports[port];
  near.up = up;
  devices[near.device].ports[near.port].up = up;
}

std::vector<int> Topology::distances_from(int origin) const {
  std::vector<int> distances(devices.size(), -1);
  distances[origin] = 0;
  std::vector<int> reached{origin};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Port& port : devices[reached[next]].ports) {
      if (!port.up || distances[port.device] >= 0) continue;
      distances[port.device] = distances[reached[next]] + 1;
      if (is_switch(port.device)) reached.push_back(port.device);
    }
  }
  return distances;
}

Topology plan_topology(TopologyConfig& config, const TopologyLimits& limits,
                       std::vector<std::string>& warnings) {
  constexpr std::int64_t kRails = 8;
  config.hcas_per_node = given_or(config.hcas_per_node, config.topology == "rail" ? kRails : 1);
  if (config.topology == "back_to_back") return plan_back_to_back(config);
  if (config.topology == "single_switch") return plan_single_switch(config, limits);
  if (config.topology == "dragonfly") return plan_dragonfly(config, limits, warnings);
  if (config.topology == "file") return plan_file(config, warnings);
  return plan_tree(config, limits, warnings);
}

std::string describe_topology(const TopologyConfig& config, const Topology& topology) {
  std::string nodes = counted(topology.hcas / topology.hcas_per_node, "node");
  if (topology.hcas_per_node > 1) nodes += fmt::format(" of {} HCAs", topology.hcas_per_node);
  if (config.nodes * topology.hcas_per_node < topology.hcas) {
    nodes = fmt::format("{} of {}", config.nodes, nodes);
  }
  return fmt::format("{} {}", nodes, topology.shape);
}

std::int64_t given_or(std::int64_t setting, std::int64_t otherwise) {
  return setting == kAuto ? otherwise : setting;
}

bool fits_switch(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables) {
  return divide_up(hcas, limits.split) + cables <= limits.ports &&
         hcas + cables <= kMostSwitchPorts;
}

std::string port_shortage(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables) {
  const std::int64_t whole_ports = divide_up(hcas, limits.split) + cables;
  if (whole_ports > limits.ports) {
    return fmt::format("needs {} ports, but switch.ports is {}", whole_ports, limits.ports);
  }
  return fmt::format("needs {} port numbers, but a switch has at most {}", hcas + cables,
                     kMostSwitchPorts);
}

std::int64_t links_to_carry(std::int64_t links, double worth) {
  // The margin keeps a ratio such as 1.333 from costing a link.
  constexpr double kMargin = 0.999;
  return static_cast<std::int64_t>(std::ceil(kMargin * static_cast<double>(links) / worth));
}

Topology start_topology(const TopologyConfig& config, std::int64_t switches) {
  const std::int64_t hcas = config.nodes * config.hcas_per_node;
  if (hcas + switches > kLastUnicastLid) {
    throw InputError(
        fmt::format("{} HCAs and {} switches need more than a subnet's {} LIDs; lower fabric.nodes",
                    hcas, switches, kLastUnicastLid));
  }
  if (hcas * switches > kMostTableEntries) {
    throw InputError(
        fmt::format("the forwarding tables of {} switches for {} HCAs would take {}; raise "
                    "fabric.nodes_per_leaf, or lower fabric.nodes",
                    switches, hcas, readable_bytes(hcas * switches)));
  }
  Topology topology;
  topology.hcas = static_cast<int>(hcas);
  topology.hcas_per_node = static_cast<int>(config.hcas_per_node);
  for (int node = 0; node < config.nodes; ++node) {
    for (int hca = 0; hca < topology.hcas_per_node; ++hca) {
      topology.add(topology.hcas_per_node == 1 ? fmt::format("node{}", node)
                                               : fmt::format("node{}_hca{}", node, hca));
    }
  }
  return topology;
}

}  // namespace inflight
