#pragma once

#include <map>
#include <vector>

#include "traces/replay_config.h"

namespace inflight {

/// Gives jobs their GPUs, one job after another. GPUs are numbered node by node.
class Placer {
 public:
  /// `nodes` is how many the fabric has, or zero if it is to be fitted.
  Placer(int gpus_per_node, int nodes, std::uint64_t seed)
      : gpus_per_node_(gpus_per_node), nodes_(nodes), seed_(seed) {}

  /// Keeps a node from jobs that do not ask for it.
  void reserve(int node) { taken_.try_emplace(node, 0); }

  /// Each rank's GPU. `captured` has each rank's host, or is empty. Throws InputError.
  std::vector<int> place(int ranks, const ReplayConfig& config, const std::vector<int>& captured);

 private:
  std::vector<int> choose_nodes(int count, const ReplayConfig& config, bool is_random);
  bool has_room(int node) { return taken_[node] < gpus_per_node_; }

  int gpus_per_node_;
  int nodes_;
  std::uint64_t seed_;
  std::map<int, int> taken_;  ///< GPUs, by node.
};

}  // namespace inflight
