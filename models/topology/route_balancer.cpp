#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "models/base/containers.h"
#include "models/topology/routes.h"
#include "models/topology/switch_graph.h"

namespace inflight {
namespace {

using Ports = std::vector<std::uint8_t>;

/// The leaves with those of one pod together, and likewise at any level above.
std::vector<int> leaves_in_tree_order(const SwitchGraph& graph) {
  std::vector<int> leaves = graph.leaves();
  const std::vector<int> levels = graph.levels();
  const int top = levels.empty() ? 0 : *std::max_element(levels.begin(), levels.end());
  for (int level = 1; level < top; ++level) {
    std::vector<int> pod(graph.size(), -1);
    int pods = 0;
    for (const int leaf : leaves) {
      if (pod[leaf] >= 0) continue;
      pod[leaf] = pods++;
      for (std::vector<int> open{leaf}; !open.empty() && levels[leaf] <= level;) {
        const int at = open.back();
        open.pop_back();
        for (const SwitchGraph::Link& link : graph.links[at]) {
          if (levels[link.peer] > level || pod[link.peer] >= 0) continue;
          pod[link.peer] = pod[leaf];
          open.push_back(link.peer);
        }
      }
    }
    stable_sort_by(leaves, [&](int at) { return pod[at]; });
  }
  return leaves;
}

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
    erase_if(part, [&](int at) { return !has_member[at]; });
    if (!part.empty()) found.push_back(std::move(part));
  }
  return found;
}

}  // namespace

/// Picks each table entry from the choices that a PathFinder allows.
///
/// With HCAs numbered along the tree, a leaf sends to HCA d by its choice d mod k. A switch
/// further on deals the destinations that really pass through it to its choices in turn. In a
/// regular tree that is d-mod-k with a divisor for each level, and it stays even in any other.
class RouteBalancer {
 public:
  explicit RouteBalancer(const Topology& topology)
      : topology_(topology),
        graph_(topology, any_cable),
        leaves_(leaves_in_tree_order(graph_)),
        sources_(leaves_),
        routes_(topology),
        peers_(graph_.size()) {
    // Servers send little, so their switches do not take turns from the GPUs' routes.
    erase_if(sources_, [&](int at) { return graph_.gpu_hcas[at] == 0; });
    // A spine with a host of its own mostly carries transit traffic, so its routes are dealt last.
    std::stable_sort(sources_.begin(), sources_.end(),
                     [&](int a, int b) { return graph_.gpu_hcas[a] > graph_.gpu_hcas[b]; });
    for (int at = 0; at < graph_.size(); ++at) {
      for (const Topology::Port& port : ports_of(at)) {
        peers_[at].push_back(port.device - topology.hcas);
      }
    }
  }

