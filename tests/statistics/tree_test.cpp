// The algebra of the statistics tree, against a flat list of the events that were counted.

#include <algorithm>
#include <array>

#include "models/base/errors.h"
#include "models/stats/latency_histogram.h"
#include "models/stats/statistics.h"
#include "tests/support/checks.h"
#include "tests/support/property.h"

namespace inflight::testing {
namespace {

constexpr std::array<Metric, 4> kMetrics{
    {{"sum"}, {"peak", Metric::Peak}, {"minimum", Metric::Minimum}, {"level", Metric::Level}}};
constexpr Metric kSum = kMetrics[0];
constexpr Metric kBins{"bins"};
constexpr int kBinCount = 5;

/// It concerns one of the metrics, or a bin, of one of three ports on one of two switches.
struct Event {
  int port;
  int slot;
  std::int64_t value;
};
using Events = std::vector<Event>;

/// Every figure of a tree, by port and slot.
using Figures = std::array<std::array<std::int64_t, kMetrics.size() + kBinCount>, 6>;

Events any_events() {
  Events events(*rc::gen::inRange(0, 40));
  const auto below = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
  for (Event& event : events) event = {below(6), below(kMetrics.size() + kBinCount), below(8)};
  return events;
}

Events operator+(Events first, const Events& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string device_of(int port) { return "leaf" + std::to_string(port / 3); }
std::string name_of(int port) { return "port" + std::to_string(port % 3); }

Statistics tree_of(const Events& events) {
  Statistics tree;
  for (const auto& [port, slot, value] : events) {
    Statistics& node = tree.child(device_of(port)).child(name_of(port));
    if (slot < static_cast<int>(kMetrics.size())) {
      node.add(kMetrics[slot], value);
      continue;
    }
    std::array<std::int64_t, kBinCount> bins{};
    bins[slot - kMetrics.size()] = value;
    node.add_array(kBins, bins);
  }
  return tree;
}

Figures figures_of(const Statistics& tree) {
  Figures figures{};
  for (int port = 0; port < 6; ++port) {
    const Statistics& node = tree[device_of(port)][name_of(port)];
    std::size_t slot = 0;
    for (const Metric& metric : kMetrics) figures[port][slot++] = node[metric];
    for (const Statistics::Value bin : node.array(kBins))
      figures[port].at(slot++) = static_cast<std::int64_t>(bin);
  }
  return figures;
}

/// Without the tree.
Figures figures_of(const Events& events) {
  Figures figures{};
  Figures seen{};
  for (const auto& [port, slot, value] : events) {
    std::int64_t& figure = figures[port][slot];
    if (seen[port][slot]++ == 0 || slot == 3) {
      figure = value;
    } else if (slot == 1 || slot == 2) {
      figure = slot == 1 ? std::max(figure, value) : std::min(figure, value);
    } else {
      figure += value;
    }
  }
  return figures;
}

TEST(StatisticsTree, AddingIsCountingOneStretchAfterTheOther) {
  check_property([] {
    const Events first = any_events();
    const Events second = any_events();
    RC_ASSERT(figures_of(tree_of(first) + tree_of(second)) == figures_of(first + second));
  });
}

TEST(StatisticsTree, ADifferenceAddedKTimesIsThePeriodRepeated) {
  check_property([] {
    const Events start = any_events();
    const Events period = any_events();
    const int times = *rc::gen::inRange(0, 6);
    Events whole = start;
    for (int repeat = 0; repeat < times; ++repeat) whole = whole + period;
    const Statistics difference = tree_of(start + period) - tree_of(start);
    RC_ASSERT(figures_of(tree_of(start).add(difference, times)) == figures_of(whole));
  });
}

TEST(StatisticsTree, SubtractingLeavesTheLaterSumsAndACopyIsItsOwn) {
  check_property([] {
    const Events start = any_events();
    const Events rest = any_events();
    const Statistics later = tree_of(start + rest);
    std::int64_t sum = 0;
    for (const Event& event : rest) sum += event.slot == 0 ? event.value : 0;
    RC_ASSERT((later - tree_of(start)).total(kSum) == sum);
    RC_ASSERT(figures_of(later) == figures_of(start + rest));
  });
}

TEST(StatisticsTree, SerializingKeepsFiguresAndKinds) {
  check_property([] {
    const Events first = any_events();
    const Events second = any_events();
    const Statistics carried = Statistics::deserialize(tree_of(second).serialize());
    RC_ASSERT(figures_of(tree_of(first) + carried) == figures_of(first + second));
  });
  const std::string bytes = tree_of({{0, 0, 1}, {4, 6, 2}}).serialize();
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(Statistics::deserialize(bytes.substr(0, size)), InternalError) << size;
}

TEST(StatisticsTree, ASumBeyond64BitsStaysExactAndIsNeverCutShort) {
  Statistics period;
  period.add(kSum, std::int64_t{1} << 60);
  Statistics one;
  one.add(kSum, 1);
  const Statistics many = Statistics().add(period, 1024);
  EXPECT_EQ(many.real(kSum), 0x1p70);
  EXPECT_EQ((many + one - many)[kSum], 1);
  EXPECT_THAT(message_of<InternalError>([&] { many[kSum]; }), Mentions("sum", "64 bits"));
}

TEST(StatisticsTree, AHistogramRepeatedKeepsItsPercentiles) {
  LatencyHistogram histogram;
  for (Time time = 1; time <= 100; ++time) histogram.add(time);
  Statistics node;
  histogram.report(node);
  const LatencyHistogram repeated(Statistics().add(node, 1000));
  EXPECT_EQ(repeated.count(), 100'000);
  EXPECT_EQ(repeated.percentile(0), 1);
  EXPECT_EQ(repeated.percentile(0.5), 50);
  EXPECT_EQ(repeated.percentile(1), 100);
  EXPECT_EQ(repeated.mean(), 51);
}

}  // namespace
}  // namespace inflight::testing
