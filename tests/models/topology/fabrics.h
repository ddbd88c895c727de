#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "models/base/settings.h"
#include "models/base/text.h"
#include "models/topology/generator.h"
#include "models/topology/routes.h"

namespace inflight::testing {

/// From words such as "topology=rail nodes=64". A key without a section is in "fabric".
inline TopologyConfig config_of(const std::string& assignments) {
  TopologyConfig config;
  Settings settings;
  config.declare(settings);
  for (const std::string& word : split(assignments, " ")) {
    settings.assign(word.find('.') < word.find('=') ? word : "fabric." + word);
  }
  return config;
}

inline Topology planned(const std::string& assignments, const TopologyLimits& limits = {}) {
  TopologyConfig config = config_of(assignments);
  std::vector<std::string> warnings;
  return plan_topology(config, limits, warnings);
}

inline int device_named(const Topology& topology, const std::string& name) {
  for (int device = 0; device < topology.size(); ++device) {
    if (topology.devices[device].name == name) return device;
  }
  throw std::out_of_range("no device is called " + name);
}

/// Each port of a device as "3>leaf0.5": its number, the far device and the far port's number.
inline std::vector<std::string> cables_of(const Topology& topology, const std::string& name) {
  std::vector<std::string> cables;
  for (const Topology::Port& port : topology.devices[device_named(topology, name)].ports) {
    const Topology::Device& far = topology.devices[port.device];
    cables.push_back(std::to_string(port.number) + ">" + far.name + "." +
                     std::to_string(far.ports[port.port].number));
  }
  return cables;
}

/// A device, and the index of one of its ports.
using Output = std::pair<int, int>;

/// The switches' outputs that the tables take a packet through. Throws if it does not arrive.
inline std::vector<Output> path_of(const Topology& topology, const Routes& routes, int from,
                                   int to) {
  std::vector<Output> path;
  for (int device = topology.devices[from].ports[0].device; device != to;) {
    if (!topology.is_switch(device) || path.size() > topology.devices.size()) {
      throw std::logic_error("the route goes astray");
    }
    const int index = routes.port(device, to);
    const Topology::Port& port = topology.devices[device].ports.at(index);
    if (!port.up) throw std::logic_error("the route takes a cable that is down");
    path.emplace_back(device, index);
    device = port.device;
  }
  return path;
}

}  // namespace inflight::testing
