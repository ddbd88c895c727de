// Makes nodes of a cluster file's hosts.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/topology/cluster.h"
#include "models/topology/host_ranking.h"

namespace inflight {
namespace {

/// One host's HCAs, as indices into Cluster::cabling.
struct HostRails {
  const Cluster::Host* host;
  std::vector<int> rails;  ///< The HCA of each rail, or -1 where the host has none.
  std::vector<int> spare;
  bool has_gpus;
};

/// The rail to which the complete hosts assign a leaf, or a device's name. A tie goes to the first
/// host.
template <class Key>
class RailVotes {
 public:
  void add(const Key& key, int rail) {
    auto& [leader, counts] = votes_[key];
    if (counts.empty()) leader = rail;
    const int count = ++counts[rail];
    if (count > counts[leader]) leader = rail;
  }

  /// The rail of each HCA, or nothing unless all have one and no two the same.
  template <class KeyOf>
  std::vector<int> rails_of(const std::vector<RankedHca>& hcas, const KeyOf& key_of) const {
    std::vector<int> rails;
    for (const RankedHca& hca : hcas) {
      const auto found = votes_.find(key_of(hca));
      if (found == votes_.end() || std::count(rails.begin(), rails.end(), found->second.first) > 0)
        return {};
      rails.push_back(found->second.first);
    }
    return rails;
  }

 private:
  std::map<Key, std::pair<int, std::map<int, int>>> votes_;
};

/// Puts each host's most likely compute HCAs on rails.
class RailAssignment {
 public:
  RailAssignment(const Cluster& cluster, int rails) : ranking_(rank_hosts(cluster)), rails_(rails) {
    for (const RankedHost& host : ranking_.hosts) {
      if (host.is_service || host.width < rails) continue;
      families_.insert(host.family);
      for (std::size_t at = rails; at < host.hcas.size(); ++at) {
        if (host.hcas[rails - 1].signs() < host.hcas[at].signs())
          passed_over_.insert(host.hcas[at].place());
      }
    }
    for (const RankedHost& host : ranking_.hosts) {
      const std::vector<RankedHca>& hcas = chosen_.emplace_back(choose_hcas(host));
      if (!host.is_service && static_cast<int>(hcas.size()) == rails) vote(hcas);
    }
  }

  /// The hosts with GPUs come first.
  std::vector<HostRails> hosts() const {
    std::vector<HostRails> hosts;
    for (std::size_t at = 0; at < chosen_.size(); ++at) {
      const RankedHost& host = ranking_.hosts[at];
      const std::vector<RankedHca>& hcas = chosen_[at];
      HostRails& placed = hosts.emplace_back(
          HostRails{host.host, std::vector<int>(rails_, -1), {}, has_gpus(host, hcas)});
      const std::vector<int> rails = rails_of(hcas);
      for (std::size_t hca = 0; hca < hcas.size(); ++hca)
        placed.rails[rails[hca]] = hcas[hca].index;
      for (const Cluster::Hca& hca : host.host->hcas) {
        if (std::count(placed.rails.begin(), placed.rails.end(), hca.index) == 0)
          placed.spare.push_back(hca.index);
      }
    }
    std::stable_partition(hosts.begin(), hosts.end(),
                          [](const HostRails& host) { return host.has_gpus; });
    return hosts;
  }

 private:
  /// In the order of their names. A host that lacks a compute HCA does not make up for it with one
  /// that the other hosts leave spare.
  std::vector<RankedHca> choose_hcas(const RankedHost& host) const {
    const bool takes_any = rails_ > ranking_.usual_width;
    std::vector<RankedHca> hcas;
    for (const RankedHca& hca : host.hcas) {
      const bool is_spare = (hca.is_service && !takes_any) || passed_over_.count(hca.place()) > 0;
      if (!is_spare && static_cast<int>(hcas.size()) < rails_) hcas.push_back(hca);
    }
    if (hcas.empty()) hcas.push_back(host.hcas[0]);
    // HCAs with no names of their own go by those of their leaves.
    const auto order = [](const RankedHca& hca) {
      return std::pair(hca.device->empty() ? hca.leaf : 0, hca.index);
    };
    sort_by(hcas, order);
    return hcas;
  }

  void vote(const std::vector<RankedHca>& hcas) {
    std::set<int> leaves;
    for (const RankedHca& hca : hcas) leaves.insert(hca.leaf);
    for (int rail = 0; rail < rails_; ++rail) {
      by_device_.add(*hcas[rail].device, rail);
      if (leaves.size() == hcas.size()) by_leaf_.add(hcas[rail].leaf, rail);
    }
  }

  /// Cables say more than names, which differ between hosts with different cards.
  std::vector<int> rails_of(const std::vector<RankedHca>& hcas) const {
    std::vector<int> rails = by_leaf_.rails_of(hcas, [](const RankedHca& hca) { return hca.leaf; });
    if (rails.empty() && static_cast<int>(hcas.size()) < rails_)
      rails = by_device_.rails_of(hcas, [](const RankedHca& hca) { return *hca.device; });
    if (rails.empty()) {
      rails.resize(hcas.size());
      std::iota(rails.begin(), rails.end(), 0);
    }
    return rails;
  }

  /// A GPU host needs more than half of the HCAs, or just half if it is named like the complete
  /// hosts.
  bool has_gpus(const RankedHost& host, const std::vector<RankedHca>& hcas) const {
    const int twice = 2 * static_cast<int>(hcas.size());
    const bool is_alike = families_.count(host.family) > 0;
    return !host.is_service && (twice > rails_ || (twice == rails_ && is_alike));
  }

  HostRanking ranking_;
  int rails_;
  std::set<std::string> families_;  ///< Those of the complete hosts.
  std::set<std::tuple<int, BitRate, std::string>> passed_over_;
  std::vector<std::vector<RankedHca>> chosen_;  ///< By host.
  RailVotes<int> by_leaf_;
  RailVotes<std::string> by_device_;
};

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
    erase_if(host.spare, is_lost);
    if (!host.spare.empty() && all_of(host.rails, is_lost)) {
      host.rails[0] = host.spare.back();
      host.spare.pop_back();
    }
  }
  const auto has_none = [&](const HostRails& host) { return all_of(host.rails, is_lost); };
  erase_if(hosts, has_none);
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
  std::vector<HostRails> hosts = RailAssignment(cluster, rails).hosts();
  const auto is_whole = [](const HostRails& host) {
    return host.has_gpus && std::count(host.rails.begin(), host.rails.end(), -1) == 0;
  };
  if (none_of(hosts, is_whole)) {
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
