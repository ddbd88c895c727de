#pragma once

#include <string>
#include <vector>

#include "models/link/wire_format.h"
#include "models/topology/topology_config.h"

namespace inflight {

/// Which settings a cable follows.
enum class Tier {
  Host,    ///< An HCA's.
  Uplink,  ///< Between a leaf and a spine, within a dragonfly's group, or in a file.
  Core,    ///< Between a spine and a core switch, or between a dragonfly's groups.
};

/// One end of a cable.
struct CableEnd {
  int device = 0;
  int port = 0;  ///< An index into the device's ports.
};

/// Devices and cables. The first `hcas` devices are HCAs with one port each, node by node, and the
/// rest are switches.
struct Topology {
  /// A cabled port, and the far end of its cable. Ports are indexed from 0 without holes.
  struct Port {
    int device;
    int port;
    int number;  ///< This port's, as printed on the chassis: from 1, with holes in a real cluster.
    Tier tier;
    BitRate rate = 0;  ///< From a file; otherwise 0.
    bool up = true;    ///< The same at both ends.
  };

  struct Device {
    std::string name;  ///< Unique, and only letters, digits, '_' and '-'.
    std::vector<Port> ports;
    Lid lid = 0;             ///< From a file; otherwise 0, until the subnet manager assigns one.
    std::uint64_t guid = 0;  ///< From a file: a switch's own, or that of an HCA's port.
  };

  struct RailHca {
    int hca;
    int rail;
  };

  /// A node of a cluster file. Unlike built-in nodes, these may differ in their number of HCAs.
  struct Host {
    int first_hca = 0;           ///< Its HCAs in use run from here to the next host's.
    std::vector<RailHca> rails;  ///< See nearest_hca().
    std::vector<int> spare;      ///< Its other HCAs, which come after those of all nodes.
  };

  int hcas = 0;
  int hcas_per_node = 1;
  std::vector<Host> hosts;     ///< Empty unless the topology is from a file.
  int hosts_without_gpus = 0;  ///< The last of `hosts`: storage, login and management servers.
  int spare_hcas = 0;          ///< The last of the HCAs. They are cabled, and carry no work.
  /// In a dragonfly, a packet that enters a switch by a Core port and leaves by an Uplink port
  /// moves to the next lane, which breaks the cycles. It stays there, and never steps twice.
  bool steps_lanes = false;
  /// A multicast tree needs a switch above all its members. Routes that need not leave room for one
  /// can use more of a badly damaged tree.
  bool may_multicast = true;
  std::vector<Device> devices;
  std::string shape;  ///< In words: "in a fat tree of 2 leaves and 8 spines".

  int size() const { return static_cast<int>(devices.size()); }
  bool is_switch(int device) const { return device >= hcas; }

  const Port& port(const CableEnd& end) const { return devices.at(end.device).ports.at(end.port); }
  CableEnd far_end(const CableEnd& end) const { return {port(end).device, port(end).port}; }
  std::string port_name(const CableEnd& end) const;  ///< "port3".
  std::string port_path(const CableEnd& end) const;  ///< "leaf0.port3".
  std::vector<CableEnd> ports_of(int device) const;
  std::vector<CableEnd> all_ports() const;

  int nodes() const;
  int gpu_nodes() const { return nodes() - hosts_without_gpus; }
  /// With `node` equal to nodes(), the end of the last node's HCAs.
  int first_hca_of(int node) const;
  /// A node's HCA on that rail, or if it has none there, the one that stands in for it.
  RailHca nearest_hca(int node, int rail) const;
  int node_of(int hca) const;

  /// Adds a device, which is a switch once all HCAs are there. Returns its index.
  int add(std::string name);
  /// Joins the next free port of each device. Throws InputError unless they are two that exist.
  void cable(int first, int second, Tier tier = Tier::Uplink);
  /// Cables all HCAs of a node to one switch.
  void attach_node(int node, int to);
  /// Takes the cable at a port down, or brings it up, at both ends.
  void set_cable_up(int device, int port, bool up);

  /// Each device's distance from `origin` over cables that are up, or -1. No path crosses an HCA.
  std::vector<int> distances_from(int origin) const;
};

/// For a heading: "16 nodes in a fat tree of 2 leaves and 8 spines".
std::string describe_topology(const TopologyConfig& config, const Topology& topology);

}  // namespace inflight
