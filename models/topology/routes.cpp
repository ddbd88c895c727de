#include "models/topology/routes.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/topology/topology_shapes.h"

#include "models/base/text.h"

namespace inflight {
namespace {

/// A list that holds only `port`, or an empty list for kNone.
const std::vector<std::uint8_t>& only(int port) {
  static const std::vector<std::vector<std::uint8_t>> lists = [] {
    std::vector<std::vector<std::uint8_t>> all(Routes::kNone + 1);
    for (int each = 0; each < Routes::kNone; ++each) all[each] = {static_cast<std::uint8_t>(each)};
    return all;
  }();
  return lists[port];
}

/// Follows routes, visiting each switch only once for each destination.
class RouteWalker {
 public:
  RouteWalker(const Topology& topology, const Routes& routes)
      : topology_(topology), routes_(routes), passed_by_(topology.size(), -1) {}

  void head_for(int hca) {
    hca_ = hca;
    first_walk_ = walk_ + 1;
  }

  /// What goes wrong from a device on; empty if the route arrives.
  std::string problem_from(int device) {
    ++walk_;
    while (topology_.is_switch(device)) {
      if (passed_by_[device] == walk_) return "the route circles through " + name(device);
      if (passed_by_[device] >= first_walk_) return "";
      passed_by_[device] = walk_;
      const int index = routes_.port(device, hca_);
      if (index == Routes::kNone) return name(device) + " has no route to it";
      const Topology::Port& port = topology_.devices[device].ports.at(index);
      if (!port.up) {
        return fmt::format("the route takes {}.port{}, whose cable is down", name(device),
                           port.number);
      }
      device = port.device;
    }
    return device == hca_ ? "" : "the route ends at " + name(device);
  }

 private:
  const std::string& name(int device) const { return topology_.devices[device].name; }

  const Topology& topology_;
  const Routes& routes_;
  std::vector<std::int64_t> passed_by_;  ///< The latest walk, by device.
  std::int64_t walk_ = 0;
  std::int64_t first_walk_ = 0;
  int hca_ = 0;
};

}  // namespace

Routes::Routes(const Topology& topology)
    : hcas_(topology.hcas),
      switches_(topology.size() - topology.hcas),
      ports_(hcas_ * switches_, kNone) {}

const std::vector<std::uint8_t>& Routes::choices(int device, int hca) const {
  const int entry_port = port(device, hca);
  if (entry_port == kNone || !has_choices()) return only(entry_port);
  const int at = device - hcas_;
  const std::vector<std::uint8_t>& list = lists_[at][list_ids_[leaf_of_[hca] * switches_ + at]];
  return list.size() > 1 ? list : only(entry_port);
}

void assign_lids(Topology& topology) {
  if (topology.size() > kLastUnicastLid) {
    throw InputError(fmt::format("{} devices need more than a subnet's {} LIDs; lower fabric.nodes",
                                 topology.size(), kLastUnicastLid));
  }
  std::vector<bool> taken(kLastUnicastLid + 1, false);
  for (const Topology::Device& device : topology.devices) taken[device.lid] = true;
  Lid next = 1;
  for (Topology::Device& device : topology.devices) {
    if (device.lid != 0) continue;
    while (taken[next]) ++next;
    device.lid = next++;
  }
}

std::string find_unreachable(const Topology& topology, const Routes& routes) {
  if (topology.hcas < 2) return "";
  const auto describe = [&](int from, int to, const std::string& problem) {
    return fmt::format("{} cannot reach {}: {}", topology.devices[from].name,
                       topology.devices[to].name, problem);
  };
  // The HCAs of a leaf take the same routes, so one of them is checked.
  std::vector<std::pair<int, int>> senders;
  std::vector<bool> has_sender(topology.size(), false);
  for (int hca = 0; hca < topology.hcas; ++hca) {
    const Topology::Port& port = topology.devices[hca].ports[0];
    if (!port.up) return describe(hca, hca == 0 ? 1 : 0, "its own cable is down");
    if (!has_sender[port.device]) senders.emplace_back(hca, port.device);
    has_sender[port.device] = true;
  }
  RouteWalker walker(topology, routes);
  for (int to = 0; to < topology.hcas; ++to) {
    walker.head_for(to);
    for (auto [from, first_hop] : senders) {
      if (from == to) {
        for (const Topology::Port& port : topology.devices[first_hop].ports) {
          if (port.device != to && !topology.is_switch(port.device)) from = port.device;
        }
        if (from == to) continue;
      }
      const std::string problem = walker.problem_from(first_hop);
      if (!problem.empty()) return describe(from, to, problem);
    }
  }
  return "";
}

std::string describe_detours(const Topology& topology, const Routes& routes) {
  std::int64_t detours = 0;
  int max_extra = 0;
  for (int to = 0; to < topology.hcas; ++to) {
    const std::vector<int> distances = topology.distances_from(to);
    for (int from = 0; from < topology.hcas; ++from) {
      if (from == to) continue;
      int hops = 1;
      for (int at = topology.port({from, 0}).device; at != to; ++hops)
        at = topology.port({at, routes.port(at, to)}).device;
      detours += hops > distances[from] ? 1 : 0;
      max_extra = std::max(max_extra, hops - distances[from]);
    }
  }
  if (detours == 0) return "";
  return fmt::format(
      "{} of the {} routes are longer than the shortest path, by up to {}, since up*/down* routing "
      "avoids the turns that could deadlock",
      detours, std::int64_t{topology.hcas} * (topology.hcas - 1), counted(max_extra, "hop"));
}

}  // namespace inflight
