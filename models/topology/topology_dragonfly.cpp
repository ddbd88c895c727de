#include <fmt/core.h>

#include <algorithm>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "models/topology/topology_shapes.h"

namespace inflight {
namespace {

std::int64_t hcas_on_switch(const TopologyConfig& shape) {
  return shape.nodes_per_leaf * shape.hcas_per_node;
}

std::int64_t cables_on_switch(const TopologyConfig& shape) {
  return shape.switches_per_group - 1 + shape.global_links;
}

std::int64_t room_for_nodes(const TopologyConfig& shape) {
  return shape.groups * shape.switches_per_group * shape.nodes_per_leaf;
}

/// The global links that carry what a switch's HCAs can send.
std::int64_t balanced_global_links(const TopologyConfig& shape, const TopologyLimits& limits) {
  return links_to_carry(hcas_on_switch(shape),
                        limits.uplink_over_host_rate * limits.core_over_uplink_rate);
}

/// Fills in the rest for a size of group. A balanced dragonfly gives a switch as much bandwidth to
/// other groups as to its HCAs, and twice that within its group.
TopologyConfig with_group_of(std::int64_t switches, TopologyConfig shape,
                             const TopologyLimits& limits) {
  const bool is_framed =
      shape.nodes != kAuto && shape.groups != kAuto && shape.switches_per_group != kAuto;
  const bool is_sized_by_groups = shape.groups != kAuto || shape.switches_per_group != kAuto;
  shape.switches_per_group = switches;
  const auto balanced_hcas =
      static_cast<std::int64_t>(static_cast<double>(switches) / 2 * limits.uplink_over_host_rate);
  shape.nodes_per_leaf =
      given_or(shape.nodes_per_leaf,
               is_framed ? divide_up(shape.nodes, shape.groups * switches)
                         : std::max<std::int64_t>(1, balanced_hcas / shape.hcas_per_node));
  if (shape.nodes != kAuto) {
    const std::int64_t needed = divide_up(shape.nodes, switches * shape.nodes_per_leaf);
    shape.groups = given_or(shape.groups, std::max<std::int64_t>(2, needed));
  }
  const std::int64_t to_reach_all =
      is_sized_by_groups && shape.groups != kAuto ? divide_up(shape.groups - 1, switches) : 1;
  shape.global_links =
      given_or(shape.global_links, std::max(balanced_global_links(shape, limits), to_reach_all));
  shape.groups = given_or(shape.groups, switches * shape.global_links + 1);
  shape.nodes = given_or(shape.nodes, room_for_nodes(shape));
  return shape;
}

/// Empty if the shape can be built.
std::string problem_of(const TopologyConfig& shape, const TopologyLimits& limits) {
  if (shape.nodes > room_for_nodes(shape)) {
    return fmt::format(
        "{} groups of {} at {} a switch hold {} nodes, not {}; raise fabric.groups, "
        "fabric.switches_per_group or fabric.nodes_per_leaf",
        shape.groups, counted(shape.switches_per_group, "switch", "switches"),
        counted(shape.nodes_per_leaf, "node"), room_for_nodes(shape), shape.nodes);
  }
  if (const std::int64_t links = shape.switches_per_group * shape.global_links;
      links < shape.groups - 1) {
    return fmt::format(
        "{} nodes in {} groups need a cable from each group to {} others, but a group of {} has "
        "{}; raise fabric.global_links, fabric.switches_per_group or switch.ports",
        shape.nodes, shape.groups, shape.groups - 1,
        counted(shape.switches_per_group, "switch", "switches"), counted(links, "global link"));
  }
  if (!fits_switch(limits, hcas_on_switch(shape), cables_on_switch(shape))) {
    return fmt::format(
        "a dragonfly's switch with {}, {} and {} {}; raise switch.ports, or lower fabric.nodes, "
        "fabric.nodes_per_leaf, fabric.switches_per_group or fabric.global_links",
        counted(hcas_on_switch(shape), "HCA"), counted(shape.switches_per_group - 1, "local link"),
        counted(shape.global_links, "global link"),
        port_shortage(limits, hcas_on_switch(shape), cables_on_switch(shape)));
  }
  return "";
}

/// The size of group to try first.
std::int64_t preferred_group_size(const TopologyConfig& config, const TopologyLimits& limits) {
  if (config.nodes_per_leaf == kAuto) {
    return config.nodes == kAuto ? 2 * given_or(config.global_links, 2) : 2;
  }
  const std::int64_t balanced =
      2 * links_to_carry(hcas_on_switch(config), limits.uplink_over_host_rate);
  if (config.nodes == kAuto) return balanced;
  const std::int64_t switches = divide_up(config.nodes, config.nodes_per_leaf);
  if (config.groups != kAuto) return divide_up(switches, config.groups);
  return std::min(balanced, divide_up(switches, 2));
}

TopologyConfig choose_shape(const TopologyConfig& config, const TopologyLimits& limits) {
  const std::int64_t first =
      given_or(config.switches_per_group, preferred_group_size(config, limits));
  std::vector<std::int64_t> sizes{first};
  if (config.switches_per_group == kAuto) {
    for (std::int64_t size = first + 1; size <= limits.ports; ++size) sizes.push_back(size);
    for (std::int64_t size = first - 1; size >= 1; --size) sizes.push_back(size);
  }
  for (const std::int64_t size : sizes) {
    TopologyConfig shape = with_group_of(size, config, limits);
    if (problem_of(shape, limits).empty()) return shape;
  }
  // If more ports would be enough, report the lack of ports.
  TopologyLimits roomy = limits;
  roomy.ports = kMaxSwitchPorts;
  for (const std::int64_t size : sizes) {
    const TopologyConfig shape = with_group_of(size, config, limits);
    if (problem_of(shape, roomy).empty()) throw InputError(problem_of(shape, limits));
  }
  throw InputError(problem_of(with_group_of(first, config, limits), limits));
}

}  // namespace

Topology plan_dragonfly(TopologyRequest& request) {
  TopologyConfig& config = request.config;
  if (config.groups == kAuto && config.switches_per_group == kAuto &&
      config.global_links == kAuto) {
    config.nodes = given_or(config.nodes, kDefaultNodes);
  }
  config = choose_shape(config, request.limits);
  const int groups = static_cast<int>(config.groups);
  const int size = static_cast<int>(config.switches_per_group);

  Topology topology = request.start(config.groups * size);
  topology.steps_lanes = true;
  for (int index = 0; index < groups * size; ++index) {
    topology.add(fmt::format("group{}_switch{}", index / size, index % size));
  }
  for (int hca = 0; hca < topology.hcas; ++hca) {
    topology.cable(hca, topology.hcas + static_cast<int>(hca / hcas_on_switch(config)), Tier::Host);
  }
  for (int one = 0; one < groups * size; ++one) {
    for (int other = one + 1; other % size != 0; ++other) {
      topology.cable(topology.hcas + one, topology.hcas + other, Tier::Uplink);
    }
  }
  // A group deals its cables to its switches in turn, so those to one group leave from several.
  const int global_ports = size * static_cast<int>(config.global_links);
  const int per_pair = global_ports / (groups - 1);
  const auto gateway = [&](int from, int to, int cable) {
    const int others_before = (to - from + groups) % groups - 1;
    return topology.hcas + from * size + (others_before * per_pair + cable) % size;
  };
  for (int one = 0; one < groups; ++one) {
    for (int other = one + 1; other < groups; ++other) {
      for (int cable = 0; cable < per_pair; ++cable) {
        topology.cable(gateway(one, other, cable), gateway(other, one, cable), Tier::Core);
      }
    }
  }
  if (const int cabled = per_pair * (groups - 1); cabled < global_ports) {
    request.warnings.push_back(fmt::format(
        "only {} of a group's {} global links are cabled, so that every two groups share {}; with "
        "fabric.groups={} all would be",
        cabled, global_ports, counted(per_pair, "cable"), global_ports + 1));
  }
  topology.shape =
      fmt::format("in a dragonfly of {} groups of {}", groups, counted(size, "switch", "switches"));
  return topology;
}

}  // namespace inflight
