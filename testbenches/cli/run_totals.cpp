#include "testbenches/cli/run_totals.h"

#include <algorithm>

#include "models/base/text.h"
#include "models/fabric/fabric.h"
#include "testbenches/cli/archive.h"

namespace inflight {
namespace {

template <class Value>
Value& entry_named(std::vector<std::pair<std::string, Value>>& entries, const std::string& name) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const auto& entry) { return entry.first == name; });
  return found != entries.end() ? found->second : entries.emplace_back(name, Value{}).second;
}

void add_counter_set(const CounterSet& part, CounterSet& whole) {
  for (const auto& [name, value] : part.values) {
    std::int64_t& total = entry_named(whole.values, name);
    total = contains(name, "peak") ? std::max(total, value) : total + value;
  }
  for (const auto& [name, bins] : part.histograms) {
    std::vector<std::int64_t>& totals = entry_named(whole.histograms, name);
    totals.resize(std::max(totals.size(), bins.size()));
    for (std::size_t bin = 0; bin < bins.size(); ++bin) totals[bin] += bins[bin];
  }
}

/// An instance that nothing has used may be missing from either.
void add_counters(Counters part, Counters& whole) {
  std::map<std::string, std::size_t> places;
  for (std::size_t place = 0; place < whole.size(); ++place) places[whole[place].instance] = place;
  for (CounterSet& set : part) {
    if (const auto place = places.find(set.instance); place != places.end()) {
      add_counter_set(set, whole[place->second]);
    } else {
      whole.push_back(std::move(set));
    }
  }
}

}  // namespace

void RunTotals::add(const Fabric& fabric, bool with_counters) {
  const Statistics statistics = fabric.statistics();
  const DropLog drop_log(statistics[kDropsNode]);
  data_packet_hops += statistics.total(metric::kDataPacketsSent);
  dropped_packets += drop_log.packets();
  retransmitted_packets += statistics.total(metric::kRetransmitted);
  pause_frames += statistics.total(metric::kPauseFramesSent);
  for (std::size_t tier = 0; tier < tier_bytes.size(); ++tier)
    tier_bytes[tier] += bytes_on(static_cast<Tier>(tier), fabric.topology(), statistics);
  for (const auto& [key, count] : drop_log.counts()) {
    DropLog::Count& total = drops.try_emplace(key, DropLog::Count{0, kNever, 0}).first->second;
    total = {total.packets + count.packets, std::min(total.first, count.first),
             std::max(total.last, count.last)};
  }
  if (with_counters) add_counters(list_counters(fabric.plan(), statistics), counters);
}

void archive_fields(Archive& archive, DropLog::Key& key) {
  archive(key.reason, key.place, key.source, key.destination, key.queue_pair, key.lane);
}

void archive_fields(Archive& archive, CounterSet& set) {
  archive(set.instance, set.values, set.histograms);
}

void archive_fields(Archive& archive, RunTotals& totals) {
  archive(totals.data_packet_hops, totals.dropped_packets, totals.retransmitted_packets,
          totals.pause_frames, totals.tier_bytes, totals.drops, totals.counters);
}

}  // namespace inflight
