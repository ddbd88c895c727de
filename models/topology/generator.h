#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/base/registry.h"
#include "models/topology/topology.h"

namespace inflight {

/// What a generator works from.
struct TopologyRequest {
  /// A topology with the HCAs of all nodes and nothing else, to which the generator adds switches
  /// and cables. If fabric.nodes is still "auto", it becomes 8. Throws InputError if one subnet
  /// cannot hold the HCAs and that many `switches`.
  Topology start(std::int64_t switches = 0);

  TopologyConfig& config;  ///< The generator replaces each "auto" that it uses.
  const TopologyLimits& limits;
  std::vector<std::string>& warnings;
};

/// One value of fabric.topology. Whatever graph it builds gets routes that cannot deadlock.
struct TopologyGenerator {
  /// Throws InputError for settings that it cannot serve.
  std::function<Topology(TopologyRequest&)> build;
  /// The keys of TopologyConfig that it reads, beside fabric.nodes and node.hcas. A user who sets
  /// any other is warned that it has no effect.
  std::vector<std::string> keys = {};
  std::int64_t hcas_per_node = 1;  ///< For node.hcas=auto. A file says for itself.
  bool has_switches = true;

  bool reads_file() const;
};

/// Ours: "back_to_back", "single_switch", "fat_tree", "rail", "dragonfly" and "file".
const Registry<TopologyGenerator>& standard_topologies();

/// Runs the generator that the config names, and checks what it has built. Throws InputError.
/// Planning a planned config again gives the same topology.
Topology plan_topology(TopologyConfig& config, const TopologyLimits& limits,
                       std::vector<std::string>& warnings,
                       const Registry<TopologyGenerator>& generators = standard_topologies());

}  // namespace inflight
