#include "models/fabric/pause_cycle.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/base/text.h"
#include "models/switch/datapath.h"
#include "models/switch/switch.h"

namespace inflight {
namespace {

using Output = std::pair<int, int>;  // A device and its port.
using Waits = std::map<Output, std::vector<Output>>;

/// By switch, the ports that another switch has paused. A cycle cannot pass a switch that has none,
/// so those that lead to one are left out, which saves walking the queues of a mere incast.
std::map<int, std::vector<int>> suspects(const Topology& topology,
                                         const std::function<Switch*(int)>& switch_at,
                                         VirtualLane lane) {
  std::map<int, std::vector<int>> paused;
  for (int device = topology.hcas; device < topology.size(); ++device) {
    const Switch* const own = switch_at(device);
    for (int port = 0; own != nullptr && port < own->port_count(); ++port) {
      const Topology::Port& cable = topology.devices[device].ports[port];
      const LinkPort& output = own->link_port(port);
      if (output.egress().queues(lane).empty() || !output.flow_control().stands_paused(lane))
        continue;
      const Switch* const next = switch_at(cable.device);
      if (next != nullptr && next->link_port(cable.port).flow_control().is_pausing_peer(lane))
        paused[device].push_back(port);
    }
  }
  for (std::size_t before = 0; std::exchange(before, paused.size()) != paused.size();) {
    for (auto entry = paused.begin(); entry != paused.end();) {
      const std::vector<Topology::Port>& cables = topology.devices[entry->first].ports;
      const auto leads_out = [&](int port) { return paused.count(cables[port].device) == 0; };
      std::vector<int>& ports = entry->second;
      ports.erase(std::remove_if(ports.begin(), ports.end(), leads_out), ports.end());
      entry = ports.empty() ? paused.erase(entry) : std::next(entry);
    }
  }
  return paused;
}

/// Each output that stands paused, with the outputs that must move before its pause can end.
Waits paused_outputs(const Topology& topology, const std::function<Switch*(int)>& switch_at,
                     VirtualLane lane) {
  Waits waits;
  for (const auto& [device, ports] : suspects(topology, switch_at, lane)) {
    for (const int port : ports) {
      const Topology::Port& cable = topology.devices[device].ports[port];
      const Datapath& next = switch_at(cable.device)->datapath();
      for (const int output : next.outputs_holding(cable.port, lane))
        waits[{device, port}].emplace_back(cable.device, output);
    }
  }
  return waits;
}

void keep_hopeless(Waits& waits) {
  const auto can_move = [&](const Output& output) { return waits.count(output) == 0; };
  for (std::size_t before = 0; std::exchange(before, waits.size()) != waits.size();) {
    for (auto entry = waits.begin(); entry != waits.end();) {
      entry = std::any_of(entry->second.begin(), entry->second.end(), can_move) ? waits.erase(entry)
                                                                                : std::next(entry);
    }
  }
}

}  // namespace

std::string find_pause_cycle(const Topology& topology,
                             const std::function<Switch*(int)>& switch_at) {
  for (VirtualLane lane = 0; lane < kPriorities; ++lane) {
    Waits waits = paused_outputs(topology, switch_at, lane);
    keep_hopeless(waits);
    if (waits.empty()) continue;
    std::vector<Output> path{waits.begin()->first};
    while (std::count(path.begin(), path.end(), path.back()) == 1)
      path.push_back(waits.at(path.back()).front());
    std::vector<std::string> names;
    for (auto at = std::find(path.begin(), path.end(), path.back()); at != path.end(); ++at) {
      names.push_back(topology.port_path({at->first, at->second}));
    }
    return fmt::format(
        "a PFC deadlock on priority {}, where each port is paused until the next sends: {}", lane,
        join(names, " -> "));
  }
  return "";
}

}  // namespace inflight
