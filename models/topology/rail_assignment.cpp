// Puts each host's most likely compute HCAs on rails.

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "models/topology/cluster.h"
#include "models/topology/host_ranking.h"

namespace inflight {
namespace {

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
    std::sort(hcas.begin(), hcas.end(),
              [&](const RankedHca& a, const RankedHca& b) { return order(a) < order(b); });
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

}  // namespace

std::vector<HostRails> assign_rails(const Cluster& cluster, int rails) {
  return RailAssignment(cluster, rails).hosts();
}

}  // namespace inflight
