// Decides which of a cluster's hosts have GPUs, and which of their HCAs are on which rail. The file
// says neither, so this goes by rates, cabling and names.

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "models/base/text.h"
#include "models/fabric/cluster.h"
#include "models/fabric/hca_description.h"

namespace inflight {
namespace {

/// An HCA, and the signs that it serves storage or management instead of a GPU.
struct RankedHca {
  int index;
  const std::string* device;
  int leaf;
  BitRate rate;  ///< That of its like in other hosts, since one link may have trained badly.
  bool is_service = false;  ///< By its rate or a name, which settles it. The other signs only rank.
  int odd_leaf_signs = 0;   ///< How its leaf differs from the host's other leaves.
  int earlier_on_leaf = 0;  ///< The host's HCAs before it on the same leaf.
  int strangers = 0;        ///< HCAs of storage servers on the leaves of all devices of its name.

  auto signs() const {
    return std::tuple(is_service, -rate, odd_leaf_signs, earlier_on_leaf, strangers);
  }
  auto place() const { return std::tuple(leaf, rate, *device); }
};

struct RankedHost {
  const Cluster::Host* host;
  std::vector<RankedHca> hcas;  ///< The most likely compute HCAs first.
  int width = 0;                ///< How many of them are not service HCAs.
  BitRate rate = 0;             ///< Theirs.
  bool is_service = false;      ///< By its name, or those of its leaves.
};

bool is_service_name(std::string_view name) {
  return is_storage_name(name) || is_management_name(name);
}

bool is_power_of_two(int number) { return (number & (number - 1)) == 0; }

std::string without_digits(std::string name) {
  name.erase(std::remove_if(name.begin(), name.end(),
                            [](unsigned char letter) { return std::isdigit(letter) != 0; }),
             name.end());
  return name;
}

class HostRanking {
 public:
  explicit HostRanking(const Cluster& cluster) : cabling_(cluster.cabling) {
    for (const Cluster::Host& host : cluster.hosts) {
      RankedHost& ranked = hosts_.emplace_back(RankedHost{&host, {}});
      for (const Cluster::Hca& hca : host.hcas) {
        const Topology::Port& cable = cabling_.devices[hca.index].ports[0];
        ranked.hcas.push_back({hca.index, &hca.device, cable.device, cable.rate});
      }
    }
    raise_degraded_rates();
    for (RankedHost& host : hosts_) mark_service_hcas(host);
    const auto is_service = [](const RankedHost& host) { return host.is_service; };
    if (std::all_of(hosts_.begin(), hosts_.end(), is_service)) {
      for (RankedHost& host : hosts_) host.is_service = false;
    }
    usual_width_ = find_usual_width();
    measure_leaves();
    for (RankedHost& host : hosts_) {
      mark_odd_leaves(host, leaf_hcas_);
      mark_odd_leaves(host, leaf_uplinks_);
    }
    count_strangers();
    for (RankedHost& host : hosts_) {
      std::stable_sort(host.hcas.begin(), host.hcas.end(),
                       [](const auto& a, const auto& b) { return a.signs() < b.signs(); });
    }
  }

  const std::vector<RankedHost>& hosts() const { return hosts_; }

  /// A number of rails that is no power of two, or is above the GPUs', may include service HCAs.
  int rails(int gpus) const {
    if (gpus == usual_width_) return gpus;
    if (has_one_slow_rail()) return usual_width_ + 1;
    if (gpus > 1 && gpus < usual_width_ && stand_apart(gpus)) return gpus;
    int fewer = usual_width_;
    while (!is_power_of_two(fewer)) --fewer;
    return fewer < usual_width_ && stand_apart(fewer) ? fewer : usual_width_;
  }

  int usual_width() const { return usual_width_; }

 private:
  /// An HCA's like has the same name, and either the same leaf or a host with the same devices.
  void raise_degraded_rates() {
    std::map<std::pair<std::string, std::string>, BitRate> fastest;
    const auto for_each_like = [&](const auto& visit) {
      for (RankedHost& host : hosts_) {
        std::string model = without_digits(host.host->name);
        for (const RankedHca& hca : host.hcas) model += "/" + *hca.device;
        for (RankedHca& hca : host.hcas) {
          if (hca.device->empty()) continue;
          visit(hca, fastest[{model, *hca.device}]);
          visit(hca, fastest[{std::to_string(hca.leaf), *hca.device}]);
        }
      }
    };
    for_each_like([](const RankedHca& hca, BitRate& rate) { rate = std::max(rate, hca.rate); });
    for_each_like([](RankedHca& hca, BitRate rate) { hca.rate = std::max(rate, hca.rate); });
  }

