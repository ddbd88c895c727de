// What `size` says beside its answer: what the answer holds for, and what would raise it.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "models/base/text.h"
#include "models/base/units.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

namespace json = boost::json;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kBig = " --preset sharp-800g --set link.length=50m";
const std::string kBigReduction = " -- collective all_reduce -d bf16 --algo sharp" + kBig;
const std::string kWrites = " -- perftest write_bw -s 1M -n 16";

std::string at(const Result& result, const char* index, const std::string& field) {
  return fmt::format("/points/{}/{}", result[index], field);
}

TEST(HoldsFor, AnAnswerOnRailsNamesWhatHeldTheReferenceBackAndWhatLineRateNeeds) {
  const Result result =
      simulate("size --minimize sharp.alu.count=1..256" + kBigReduction + " -b 64M" +
               set("fabric.topology=rail node.gpus=8 fabric.nodes=4"));
  const std::string limit = result.text("/holds_for/workloads/0/limit/text");
  EXPECT_EQ(limit, result.text(at(result, "/reference_point", "bottleneck/text")));
  // It is inside the node.
  EXPECT_THAT(result.text("/holds_for/workloads/0/limit/kind"), ::testing::AnyOf("nvlink", "gpu"));
  EXPECT_THAT(result.text("/holds_for/text/0"), HasSubstr(limit));
  // Each rail's tree stays within its leaf.
  EXPECT_EQ(result["/holds_for/workloads/0/fabric_depth"], 2);
  EXPECT_EQ(result["/holds_for/workloads/0/tree_depth"], 1);
  EXPECT_THAT(result.text("/holds_for/text"), Not(HasSubstr("deeper tree")));

  // 64 ports each deliver their payload's share of 100 bytes a cycle, and an ALU adds 64.
  const double need = result["/holds_for/line_rate/sharp.alu.count/need"];
  EXPECT_NEAR(need, 64 * (100.0 * 4096 / (4096 + 26 + 16)) / 64, 1);
  EXPECT_EQ(result["/holds_for/line_rate/sharp.alu.count/step"], 112);
  EXPECT_EQ(result.at("/holds_for/line_rate/sharp.alu.count/is_above_answer"), true);
  EXPECT_THAT(result.text("/holds_for/text/1"),
              HasSubstr(fmt::format(
                  "sharp.alu.count={} (the next coarse step is 112), which is more", need)));
}

TEST(HoldsFor, AggregationMemoryIsForOneDepthOfTreeAndLengthOfCable) {
  const std::string command = kBigReduction + " -b 4M";
  const ScratchFolder folder;
  const Finished run = run_inflight(
      fmt::format("size --minimize sharp.buffer=64KiB..8MiB --out {}{} --set fabric.nodes=64",
                  folder.path().string(), command));
  const Result result(read_file(folder.path() / "result.json"));
  EXPECT_THAT(run.out,
              Mentions("has 64 nodes on 1 switch, reduction trees 1 switch deep",
                       "cables of 50m at 800Gb/s",
                       "A deeper tree, or longer or faster cables, need more sharp.buffer"));
  EXPECT_EQ(result["/holds_for/workloads/0/tree_depth"], 1);
  EXPECT_EQ(result.text("/holds_for/workloads/0/cables"),
            R"([{"tier":"host","length":"50m","rate":"800Gb/s"}])");

  // A long cable gets the input buffer that it needs, which would otherwise be the limit.
  for (const char* other : {"fabric.topology=fat_tree", "link.length=300m switch.vl_buffer=1MiB"}) {
    const Result sweep =
        simulate(fmt::format("sweep --vary sharp.buffer={}B,8MiB{} --set fabric.nodes=64{}",
                             result["/best/sharp.buffer"], command, set(other)));
    EXPECT_GT(sweep["/points/0/time_ns"], 1.05 * sweep["/points/1/time_ns"]) << other;
  }
}

TEST(HoldsFor, ATreesDepthIsOfTheSwitchesThatReduce) {
  const auto run = [](const std::string& fabric) {
    return simulate("collective all_reduce -b 64K --algo sharp" + set("fabric.nodes=16 " + fabric));
  };
  EXPECT_EQ(run("fabric.topology=single_switch")["/tree_depth"], 1);
  EXPECT_EQ(run("fabric.topology=fat_tree fabric.nodes_per_leaf=4")["/tree_depth"], 2);
  EXPECT_EQ(run("fabric.topology=fat_tree fabric.nodes_per_leaf=4 fabric.leaves_per_pod=2")
                ["/tree_depth"],
            3);
  // There the switches that were used do not tell.
  EXPECT_FALSE(run("fabric.topology=dragonfly").at("").as_object().contains("tree_depth"));
}

