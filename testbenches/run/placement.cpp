#include "testbenches/run/placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/errors.h"
#include "models/base/random.h"
#include "models/base/text.h"

namespace inflight {

std::vector<int> Placer::choose_nodes(int count, const ReplayConfig& config, bool is_random) {
  std::vector<int> nodes;
  if (config.nodes != "auto") {
    nodes = parse_number_list(config.nodes);
  } else {
    for (int node = 0; static_cast<int>(nodes.size()) < count || (is_random && node < nodes_);
         ++node) {
      if (taken_.count(node) == 0) nodes.push_back(node);
    }
  }
  if (is_random) RandomStream(seed_, "placement", Chance::Placement).shuffle(nodes);
  return nodes;
}

std::vector<int> Placer::place(int ranks, const ReplayConfig& config,
                               const std::vector<int>& captured) {
  const std::string policy = lower_case(config.placement);
  std::vector<int> gpus;
  const auto take = [&](int node) {
    if (!has_room(node)) {
      throw InputError(
          fmt::format("replay.placement: node {} has no GPU left for rank {}; raise "
                      "node.gpus, which is {}, or choose another node",
                      node, gpus.size(), gpus_per_node_));
    }
    gpus.push_back(node * gpus_per_node_ + taken_[node]++);
  };

  if (is_number_list(policy)) {
    if (config.nodes != "auto")
      throw InputError("replay.placement already names each rank's node; leave replay.nodes out");
    for (const int node : parse_number_list(policy)) take(node);
    if (static_cast<int>(gpus.size()) != ranks) {
      throw InputError(fmt::format("replay.placement lists {}; give one for each of the {} ranks",
                                   counted(gpus.size(), "node"), ranks));
    }
    return gpus;
  }

  const bool is_as_captured = policy == "auto" && !captured.empty();
  const int count = is_as_captured ? *std::max_element(captured.begin(), captured.end()) + 1
                                   : static_cast<int>(divide_up(ranks, gpus_per_node_));
  const std::vector<int> nodes = choose_nodes(count, config, policy == "random");
  if (is_as_captured && static_cast<int>(nodes.size()) >= count) {
    for (const int host : captured) take(nodes[host]);
    return gpus;
  }
  std::size_t next = 0;
  for (std::size_t full = 0; static_cast<int>(gpus.size()) < ranks;) {
    if (full == nodes.size()) {
      throw InputError(
          fmt::format("replay.nodes has free GPUs for {} of the {} ranks, at {} a node; "
                      "list more nodes, or raise node.gpus",
                      gpus.size(), ranks, gpus_per_node_));
    }
    const bool fits = has_room(nodes[next]);
    if (fits) take(nodes[next]);
    full = fits ? 0 : full + 1;
    if (!fits || policy == "cyclic") next = (next + 1) % nodes.size();
  }
  return gpus;
}

}  // namespace inflight
