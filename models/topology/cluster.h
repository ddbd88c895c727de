#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/topology/topology.h"

namespace inflight {

/// What a cluster file holds, before it is decided which HCAs serve GPUs.
struct Cluster {
  struct Hca {
    int index;           ///< Among the devices.
    std::string device;  ///< What its host calls it, with the port if the adapter has several.
  };

  struct Host {
    std::string name;
    std::vector<Hca> hcas;  ///< In the order of their names.
  };

  std::string path;
  Topology cabling;         ///< Every HCA and switch, each kind in the order of its names.
  std::vector<Host> hosts;  ///< In the order of their names.
  std::vector<std::string> warnings;
};

/// Reads any output of ibnetdiscover that has cables. Throws InputError.
std::shared_ptr<const Cluster> read_cluster(const std::string& path);

/// How many compute HCAs the cluster's GPU hosts have. Their number of GPUs, `gpus`, decides the
/// matter if a host's other HCAs are as many and as fast as its compute HCAs.
int count_rails(const Cluster& cluster, int gpus = 0);

/// The cluster as nodes of `rails` HCAs. Throws InputError if no host has that many.
Topology cluster_topology(const Cluster& cluster, int rails, std::vector<std::string>& warnings);

}  // namespace inflight
