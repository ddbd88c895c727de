#include "models/topology/host_ranking.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "models/base/containers.h"
#include "models/topology/hca_description.h"

namespace inflight {
namespace {

/// A host with fewer HCAs than this may well be a server without GPUs.
constexpr int kMinRails = 4;

bool is_service_name(std::string_view name) {
  return is_storage_name(name) || is_management_name(name);
}

bool is_power_of_two(int number) { return (number & (number - 1)) == 0; }

int power_of_two_within(int number) {
  while (!is_power_of_two(number)) --number;
  return number;
}

int count_different(const std::vector<int>& values) {
  return static_cast<int>(std::set<int>(values.begin(), values.end()).size());
}

std::string without_digits(std::string name) {
  erase_if(name, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return name;
}

/// Whether its name, or its being cabled to rails, suggests that the host has GPUs.
bool seems_to_have_gpus(const RankedHost& host) {
  return !host.is_service && (is_gpu_name(host.host->name) || host.leaves >= kMinRails);
}

/// Wide hosts weigh by the square of their width, so that a few GPU hosts outweigh many servers.
template <class Filter>
int usual_width_of(const std::vector<RankedHost>& hosts, const Filter& counts) {
  std::map<int, std::int64_t> hosts_of;
  std::map<int, double> rates_of;
  for (const RankedHost& host : hosts) {
    if (!counts(host)) continue;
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
  // If hosts have 7 or 8 HCAs, those with 7 lack one; those with 8 have none to spare.
  int whole = usual;
  while (!is_power_of_two(whole)) ++whole;
  const bool lacks_some = 4 * usual >= 3 * whole && 3 * hosts_of[whole] >= hosts_of[usual];
  return lacks_some ? whole : usual;
}

class Ranker {
 public:
  explicit Ranker(const Cluster& cluster) : cabling_(cluster.cabling) {
    for (const Cluster::Host& host : cluster.hosts) {
      RankedHost& ranked = hosts_.emplace_back(RankedHost{&host, without_digits(host.name), {}});
      for (const Cluster::Hca& hca : host.hcas) {
        const Topology::Port& cable = cabling_.devices[hca.index].ports[0];
        ranked.hcas.push_back({hca.index, &hca.device, cable.device, cable.rate});
      }
    }
    raise_degraded_rates();
    for (RankedHost& host : hosts_) mark_service_hcas(host);
    const auto is_service = [](const RankedHost& host) { return host.is_service; };
    if (all_of(hosts_, is_service)) {
      for (RankedHost& host : hosts_) host.is_service = false;
    }
    usual_width_ = find_usual_width();
    mark_unlike_hosts();
    order_on_leaves();
    measure_leaves();
    count_storage_neighbours();
    for (RankedHost& host : hosts_) {
      if (!has_only_rails(host)) mark_odd_leaves(host, leaf_hcas_);
      mark_odd_leaves(host, leaf_uplinks_);
      stable_sort_by(host.hcas, [](const auto& each) { return each.signs(); });
    }
  }

  HostRanking ranking() && { return {std::move(hosts_), usual_width_}; }

  /// A number of rails that is no power of two, or is above the GPUs', may include service HCAs.
  int rails(int gpus) const {
    if (gpus == usual_width_) return gpus;
    if (has_one_slow_rail()) return usual_width_ + 1;
    if (gpus > 1 && gpus < usual_width_ && stand_apart(gpus)) return gpus;
    // Nobody builds 5, 9 or 10 rails.
    const int fewer = power_of_two_within(usual_width_);
    return 4 * (usual_width_ - fewer) <= fewer || stand_apart(fewer) ? fewer : usual_width_;
  }

 private:
  /// Two HCAs match if they have the same name, and either the same model of host or the same leaf.
  /// A match by leaf counts only up to the rate of the host's fastest HCA, since a server may be
  /// slower.
  void raise_degraded_rates() {
    const auto model_of = [](const RankedHost& host) {
      std::string model = host.family;
      for (const RankedHca& hca : host.hcas) model += "/" + *hca.device;
      return model;
    };
    std::map<std::string, std::map<std::string, BitRate>> in_model;
    std::map<int, std::map<std::string, BitRate>> on_leaf;
    for (const RankedHost& host : hosts_) {
      std::map<std::string, BitRate>& likes = in_model[model_of(host)];
      for (const RankedHca& hca : host.hcas) {
        if (hca.device->empty()) continue;
        for (BitRate* fastest : {&likes[*hca.device], &on_leaf[hca.leaf][*hca.device]})
          *fastest = std::max(*fastest, hca.rate);
      }
    }
    for (RankedHost& host : hosts_) {
      std::map<std::string, BitRate>& likes = in_model[model_of(host)];
      BitRate own = 0;
      for (const RankedHca& hca : host.hcas) own = std::max(own, hca.rate);
      for (RankedHca& hca : host.hcas) {
        hca.rate =
            std::max({hca.rate, likes[*hca.device], std::min(own, on_leaf[hca.leaf][*hca.device])});
      }
    }
  }

  /// The compute HCAs are those of the rate that gives the host most of its bandwidth. In a tie,
  /// they are those on more leaves, and then the faster.
  void mark_service_hcas(RankedHost& host) const {
    const auto is_named = [&](const RankedHca& hca) { return has_service_name(hca); };
    const bool are_all_named = all_of(host.hcas, is_named);
    host.is_service = are_all_named || is_service_name(host.host->name);
    std::map<BitRate, std::vector<int>> leaves_at;
    for (RankedHca& hca : host.hcas) {
      hca.is_service = !are_all_named && is_named(hca);
      if (!hca.is_service) leaves_at[hca.rate].push_back(hca.leaf);
    }
    for (const auto& [rate, leaves] : leaves_at) {
      const auto width = static_cast<int>(leaves.size());
      const int different = count_different(leaves);
      if (std::pair(rate * width, different) >= std::pair(host.rate * host.width, host.leaves))
        std::tie(host.rate, host.width, host.leaves) = std::tuple(rate, width, different);
    }
    for (RankedHca& hca : host.hcas) hca.is_service = hca.is_service || hca.rate != host.rate;
  }

  /// Hosts that seem to have GPUs prevail over any number of hosts with fewer than 4 HCAs, and over
  /// a smaller number of wider ones.
  int find_usual_width() const {
    const int of_all = usual_width_of(hosts_, [](const auto& host) { return !host.is_service; });
    const auto likely = count_if(hosts_, seems_to_have_gpus);
    const int of_likely = usual_width_of(hosts_, seems_to_have_gpus);
    const auto widest = count_if(
        hosts_, [&](const RankedHost& host) { return !host.is_service && host.width >= of_all; });
    const bool prevail = of_likely > of_all ? of_all < kMinRails : likely >= widest;
    return likely > 1 && prevail ? of_likely : of_all;
  }

  /// A few hosts that are neither named nor cabled like the largest family are servers.
  void mark_unlike_hosts() {
    std::map<std::string, int> members;
    const RankedHost* model = nullptr;
    for (const RankedHost& host : hosts_) {
      if (host.is_service || host.width != usual_width_) continue;
      const int count = ++members[host.family];
      if (model == nullptr || count > members[model->family]) model = &host;
    }
    if (model == nullptr) return;
    const int in_largest = members[model->family];
    members.clear();
    for (const RankedHost& host : hosts_) ++members[host.family];
    for (RankedHost& host : hosts_) {
      if (2 * members[host.family] > in_largest || is_gpu_name(host.host->name)) continue;
      const bool is_slower =
          host.rate > 0 && 2 * host.width * host.rate <= model->width * model->rate;
      const bool is_wider = host.width > model->width && is_gpu_name(model->host->name);
      host.is_service |= is_slower || is_wider || 2 * host.leaves <= model->leaves;
    }
  }

  /// Of a host's HCAs on one leaf, the first is the one whose name most often has a leaf to itself.
  void order_on_leaves() {
    std::map<std::string, int> times_alone;
    for (const RankedHost& host : hosts_) {
      std::map<int, int> on_leaf;
      for (const RankedHca& hca : host.hcas) on_leaf[hca.leaf] += hca.is_service ? 0 : 1;
      for (const RankedHca& hca : host.hcas) {
        if (!is_server(host) && !hca.is_service && on_leaf[hca.leaf] == 1)
          ++times_alone[*hca.device];
      }
    }
    const auto order = [&](const RankedHca& hca) {
      return std::pair(-times_alone[*hca.device], hca.index);
    };
    for (RankedHost& host : hosts_) {
      for (RankedHca& hca : host.hcas) {
        for (const RankedHca& other : host.hcas) {
          if (!other.is_service && other.leaf == hca.leaf && order(other) < order(hca))
            ++hca.earlier_on_leaf;
        }
      }
    }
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

  /// Whether the host has a leaf for each of its likely rails, and no other. A fuller leaf is then
  /// a rail that also has its extra HCAs. One of two leaves may as well be for storage.
  static bool has_only_rails(const RankedHost& host) {
    const auto meets_storage = [](const RankedHca& hca) { return hca.storage_neighbours > 0; };
    return host.leaves == power_of_two_within(host.width) &&
           (host.leaves >= kMinRails || none_of(host.hcas, meets_storage));
  }

  /// The usual size is that which most of the host's HCAs have, or in a tie most of its leaves.
  static void mark_odd_leaves(RankedHost& host, const std::vector<std::int64_t>& size_of_leaf) {
    const auto is_like = [&](const RankedHca& hca, std::int64_t usual) {
      const std::int64_t size = size_of_leaf[hca.leaf];
      return 3 * std::min(size, usual) >= 2 * std::max(size, usual);
    };
    std::tuple<std::size_t, int, std::int64_t> best;
    for (const RankedHca& candidate : host.hcas) {
      if (candidate.is_service) continue;
      const std::int64_t size = size_of_leaf[candidate.leaf];
      std::vector<int> leaves;
      for (const RankedHca& hca : host.hcas) {
        if (!hca.is_service && is_like(hca, size)) leaves.push_back(hca.leaf);
      }
      best = std::max(best, std::tuple(leaves.size(), count_different(leaves), size));
    }
    for (RankedHca& hca : host.hcas) hca.odd_leaf_signs += is_like(hca, std::get<2>(best)) ? 0 : 1;
  }

  /// They are counted by the device's name, so that hosts of one model rank their HCAs alike.
  void count_storage_neighbours() {
    std::map<int, int> on_leaf;
    std::map<std::string, std::set<int>> leaves_of;
    for (const RankedHost& host : hosts_) {
      for (const RankedHca& hca : host.hcas) {
        if (!is_server(host)) leaves_of[*hca.device].insert(hca.leaf);
        // Management servers sit on the GPUs' leaves too, so they are no sign.
        if (is_server(host) && !is_management_name(host.host->name)) ++on_leaf[hca.leaf];
      }
    }
    std::map<std::string, int> by_device;
    for (const auto& [device, leaves] : leaves_of) {
      for (const int leaf : leaves) by_device[device] += on_leaf[leaf];
    }
    for (RankedHost& host : hosts_) {
      for (RankedHca& hca : host.hcas)
        hca.storage_neighbours = hca.device->empty() ? on_leaf[hca.leaf] : by_device[*hca.device];
    }
  }

  /// A host of 4 or 8 HCAs has that many rails, even if one of them is slower in every host.
  bool has_one_slow_rail() const {
    if (usual_width_ == 1 || !is_power_of_two(usual_width_ + 1)) return false;
    return all_of(hosts_, [&](const RankedHost& host) {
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

}  // namespace

HostRanking rank_hosts(const Cluster& cluster) { return Ranker(cluster).ranking(); }

int count_rails(const Cluster& cluster, int gpus) { return Ranker(cluster).rails(gpus); }

}  // namespace inflight
