#include "testbenches/output/sampling/fabric_history.h"

#include <algorithm>
#include <array>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <numeric>

namespace inflight {
namespace {

namespace json = boost::json;

constexpr std::size_t kMaxIntervals = 512;
/// Several packets long, so that a load means something.
constexpr Time kFirstInterval = 500 * kNanosecond;
constexpr std::size_t kMaxSwitches = 4;
constexpr std::array<const char*, 3> kTierNames{"host", "uplink", "core"};

float share(Time part, Time whole) {
  return std::clamp(static_cast<float>(part) / static_cast<float>(std::max<Time>(whole, 1)), 0.0F,
                    1.0F);
}

constexpr float kWhole = 65535;

std::uint16_t packed(float share) {
  return static_cast<std::uint16_t>(std::lround(share * kWhole));
}

std::uint16_t mean_of(std::uint16_t first, std::uint16_t second) {
  return static_cast<std::uint16_t>((first + second) / 2);
}

double rounded(double value) { return std::round(value * 1e5) / 1e5; }

double total(const FabricHistory::Series& series) {
  return std::accumulate(series.values.begin(), series.values.end(), 0.0);
}

void halve(FabricHistory::Series& series) {
  std::vector<float>& values = series.values;
  for (std::size_t index = 0; index < values.size() / 2; ++index) {
    const float first = values[2 * index];
    const float second = values[2 * index + 1];
    values[index] = series.is_a_peak ? std::max(first, second) : (first + second) / 2;
  }
  values.resize(values.size() / 2);
}

/// HCAs are on level 0.
std::vector<int> levels_of(const Topology& topology) {
  std::vector<int> levels(topology.size(), -1);
  std::vector<int> reached(topology.hcas);
  std::iota(reached.begin(), reached.end(), 0);
  std::fill_n(levels.begin(), topology.hcas, 0);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const Topology::Port& cable : topology.devices[reached[next]].ports) {
      if (levels[cable.device] >= 0) continue;
      levels[cable.device] = levels[reached[next]] + 1;
      reached.push_back(cable.device);
    }
  }
  return levels;
}

}  // namespace

FabricHistory::FabricHistory(const Topology& topology, Sampler sampler, JobClock& clock)
    : topology_(topology), sampler_(std::move(sampler)), clock_(clock), interval_(kFirstInterval) {
  for (int device = 0; device < topology.size(); ++device) {
    first_port_.push_back(ports_.size());
    for (const CableEnd& end : topology.ports_of(device))
      ports_.push_back({end, topology.port_name(end), topology.port(end).tier});
  }
  for (const char* tier : kTierNames)
    tiers_.insert(
        tiers_.end(),
        {{tier, "mean_load", false}, {tier, "max_load", false}, {tier, "max_stall", false}});
  for (int device = topology.hcas; device < topology.size(); ++device) {
    const std::string& name = topology.devices[device].name;
    switches_.insert(
        switches_.end(),
        {{name, "buffer_bytes", true}, {name, "alu_use", false}, {name, "slots", true}});
  }
  alu_busy_.resize(topology.size() - topology.hcas);
  alus_.resize(alu_busy_.size());
  peaks_.resize(alu_busy_.size());
  sample_.set(interval_);
}

float FabricHistory::Tally::show(Time counted_now, Time capacity) {
  counted = counted_now;
  const Time part = std::clamp<Time>(total() - shown, 0, capacity);
  shown += part;
  return share(part, capacity);
}

template <class Add>
void FabricHistory::spread(const SkippedWork& work, double time, Tally& tally, const Add& add_to) {
  if (time <= 0) return;
  tally.skipped += std::llround(time * work.scale);
  const double rate = time * work.scale / static_cast<double>(work.end - work.begin);
  for (Time index = work.begin / interval_;
       index < static_cast<Time>(link_shares_.size()) && index * interval_ < work.end; ++index) {
    const Time within =
        std::min(work.end, (index + 1) * interval_) - std::max(work.begin, index * interval_);
    const Time part = std::llround(rate * static_cast<double>(within));
    tally.shown += part;
    add_to(index, part);
  }
}

