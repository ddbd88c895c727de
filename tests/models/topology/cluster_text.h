#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "models/base/random.h"
#include "models/topology/topology.h"

namespace inflight::testing {

/// A cluster that prints itself as ibnetdiscover would.
class ClusterText {
 public:
  enum class Form { Plain, Ports, Grouped, Full, Progress, NameMap, TabsLost };
  static constexpr int kForms = 7;

  ClusterText() = default;

  /// A built-in topology. `describe` takes a node and the number of one of its HCAs.
  ClusterText(const Topology& topology, const std::function<std::string(int, int)>& describe) {
    for (int device = 0; device < topology.size(); ++device) {
      const bool is_switch = topology.is_switch(device);
      const int per_node = topology.hcas_per_node;
      nodes_.push_back({is_switch, is_switch ? topology.devices[device].name
                                             : describe(device / per_node, device % per_node)});
      for (const Topology::Port& port : topology.devices[device].ports)
        nodes_.back().cables[port.number] = {port.device, port.port + 1, "4xNDR"};
    }
  }

  /// A switch is added when it is first named.
  int switch_named(const std::string& name) {
    const auto found = std::find_if(nodes_.begin(), nodes_.end(), [&](const Node& node) {
      return node.is_switch && node.description == name;
    });
    if (found != nodes_.end()) return static_cast<int>(found - nodes_.begin());
    nodes_.push_back({true, name});
    return static_cast<int>(nodes_.size()) - 1;
  }

  void add_hca(const std::string& description, const std::string& leaf,
               const std::string& speed = "4xNDR", int ports = 1) {
    const int peer = switch_named(leaf);
    nodes_.push_back({false, description});
    for (int port = 0; port < ports; ++port)
      cable(static_cast<int>(nodes_.size()) - 1, peer, speed);
  }

  void add_cable(const std::string& one, const std::string& other) {
    const int first = switch_named(one);
    cable(first, switch_named(other), "4xNDR");
  }

  /// `seed` orders the records, and deals the GUIDs and LIDs.
  std::string print(Form form = Form::Plain, std::uint64_t seed = 1) {
    order_.resize(nodes_.size());
    std::iota(order_.begin(), order_.end(), 0);
    RandomStream(seed).shuffle(order_);
    std::string text = "[root@head ~]# ibnetdiscover\nibwarn: [71] mad_rpc: _do_madrpc failed\n";
    if (form == Form::Progress)
      text +=
          "DR path slid 0; dlid 0; 0,1 -> new Switch {0000000000200000} portnum 0 lid 0-0 \"\"\n";
    if (form == Form::Grouped) text += "\nChassis 1 (guid 0xa0)\n\n# Spine Nodes\n# Line Nodes\n";
    for (const int node : order_) text += form == Form::Ports ? rows(node) : record(node, form);
    if (form == Form::TabsLost) text.erase(std::remove(text.begin(), text.end(), '\t'), text.end());
    return text;
  }

 private:
  struct Cable {
    int peer;
    int port;
    std::string speed;
  };

  struct Node {
    bool is_switch;
    std::string description;
    std::map<int, Cable> cables = {};
  };

  void cable(int one, int other, const std::string& speed) {
    const int near = static_cast<int>(nodes_[one].cables.size()) + 1;
    const int far = static_cast<int>(nodes_[other].cables.size()) + (one == other ? 2 : 1);
    nodes_[one].cables[near] = {other, far, speed};
    nodes_[other].cables[far] = {one, near, speed};
  }

  int guid(int node, int port = 0) const {
    return 0x1000 + 0x100 * order_[node] + (nodes_[node].is_switch ? 0 : port);
  }
  int lid(int node, int port) const {
    return 1 + 2 * order_[node] + (nodes_[node].is_switch ? 0 : port - 1);
  }
  std::string id(int node) const {
    return fmt::format("\"{}-{:016x}\"", nodes_[node].is_switch ? 'S' : 'H', guid(node));
  }

  std::string record(int index, Form form) const {
    const Node& node = nodes_[index];
    std::string text = fmt::format("\nvendid=0x2c9\ndevid=0x1021\nsysimgguid={:#x}{}\n",
                                   guid(index), form == Form::Grouped ? "\t\t# Chassis 1" : "");
    // A node name map does not reach an adapter's own record.
    text += node.is_switch
                ? fmt::format("Switch\t65 {}\t\t# \"{}\" enhanced port 0 lid {} lmc 0\n", id(index),
                              node.description, lid(index, 0))
                : fmt::format("Ca\t2 {}\t\t# \"{}\"\n", id(index),
                              form == Form::NameMap ? "MT4129 ConnectX7   Mellanox Technologies"
                                                    : node.description);
    const auto port_text = [&](int of, int port) {
      if (!nodes_[of].is_switch) return fmt::format("[{}]({:x}) ", port, guid(of, port));
      return fmt::format("[{}]{}", port, form == Form::Grouped ? "[ext 7]" : "");
    };
    for (const auto& [port, cable] : node.cables) {
      text += fmt::format("{}\t{}{}\t\t# {}\"{}\" lid {} {}{}\n", port_text(index, port),
                          id(cable.peer), port_text(cable.peer, cable.port),
                          node.is_switch ? "" : fmt::format("lid {} lmc 0 ", lid(index, port)),
                          nodes_[cable.peer].description, lid(cable.peer, cable.port), cable.speed,
                          form == Form::Full ? " s=4 w=2 v=4" : "");
    }
    return text;
  }

  std::string rows(int index) const {
    const auto end = [&](int node, int port) {
      return fmt::format("{} {:5} {:2} {:#018x}", nodes_[node].is_switch ? "SW" : "CA",
                         lid(node, port), port, guid(node, port));
    };
    const Node& node = nodes_[index];
    std::string text =
        node.is_switch ? fmt::format("{} 4x ???{:36}'{}'\n", end(index, 200), "", node.description)
                       : "";
    for (const auto& [port, cable] : node.cables) {
      text +=
          fmt::format("{} {} {} - {} ( '{}' - '{}' )\n", end(index, port), cable.speed.substr(0, 2),
                      cable.speed.substr(2), end(cable.peer, cable.port), node.description,
                      nodes_[cable.peer].description);
    }
    return text;
  }

  std::vector<Node> nodes_;
  std::vector<int> order_;
};

}  // namespace inflight::testing
