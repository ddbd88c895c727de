#include "models/topology/topology.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "models/topology/cluster.h"
#include "models/topology/topology_shapes.h"

namespace inflight {
namespace {

constexpr std::int64_t kMaxNodes = 32768;
/// Bounds the memory of the forwarding tables, which are held here and again in the switches.
constexpr std::int64_t kMaxTableEntries = std::int64_t{1} << 29;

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
  const std::int64_t room = std::min(limits.ports * limits.split, kMaxSwitchPorts);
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
  const auto cluster = config.cluster ? config.cluster : read_cluster(config.file);
  config.hcas_per_node = given_or(config.hcas_per_node, count_rails(*cluster));
  Topology topology = cluster_topology(*cluster, static_cast<int>(config.hcas_per_node), warnings);
  config.nodes = given_or(config.nodes, std::min<std::int64_t>(topology.gpu_nodes(), kMaxNodes));
  if (config.nodes > topology.nodes()) {
    throw InputError(fmt::format(
        "{} nodes are needed, but {} has {} in {}; lower fabric.nodes, or run fewer ranks",
        config.nodes, config.file, counted(topology.hcas, "HCA"),
        counted(topology.nodes(), "host")));
  }
  return topology;
}

}  // namespace

std::string Topology::port_name(const CableEnd& end) const {
  return "port" + std::to_string(is_switch(end.device) ? port(end).number : 1);
}

std::string Topology::port_path(const CableEnd& end) const {
  return devices[end.device].name + "." + port_name(end);
}

std::vector<CableEnd> Topology::ports_of(int device) const {
  std::vector<CableEnd> ends(devices[device].ports.size());
  for (int index = 0; index < static_cast<int>(ends.size()); ++index) ends[index] = {device, index};
  return ends;
}

std::vector<CableEnd> Topology::all_ports() const {
  std::vector<CableEnd> ends;
  for (int device = 0; device < size(); ++device) {
    for (const CableEnd& end : ports_of(device)) ends.push_back(end);
  }
  return ends;
}

int Topology::nodes() const {
  return hosts.empty() ? hcas / hcas_per_node : static_cast<int>(hosts.size());
}

int Topology::first_hca_of(int node) const {
  if (hosts.empty()) return node * hcas_per_node;
  return node == nodes() ? hcas - spare_hcas : hosts.at(node).first_hca;
}

Topology::RailHca Topology::nearest_hca(int node, int rail) const {
  return hosts.empty() ? RailHca{first_hca_of(node) + rail, rail} : hosts[node].rails[rail];
}

int Topology::node_of(int hca) const {
  if (hosts.empty()) return hca / hcas_per_node;
  if (hca < hcas - spare_hcas) {
    const auto is_begun = [&](const Host& host) { return host.first_hca <= hca; };
    return static_cast<int>(std::partition_point(hosts.begin(), hosts.end(), is_begun) -
                            hosts.begin() - 1);
  }
  const auto has_it = [&](const Host& host) {
    return std::find(host.spare.begin(), host.spare.end(), hca) != host.spare.end();
  };
  return static_cast<int>(std::find_if(hosts.begin(), hosts.end(), has_it) - hosts.begin());
}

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
  if (config.topology == "file") return plan_file(config, warnings);
  constexpr std::int64_t kRails = 8;
  config.hcas_per_node = given_or(config.hcas_per_node, config.topology == "rail" ? kRails : 1);
  if (config.topology == "back_to_back") return plan_back_to_back(config);
  if (config.topology == "single_switch") return plan_single_switch(config, limits);
  if (config.topology == "dragonfly") return plan_dragonfly(config, limits, warnings);
  return plan_tree(config, limits, warnings);
}

std::string describe_topology(const TopologyConfig& config, const Topology& topology) {
  std::string nodes = counted(topology.gpu_nodes(), "node");
  if (topology.hcas_per_node > 1) nodes += fmt::format(" of {} HCAs", topology.hcas_per_node);
  if (config.nodes < topology.gpu_nodes()) nodes = fmt::format("{} of {}", config.nodes, nodes);
  if (config.nodes > topology.gpu_nodes())
    nodes += " and " + counted(config.nodes - topology.gpu_nodes(), "other host");
  return fmt::format("{} {}", nodes, topology.shape);
}

std::int64_t given_or(std::int64_t setting, std::int64_t otherwise) {
  return setting == kAuto ? otherwise : setting;
}

bool fits_switch(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables) {
  return divide_up(hcas, limits.split) + cables <= limits.ports && hcas + cables <= kMaxSwitchPorts;
}

std::string port_shortage(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables) {
  const std::int64_t whole_ports = divide_up(hcas, limits.split) + cables;
  if (whole_ports > limits.ports) {
    return fmt::format("needs {} ports, but switch.ports is {}", whole_ports, limits.ports);
  }
  return fmt::format("needs {} port numbers, but a switch has at most {}", hcas + cables,
                     kMaxSwitchPorts);
}

std::int64_t links_to_carry(std::int64_t links, double worth) {
  // The margin keeps a ratio such as 1.333 from costing a link.
  constexpr double kMargin = 0.999;
  return static_cast<std::int64_t>(std::ceil(kMargin * static_cast<double>(links) / worth));
}

void require_one_subnet(std::int64_t hcas, std::int64_t switches, const std::string& file) {
  const std::string place = file.empty() ? "" : file + ": ";
  const char* const cut = "describe a part of the cluster";
  if (hcas + switches > kLastUnicastLid) {
    throw InputError(fmt::format("{}{} HCAs and {} switches need more than a subnet's {} LIDs; {}",
                                 place, hcas, switches, kLastUnicastLid,
                                 file.empty() ? "lower fabric.nodes" : cut));
  }
  if (hcas * switches > kMaxTableEntries) {
    throw InputError(
        fmt::format("{}the forwarding tables of {} switches for {} HCAs would take {}; {}", place,
                    switches, hcas, readable_bytes(hcas * switches),
                    file.empty() ? "raise fabric.nodes_per_leaf, or lower fabric.nodes" : cut));
  }
}

Topology start_topology(const TopologyConfig& config, std::int64_t switches) {
  const std::int64_t hcas = config.nodes * config.hcas_per_node;
  require_one_subnet(hcas, switches);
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
