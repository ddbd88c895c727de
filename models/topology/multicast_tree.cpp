#include <algorithm>

#include "models/topology/dragonfly_routing.h"
#include "models/topology/routes.h"

namespace inflight {
namespace {

/// The members' leaves, in the sets that cables still join.
std::vector<std::vector<int>> leaves_by_part(const Topology& topology,
                                             const std::vector<int>& members) {
  const SwitchGraph graph(topology, cable_is_up);
  std::vector<bool> has_member(graph.size(), false);
  for (const int hca : members) {
    if (const int leaf = leaf_of(topology, hca); leaf >= 0) has_member[leaf] = true;
  }
  std::vector<std::vector<int>> found;
  for (std::vector<int>& part : graph.parts()) {
    part.erase(std::remove_if(part.begin(), part.end(), [&](int at) { return !has_member[at]; }),
               part.end());
    if (!part.empty()) found.push_back(std::move(part));
  }
  return found;
}

}  // namespace

MulticastTree plan_multicast(const Topology& topology, const std::vector<int>& members) {
  MulticastTree tree(topology.size());
  const auto add_cable = [&](int device, int port) {
    const Topology::Port& far = topology.devices[device].ports[port];
    tree[device].push_back(static_cast<std::uint8_t>(port));
    tree[far.device].push_back(static_cast<std::uint8_t>(far.port));
  };
  for (const int hca : members) {
    if (topology.devices[hca].ports[0].up) add_cable(hca, 0);
  }
  // Different groups get different roots.
  const std::size_t variant =
      members.empty() ? 0 : *std::min_element(members.begin(), members.end());
  const std::unique_ptr<PathFinder> finder = choose_path_finder(topology, cable_is_up);
  for (const std::vector<int>& leaves : leaves_by_part(topology, members)) {
    for (const auto& [child, port] : finder->span(leaves, variant)) {
      add_cable(topology.hcas + child, port);
    }
  }
  for (std::vector<std::uint8_t>& ports : tree) {
    std::sort(ports.begin(), ports.end());
    ports.erase(std::unique(ports.begin(), ports.end()), ports.end());
  }
  return tree;
}

}  // namespace inflight