  /// The compute HCAs are those of the rate that gives the host most of its bandwidth.
  void mark_service_hcas(RankedHost& host) const {
    const auto is_named = [&](const RankedHca& hca) { return has_service_name(hca); };
    const bool are_all_named = std::all_of(host.hcas.begin(), host.hcas.end(), is_named);
    host.is_service = are_all_named || is_service_name(host.host->name);
    std::map<BitRate, int> counts;
    for (RankedHca& hca : host.hcas) {
      hca.is_service = !are_all_named && is_named(hca);
      if (!hca.is_service) ++counts[hca.rate];
    }
    for (const auto& [rate, count] : counts) {
      if (rate * count >= host.rate * host.width)
        std::tie(host.rate, host.width) = std::pair(rate, count);
    }
    std::map<int, int> on_leaf;
    for (RankedHca& hca : host.hcas) {
      hca.is_service = hca.is_service || hca.rate != host.rate;
      if (!hca.is_service) hca.earlier_on_leaf = on_leaf[hca.leaf]++;
    }
  }

  /// Wide hosts weigh by the square of their width, so that a few GPU hosts outweigh many servers.
  int find_usual_width() const {
    std::map<int, std::int64_t> hosts_of;
    std::map<int, double> rates_of;
    for (const RankedHost& host : hosts_) {
      if (host.is_service) continue;
      ++hosts_of[host.width];
      rates_of[host.width] += static_cast<double>(std::max<BitRate>(host.rate, 1));
    }
    int usual = 1;
    double most = 0;
    double rates = 0;
    for (auto each = rates_of.rbegin(); each != rates_of.rend(); ++each) {
      rates += each->second;
      const double weight = rates * each->first * each->first;
      if (weight >= most) std::tie(most, usual) = std::pair(weight, each->first);
    }
    // Between hosts of 7 and hosts of 8, it is the former that lack one.
    int whole = usual;
    while (!is_power_of_two(whole)) ++whole;
    const bool lacks_some = 4 * usual >= 3 * whole && 3 * hosts_of[whole] >= hosts_of[usual];
    return lacks_some ? whole : usual;
  }

  bool is_server(const RankedHost& host) const {
    return host.is_service || 2 * host.width <= usual_width_;
  }

  void measure_leaves() {
    leaf_hcas_.assign(cabling_.size(), 0);
    leaf_uplinks_.assign(cabling_.size(), 0);
    for (const RankedHost& host : hosts_) {
      for (const RankedHca& hca : host.hcas)
        leaf_hcas_[hca.leaf] += is_server(host) || hca.is_service ? 0 : 1;
    }
    for (int leaf = cabling_.hcas; leaf < cabling_.size(); ++leaf) {
      for (const Topology::Port& port : cabling_.devices[leaf].ports) {
        if (port.device != leaf && cabling_.is_switch(port.device))
          leaf_uplinks_[leaf] += std::max<BitRate>(port.rate, 1);
      }
    }
  }

  static void mark_odd_leaves(RankedHost& host, const std::vector<std::int64_t>& size_of_leaf) {
    std::vector<std::int64_t> sizes;
    for (const RankedHca& hca : host.hcas) {
      if (!hca.is_service) sizes.push_back(size_of_leaf[hca.leaf]);
    }
    std::sort(sizes.begin(), sizes.end());
    const std::int64_t median = sizes[sizes.size() / 2];
    for (RankedHca& hca : host.hcas) {
      const std::int64_t size = size_of_leaf[hca.leaf];
      if (3 * std::min(size, median) < 2 * std::max(size, median)) ++hca.odd_leaf_signs;
    }
  }

