#pragma once

#include <string>

#include "models/hca/hca_config.h"
#include "models/link/link_config.h"
#include "models/sharp/sharp_config.h"
#include "models/switch/switch_config.h"
#include "models/topology/topology.h"

namespace inflight {

/// A whole fabric. The fields are explained in declare().
struct FabricConfig {
  FabricConfig();
  void declare(Settings& settings);

  /// How one tier's cables differ from `link`.
  struct Cables {
    BitRate rate;
    Length length;
  };

  /// The link at a port, once the fabric is planned.
  LinkConfig link_at(const Topology::Port& port) const;
  /// The longest packet that any lane can carry.
  Bytes largest_packet() const;
  /// Known once the fabric is planned.
  bool has_switches() const { return shape.has_switches; }

  TopologyConfig shape;
  std::string file_rates;
  std::string routing;
  bool allow_credit_loops;
  std::string faults;
  double failed_uplinks;
  std::int64_t failure_seed;
  Time reroute_delay;
  bool check_links;
  LinkConfig link;
  Cables uplink;
  Cables core;
  SwitchConfig switches;
  SharpConfig sharp;
  HcaConfig hca;
};

}  // namespace inflight
