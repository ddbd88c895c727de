#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/fabric/topology_records.h"
#include "models/fabric/topology_shapes.h"

namespace inflight {
namespace {

using Kind = NodeRecord::Kind;
using Records = std::map<std::string, NodeRecord>;

/// A device to be: a switch, or one port of an adapter.
struct Candidate {
  const NodeRecord* record;
  std::vector<int> ports;  ///< The numbers of those that are kept.
  std::string name;

  bool is_switch() const { return record->kind == Kind::Switch; }
};

/// A switch with SHARP shows its aggregation node as an adapter on an inner port.
bool is_aggregation_node(const NodeRecord& record) {
  return record.kind == Kind::Adapter &&
         lower_case(record.description).find("aggregation node") != std::string::npos;
}

bool is_left_out(const NodeRecord& record) {
  return record.kind == Kind::Router || is_aggregation_node(record);
}

std::string safe_name(std::string_view text) {
  std::string name;
  for (const char letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-') {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (!name.empty() && name.back() == '_') name.pop_back();
  return name;
}

void make_names_unique(std::vector<Candidate>& candidates) {
  std::map<std::string, int> uses;
  for (const Candidate& each : candidates) ++uses[each.name];
  std::set<std::string> taken;
  for (Candidate& each : candidates) {
    if (uses[each.name] > 1) each.name += "_" + safe_name(each.record->id);
    while (!taken.insert(each.name).second) each.name += '_';
  }
}

/// HCAs first, each kind in the order of its names.
std::vector<Candidate> choose_devices(const Records& records) {
  std::vector<Candidate> candidates;
  for (const auto& [id, record] : records) {
    if (is_left_out(record)) continue;
    std::vector<int> ports;
    for (const auto& [port, link] : record.links) {
      const bool is_loopback_plug = link.peer == id && link.peer_port == port;
      if (!is_loopback_plug && !is_left_out(records.at(link.peer))) ports.push_back(port);
    }
    std::string name = safe_name(record.description);
    if (name.empty()) name = safe_name(id);
    if (name.empty()) name = "unnamed";
    if (record.kind == Kind::Switch) {
      candidates.push_back({&record, ports, name});
      continue;
    }
    for (const int port : ports) {
      candidates.push_back(
          {&record, {port}, ports.size() == 1 ? name : fmt::format("{}_port{}", name, port)});
    }
  }
  make_names_unique(candidates);
  std::map<std::tuple<bool, std::string, std::string>, const Candidate*> sorted;
  for (const Candidate& each : candidates) {
    sorted[{each.is_switch(), natural_key(each.name), each.name}] = &each;
  }
  std::vector<Candidate> devices;
  devices.reserve(sorted.size());
  for (const auto& [key, each] : sorted) devices.push_back(*each);
  return devices;
}

void add_devices(const std::string& path, const std::vector<Candidate>& devices,
                 Topology& topology) {
  std::map<int, int> owner_of_lid;
  for (const Candidate& each : devices) {
    const int index = topology.add(each.name);
    Topology::Device& device = topology.devices[index];
    const NodeRecord::Link* own =
        each.is_switch() ? nullptr : &each.record->links.at(each.ports[0]);
    device.lid = static_cast<Lid>(own != nullptr ? own->lid : each.record->lid);
    device.guid = own != nullptr ? own->guid : each.record->guid;
    if (own != nullptr) ++topology.hcas;
    if (device.lid == 0) continue;
    if (const auto [owner, is_new] = owner_of_lid.emplace(device.lid, index); !is_new) {
      throw InputError(fmt::format(
          "{}:{}: {} has LID {}, and so has {}; run ibnetdiscover again once the subnet manager "
          "has swept the fabric",
          path, own != nullptr ? own->line : each.record->line, device.name, device.lid,
          topology.devices[owner->second].name));
    }
  }
}

void add_cables(const std::string& path, const Records& records,
                const std::vector<Candidate>& devices, Topology& topology,
                std::vector<std::string>& warnings) {
  std::map<std::pair<const NodeRecord*, int>, std::pair<int, int>> places;
  for (int device = 0; device < topology.size(); ++device) {
    int index = 0;
    for (const int port : devices[device].ports) {
      places[{devices[device].record, port}] = {device, index++};
    }
  }
  std::set<int> without_rate;
  std::set<int> with_two_rates;
  for (int device = 0; device < topology.size(); ++device) {
    for (const int port : devices[device].ports) {
      const NodeRecord::Link& link = devices[device].record->links.at(port);
      const NodeRecord& peer = records.at(link.peer);
      const NodeRecord::Link& back = peer.links.at(link.peer_port);
      const auto [far_device, far_port] = places.at({&peer, link.peer_port});
      const auto [slower, faster] = std::minmax(link.rate, back.rate);
      if (faster == 0) without_rate.insert(std::min(link.line, back.line));
      if (slower != 0 && slower != faster) with_two_rates.insert(std::min(link.line, back.line));
      const bool joins_switches = topology.is_switch(device) && topology.is_switch(far_device);
      topology.devices[device].ports.push_back({far_device, far_port, port,
                                                joins_switches ? Tier::Uplink : Tier::Host,
                                                slower != 0 ? slower : faster});
    }
  }
  const auto warn = [&](const std::set<int>& lines, const char* what) {
    if (lines.empty()) return;
    warnings.push_back(fmt::format("{}:{}: for {}, {}", path, *lines.begin(),
                                   counted(static_cast<std::int64_t>(lines.size()), "cable"),
                                   what));
  };
  warn(without_rate, "no width and speed such as 4xNDR is given, so the link settings apply");
  warn(with_two_rates, "the two ends give different speeds, so the lower applies");
}

void report_left_out(const std::string& path, const Records& records,
                     std::vector<std::string>& warnings) {
  int routers = 0;
  int aggregation_nodes = 0;
  for (const auto& [id, record] : records) {
    routers += record.kind == Kind::Router ? 1 : 0;
    aggregation_nodes += is_aggregation_node(record) ? 1 : 0;
  }
  if (aggregation_nodes > 0) {
    warnings.push_back(fmt::format("{}: skipped {}; every modelled switch has its own", path,
                                   counted(aggregation_nodes, "SHARP aggregation node")));
  }
  if (routers > 0) {
    warnings.push_back(fmt::format("{}: skipped {}; only one subnet is modelled", path,
                                   counted(routers, "router")));
  }
}

}  // namespace

Topology read_ibnetdiscover(const std::string& path, std::vector<std::string>& warnings) {
  const Records records = read_node_records(path, warnings);
  const std::vector<Candidate> devices = choose_devices(records);
  Topology topology;
  add_devices(path, devices, topology);
  if (topology.hcas == 0) {
    throw InputError(fmt::format(
        "{}: has no cabled HCA; save the whole output of ibnetdiscover, with its 'Ca' records",
        path));
  }
  add_cables(path, records, devices, topology, warnings);
  report_left_out(path, records, warnings);
  topology.shape =
      fmt::format("in a cluster of {}, read from {}",
                  counted(topology.size() - topology.hcas, "switch", "switches"), path);
  return topology;
}

}  // namespace inflight