  /// They are counted by the device's name, so that hosts of one model rank their HCAs alike.
  void count_strangers() {
    std::map<int, int> on_leaf;
    std::map<std::string, std::set<int>> leaves_of;
    for (const RankedHost& host : hosts_) {
      for (const RankedHca& hca : host.hcas) {
        if (!is_server(host)) leaves_of[*hca.device].insert(hca.leaf);
        // Management servers sit on the GPUs' leaves too, so they are no sign.
        if (is_server(host) && !is_management_name(host.host->name)) ++on_leaf[hca.leaf];
      }
    }
    std::map<std::string, int> strangers_of;
    for (const auto& [device, leaves] : leaves_of) {
      for (const int leaf : leaves) strangers_of[device] += on_leaf[leaf];
    }
    for (RankedHost& host : hosts_) {
      for (RankedHca& hca : host.hcas)
        hca.strangers = hca.device->empty() ? on_leaf[hca.leaf] : strangers_of[*hca.device];
    }
  }

  /// A host of 4 or 8 HCAs has that many rails, even if one of them is slower in every host.
  bool has_one_slow_rail() const {
    if (usual_width_ == 1 || !is_power_of_two(usual_width_ + 1)) return false;
    return std::all_of(hosts_.begin(), hosts_.end(), [&](const RankedHost& host) {
      return is_server(host) || (static_cast<int>(host.hcas.size()) == usual_width_ + 1 &&
                                 !has_service_name(host.hcas.back()));
    });
  }

  bool has_service_name(const RankedHca& hca) const {
    return is_service_name(*hca.device) || is_service_name(cabling_.devices[hca.leaf].name);
  }

  /// Whether in most of the usual hosts the best `count` HCAs show fewer signs than the next.
  bool stand_apart(int count) const {
    int lead = 0;
    for (const RankedHost& host : hosts_) {
      if (host.is_service || host.width < usual_width_) continue;
      const RankedHca& last = host.hcas[count - 1];
      const RankedHca& next = host.hcas[count];
      // HCAs that all share a leaf differ only in their order.
      const bool shares_leaves = last.earlier_on_leaf > 0 && last.leaf == next.leaf;
      lead += last.signs() < next.signs() && !shares_leaves ? 1 : -1;
    }
    return lead > 0;
  }

  const Topology& cabling_;
  std::vector<RankedHost> hosts_;
  int usual_width_ = 1;
  std::vector<std::int64_t> leaf_hcas_;  ///< By device: how many possible compute HCAs it serves.
  std::vector<std::int64_t> leaf_uplinks_;  ///< By device: its bandwidth to other switches.
};

/// Which rail the whole hosts put a leaf, or a device's name, on. A tie goes to the first host.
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
  RailAssignment(const Cluster& cluster, int rails) : ranking_(cluster), rails_(rails) {
    for (const RankedHost& host : ranking_.hosts()) {
      if (host.is_service || host.width < rails) continue;
      families_.insert(without_digits(host.host->name));
      for (std::size_t at = rails; at < host.hcas.size(); ++at) {
        if (host.hcas[rails - 1].signs() < host.hcas[at].signs())
          passed_over_.insert(host.hcas[at].place());
      }
    }
    for (const RankedHost& host : ranking_.hosts()) {
      const std::vector<RankedHca>& hcas = chosen_.emplace_back(choose_hcas(host));
      if (!host.is_service && static_cast<int>(hcas.size()) == rails) vote(hcas);
    }
  }

  std::vector<HostRails> hosts() const {
    std::vector<HostRails> hosts;
    for (std::size_t at = 0; at < chosen_.size(); ++at) {
      const RankedHost& host = ranking_.hosts()[at];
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
    const bool takes_any = rails_ > ranking_.usual_width();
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

  /// It needs more than half of the HCAs, or just half if it is named like the whole hosts.
  bool has_gpus(const RankedHost& host, const std::vector<RankedHca>& hcas) const {
    const int twice = 2 * static_cast<int>(hcas.size());
    const bool is_alike = families_.count(without_digits(host.host->name)) > 0;
    return !host.is_service && (twice > rails_ || (twice == rails_ && is_alike));
  }

  HostRanking ranking_;
  int rails_;
  std::set<std::string> families_;  ///< The whole hosts' names, without their digits.
  std::set<std::tuple<int, BitRate, std::string>> passed_over_;
  std::vector<std::vector<RankedHca>> chosen_;  ///< By host.
  RailVotes<int> by_leaf_;
  RailVotes<std::string> by_device_;
};

}  // namespace

int count_rails(const Cluster& cluster, int gpus) { return HostRanking(cluster).rails(gpus); }

std::vector<HostRails> assign_rails(const Cluster& cluster, int rails) {
  return RailAssignment(cluster, rails).hosts();
}

}  // namespace inflight
