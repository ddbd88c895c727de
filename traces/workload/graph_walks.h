#pragma once

#include <cstdint>
#include <queue>
#include <unordered_set>
#include <vector>

#include "models/base/containers.h"

// Nodes are numbered from 0, and `parents_of(node)` lists those that a node follows.
namespace inflight {

/// Each node comes after its parents, and otherwise by `priority_of` (the lowest first) and then by
/// number. Nodes in and behind a cycle are left out.
template <class ParentsOf, class PriorityOf>
std::vector<int> topological_order(std::size_t nodes, const ParentsOf& parents_of,
                                   const PriorityOf& priority_of) {
  using Entry = std::pair<std::int64_t, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  std::vector<std::vector<int>> children(nodes);
  std::vector<int> blockers(nodes);
  for (int node = 0; node < static_cast<int>(nodes); ++node) {
    for (const int parent : parents_of(node)) children[parent].push_back(node);
    blockers[node] = static_cast<int>(parents_of(node).size());
    if (blockers[node] == 0) ready.emplace(priority_of(node), node);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    for (const int child : children[order.back()]) {
      if (--blockers[child] == 0) ready.emplace(priority_of(child), child);
    }
  }
  return order;
}

/// The cycle that `node` waits behind. Each of its nodes waits for the next.
template <class BlockerOf>
std::vector<int> cycle_behind(int node, const BlockerOf& blocker_of) {
  std::vector<int> path;
  for (std::unordered_set<int> seen; seen.insert(node).second; node = blocker_of(node))
    path.push_back(node);
  path.erase(path.begin(), std::find(path.begin(), path.end(), node));
  return path;
}

/// A cycle among the nodes that an incomplete topological `order` has left out.
template <class ParentsOf>
std::vector<int> cycle_outside(const std::vector<int>& order, std::size_t nodes,
                               const ParentsOf& parents_of) {
  std::vector<bool> is_blocked(nodes, true);
  for (const int node : order) is_blocked[node] = false;
  const auto first = std::find(is_blocked.begin(), is_blocked.end(), true) - is_blocked.begin();
  return cycle_behind(static_cast<int>(first), [&](int node) {
    return *find_if(parents_of(node), [&](int parent) -> bool { return is_blocked[parent]; });
  });
}

}  // namespace inflight
