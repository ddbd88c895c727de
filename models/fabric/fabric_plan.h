#pragma once

#include <string>
#include <vector>

#include "models/fabric/device_factory.h"
#include "models/fabric/fabric_config.h"
#include "models/fabric/faults.h"
#include "models/switch/buffer_policies.h"
#include "models/switch/input_queued/allocator.h"
#include "models/switch/port_selector.h"
#include "models/topology/generator.h"
#include "models/topology/routes.h"
#include "models/transport/congestion_control.h"

namespace inflight {

/// The policies that settings can name. Add your own before planning the fabric.
struct FabricPolicies {
  Registry<AllocatorMaker> allocators = standard_allocators();
  Registry<RoutingPolicy> routing = standard_routing_policies();
  Registry<CongestionControlMaker> congestion_controls = standard_congestion_controls();
  Registry<TopologyGenerator> topologies = standard_topologies();
  Registry<BufferPolicyMaker> buffer_policies = standard_buffer_policies();
  DeviceFactory devices;
};

/// All that can be known of a fabric before it is built. No SystemC.
struct FabricPlan {
  FabricConfig config;  ///< With a value for every "auto" that it uses.
  AllocatorMaker make_allocator;
  RoutingPolicy routing;
  CongestionControlMaker make_congestion_control;
  BufferPolicyMaker make_buffer_policy;
  DeviceFactory devices;
  Topology topology;
  Routes routes;
  std::vector<Fault> faults;
  /// About a fabric that can work, but not as its user may expect.
  std::vector<std::string> warnings;

  /// "16 nodes in a fat tree of 2 leaves and 8 spines, 400Gb/s".
  std::string describe() const;
  /// Throws InputError, naming the loop, if the routes and these trees can deadlock and the
  /// settings do not allow that. Returns a warning if they do.
  std::string check_credit_loops(const std::vector<MulticastTree>& multicast = {}) const;
};

/// Resolves the settings and checks them against each other. Throws InputError for a fabric that
/// cannot work. fabric.routing=auto is static unless the workload `asks_for_adaptive_routing`.
FabricPlan plan_fabric(const FabricConfig& config, const FabricPolicies& policies = {},
                       bool asks_for_adaptive_routing = false);

}  // namespace inflight
