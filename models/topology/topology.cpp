#include "models/topology/topology.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {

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
  return static_cast<int>(find_if(hosts, has_it) - hosts.begin());
}

int Topology::add(std::string name) {
  devices.push_back({std::move(name), {}});
  return size() - 1;
}

void Topology::attach_node(int node, int to) {
  if (node < 0 || node >= nodes())
    throw InputError(fmt::format("there is no node {}; nodes are 0 to {}", node, nodes() - 1));
  if (to >= 0 && !is_switch(to)) {
    throw InputError(
        fmt::format("node {} cannot be attached to device {}, which is the HCA {}; use the index "
                    "that add() returned",
                    node, to, devices[to].name));
  }
  for (int rail = 0; rail < hcas_per_node; ++rail) cable(first_hca_of(node) + rail, to, Tier::Host);
}

void Topology::cable(int first, int second, Tier tier) {
  if (std::min(first, second) < 0 || std::max(first, second) >= size() || first == second) {
    throw InputError(
        fmt::format("a cable cannot join device {} to device {}: it needs two "
                    "different devices among the topology's {}",
                    first, second, size()));
  }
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

std::string describe_topology(const TopologyConfig& config, const Topology& topology) {
  std::string nodes = counted(topology.gpu_nodes(), "node");
  if (topology.hcas_per_node > 1) nodes += fmt::format(" of {} HCAs", topology.hcas_per_node);
  if (config.nodes < topology.gpu_nodes()) nodes = fmt::format("{} of {}", config.nodes, nodes);
  if (config.nodes > topology.gpu_nodes())
    nodes += " and " + counted(config.nodes - topology.gpu_nodes(), "other host");
  return fmt::format("{} {}", nodes, topology.shape);
}

}  // namespace inflight
