#include "traces/formats/nccl/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

namespace inflight::nccl {
namespace {

/// Each member's node, or nothing if the positions do not add up. NCCL numbers a node's ranks in
/// ascending order, so local rank k belongs to a node that has k ranks so far.
std::vector<int> nodes_by_position(const Job& job, const Communicator& world, int count) {
  struct Node {
    std::string_view host;
    int size = 0;
    int taken = 0;
  };
  std::vector<Node> nodes;
  std::vector<int> unfilled;
  std::vector<int> found;
  for (const auto& [member, gpu] : world.members) {
    const auto known = world.positions.find(member);
    if (known == world.positions.end()) return {};
    NodePosition position = known->second;
    if (position.local_ranks == 0) {
      // Launchers fill a node before the next.
      position.local_ranks = std::max(world.size / count, 1);
      position.local_rank = member % position.local_ranks;
    }
    const std::string_view host = job.gpus[gpu].host;
    if (position.local_rank == 0) {
      unfilled.push_back(static_cast<int>(nodes.size()));
      nodes.push_back({host, position.local_ranks});
    }
    const auto first_fit = [&](bool by_name) {
      return std::find_if(unfilled.begin(), unfilled.end(), [&](int index) {
        const Node& node = nodes[index];
        return node.size == position.local_ranks && node.taken == position.local_rank &&
               (!by_name || node.host == host);
      });
    };
    auto chosen = first_fit(true);
    if (chosen == unfilled.end()) chosen = first_fit(false);
    if (chosen == unfilled.end()) return {};
    found.push_back(*chosen);
    if (++nodes[*chosen].taken == position.local_ranks) unfilled.erase(chosen);
  }
  return static_cast<int>(nodes.size()) == count ? found : std::vector<int>{};
}

/// NCCL refuses two ranks on one GPU, so those with one host name and bus id are on several hosts.
void separate_by_device(Job& job, const std::vector<int>& ranks) {
  std::map<int, Gpu*> by_rank;
  for (std::size_t gpu = 0; gpu < ranks.size(); ++gpu) by_rank[ranks[gpu]] = &job.gpus[gpu];
  std::map<std::pair<std::string, std::int64_t>, int> users;
  for (const auto& [rank, gpu] : by_rank) {
    if (const int ordinal = ++users[{gpu->host, gpu->place}]; ordinal > 1)
      gpu->host += fmt::format(" #{}", ordinal);
  }
}

}  // namespace

void name_hosts(Job& job, const std::vector<int>& ranks, const Communicator* world) {
  if (world != nullptr && !world->positions.empty()) {
    const int count = world->positions.begin()->second.nodes;
    std::set<std::string_view> names;
    for (const Gpu& gpu : job.gpus) names.insert(gpu.host);
    if (static_cast<int>(names.size()) == count) return;
    if (const std::vector<int> nodes = nodes_by_position(job, *world, count); !nodes.empty()) {
      auto node = nodes.begin();
      for (const auto& [member, gpu] : world->members)
        job.gpus[gpu].host = fmt::format("node {}", *node++);
      return;
    }
  }
  separate_by_device(job, ranks);
}

}  // namespace inflight::nccl