TEST(HoldsFor, EachWorkloadHasItsOwnFabricAndEachTierItsCables) {
  const Result result =
      simulate("size --minimize switch.vl_buffer=64KiB,1MiB" + kWrites + kWrites +
               set("fabric.topology=fat_tree fabric.nodes=16 fabric.nodes_per_leaf=4 "
                   "fabric.leaves_per_pod=2 "
                   "link.uplink.length=30m link.core.length=200m link.core.rate=800Gb/s"));
  EXPECT_EQ(result["/holds_for/workloads/0/fabric_depth"], 1);
  EXPECT_EQ(result["/holds_for/workloads/1/fabric_depth"], 3);
  EXPECT_TRUE(result.at("/holds_for/workloads/1/tree_depth").is_null());
  EXPECT_THAT(result.text("/holds_for/text"),
              Mentions("The reference of workload 2", "on 3 levels of switches",
                       "host cables of 5m at 400Gb/s, uplink cables of 30m at 400Gb/s, core cables "
                       "of 200m at 800Gb/s",
                       "Longer or faster cables can need more switch.vl_buffer"));
  EXPECT_TRUE(simulate("size --minimize switch.vl_buffer=64KiB --target 1ns" + kWrites)
                  .at("/holds_for")
                  .is_null());
}

TEST(HoldsFor, AClusterFileHasItsOwnRatesAndNoLevels) {
  const Result result =
      simulate("size --minimize switch.vl_buffer=64KiB,1MiB" + kWrites +
               set("fabric.topology=file fabric.file=" +
                   source_path("tests/data/clusters/rails.ibnetdiscover").string()));
  EXPECT_TRUE(result.at("/holds_for/workloads/0/fabric_depth").is_null());
  EXPECT_TRUE(result.at("/holds_for/workloads/0/cables/1/rate").is_null());
  EXPECT_THAT(result.text("/holds_for/text"),
              HasSubstr("cables of 5m at the cluster file's rates"));
}

/// Checks that those which raise the answer come first, by their rise. Returns their keys.
std::vector<std::string> raising_settings(const Result& result, const std::string& key) {
  const double best = result["/best/" + key];
  std::vector<std::string> raising;
  double before = std::numeric_limits<double>::infinity();
  for (const json::value& setting : result.at("/sensitivity/settings").as_array()) {
    double most = best;
    for (const std::string end : {"low", "high"}) {
      const json::value& answer = setting.at("answer_at_" + end);
      if (setting.as_object().contains("error_at_" + end)) continue;
      most = std::max(most, answer.is_null() ? std::numeric_limits<double>::infinity()
                                             : static_cast<double>(parse_quantity(
                                                   answer.at(key).as_string(), Unit::Size)));
    }
    EXPECT_LE(most, before) << setting;
    before = most;
    EXPECT_EQ(setting.at("effect") == "raises", most > best) << setting;
    EXPECT_EQ(setting.at("rise").is_null(), std::isinf(most)) << setting;
    if (!std::isinf(most)) {
      EXPECT_NEAR(setting.at("rise").to_number<double>(), most / best - 1, 1e-9) << setting;
    }
    if (most > best) raising.emplace_back(setting.at("key").as_string());
  }
  return raising;
}

TEST(Sensitivity, LeadsWithWhatRaisesTheAnswer) {
  const ScratchFolder folder;
  const Finished run =
      run_inflight(fmt::format("size --minimize sharp.buffer=64KiB..8MiB --sensitivity --out {}{} "
                               "-b 4M --set fabric.nodes=8",
                               folder.path().string(), kBigReduction));
  const Result result(read_file(folder.path() / "result.json"));
  const std::vector<std::string> raising = raising_settings(result, "sharp.buffer");
  // Each of these lengthens a slot's round trip.
  ASSERT_THAT(raising,
              ::testing::IsSupersetOf({"sharp.alu.clock", "link.fec_latency", "switch.clock"}));
  const std::size_t rises = run.out.find("# raises it");
  const std::size_t falls = run.out.find("# only lowers it");
  ASSERT_NE(falls, std::string::npos);
  ASSERT_LT(rises, falls);
  const std::string table = run.out.substr(rises, falls - rises);
  EXPECT_THAT(split(table, "\n").at(1), ::testing::StartsWith(raising.front()));
  for (const std::string& key : raising) EXPECT_THAT(table, HasSubstr(key));
}

TEST(Sensitivity, ATargetThatIsNoLongerMetIsTheLargestRise) {
  const Result result = simulate("size --sensitivity --minimize switch.vl_buffer=8KiB..32KiB" +
                                 kWrites + set("link.length=7m"));
  EXPECT_GE(raising_settings(result, "switch.vl_buffer").size(), 2);
  EXPECT_EQ(result.text("/sensitivity/settings/0/key"), "link.fec_latency");
  EXPECT_TRUE(result.at("/sensitivity/settings/0/rise").is_null());
}

}  // namespace
}  // namespace inflight::testing
