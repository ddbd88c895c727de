#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/topology/cluster.h"

namespace inflight {
namespace {

/// "a, b, c and 5 more".
std::string first_few(std::vector<std::string> names) {
  constexpr std::size_t kMaxNames = 3;
  if (names.size() <= kMaxNames) return join(names);
  const std::size_t more = names.size() - kMaxNames;
  names.resize(kMaxNames);
  return fmt::format("{} and {} more", join(names), more);
}

/// For each rail, the rail whose HCA serves it. GPUs without one spread over the nearest.
std::vector<int> serving_rails(const std::vector<int>& hcas) {
  const auto rails = static_cast<int>(hcas.size());
  std::vector<int> serving(rails);
  std::vector<int> guests(rails, 0);
  for (int rail = 0; rail < rails; ++rail) {
    // Rails 0 and 1 share a PCIe switch, as do 2 and 3, so the distance is an exclusive or.
    const auto cost = [&](int other) {
      return std::tuple(hcas[other] < 0, other != rail, guests[other], other ^ rail);
    };
    for (int other = 0; other < rails; ++other) {
      if (cost(other) < cost(serving[rail])) serving[rail] = other;
    }
    if (serving[rail] != rail) ++guests[serving[rail]];
  }
  return serving;
}

/// Which devices the GPUs' HCAs can reach. A storage fabric that is a subnet of its own is not.
std::vector<bool> find_reachable(const Topology& cabling, const std::vector<HostRails>& hosts) {
  std::vector<bool> reached(cabling.size(), false);
  for (const HostRails& host : hosts) {
    for (const int hca : host.rails) {
      if (!host.has_gpus || hca < 0 || reached[hca]) continue;
      const std::vector<int> distances = cabling.distances_from(hca);
      for (int device = 0; device < cabling.size(); ++device)
        reached[device] = reached[device] || distances[device] >= 0;
    }
  }
  return reached;
}

void keep_reachable(const std::vector<bool>& reached, std::vector<HostRails>& hosts) {
  const auto is_lost = [&](int hca) { return hca < 0 || !reached[hca]; };
  for (HostRails& host : hosts) {
    std::replace_if(host.rails.begin(), host.rails.end(), is_lost, -1);
    host.spare.erase(std::remove_if(host.spare.begin(), host.spare.end(), is_lost),
                     host.spare.end());
    if (!host.spare.empty() && std::all_of(host.rails.begin(), host.rails.end(), is_lost)) {
      host.rails[0] = host.spare.back();
      host.spare.pop_back();
    }
  }
  const auto has_none = [&](const HostRails& host) {
    return std::all_of(host.rails.begin(), host.rails.end(), is_lost);
  };
  hosts.erase(std::remove_if(hosts.begin(), hosts.end(), has_none), hosts.end());
}

/// The devices in the order that a Topology has them: node by node, spare HCAs, and switches.
Topology arrange(const Topology& cabling, const std::vector<HostRails>& hosts,
                 const std::vector<bool>& reached) {
  Topology topology;
  std::vector<int> new_index(cabling.size(), -1);
  const auto append = [&](int device) {
    topology.devices.push_back(cabling.devices[device]);
    return new_index[device] = topology.size() - 1;
  };
  for (const HostRails& host : hosts) {
    Topology::Host& node = topology.hosts.emplace_back();
    node.first_hca = topology.size();
    for (const int hca : host.rails) {
      if (hca >= 0) append(hca);
    }
    for (const int rail : serving_rails(host.rails))
      node.rails.push_back({new_index[host.rails[rail]], rail});
    topology.hosts_without_gpus += host.has_gpus ? 0 : 1;
  }
  for (std::size_t node = 0; node < hosts.size(); ++node) {
    for (const int hca : hosts[node].spare) topology.hosts[node].spare.push_back(append(hca));
    topology.spare_hcas += static_cast<int>(hosts[node].spare.size());
  }
  topology.hcas = topology.size();
  for (int device = cabling.hcas; device < cabling.size(); ++device) {
    if (reached[device]) append(device);
  }
  for (Topology::Device& device : topology.devices) {
    for (Topology::Port& port : device.ports) port.device = new_index[port.device];
  }
  return topology;
}

/// The file does not say what its HCAs are for, so the user is told what was made of them.
void report_hosts(const Cluster& cluster, const std::vector<HostRails>& hosts,
                  std::vector<std::string>& warnings) {
  const std::vector<Topology::Device>& devices = cluster.cabling.devices;
  std::vector<std::string> spare;
  std::vector<std::string> lacking;
  std::vector<std::string> without_gpus;
  for (const HostRails& host : hosts) {
    if (!host.has_gpus) {
      without_gpus.push_back(host.host->name);
      continue;
    }
    for (const int hca : host.spare) spare.push_back(devices[hca].name);
    if (std::count(host.rails.begin(), host.rails.end(), -1) > 0)
      lacking.push_back(host.host->name);
  }
  const auto warn = [&](const std::vector<std::string>& names, const char* noun, const char* what) {
    if (names.empty()) return;
    warnings.push_back(fmt::format("{}: {} ({}) {}", cluster.path,
                                   counted(static_cast<std::int64_t>(names.size()), noun),
                                   first_few(names), what));
  };
  warn(spare, "HCA", "will carry no GPU's traffic; node.hcas sets how many of each host's do");
  warn(lacking, "host", "cannot give every rail an HCA, so some GPUs share one");
  warn(without_gpus, "host", "will be left without GPUs, and numbered after the GPU hosts");
}

}  // namespace

Topology cluster_topology(const Cluster& cluster, int rails, std::vector<std::string>& warnings) {
  std::vector<HostRails> hosts = assign_rails(cluster, rails);
  const auto is_whole = [](const HostRails& host) {
    return host.has_gpus && std::count(host.rails.begin(), host.rails.end(), -1) == 0;
  };
  if (std::none_of(hosts.begin(), hosts.end(), is_whole)) {
    throw InputError(fmt::format(
        "node.hcas is {}, but no GPU host of {} has that many HCAs with its name in their "
        "descriptions; lower node.hcas, or name the hosts with ibnetdiscover --node-name-map",
        rails, cluster.path));
  }
  warnings.insert(warnings.end(), cluster.warnings.begin(), cluster.warnings.end());
  const std::vector<bool> reached = find_reachable(cluster.cabling, hosts);
  if (const auto lost = std::count(reached.begin(), reached.end(), false); lost > 0) {
    warnings.push_back(fmt::format("{}: skipped {} that no cable joins to the GPUs' HCAs",
                                   cluster.path, counted(lost, "device")));
  }
  keep_reachable(reached, hosts);
  report_hosts(cluster, hosts, warnings);
  Topology topology = arrange(cluster.cabling, hosts, reached);
  topology.hcas_per_node = rails;
  topology.shape =
      fmt::format("in a cluster of {}, read from {}",
                  counted(topology.size() - topology.hcas, "switch", "switches"), cluster.path);
  return topology;
}

}  // namespace inflight
