#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "models/topology/cluster.h"

namespace inflight {

/// An HCA, and the signs that it serves storage or management instead of a GPU.
struct RankedHca {
  int index;
  const std::string* device;
  int leaf;
  /// The rate of the matching HCAs in other hosts, since one link may have trained badly.
  BitRate rate;
  /// Its rate or a name shows that it serves no GPU. The signs below only rank the other HCAs.
  bool is_service = false;
  int odd_leaf_signs = 0;   ///< In how many ways its leaf differs from the host's other leaves.
  int earlier_on_leaf = 0;  ///< The host's HCAs before it on the same leaf.
  /// How many HCAs of storage servers share a leaf with the HCAs that have this device name.
  int storage_neighbours = 0;

  auto signs() const {
    return std::tuple(is_service, -rate, odd_leaf_signs, earlier_on_leaf, storage_neighbours);
  }
  auto place() const { return std::tuple(leaf, rate, *device); }
};

struct RankedHost {
  const Cluster::Host* host;
  std::string family;           ///< Its name without the digits.
  std::vector<RankedHca> hcas;  ///< The most likely compute HCAs first.
  int width = 0;                ///< How many of them are not service HCAs.
  BitRate rate = 0;             ///< The rate of those HCAs.
  int leaves = 0;               ///< How many they are cabled to.
  bool is_service = false;      ///< By its name, its leaves' names, or its being unlike the others.
};

struct HostRanking {
  std::vector<RankedHost> hosts;  ///< In the cluster's order.
  int usual_width = 1;            ///< The width of the hosts that seem to have GPUs.
};

/// A cluster file does not say what a host or an HCA is for, so this goes by rates, cabling and
/// names. The result points into `cluster`.
HostRanking rank_hosts(const Cluster& cluster);

}  // namespace inflight
