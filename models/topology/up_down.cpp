#include "models/topology/up_down.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/base/containers.h"

namespace inflight {
namespace {

using Link = SwitchGraph::Link;

constexpr int kFar = 1 << 20;

bool joins_only_different_levels(const SwitchGraph& graph, const std::vector<int>& levels) {
  for (int at = 0; at < graph.size(); ++at) {
    for (const Link& link : graph.links[at]) {
      if (levels[at] >= 0 && levels[link.peer] == levels[at]) return false;
    }
  }
  return true;
}

/// Labels each switch with the first top-level switch above it. Spines that share their cores then
/// sort alike in every pod, whatever they are called.
std::vector<int> planes_of(const SwitchGraph& graph, const std::vector<int>& levels) {
  std::vector<int> from_the_top(graph.size());
  std::iota(from_the_top.begin(), from_the_top.end(), 0);
  std::sort(from_the_top.begin(), from_the_top.end(),
            [&](int a, int b) { return levels[a] > levels[b]; });
  std::vector<int> planes(graph.size(), kFar);
  for (const int at : from_the_top) {
    for (const Link& link : graph.links[at]) {
      if (levels[link.peer] > levels[at]) planes[at] = std::min(planes[at], planes[link.peer]);
    }
    if (planes[at] == kFar) planes[at] = at;
  }
  return planes;
}

int least(const std::vector<Link>& links, const std::vector<int>& hops) {
  int found = kFar;
  for (const Link& link : links) found = std::min(found, hops[link.peer]);
  return found;
}

}  // namespace

UpDown::UpDown(SwitchGraph graph, const std::vector<int>& heights)
    : graph_(std::move(graph)),
      ups_(graph_.size()),
      downs_(graph_.size()),
      parts_(graph_.parts()),
      part_of_(graph_.size()),
      descent_(graph_.size()),
      hops_(graph_.size()) {
  const auto is_below = [&](int a, int b) {
    return std::pair(heights[a], a) < std::pair(heights[b], b);
  };
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    std::sort(parts_[part].begin(), parts_[part].end(), is_below);
    for (const int at : parts_[part]) {
      part_of_[at] = static_cast<int>(part);
      for (const Link& link : graph_.links[at]) {
        (is_below(at, link.peer) ? ups_ : downs_)[at].push_back(link);
      }
    }
  }
}

UpDown UpDown::for_fabric(const Topology& topology, const SwitchGraph::Filter& keep) {
  // Levels count cables that are down too, so that a failure does not reorder the switches.
  const SwitchGraph whole(topology, any_cable);
  const std::vector<int> levels = whole.levels();
  SwitchGraph graph(topology, keep);
  graph.interleave(planes_of(whole, levels));
  if (joins_only_different_levels(whole, levels)) {
    UpDown by_level(graph, levels);
    if (by_level.has_switch_above_all_leaves() ||
        (!topology.may_multicast && by_level.has_switch_above_any_two_leaves()))
      return by_level;
  }
  return rooted(std::move(graph));
}

UpDown UpDown::rooted(SwitchGraph graph) {
  // With a fully cabled leaf as the root, every shortest path between a tree's leaves is legal.
  const auto is_worse_root = [&](int a, int b) {
    return std::pair(graph.gpu_hcas[a], graph.links[a].size()) <
           std::pair(graph.gpu_hcas[b], graph.links[b].size());
  };
  std::vector<int> roots;
  for (const std::vector<int>& part : graph.parts()) {
    roots.push_back(*std::max_element(part.begin(), part.end(), is_worse_root));
  }
  std::vector<int> heights = graph.distances_from(roots);
  for (int& height : heights) height = -height;
  return {std::move(graph), heights};
}

bool UpDown::has_switch_above_all_leaves() const {
  std::vector<int> reached_from(graph_.size(), -1);
  for (const std::vector<int>& part : parts_) {
    const auto is_leaf = [&](int at) { return !graph_.hcas[at].empty(); };
    const auto leaves = count_if(part, is_leaf);
    const auto is_above_all = [&](int top) {
      std::vector<int> below{top};
      for (std::size_t next = 0; next < below.size(); ++next) {
        for (const Link& link : downs_[below[next]]) {
          if (std::exchange(reached_from[link.peer], top) != top) below.push_back(link.peer);
        }
      }
      return count_if(below, is_leaf) == leaves;
    };
    if (std::none_of(part.rbegin(), part.rend(), is_above_all)) return false;
  }
  return true;
}

bool UpDown::has_switch_above_any_two_leaves() {
  const std::vector<int> leaves = graph_.leaves();
  return all_of(leaves, [&](int to) {
    find_ports_toward(to, [](int, const std::vector<std::uint8_t>&) {});
    return all_of(leaves,
                  [&](int from) { return part_of_[from] != part_of_[to] || hops_[from] < kFar; });
  });
}

void UpDown::measure_descents(const std::vector<int>& targets) {
  const std::vector<int>& part = parts_[part_of_[targets[0]]];
  for (const int at : part) descent_[at] = kFar;
  for (const int target : targets) descent_[target] = 0;
  for (const int at : part) {
    if (descent_[at] == kFar) continue;
    for (const Link& link : ups_[at]) {
      descent_[link.peer] = std::min(descent_[link.peer], descent_[at] + 1);
    }
  }
}

void UpDown::find_ports_toward(int leaf, const Sink& sink) { find_ports_toward_any({leaf}, sink); }

void UpDown::find_ports_toward_any(const std::vector<int>& targets, const Sink& sink) {
  measure_descents(targets);
  const std::vector<int>& part = parts_[part_of_[targets[0]]];
  std::vector<std::uint8_t> ports;
  for (auto next = part.rbegin(); next != part.rend(); ++next) {
    const int at = *next;
    const bool descends = descent_[at] != kFar;
    hops_[at] = descends ? descent_[at] : std::min(kFar, least(ups_[at], hops_) + 1);
    if (hops_[at] == 0 || hops_[at] == kFar) continue;
    const std::vector<int>& onward = descends ? descent_ : hops_;
    const int nearer = hops_[at] - 1;
    ports.clear();
    for (const Link& link : descends ? downs_[at] : ups_[at]) {
      if (onward[link.peer] == nearer) ports.push_back(link.port);
    }
    sink(at, ports);
  }
}

std::vector<UpDown::Branch> UpDown::span(const std::vector<int>& ends, std::size_t variant) {
  const std::vector<int>& part = parts_[part_of_[ends[0]]];
  std::vector<int> depths(graph_.size(), 0);
  for (const int end : ends) {
    measure_descents({end});
    for (const int at : part) depths[at] = std::max(depths[at], descent_[at]);
  }
  std::vector<int> roots;
  for (const int at : part) {
    if (!roots.empty() && depths[at] < depths[roots[0]]) roots.clear();
    if (roots.empty() || depths[at] == depths[roots[0]]) roots.push_back(at);
  }
  const int root = roots[variant % roots.size()];

  std::vector<int> from_root(graph_.size(), kFar);
  from_root[root] = 0;
  for (auto at = part.rbegin(); at != part.rend(); ++at) {
    from_root[*at] = std::min(from_root[*at], least(ups_[*at], from_root) + 1);
  }
  std::vector<Branch> branches;
  std::vector<bool> joined(graph_.size(), false);
  joined[root] = true;
  for (int at : ends) {
    while (!joined[at]) {
      joined[at] = true;
      const Link& up = *find_if(
          ups_[at], [&](const Link& link) { return from_root[link.peer] == from_root[at] - 1; });
      branches.push_back({at, up.port});
      at = up.peer;
    }
  }
  return branches;
}

}  // namespace inflight
