#include "testbenches/run/skipping/ledger.h"

#include <boost/container_hash/hash.hpp>
#include <cmath>
#include <numeric>
#include <set>

#include "models/base/containers.h"
#include "models/fabric/fabric.h"
#include "models/fabric/fabric_statistics.h"

namespace inflight {
namespace {

/// Within this, a call's counts are taken to be all its own.
constexpr double kSameBytes = 0.001;

std::size_t hash_of(const Footprint& footprint) {
  return boost::hash_value(std::pair(&footprint, 0));
}

}  // namespace

Ledger::Ledger(const Fabric& fabric, const Places& places, Listener listener)
    : fabric_(fabric), places_(places), listener_(std::move(listener)), users_(places.counted()) {}

Counts Ledger::read(const std::vector<int>& places) const {
  const Topology& topology = fabric_.topology();
  // A device reports all its ports at once. From the last place down, they come before it.
  std::vector<std::size_t> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  sort_by(order, [&](std::size_t index) { return -places[index]; });
  Counts counts(places.size());
  Statistics device;
  int sampled = Places::kWhole;
  for (const std::size_t index : order) {
    const CableEnd end = places_.at(places[index]);
    Statistics& own = counts[index];
    if (end.device != Places::kWhole && std::exchange(sampled, end.device) != end.device)
      fabric_.sample(end.device, Sample::Everything, device = {});
    if (end.device == Places::kWhole) {
      fabric_.report_whole(own);
    } else if (end.port == Places::kWhole) {
      for (const CableEnd& port : topology.ports_of(end.device))
        device.take_child(topology.port_name(port));
      own = std::exchange(device, {});
    } else {
      own = device.take_child(topology.port_name(end));
    }
    if (const auto rounds = rounds_.find(places[index]); rounds != rounds_.end())
      own += rounds->second;
  }
  return counts;
}

Statistics Ledger::read_as_tree(const std::vector<int>& places) const {
  const Counts counts = read(places);
  Statistics tree;
  for (std::size_t index = 0; index < places.size(); ++index)
    node_in(tree, places[index]) += counts[index];
  return tree;
}

bool Ledger::is_hca(int place) const {
  const CableEnd end = places_.at(place);
  return end.port == Places::kWhole && end.device != Places::kWhole &&
         !fabric_.topology().is_switch(end.device);
}

Bytes Ledger::bytes_fetched(std::vector<int> places) const {
  erase_if(places, [this](int place) { return !is_hca(place); });
  Bytes bytes = 0;
  for (const Statistics& hca : read(places)) bytes += hca[metric::kBytesFetched];
  return bytes;
}

void Ledger::add_rounds(const std::vector<int>& places, const Counts& counts, Time begin,
                        Time end) {
  for (std::size_t index = 0; index < places.size(); ++index)
    rounds_[places[index]] += counts[index];
  tell(places, places, counts, 1, begin, end);
}

void Ledger::settle(const Footprint& footprint, bool begins_to_measure) {
  if (!begins_to_measure && measured_.empty()) return;
  std::vector<int> places = footprint.counted;
  if (!begins_to_measure) erase_if(places, [&](int place) { return measured_.count(place) == 0; });
  Counts counts = read(places);
  for (std::size_t index = 0; index < places.size(); ++index) {
    Account& account = measured_[places[index]];
    if (account.measured_users > 0) {
      const long double each = static_cast<long double>(kParts) / users_[places[index]].count;
      account.share.add_scaled(counts[index] - account.last, each);
    }
    account.last = std::move(counts[index]);
  }
}

Ledger::Opened Ledger::open(const Footprint& footprint, bool is_measured) {
  settle(footprint, is_measured);
  Opened opened;
  for (const int place : footprint.counted) {
    ++users_[place].count;
    users_[place].come += hash_of(footprint);
    if (!is_measured) continue;
    Account& account = measured_.at(place);
    ++account.measured_users;
    opened.shares.push_back(account.share);
    opened.gone.push_back(users_[place].gone);
  }
  return opened;
}

Counts Ledger::close(const Footprint& footprint, const Opened& opened, bool is_measured,
                     Bytes sent) {
  settle(footprint, false);
  Counts shares;
  std::vector<std::size_t> company;  // All that used the place meanwhile.
  for (const int place : footprint.counted) {
    --users_[place].count;
    users_[place].gone += hash_of(footprint);
    if (!is_measured) continue;
    const auto account = measured_.find(place);
    company.push_back(users_[place].come - opened.gone[shares.size()]);
    shares.push_back(account->second.share - opened.shares[shares.size()]);
    if (--account->second.measured_users == 0) measured_.erase(account);
  }
  // Equal shares would give a call that only waited as much as one that sent. The HCAs show by how
  // much, for all places that had the same users as one of them.
  double fetched = 0;
  std::set<std::size_t> at_hcas;
  for (std::size_t index = 0; index < shares.size(); ++index) {
    fetched += shares[index].real(metric::kBytesFetched) / kParts;
    if (is_hca(footprint.counted[index])) at_hcas.insert(company[index]);
  }
  if (fetched == 0 || std::abs(static_cast<double>(sent) - fetched) <= kSameBytes * fetched)
    return shares;
  for (std::size_t index = 0; index < shares.size(); ++index) {
    if (at_hcas.count(company[index]) == 0) continue;
    const Statistics equal = std::exchange(shares[index], {});
    shares[index].add_scaled(equal, static_cast<double>(sent) / fetched);
  }
  return shares;
}

void Ledger::add_repeat(const std::shared_ptr<const CallCounts>& call,
                        const std::shared_ptr<const Footprint>& footprint, Time begin, Time end) {
  if (call->counts.empty()) return;
  ++repeats_.try_emplace({call.get(), footprint.get()}, Repeats{call, footprint})
        .first->second.times;
  tell(footprint->counted, call->footprint->counted, call->counts, 1.0 / kParts, begin, end);
}

void Ledger::remove_repeat(const std::shared_ptr<const CallCounts>& call,
                           const std::shared_ptr<const Footprint>& footprint) {
  if (!call->counts.empty()) --repeats_.at({call.get(), footprint.get()}).times;
}

void Ledger::tell(const std::vector<int>& places, const std::vector<int>& measured_at,
                  const Counts& counts, double scale, Time begin, Time end) const {
  if (!listener_) return;
  SkippedWork work{begin, end, scale, {}};
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (places[index] != places_.of_fabric())
      work.parts.push_back(
          {places_.at(places[index]), places_.at(measured_at[index]).device, &counts[index]});
  }
  listener_(work);
}

