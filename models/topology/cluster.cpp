#include "models/topology/cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/topology/hca_description.h"
#include "models/topology/topology_records.h"
#include "models/topology/topology_shapes.h"

namespace inflight {
namespace {

using Kind = NodeRecord::Kind;
using Records = std::map<std::string, NodeRecord>;

/// A future device of the topology: a switch, or one port of an adapter.
struct Candidate {
  const NodeRecord* record;
  std::vector<int> ports;  ///< The numbers of those that are kept.
  std::string name;
  HcaDescription described = {};

  bool is_switch() const { return record->kind == Kind::Switch; }
};

/// A switch with SHARP shows its aggregation node as an adapter on an inner port.
bool is_aggregation_node(const NodeRecord& record) {
  return record.kind == Kind::Adapter &&
         contains(lower_case(record.description), "aggregation node");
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

/// A node name map renames an adapter only where a switch's record mentions it. The mapped name is
/// used, unless the adapter's own says more about its host.
const std::string& description_of(const NodeRecord& adapter, int port, const Records& records) {
  const NodeRecord::Link& link = adapter.links.at(port);
  const std::string& mapped = records.at(link.peer).links.at(link.peer_port).peer_description;
  if (mapped.empty() || mapped == adapter.description) return adapter.description;
  const auto detail = [](const std::string& text) {
    const HcaDescription parts = parse_hca_description(text);
    return parts.host.empty() ? 0 : (parts.device.empty() ? 1 : 2);
  };
  return detail(mapped) >= detail(adapter.description) ? mapped : adapter.description;
}

std::string name_from(const std::string& description, const std::string& id) {
  std::string name = safe_name(description);
  if (name.empty()) name = safe_name(id);
  return name.empty() ? "unnamed" : name;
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
  std::map<std::string, int> ports_of_adapter;
  for (const auto& [id, record] : records) {
    if (is_left_out(record)) continue;
    std::vector<int> ports;
    for (const auto& [port, link] : record.links) {
      const bool is_loopback_plug = link.peer == id && link.peer_port == port;
      if (!is_loopback_plug && !is_left_out(records.at(link.peer))) ports.push_back(port);
    }
    if (record.kind == Kind::Switch) {
      candidates.push_back({&record, ports, name_from(record.description, id)});
      continue;
    }
    for (const int port : ports) {
      const std::string& description = description_of(record, port, records);
      // An ibsim file may have names in place of ids, and no descriptions.
      const bool is_named_by_id = description.empty() && !starts_with(id, "H-");
      candidates.push_back({&record,
                            {port},
                            name_from(description, id),
                            parse_hca_description(is_named_by_id ? id : description)});
      ++ports_of_adapter[record.adapter];
    }
  }
  for (Candidate& each : candidates) {
    if (each.is_switch() || ports_of_adapter[each.record->adapter] == 1) continue;
    each.name += fmt::format("_port{}", each.ports[0]);
    each.described.device += fmt::format(" port {}", each.ports[0]);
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

/// Whether HCAs that give one host's name can all be in one host. Hosts that were cloned or never
/// named share a name, and then a device's name comes twice.
bool fit_one_host(const std::vector<Cluster::Hca>& hcas, int hcas_in_cluster) {
  constexpr std::size_t kMaxHcas = 64;
  constexpr std::size_t kMaxUnnamedHcas = 16;
  std::map<std::string, std::size_t> uses;
  for (const Cluster::Hca& hca : hcas) ++uses[hca.device];
  // Some sites describe every HCA by its host's name alone.
  const bool may_lack_devices = static_cast<int>(hcas.size()) < hcas_in_cluster;
  return hcas.size() <= kMaxHcas && all_of(uses, [&](const auto& use) {
           const bool is_unnamed = use.first.empty() || starts_with(use.first, " port");
           return use.second <= (is_unnamed && may_lack_devices ? kMaxUnnamedHcas : 1);
         });
}

void group_into_hosts(const std::vector<Candidate>& devices, Cluster& cluster) {
  const int hcas = cluster.cabling.hcas;
  std::map<std::string, std::vector<Cluster::Hca>> by_host;
  for (int hca = 0; hca < hcas; ++hca)
    by_host[devices[hca].described.host].push_back({hca, devices[hca].described.device});
  std::vector<int> lone;
  for (auto& [name, own] : by_host) {
    if (!name.empty() && fit_one_host(own, hcas)) {
      cluster.hosts.push_back({name, std::move(own)});
      continue;
    }
    for (const Cluster::Hca& hca : own) {
      cluster.hosts.push_back({devices[hca.index].name, {hca}});
      lone.push_back(hca.index);
    }
  }
  sort_by(cluster.hosts, [](const auto& each) { return each.hcas[0].index; });
  if (lone.empty()) return;
  const Candidate& first = devices[*std::min_element(lone.begin(), lone.end())];
  cluster.warnings.push_back(fmt::format(
      "{}:{}: for {}, such as {}, the description does not tell the host, so each is taken for a "
      "host of its own; describe them as 'HOST mlx5_0' in a file for ibnetdiscover --node-name-map",
      cluster.path, first.record->line, counted(static_cast<std::int64_t>(lone.size()), "HCA"),
      first.name));
}

}  // namespace

std::shared_ptr<const Cluster> read_cluster(const std::string& path) {
  auto cluster = std::make_shared<Cluster>();
  cluster->path = path;
  const Records records = read_node_records(path, cluster->warnings);
  const std::vector<Candidate> devices = choose_devices(records);
  Topology& cabling = cluster->cabling;
  add_devices(path, devices, cabling);
  if (cabling.hcas == 0) {
    throw InputError(fmt::format(
        "{}: has no cabled HCA; save the whole output of ibnetdiscover, with its 'Ca' records",
        path));
  }
  require_one_subnet(cabling.hcas, cabling.size() - cabling.hcas, path);
  add_cables(path, records, devices, cabling, cluster->warnings);
  report_left_out(path, records, cluster->warnings);
  group_into_hosts(devices, *cluster);
  return cluster;
}

}  // namespace inflight