void FabricHistory::add(const SkippedWork& work) {
  const auto raise = [&](std::uint16_t& value, Time part) {
    value = packed(std::min(static_cast<float>(value) / kWhole + share(part, interval_), 1.0F));
  };
  for (const auto& [place, measured_at, counts] : work.parts) {
    const int chip = place.device - topology_.hcas;
    const Statistics& aggregation = (*counts)[kAggregationNode];
    if (place.port >= 0) {
      const std::size_t port = first_port_[place.device] + place.port;
      spread(work, counts->real(metric::kBusy), ports_[port].busy,
             [&](Time index, Time part) { raise(link_shares_[index][port].load, part); });
      spread(work, counts->real(metric::kStalled), ports_[port].stalled,
             [&](Time index, Time part) { raise(link_shares_[index][port].stall, part); });
    } else if (chip >= 0) {
      spread(work, aggregation.real(metric::kAluBusy), alu_busy_[chip], [&](Time index, Time part) {
        float& use = switches_[3 * chip + 1].values[index];
        use = std::min(use + share(part, alus_[chip] * interval_), 1.0F);
      });
    }
    if (chip >= 0 && place.port < 0) repeat_peaks(work, chip, measured_at - topology_.hcas);
  }
}

void FabricHistory::repeat_peaks(const SkippedWork& work, int chip, int measured_at) {
  for (const int kind : {0, 1}) {
    std::vector<float>& values = switches_[3 * chip + 2 * kind].values;
    const auto last = std::min(static_cast<std::size_t>((work.end - 1) / interval_), values.size());
    for (auto index = static_cast<std::size_t>(work.begin / interval_); index <= last; ++index) {
      float& value = index < values.size() ? values[index] : peaks_[chip].skipped[kind];
      value = std::max(value, peaks_[measured_at].latest[kind]);
    }
  }
}

void FabricHistory::sample() {
  sample_devices();
  if (link_shares_.size() == kMaxIntervals) {
    halve_links();
    std::for_each(switches_.begin(), switches_.end(), halve);
    interval_ *= 2;
  }
  sample_.set(clock_.in_fabric() + interval_);
}

void FabricHistory::finish() {
  sample_devices();
  for (const std::vector<Shares>& interval : link_shares_) add_to_tiers(interval);
}

void FabricHistory::sample_devices() {
  std::vector<Shares>& shares = link_shares_.emplace_back();
  shares.reserve(ports_.size());
  const auto gained = [&](Tally& tally, Time now) { return packed(tally.show(now, interval_)); };
  auto port = ports_.begin();
  for (int device = 0; device < topology_.size(); ++device) {
    Statistics& node = topology_.is_switch(device) ? switch_node_ : hca_node_;
    node.clear();
    sampler_(device, Sample::Peaks, node);
    for (; port != ports_.end() && port->end.device == device; ++port) {
      const Statistics& use = node[port->name];
      shares.push_back(
          {gained(port->busy, use[metric::kBusy]), gained(port->stalled, use[metric::kStalled])});
    }
    if (topology_.is_switch(device)) add_switch(device - topology_.hcas, node);
  }
}

void FabricHistory::halve_links() {
  for (std::size_t index = 0; index < link_shares_.size() / 2; ++index) {
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      const Shares first = link_shares_[2 * index][port];
      const Shares second = link_shares_[2 * index + 1][port];
      link_shares_[index][port] = {mean_of(first.load, second.load),
                                   mean_of(first.stall, second.stall)};
    }
  }
  link_shares_.resize(link_shares_.size() / 2);
}

