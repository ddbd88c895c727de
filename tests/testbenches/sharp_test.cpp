// In-network reduction against arithmetic that can be done by hand. Rates are of one rank's data,
// in bytes a nanosecond, and times are in nanoseconds.

#include <fmt/core.h>

#include <set>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// Of 400 Gb/s, less the headers, SHARP's included.
constexpr double kLinkRate = 50.0 * 4096 / 4138;

Result sharp(const std::string& flags, const std::string& settings) {
  return simulate("collective all_reduce --algo sharp " + flags + set(settings));
}

/// The step from one size to the next leaves the call's start and end out.
double rate(const std::string& settings, const std::string& flags = "") {
  const Result result = sharp("-b 32M -e 64M " + flags, settings);
  EXPECT_EQ(result.at("/rows/1/tree"), "streaming");
  return (32 << 20) / (result["/rows/1/time_ns"] - result["/rows/0/time_ns"]);
}

void expect_least_of_link_and(double limit, const std::string& settings,
                              const std::string& flags = "") {
  const double expected = std::min(limit, kLinkRate);
  EXPECT_NEAR(rate(settings, flags), expected, 0.015 * expected) << settings;
}

// Every contribution passes an ALU once, so the eight ranks share count x width x clock.
TEST(Throughput, FollowsTheAlusUpToTheLink) {
  for (const int count : {2, 4, 6, 7, 14})
    expect_least_of_link_and(count * 64 / 8.0, fmt::format("sharp.alu.count={}", count));
  expect_least_of_link_and(16, "sharp.alu.count=4 sharp.alu.width=32B");
  expect_least_of_link_and(16, "sharp.alu.count=4 sharp.alu.clock=500MHz");
  expect_least_of_link_and(32, "sharp.alu.placement=per_port sharp.alu.width=32B");
  expect_least_of_link_and(16, "sharp.alu.count=4 sharp.alu.cycles=fp32:2");
  expect_least_of_link_and(32, "sharp.alu.count=4 sharp.alu.cycles=fp32:2", "-d bf16");
  expect_least_of_link_and(16, "sharp.alu.count=4 sharp.accumulator=fp32", "-d bf16");
  expect_least_of_link_and(8, "sharp.alu.count=4 sharp.accumulator=fp32 sharp.alu.cycles=fp32:2",
                           "-d bf16");
}

// A slot is written once, read and written for seven more ranks, and read for its results.
TEST(Throughput, FollowsTheMemorysBandwidthUpToTheLink) {
  const std::string narrow = "sharp.memory.word=64B sharp.memory.banks=";
  for (const int banks : {4, 8, 12, 13, 26})
    expect_least_of_link_and(banks * 64 / 16.0, narrow + std::to_string(banks));
  expect_least_of_link_and(256 / 9.0, narrow + "4 sharp.memory.ports=2");
  expect_least_of_link_and(256 / 23.0, narrow + "4 sharp.memory.fanout=1");
  expect_least_of_link_and(256 / 32.0, narrow + "4 sharp.accumulator=fp32", "-d bf16");
}

TEST(Throughput, FollowsTheBufferOverTheHoldingTimeUpToTheLink) {
  const double link = 80 + 5 * 5.05;
  const double reduction = 16 + 7 * 32 + 8 + 16;
  const double result = 30 + link + 4138 * 8 / 400.0 + 150 + 4480 * 8 / (504 * 0.903);
  const double acknowledgement = 150 + link + 55;
  const double one_slot = 4096 / (reduction + result + acknowledgement);
  for (const int slots : {1, 2, 4, 64, 128})
    expect_least_of_link_and(slots * one_slot, fmt::format("sharp.buffer={}KiB", 4 * slots));
  // The knee is at 13 slots, and soft: near it an acknowledgement waits behind a contribution.
  EXPECT_NEAR(rate("sharp.buffer=32KiB"), 8 * one_slot, 0.8 * one_slot);
  EXPECT_GT(rate("sharp.buffer=64KiB"), 0.97 * kLinkRate);
  expect_least_of_link_and(2 * one_slot, "sharp.slots=2");
  // A wide sum takes twice the room, and with words twice as wide the same time.
  expect_least_of_link_and(
      2 * one_slot, "sharp.buffer=16KiB sharp.accumulator=fp32 sharp.memory.word=512B", "-d bf16");
}

TEST(Throughput, WidePartialSumsCostTheUplinksTheirWidth) {
  const std::string tree = "fabric.spines=1 sharp.accumulator=fp32 ";
  expect_least_of_link_and(kLinkRate, tree, "-d bf16");
  expect_least_of_link_and(kLinkRate / 2, tree + "sharp.partial_sums=accumulator", "-d bf16");
}

