#include "models/topology/switch_graph.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "models/base/containers.h"

namespace inflight {

SwitchGraph::SwitchGraph(const Topology& topology, const Filter& keep)
    : links(topology.size() - topology.hcas), hcas(links.size()), gpu_hcas(links.size(), 0) {
  const int first_other = topology.first_hca_of(topology.gpu_nodes());
  for (int at = 0; at < size(); ++at) {
    const std::vector<Topology::Port>& ports = topology.devices[topology.hcas + at].ports;
    for (std::size_t port = 0; port < ports.size(); ++port) {
      const int peer = ports[port].device - topology.hcas;
      if (peer < 0) {
        hcas[at].push_back(ports[port].device);
        gpu_hcas[at] += ports[port].device < first_other ? 1 : 0;
      } else if (peer != at && keep(ports[port])) {
        links[at].push_back({peer, static_cast<std::uint8_t>(port)});
      }
    }
    std::sort(hcas[at].begin(), hcas[at].end());
  }
}

std::vector<int> SwitchGraph::distances_from(const std::vector<int>& origins) const {
  std::vector<int> distances(size(), -1);
  for (const int origin : origins) distances[origin] = 0;
  std::vector<int> reached = origins;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Link& link : links[reached[next]]) {
      if (distances[link.peer] >= 0) continue;
      distances[link.peer] = distances[reached[next]] + 1;
      reached.push_back(link.peer);
    }
  }
  return distances;
}

std::vector<std::vector<int>> SwitchGraph::parts() const {
  std::vector<std::vector<int>> found;
  std::vector<bool> seen(size(), false);
  for (int first = 0; first < size(); ++first) {
    if (seen[first]) continue;
    seen[first] = true;
    std::vector<int>& part = found.emplace_back(1, first);
    for (std::size_t next = 0; next < part.size(); ++next) {
      for (const Link& link : links[part[next]]) {
        if (seen[link.peer]) continue;
        seen[link.peer] = true;
        part.push_back(link.peer);
      }
    }
    std::sort(part.begin(), part.end());
  }
  return found;
}

std::vector<int> SwitchGraph::leaves() const {
  std::vector<int> found;
  for (int at = 0; at < size(); ++at) {
    if (!hcas[at].empty()) found.push_back(at);
  }
  sort_by(found, [&](int at) { return hcas[at][0]; });
  return found;
}

std::vector<int> SwitchGraph::gpu_leaves() const {
  std::vector<int> found = leaves();
  erase_if(found, [&](int at) { return gpu_hcas[at] == 0; });
  return found;
}

std::vector<int> SwitchGraph::levels() const {
  const auto peers_of = [&](int at) {
    std::set<int> peers;
    for (const Link& link : links[at]) peers.insert(link.peer);
    return peers;
  };
  // A switch with only other HCAs is a leaf too if it hangs from the spines of a GPUs' leaf.
  std::vector<int> bottom = gpu_leaves();
  for (const int at : leaves()) {
    if (gpu_hcas[at] > 0 || links[at].empty()) continue;
    const std::set<int> own = peers_of(at);
    const auto has_its_spines = [&](const Link& sibling) {
      if (gpu_hcas[sibling.peer] == 0) return false;
      const std::set<int> spines = peers_of(sibling.peer);
      return std::includes(spines.begin(), spines.end(), own.begin(), own.end());
    };
    const std::vector<Link>& siblings = links[*own.begin()];
    if (any_of(siblings, has_its_spines)) bottom.push_back(at);
  }
  return distances_from(bottom);
}

void SwitchGraph::interleave(const std::vector<int>& keys) {
  std::vector<int> seen(size(), 0);
  std::vector<std::tuple<int, int, int, std::uint8_t>> order;
  for (std::vector<Link>& own : links) {
    order.clear();
    for (const Link& link : own) {
      order.emplace_back(seen[link.peer]++, keys[link.peer], link.peer, link.port);
    }
    std::sort(order.begin(), order.end());
    own.clear();
    for (const auto& [round, key, peer, port] : order) {
      own.push_back({peer, port});
      seen[peer] = 0;
    }
  }
}

int leaf_of(const Topology& topology, int hca) {
  const Topology::Port& port = topology.devices[hca].ports[0];
  return port.up ? port.device - topology.hcas : -1;
}

}  // namespace inflight