void FabricHistory::add_to_tiers(const std::vector<Shares>& interval) {
  struct Sums {
    double load = 0;
    double links = 0;
    Shares most{};
  };
  std::array<Sums, kTierNames.size()> tiers;
  for (std::size_t port = 0; port < ports_.size(); ++port) {
    Sums& sums = tiers[static_cast<std::size_t>(ports_[port].tier)];
    sums.load += interval[port].load;
    ++sums.links;
    sums.most = {std::max(sums.most.load, interval[port].load),
                 std::max(sums.most.stall, interval[port].stall)};
  }
  for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
    const Sums& sums = tiers[tier];
    tiers_[3 * tier].values.push_back(static_cast<float>(sums.load / std::max(sums.links, 1.0)) /
                                      kWhole);
    tiers_[3 * tier + 1].values.push_back(static_cast<float>(sums.most.load) / kWhole);
    tiers_[3 * tier + 2].values.push_back(static_cast<float>(sums.most.stall) / kWhole);
  }
}

void FabricHistory::add_switch(std::size_t index, const Statistics& node) {
  const Statistics& aggregation = node[kAggregationNode];
  alus_[index] = aggregation[metric::kAlus];
  switches_[3 * index + 1].values.push_back(
      alu_busy_[index].show(aggregation[metric::kAluBusy], alus_[index] * interval_));
  Peaks& peaks = peaks_[index];
  for (const int kind : {0, 1}) {
    const auto peak = static_cast<float>(kind == 0 ? node[metric::kRecentPeakBytes]
                                                   : aggregation[metric::kRecentPeakSlots]);
    if (peak > 0) peaks.latest[kind] = peak;
    switches_[3 * index + 2 * kind].values.push_back(
        std::max(peak, std::exchange(peaks.skipped[kind], 0)));
  }
}

std::vector<const FabricHistory::Series*> FabricHistory::notable() const {
  std::vector<const Series*> chosen;
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    if (total(tiers_[index - index % 3]) > 0) chosen.push_back(&tiers_[index]);
  }
  for (std::size_t counter = 0; counter < 3; ++counter) {
    std::vector<std::pair<double, const Series*>> used;
    for (std::size_t index = counter; index < switches_.size(); index += 3) {
      if (const double sum = total(switches_[index]); sum > 0)
        used.emplace_back(-sum, &switches_[index]);
    }
    std::sort(used.begin(), used.end());
    for (std::size_t place = 0; place < std::min(used.size(), kMaxSwitches); ++place)
      chosen.push_back(used[place].second);
  }
  return chosen;
}

json::object FabricHistory::json(Time communicating) const {
  const Topology& topology = topology_;
  const std::vector<int> levels = levels_of(topology);
  json::array devices;
  for (int device = 0; device < topology.size(); ++device) {
    json::object item{{"name", topology.devices[device].name},
                      {"level", std::max(levels[device], topology.is_switch(device) ? 1 : 0)}};
    if (!topology.is_switch(device)) item["node"] = topology.node_of(device);
    devices.push_back(std::move(item));
  }
  json::array links;
  for (const Port& port : ports_) {
    links.push_back({{"from", port.end.device},
                     {"port", topology.port_path(port.end)},
                     {"to", topology.far_end(port.end).device},
                     {"tier", kTierNames[static_cast<std::size_t>(port.tier)]},
                     {"load", rounded(share(port.busy.total(), communicating))},
                     {"stall", rounded(share(port.stalled.total(), communicating))}});
  }
  json::array times;
  while (times.size() < tiers_.front().values.size())
    times.emplace_back(to_nanoseconds(interval_) * static_cast<double>(times.size() + 1));
  json::array series;
  for (const Series* each : notable()) {
    json::array values;
    for (const float value : each->values) values.emplace_back(rounded(value));
    series.push_back(
        {{"instance", each->instance}, {"counter", each->counter}, {"values", std::move(values)}});
  }
  return {{"schema", 1},
          {"communicating_ns", to_nanoseconds(communicating)},
          {"devices", std::move(devices)},
          {"links", std::move(links)},
          {"times_ns", std::move(times)},
          {"series", std::move(series)}};
}

}  // namespace inflight
