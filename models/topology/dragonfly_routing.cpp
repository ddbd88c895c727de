#include <map>
#include <set>
#include <utility>

#include "models/base/containers.h"
#include "models/topology/switch_graph.h"
#include "models/topology/up_down.h"

namespace inflight {
namespace {

using Link = SwitchGraph::Link;

SwitchGraph cables_of(const Topology& topology, Tier tier, const SwitchGraph::Filter& keep) {
  return {topology, [&](const Topology::Port& port) { return port.tier == tier && keep(port); }};
}

/// Minimal routing in a dragonfly: a local hop, a global hop, and a local hop on the next lane.
///
/// A group is a set of switches that local cables still join, and detours within it are up*/down*.
/// Two groups without a cable go through a third that outranks the destination. Every wait that
/// crosses a group on one lane thus leads to a lower rank, so no cycle can close.
class DragonflyPaths : public PathFinder {
 public:
  DragonflyPaths(const Topology& topology, const SwitchGraph::Filter& keep)
      : local_(UpDown::rooted(cables_of(topology, Tier::Uplink, keep))),
        global_(cables_of(topology, Tier::Core, keep)),
        cabled_(groups(), std::vector<bool>(groups(), false)),
        neighbours_(groups(), 0),
        is_target_(global_.size(), 0) {
    for (int at = 0; at < global_.size(); ++at) {
      for (const Link& link : global_.links[at]) {
        if (are_cabled(group_of(at), group_of(link.peer))) continue;
        cabled_[group_of(at)][group_of(link.peer)] = true;
        ++neighbours_[group_of(at)];
      }
    }
    const std::vector<std::vector<int>> parts = SwitchGraph(topology, keep).parts();
    is_complete_ = all_of(parts, [this](const std::vector<int>& part) { return has_hub(part); });
  }

  void find_ports_toward(int leaf, const Sink& sink) override {
    const int last = group_of(leaf);
    for (int group = 0; group < groups(); ++group) {
      if (group == last) {
        cross_group({leaf}, sink);
        continue;
      }
      const bool is_direct = are_cabled(group, last);
      const auto is_next = [&](int next) {
        return is_direct ? next == last : are_cabled(next, last) && outranks(next, last);
      };
      leave_group(group, is_next, sink);
    }
  }

  /// Requires is_complete().
  std::vector<Branch> span(const std::vector<int>& ends, std::size_t variant) override {
    std::map<int, std::vector<int>> ends_in;
    for (const int end : ends) ends_in[group_of(end)].push_back(end);
    const auto can_be_hub = [&](int hub) {
      return all_of(ends_in, [&](const auto& each) {
        return each.first == hub || (are_cabled(hub, each.first) && outranks(hub, each.first));
      });
    };
    int hub = -1;
    for (int group = 0; group < groups(); ++group) {
      if ((hub < 0 || ends_in.count(group) != 0) && can_be_hub(group)) hub = group;
    }

    std::vector<Branch> tree;
    std::vector<int>& in_hub = ends_in[hub];
    for (auto& [group, own] : ends_in) {
      if (group == hub) continue;
      std::vector<std::pair<int, Link>> cables;
      for (const int at : local_.parts()[group]) {
        for (const Link& link : global_.links[at]) {
          if (group_of(link.peer) == hub) cables.emplace_back(at, link);
        }
      }
      const auto& [gateway, link] = cables[variant % cables.size()];
      tree.push_back({gateway, link.port});
      own.push_back(gateway);
      in_hub.push_back(link.peer);
    }
    for (const auto& [group, own] : ends_in) {
      const std::vector<Branch> branches = local_.span(own, variant);
      tree.insert(tree.end(), branches.begin(), branches.end());
    }
    return tree;
  }

  /// Whether these paths join all switches that cables do. They need a hub for that: a group that
  /// is still cabled to all the others.
  bool is_complete() const { return is_complete_; }

 private:
  int group_of(int at) const { return local_.part_of(at); }
  int groups() const { return static_cast<int>(local_.parts().size()); }
  bool are_cabled(int group, int other) const { return cabled_[group][other]; }
  bool outranks(int group, int other) const {
    return std::pair(neighbours_[group], group) > std::pair(neighbours_[other], other);
  }

  bool has_hub(const std::vector<int>& switches) const {
    std::set<int> joined;
    for (const int at : switches) joined.insert(group_of(at));
    const int others = static_cast<int>(joined.size()) - 1;
    return any_of(joined, [&](int group) { return neighbours_[group] == others; });
  }

  /// Finds the ports that lead from `group` toward any group that `is_next` accepts.
  void leave_group(int group, const std::function<bool(int)>& is_next, const Sink& sink) {
    std::vector<int> gateways;
    std::vector<std::uint8_t> ports;
    for (const int at : local_.parts()[group]) {
      ports.clear();
      for (const Link& link : global_.links[at]) {
        if (is_next(group_of(link.peer))) ports.push_back(link.port);
      }
      if (ports.empty()) continue;
      sink(at, ports);
      gateways.push_back(at);
    }
    if (!gateways.empty()) cross_group(gateways, sink);
  }

  void cross_group(const std::vector<int>& targets, const Sink& sink) {
    // If every switch is one hop from a target, no cycle can form. The up*/down* order is then not
    // used, since it would rule out some of the targets.
    for (const int target : targets) is_target_[target] = 1;
    bool takes_single_hops = true;
    std::vector<std::uint8_t> ports;
    for (const int at : local_.parts()[group_of(targets[0])]) {
      if (is_target_[at] != 0) continue;
      ports.clear();
      for (const Link& link : local_.graph().links[at]) {
        if (is_target_[link.peer] != 0) ports.push_back(link.port);
      }
      takes_single_hops = takes_single_hops && !ports.empty();
      if (takes_single_hops) sink(at, ports);
    }
    for (const int target : targets) is_target_[target] = 0;
    if (!takes_single_hops) local_.find_ports_toward_any(targets, sink);
  }

  UpDown local_;
  SwitchGraph global_;
  std::vector<std::vector<bool>> cabled_;
  std::vector<int> neighbours_;  ///< How many groups each is cabled to.
  std::vector<char> is_target_;  ///< By switch; all false between calls.
  bool is_complete_;
};

}  // namespace

std::unique_ptr<PathFinder> choose_path_finder(const Topology& topology,
                                               const SwitchGraph::Filter& keep) {
  if (!topology.steps_lanes) return std::make_unique<UpDown>(UpDown::for_fabric(topology, keep));
  auto minimal = std::make_unique<DragonflyPaths>(topology, keep);
  if (minimal->is_complete()) return minimal;
  return std::make_unique<UpDown>(UpDown::rooted({topology, keep}));
}

}  // namespace inflight
