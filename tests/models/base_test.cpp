#include <deque>
#include <set>

#include "models/base/errors.h"
#include "models/base/random.h"
#include "models/base/ring_queue.h"
#include "models/base/settings_yaml.h"
#include "models/fabric/fabric_config.h"
#include "models/gpu/gpu_config.h"
#include "models/presets/presets.h"
#include "models/stats/latency_histogram.h"
#include "models/stats/level_meter.h"
#include "tests/support/checks.h"
#include "tests/support/property.h"

namespace inflight::testing {
namespace {

TEST(Units, ReadsEachUnitHoweverItIsSpelled) {
  EXPECT_EQ(parse_quantity("400Gb/s", Unit::Rate), 400'000'000'000);
  EXPECT_EQ(parse_quantity(" 54.55 gbps ", Unit::Rate), 54'550'000'000);
  EXPECT_EQ(parse_quantity("50GB/s", Unit::Rate), 400'000'000'000);
  EXPECT_EQ(parse_quantity("128KiB", Unit::Size), 131072);
  EXPECT_EQ(parse_quantity("1.5 kib", Unit::Size), 1536);
  EXPECT_EQ(parse_quantity("100KB", Unit::Size), 100000);
  EXPECT_EQ(parse_quantity("4096", Unit::Size), 4096);
  EXPECT_EQ(parse_quantity("90ns", Unit::Duration), 90000);
  EXPECT_EQ(parse_quantity("1.25\u00b5s", Unit::Duration), 1250000);
  EXPECT_EQ(parse_quantity("0.3km", Unit::Distance), 300000);
  EXPECT_EQ(parse_quantity("1.2GHz", Unit::Clock), 1'200'000'000);
  EXPECT_EQ(parse_message_size("64M"), 64 << 20);
  EXPECT_EQ(parse_message_size("16G"), std::int64_t{1} << 34);
  EXPECT_DOUBLE_EQ(parse_ratio("9.7%"), 0.097);
}

TEST(Units, RefusesWhatIsAmbiguousOrWrong) {
  const auto refusal = [](const char* text, Unit unit) {
    return message_of<InputError>([&] { parse_quantity(text, unit); });
  };
  EXPECT_THAT(refusal("400", Unit::Rate), Mentions("no unit", "400Gb/s"));
  EXPECT_THAT(refusal("400GBPS", Unit::Rate), Mentions("bits or bytes"));
  EXPECT_THAT(refusal("128K", Unit::Size), Mentions("unknown unit", "128KiB"));
  EXPECT_THAT(refusal("1,500ns", Unit::Duration), Mentions("comma"));
  EXPECT_THAT(refusal("-1m", Unit::Distance), Mentions("negative"));
  EXPECT_THAT(refusal("2.5", Unit::Count), Mentions("whole number"));
  EXPECT_THAT(refusal("nan", Unit::Count), Mentions("not a number"));
  EXPECT_THAT(refusal("1e30B", Unit::Size), Mentions("too large"));
}

TEST(Units, WhatIsPrintedReadsBack) {
  check_property([] {
    const auto unit = static_cast<Unit>(*rc::gen::inRange(0, 6));
    const std::int64_t value = *rc::gen::inRange<std::int64_t>(0, 5000) *
                               *rc::gen::element<std::int64_t>(1, 1000, 1024, 1 << 30, 1000000007);
    RC_ASSERT(parse_quantity(format_quantity(value, unit), unit) == value);
  });
}

TEST(Units, ClockEdgesAgreeWithDivision) {
  RandomStream random(1, "clock");
  for (int trial = 0; trial < 100000; ++trial) {
    const Clock clock(10'000'000 + Frequency{random.below(10000)} * 1'000'000);
    Time time = static_cast<Time>(random.next() >> (4 + random.below(60)));
    if (trial % 2 == 0) time = time / clock.period() * clock.period() + random.below(2);
    ASSERT_EQ(clock.edge_from(time), divide_up(time, clock.period()) * clock.period());
  }
}

TEST(Random, AStreamDependsOnItsSeedAndNameAlone) {
  EXPECT_EQ(RandomStream(7, "node1").next(), RandomStream(7, "node1").next());
  std::set<std::uint64_t> firsts;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    for (int node = 0; node < 50; ++node) {
      firsts.insert(RandomStream(seed, "node" + std::to_string(node)).next());
    }
  }
  EXPECT_EQ(firsts.size(), 2500);
}

TEST(RingQueue, BehavesLikeADeque) {
  check_property([](const std::vector<int>& moves) {
    RingQueue<int> queue;
    std::deque<int> reference;
    for (const int move : moves) {
      if (move % 3 == 0 && !reference.empty()) {
        RC_ASSERT(queue.pop() == reference.front());
        reference.pop_front();
      } else {
        queue.push(move);
        reference.push_back(move);
      }
      RC_ASSERT(queue.size() == reference.size());
    }
  });
}

class SettingsTest : public ::testing::Test {
 protected:
  SettingsTest() {
    config.declare(settings);
    gpu.declare(settings);
  }

  void load(const std::string& yaml) {
    load_settings_text(settings, yaml, "mine.yaml", Settings::Source::User);
  }
  std::string refusal(const std::string& yaml) {
    return message_of<InputError>([&] { load(yaml); });
  }

  FabricConfig config;
  GpuConfig gpu;
  Settings settings;
};

TEST_F(SettingsTest, ReadsNestedAndDottedKeysFromAWindowsFile) {
  load(
      "\xef\xbb\xbfversion: 1\r\nLink:\r\n  Rate: 200 Gb/s\r\nhca:\r\nsharp.alu:\r\n  count: "
      "4\r\n");
  EXPECT_EQ(config.link.rate, 200'000'000'000);
  EXPECT_EQ(config.sharp.alu.count, 4);
  EXPECT_TRUE(settings.set_by_user("link.rate"));
  EXPECT_FALSE(settings.set_by_user("link.mtu"));
}

TEST_F(SettingsTest, ReadsAFilePastedFromAWebPageWithOldLineEnds) {
  load("```yaml\rlink:\r  mtu:\u00a02KiB\r```\r");
  EXPECT_EQ(config.link.mtu, 2048);
}

TEST_F(SettingsTest, APresetIsNotTheUsersChoice) {
  for (const std::string& name : preset_names()) apply_preset(settings, name);
  EXPECT_FALSE(settings.set_by_user("link.rate"));
}

TEST_F(SettingsTest, AnUnknownKeyGetsTheNearestMatch) {
  EXPECT_THAT(refusal("\nswitch:\n  vl_bufer: 1KiB"),
              Mentions("mine.yaml:3", "'switch.vl_buffer'"));
  EXPECT_THAT(refusal("vl_buffer: 1KiB"), Mentions("'switch.vl_buffer'"));
  EXPECT_THAT(refusal("sharp.alus.count: 2"), Mentions("'sharp.alu.count'"));
}

TEST_F(SettingsTest, ABadFileGetsItsPlaceAndCause) {
  EXPECT_THAT(refusal("link.mtu: 3000"), Mentions("mine.yaml:1", "link.mtu", "power of two"));
  EXPECT_THAT(refusal("link.mtu: 8KiB"), Mentions("256B to 4KiB"));
  EXPECT_THAT(refusal("link.mtu: auto"), Mentions("not a number"));
  EXPECT_THAT(refusal("link.mtu: 1KiB\nlink:\n  mtu: 2KiB"), Mentions("mine.yaml:3", "already"));
  EXPECT_THAT(refusal("link.mtu:"), Mentions("needs one value"));
  EXPECT_THAT(refusal("link.mtu=1KiB"), Mentions("key: value"));
  EXPECT_THAT(refusal("link: [1"), Mentions("not valid YAML"));
  EXPECT_THAT(refusal("future: 1\nversion: 2"), Mentions("mine.yaml:2", "reads version 1"));
  EXPECT_THAT(refusal("link: &a\n  again: *a"), Mentions("mine.yaml"));
}

TEST(LatencyHistogram, PercentilesAreWithinItsResolutionOfASortedList) {
  RandomStream random(1, "latencies");
  LatencyHistogram histogram;
  std::vector<Time> times(50000);
  for (Time& time : times) {
    time = Time{1 + random.below(1000)} << random.below(30);
    histogram.add(time);
  }
  std::sort(times.begin(), times.end());
  for (const int thousandths : {1, 500, 900, 990, 999, 1000}) {
    const Time exact = times[50 * thousandths - 1];
    EXPECT_NEAR(histogram.percentile(thousandths / 1000.0), exact, 0.005 * exact) << thousandths;
  }
}

TEST(LevelMeter, TakesChangesAheadOfTimeAndOutOfOrder) {
  LevelMeter meter(160);
  meter.change(0, 100, 15);
  meter.change(0, 400, -15);
  meter.change(50, 200, 140);
  meter.change(60, 250, -140);
  const LevelMeter::Summary summary = meter.summary();
  EXPECT_EQ(summary.peak, 155);
  EXPECT_EQ(summary.raised, 300);
  EXPECT_EQ(summary.bins[1], 250);
  EXPECT_EQ(summary.bins[15], 50);
}

}  // namespace
}  // namespace inflight::testing