  Routes route() {
    find_choices(any_cable);
    std::uint32_t position = 0;
    // The GPUs' HCAs are dealt first, so that a cluster's other HCAs do not shift their routes.
    const int others = topology_.first_hca_of(topology_.gpu_nodes());
    for (const auto& [first, end] : {std::pair(0, others), std::pair(others, topology_.hcas)}) {
      for (std::size_t leaf = 0; leaf < leaves_.size() && first < end; ++leaf) {
        load_choices(leaf);
        for (const int hca : graph_.hcas[leaves_[leaf]]) {
          if (hca >= first && hca < end) fill_entries(hca, position++);
        }
      }
    }
    if (has_uplink_down()) {
      find_choices(cable_is_up);
      for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) repair_entries(leaf);
    }
    for (int hca = 0; hca < topology_.hcas; ++hca) {
      if (leaf_of(topology_, hca) < 0) std::fill_n(entries(hca), graph_.size(), Routes::kNone);
    }
    return std::move(routes_);
  }

 private:
  /// How many destinations one list of one switch has been dealt.
  struct Turns {
    std::uint32_t used = 0;
    /// Counts the entries that only adaptive routing or a failure would use.
    std::uint32_t unused = 0;
  };

  /// One switch's choices toward the leaf at hand.
  struct Choices {
    const std::uint8_t* ports;
    std::uint32_t count;
    Turns* turns;

    std::uint8_t pick(std::uint32_t turn) const { return ports[turn % count]; }
  };

  const std::vector<Topology::Port>& ports_of(int at) const {
    return topology_.devices[topology_.hcas + at].ports;
  }
  std::uint16_t* entries(int hca) { return routes_.ports_.data() + hca * routes_.switches_; }

  bool has_uplink_down() const {
    for (int at = 0; at < graph_.size(); ++at) {
      for (const SwitchGraph::Link& link : graph_.links[at]) {
        if (!ports_of(at)[link.port].up) return true;
      }
    }
    return false;
  }

  void find_choices(const SwitchGraph::Filter& keep) {
    // List 0 is empty: the switch has no path, or is the leaf itself.
    routes_.lists_.assign(graph_.size(), std::vector<Ports>(1));
    routes_.list_ids_.assign(leaves_.size() * graph_.size(), 0);
    routes_.leaf_of_.assign(topology_.hcas, 0);
    std::vector<std::map<Ports, std::uint16_t>> known(graph_.size());
    std::vector<std::uint16_t> latest(graph_.size(), 0);
    const std::unique_ptr<PathFinder> finder = choose_path_finder(topology_, keep);
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      for (const int hca : graph_.hcas[leaves_[leaf]]) {
        routes_.leaf_of_[hca] = static_cast<int>(leaf);
      }
      finder->find_ports_toward(leaves_[leaf], [&](int at, const Ports& ports) {
        std::vector<Ports>& lists = routes_.lists_[at];
        if (lists[latest[at]] != ports) {
          const auto [found, is_new] =
              known[at].try_emplace(ports, static_cast<std::uint16_t>(lists.size()));
          if (is_new) lists.push_back(ports);
          latest[at] = found->second;
        }
        routes_.list_ids_[leaf * graph_.size() + at] = latest[at];
      });
    }
    turns_.clear();
    for (const std::vector<Ports>& lists : routes_.lists_) turns_.emplace_back(lists.size());
  }

  void load_choices(std::size_t leaf) {
    choices_.clear();
    for (int at = 0; at < graph_.size(); ++at) {
      const std::uint16_t id = routes_.list_ids_[leaf * graph_.size() + at];
      const Ports& ports = routes_.lists_[at][id];
      choices_.push_back({ports.data(), static_cast<std::uint32_t>(ports.size()), &turns_[at][id]});
    }
  }

  void fill_entries(int hca, std::uint32_t position) {
    std::uint16_t* entry = entries(hca);
    const Topology::Port& last_hop = topology_.devices[hca].ports[0];
    entry[last_hop.device - topology_.hcas] = static_cast<std::uint8_t>(last_hop.port);
    const auto is_open = [&](int at) {
      return entry[at] == Routes::kNone && choices_[at].count != 0;
    };
    for (const int source : sources_) {
      if (!is_open(source)) continue;
      entry[source] = choices_[source].pick(position);
      for (int at = peers_[source][entry[source]]; is_open(at); at = peers_[at][entry[at]]) {
        entry[at] = choices_[at].pick(choices_[at].turns->used++);
      }
    }
    for (int at = 0; at < graph_.size(); ++at) {
      if (is_open(at)) entry[at] = choices_[at].pick(choices_[at].turns->unused++);
    }
  }

  /// Changes only the entries that a failure has broken. Switches start from different ports, which
  /// spreads the rerouted traffic.
  void repair_entries(std::size_t leaf) {
    load_choices(leaf);
    for (int at = 0; at < graph_.size(); ++at) {
      if (at == leaves_[leaf]) continue;
      const Choices& choices = choices_[at];
      std::array<bool, Routes::kNone + 1> is_allowed{};
      for (std::uint32_t index = 0; index < choices.count; ++index) {
        is_allowed[choices.ports[index]] = true;
      }
      for (const int hca : graph_.hcas[leaves_[leaf]]) {
        std::uint16_t& entry = entries(hca)[at];
        if (is_allowed[entry]) continue;
        entry = choices.count == 0 ? Routes::kNone : choices.pick(at + choices.turns->used++);
      }
    }
  }

  const Topology& topology_;
  SwitchGraph graph_;
  std::vector<int> leaves_;
  std::vector<int> sources_;
  Routes routes_;
  std::vector<std::vector<int>> peers_;    ///< By switch, then by port.
  std::vector<std::vector<Turns>> turns_;  ///< By switch, then by list.
  std::vector<Choices> choices_;           ///< By switch.
};

Routes route_topology(const Topology& topology) { return RouteBalancer(topology).route(); }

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
    sort_unique(ports);
  }
  return tree;
}

}  // namespace inflight