Statistics& Ledger::node_in(Statistics& tree, int place) const {
  const Topology& topology = fabric_.topology();
  const CableEnd end = places_.at(place);
  if (end.device == Places::kWhole) return tree;
  Statistics& device = tree.child(kDevicesNode).child(topology.devices[end.device].name);
  return end.port == Places::kWhole ? device : device.child(topology.port_name(end));
}

void Ledger::add_repeats(const Repeats& repeats, Statistics& tree) const {
  const std::vector<int>& from = repeats.call->footprint->counted;
  const std::vector<int>& to = repeats.footprint->counted;
  std::map<int, int> counterparts;
  for (std::size_t index = 0; index < from.size() && from != to; ++index)
    counterparts[from[index]] = to[index];
  for (std::size_t index = 0; index < from.size(); ++index) {
    Statistics counts = repeats.call->counts[index];
    // An input's waits are listed by output, and the other group has other outputs.
    if (!counterparts.empty()) {
      const Statistics::Array waits = counts.take_array(metric::kWaitBehindOutput);
      Statistics::Array moved;
      for (int output = 0; output < static_cast<int>(waits.size()); ++output) {
        const auto found =
            counterparts.find(places_.of_port({places_.at(from[index]).device, output}));
        if (found == counterparts.end()) continue;
        const auto port = static_cast<std::size_t>(places_.at(found->second).port);
        moved.resize(std::max(moved.size(), port + 1));
        moved[port] = waits[output];
      }
      counts.add_array(metric::kWaitBehindOutput, moved);
    }
    node_in(tree, to[index]).add_scaled(counts, static_cast<long double>(repeats.times) / kParts);
  }
}

void Ledger::add_to(Statistics& tree) const {
  for (const auto& [place, counts] : rounds_) node_in(tree, place) += counts;
  for (const auto& [key, repeats] : repeats_) add_repeats(repeats, tree);
  gather_latencies(fabric_.topology(), tree);
}

}  // namespace inflight
