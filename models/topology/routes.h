#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/topology/topology.h"

namespace inflight {

/// How each switch reaches each HCA. Switches are named by their device index, and ports by theirs.
class Routes {
 public:
  static constexpr int kNone = 0x100;

  Routes() = default;
  /// Tables without an entry.
  explicit Routes(const Topology& topology);

  /// The forwarding table's entry, or kNone.
  int port(int device, int hca) const { return ports_[entry(device, hca)]; }
  /// For tables that are read from a file, where each entry is the only choice.
  void set_port(int device, int hca, int port) {
    ports_[entry(device, hca)] = static_cast<std::uint16_t>(port);
  }

  /// The ports that are as good as the table's entry, including it. Any choice among them, at every
  /// switch, is free of deadlock. Within a switch, equal lists are the same object.
  const std::vector<std::uint8_t>& choices(int device, int hca) const;
  /// If not, every list of choices() holds the table's entry alone.
  bool has_choices() const { return !list_ids_.empty(); }

 private:
  friend class RouteBalancer;

  std::size_t entry(int device, int hca) const { return hca * switches_ + (device - hcas_); }

  int hcas_ = 0;
  std::size_t switches_ = 0;
  std::vector<std::uint16_t> ports_;
  /// The HCAs of one leaf share their choices, so these are kept by leaf.
  std::vector<int> leaf_of_;
  std::vector<std::uint16_t> list_ids_;                        ///< By leaf, then by switch.
  std::vector<std::vector<std::vector<std::uint8_t>>> lists_;  ///< By switch, then by id.
};

/// Gives every device that has none a LID.
void assign_lids(Topology& topology);

/// Balanced, deadlock-free routes over the cables that are up. Every two HCAs that those cables
/// join reach each other.
Routes route_topology(const Topology& topology);

/// OpenSM's own tables, for a topology read from a file. Throws InputError.
Routes read_forwarding_tables(const std::string& path, const Topology& topology);

/// A pair of HCAs without a route, and where it ends, in words; empty if all reach each other.
std::string find_unreachable(const Topology& topology, const Routes& routes);

/// How many routes are longer than the shortest path, in words; empty if none is. All must arrive.
std::string describe_detours(const Topology& topology, const Routes& routes);

/// For each device, the ports of a tree that spans `members`, which are HCAs. A switch copies a
/// packet to all of its ports but the one that it came by. Where cables that are down part the
/// members, each part gets a tree.
using MulticastTree = std::vector<std::vector<std::uint8_t>>;
MulticastTree plan_multicast(const Topology& topology, const std::vector<int>& members);

/// A cycle in the channel dependency graph, as the output ports that wait for each other in turn
/// ("leaf0.port5"); empty if there is none. It counts every one of choices() if `with_choices`.
std::vector<std::string> find_credit_loop(const Topology& topology, const Routes& routes,
                                          bool with_choices,
                                          const std::vector<MulticastTree>& multicast = {});

}  // namespace inflight
