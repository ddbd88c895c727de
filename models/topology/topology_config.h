#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/base/units.h"

namespace inflight {

class Settings;
struct Cluster;

/// The shape of a fabric. The fields are explained in declare().
struct TopologyConfig {
  TopologyConfig();
  void declare(Settings& settings);

  /// Whether a setting that only a fat tree has is off its default.
  bool describes_a_tree() const;
  /// Whether the planned topology reads that setting.
  bool uses(std::string_view key) const;

  std::string topology;
  std::int64_t nodes;
  std::int64_t hcas_per_node;
  std::int64_t nodes_per_leaf;
  std::int64_t spines;
  std::int64_t links_per_spine;
  double oversubscription;
  std::int64_t levels;
  std::int64_t leaves_per_pod;
  double spine_oversubscription;
  std::int64_t groups;
  std::int64_t switches_per_group;
  std::int64_t global_links;
  std::string file;  ///< Empty for none.
  std::string lfts;  ///< Likewise.
  /// What `file` holds, if it has been read already: a pipe can be read only once. Not a setting.
  std::shared_ptr<const Cluster> cluster;
  // Planning copies these two from the TopologyGenerator.
  std::vector<std::string> used_keys;
  bool has_switches = true;
};

/// What the switches and links allow a topology.
struct TopologyLimits {
  std::int64_t ports = 64;  ///< Of a switch, before any is split.
  /// How many HCAs share one switch port. Their links run that many times slower.
  std::int64_t split = 1;
  double uplink_over_host_rate = 1;  ///< Of links as they run, after splitting.
  double core_over_uplink_rate = 1;
};

}  // namespace inflight