TEST(Report, BlamesWhatHoldsASlotUp) {
  const auto worst = [](const std::string& settings) {
    const Result result = sharp("-b 8M -d bf16", settings);
    std::map<double, std::string> causes;
    for (const char* cause : {"slowest_child", "buffer", "link", "alu", "memory"})
      causes[result[fmt::format("/aggregation/0/lost_to_{}_ns", cause)]] = cause;
    return causes.rbegin()->second;
  };
  EXPECT_EQ(worst("sharp.alu.count=2"), "alu");
  EXPECT_EQ(worst("sharp.memory.banks=1"), "memory");
  EXPECT_EQ(worst("sharp.buffer=8KiB"), "buffer");
  EXPECT_EQ(worst("sharp.memory.word=64B fabric.nodes=64"), "memory");
  EXPECT_EQ(worst("sharp.alu.count=16 fabric.nodes=64"), "alu");
  EXPECT_EQ(worst("sharp.buffer=256KiB fabric.spines=1 link.uplink.rate=100Gb/s"), "link");
  EXPECT_EQ(worst("collective.stragglers=3:20us"), "slowest_child");

  const Result result = sharp("-b 32M", "sharp.alu.count=16");
  EXPECT_NEAR(result["/aggregation/0/alu_use"], 8 * kLinkRate / (16 * 64), 0.005);
  // Little's law.
  EXPECT_NEAR(result["/aggregation/0/mean_slots"],
              result["/aggregation/0/holding_ns"] * kLinkRate / 4096, 0.3);
  EXPECT_EQ(result["/offloaded_share"], 1);
}

TEST(Report, CountsTheBytesOnEachTier) {
  const auto sizes = [](const std::string& algorithm, const std::string& tier) {
    return simulate(
               "collective all_reduce -b 16M --algo " + algorithm +
               set("collective.protocol=simple fabric.nodes_per_leaf=2 fabric.leaves_per_pod=2"))
               ["/tier_bytes/" + tier] /
           (16 << 20) * 4096 / 4130;
  };
  // Each of eight hosts, four leaves and two pods sends the data up once and gets it down once.
  EXPECT_NEAR(sizes("sharp", "host"), 16, 0.1);
  EXPECT_NEAR(sizes("sharp", "uplink"), 8, 0.1);
  EXPECT_NEAR(sizes("sharp", "core"), 4, 0.1);
  // A ring's hops each carry 7/4 of it, and cross two cables of each tier that they reach.
  EXPECT_NEAR(sizes("ring", "host"), 28, 0.1);
  EXPECT_NEAR(sizes("ring", "uplink"), 14, 0.1);
  EXPECT_NEAR(sizes("ring", "core"), 7, 0.1);
  EXPECT_NEAR(sizes("tree", "host"), 28, 0.1);
}

TEST(Latency, GrowsWithTheTreesDepthAndNotWithItsNodes) {
  const auto latency = [](const std::string& fabric) {
    return sharp("-b 8", fabric)["/rows/0/time_ns"];
  };
  const double one = latency("fabric.nodes=4");
  const double two = latency("fabric.nodes=4 fabric.nodes_per_leaf=2");
  const double three = latency("fabric.nodes=4 fabric.nodes_per_leaf=1 fabric.leaves_per_pod=2");
  // Up and down, a level adds a cable and a switch's receive, route and transmit stages.
  EXPECT_NEAR(two - one, 2 * (105.25 + 85), 20);
  EXPECT_NEAR(three - two, 2 * (105.25 + 85), 20);
  // More children cost only their two cycles each in the slot's bank.
  EXPECT_NEAR(latency("fabric.nodes=64") - one, 2 * 60, 20);
  EXPECT_NEAR(latency("fabric.nodes=1024") - two, 2 * 2 * 30, 20);
}

TEST(LowLatencyTrees, TakeSmallCallsAsFastAsTheirOutstandingOperationsAllow) {
  const Result sizes = sharp("-b 8K -e 16K", "");
  EXPECT_EQ(sizes.at("/rows/0/tree"), "low_latency");
  EXPECT_EQ(sizes.at("/rows/1/tree"), "streaming");
  const auto time = [](const std::string& settings) {
    return sharp("-b 1M", "sharp.llt.threshold=2MiB " + settings)["/time_ns"];
  };
  const double usual = time("sharp.llt.group_operations=2");
  EXPECT_NEAR(time("sharp.llt.group_operations=1") / usual, 2, 0.05);
  EXPECT_NEAR(time("sharp.llt.group_operations=2 sharp.llt.payload=512B") / usual, 2, 0.1);
}

TEST(Order, AFixedOneGivesTheSameBitsUnderAnySkewAndArrivalOrderDoesNot) {
  for (const char* size : {"-b 4K", "-b 1M"}) {
    std::map<std::string, std::set<std::string>> checksums;
    for (const std::string order : {"fixed", "arrival"}) {
      for (const std::string skew :
           {"collective.skew=0ns", "collective.skew=50us", "collective.stragglers=0:9us,5:30us"}) {
        checksums[order].insert(sharp(fmt::format("{} -d bf16 --payload", size),
                                      fmt::format("fabric.spines=2 sharp.order={} {}", order, skew))
                                    .text("/checksum"));
      }
    }
    EXPECT_EQ(checksums["fixed"].size(), 1);
    EXPECT_EQ(checksums["arrival"].size(), 3);
  }
}

