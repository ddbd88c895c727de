#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "models/topology/topology.h"

namespace inflight {

/// Some of the cables between switches. Here a switch is named by its position among the
/// switches: its device index less the number of HCAs.
struct SwitchGraph {
  struct Link {
    int peer;
    std::uint8_t port;
  };
  using Filter = std::function<bool(const Topology::Port&)>;

  SwitchGraph(const Topology& topology, const Filter& keep);

  int size() const { return static_cast<int>(links.size()); }

  /// Each switch's distance from the nearest of `origins`, or -1.
  std::vector<int> distances_from(const std::vector<int>& origins) const;
  /// The sets of switches that these cables join.
  std::vector<std::vector<int>> parts() const;
  /// Switches with HCAs, in the order of their first.
  std::vector<int> leaves() const;
  /// The leaves that serve GPUs. A cluster may have other HCAs anywhere, even on its spines.
  std::vector<int> gpu_leaves() const;
  /// Each switch's height in a tree, or -1 if no cable joins it to a leaf.
  std::vector<int> levels() const;

  /// Orders each switch's links: one to every peer, by the peers' `keys`, then the second to every
  /// peer, and so on. Taking them in turn then spreads over peers first.
  void interleave(const std::vector<int>& keys);

  std::vector<std::vector<Link>> links;
  std::vector<std::vector<int>> hcas;  ///< On each switch, whether or not their cables are up.
  std::vector<int> gpu_hcas;           ///< How many of those serve GPUs.
};

inline bool any_cable(const Topology::Port& /*port*/) { return true; }
inline bool cable_is_up(const Topology::Port& port) { return port.up; }

/// The switch that an HCA's cable joins it to; negative if it is down or leads to another HCA.
int leaf_of(const Topology& topology, int hca);

/// A routing algorithm. It says which ports are safe and short; the balancer picks among them.
class PathFinder {
 public:
  /// Receives a switch and its usable ports, which replace any that it was given before. It is not
  /// called for a switch that has no path.
  using Sink = std::function<void(int, const std::vector<std::uint8_t>&)>;

  /// A cable of a tree, by the switch at its lower end.
  struct Branch {
    int child;
    int port;
  };

  virtual ~PathFinder() = default;
  virtual void find_ports_toward(int leaf, const Sink& sink) = 0;
  /// A tree that spans `ends`, which cables join, by turns that unicast may take too. `variant`
  /// picks among equally good roots.
  virtual std::vector<Branch> span(const std::vector<int>& ends, std::size_t variant) = 0;
};

/// Minimal paths for a dragonfly, unless it is too damaged for them. Up*/down* for all else.
std::unique_ptr<PathFinder> choose_path_finder(const Topology& topology,
                                               const SwitchGraph::Filter& keep);

}  // namespace inflight