TEST(Precision, EachWideningLowersTheErrorAndFullWidthRoundsOnce) {
  const auto error = [](const std::string& settings) {
    return sharp("-b 256K -d bf16 --payload",
                 "fabric.nodes=32 fabric.nodes_per_leaf=8 " + settings);
  };
  const Result narrow = error("");
  const Result wide = error("sharp.accumulator=fp32");
  const Result exact = error("sharp.accumulator=fp64 sharp.partial_sums=accumulator");
  EXPECT_LT(narrow["/numerical_error/sharp/relative_l2"],
            narrow["/numerical_error/ring/relative_l2"]);
  EXPECT_LT(wide["/numerical_error/sharp/relative_l2"],
            0.8 * narrow["/numerical_error/sharp/relative_l2"]);
  EXPECT_GT(wide["/numerical_error/sharp/max_ulp"], 0);
  EXPECT_EQ(exact["/numerical_error/sharp/max_ulp"], 0);
}

TEST(Offload, EveryTypeAndOperatorIsRightInSwitchesAndOnGpus) {
  const std::string fabric = " --payload -b 1000 -e 60K -f 50 --preset sharp-800g" +
                             set("fabric.nodes=5 fabric.nodes_per_leaf=2 node.gpus=2");
  for (const std::string type :
       {"fp64", "fp32", "bf16", "fp16", "fp8_e4m3", "fp8_e5m2", "int8", "uint8", "int16", "uint16",
        "int32", "uint32", "int64", "uint64"}) {
    std::vector<std::string> operators{"sum", "avg", "min", "max", "minloc", "maxloc"};
    if (type.find("int") != std::string::npos)
      operators.insert(operators.end(), {"band", "bor", "bxor", "land", "lor", "lxor"});
    for (const std::string& op : operators) {
      const char* rules = op == "avg" ? "sharp.accumulator=fp32 sharp.partial_sums=accumulator"
                                      : "sharp.flush_subnormals=true sharp.saturate_fp8=false";
      const Result result = simulate(fmt::format(
          "collective all_reduce --algo sharp -d {} -o {}{}{}", type, op, fabric, set(rules)));
      EXPECT_EQ(result["/offloaded_share"], 1) << type << " " << op;
      EXPECT_GT(result["/payload/checked"], 30000) << type << " " << op;
    }
  }
}

TEST(Offload, ProductsTakeOnlyWhatNcclOffloadsAndSayWhyNot) {
  for (const auto& [flags, reason] : std::map<std::string, std::string>{
           {"--preset quantum -d bf16", "bf16 to SHARP v2"},
           {"--preset quantum2 -d int16", "int16"},
           {"--preset quantum-x800 -d fp8_e4m3", "fp8_e4m3"},
           {"-o minloc", "minloc"},
           {"--set sharp.radix=4", "sharp.radix"},
           {"--set link.lanes=1", "link.lanes"},
           {"--preset quantum --set node.gpus=2", "v2 locks a whole switch"},
           {"--set fabric.nodes=1 --set node.gpus=8", "within one node"},
           {"-d bf16 --set sharp.buffer=4KiB --set sharp.accumulator=fp32", "sharp.buffer"}}) {
    const Result result = sharp("-b 1M " + flags, "");
    EXPECT_EQ(result["/offloaded_share"], 0) << flags;
    EXPECT_THAT(result.text("/rows/0/fallback"), Mentions(reason));
    EXPECT_THAT(result.text("/warnings"), Mentions(reason));
  }
  EXPECT_EQ(sharp("-b 1M --preset quantum -d fp16 -o max", "").at("/rows/0/algorithm"), "sharp");
  EXPECT_EQ(sharp("-b 1M --preset quantum", "node.gpus=2 fabric.topology=rail")["/offloaded_share"],
            1);
}

TEST(Offload, SettingsThatTheCallsDidNotReachAreNamed) {
  for (const std::string setting :
       {"sharp.accumulator=fp32", "sharp.llt.payload=256B", "collective.protocol=ll",
        "collective.collnet=true", "collective.compute_slowdown=1"}) {
    EXPECT_THAT(sharp("-b 1M", setting).text("/warnings"),
                Mentions(setting.substr(0, setting.find('=')) + " has no effect"));
  }
  const std::string wide = "sharp.accumulator=fp32 sharp.partial_sums=accumulator";
  EXPECT_THAT(sharp("-b 1M -d bf16", wide).text("/warnings"),
              Mentions("sharp.partial_sums", "one switch"));
  EXPECT_TRUE(sharp("-b 1M -d bf16", wide + " fabric.spines=1").at("/warnings").as_array().empty());
}

TEST(Offload, AllToAllGainsNothing) {
  EXPECT_EQ(simulate("collective alltoall -b 8M --algo sharp")["/time_ns"],
            simulate("collective alltoall -b 8M")["/time_ns"]);
}

}  // namespace
}  // namespace inflight::testing
