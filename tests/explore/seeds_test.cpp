// Which runs depend on the seed, and what sweeps and searches make of that.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>
#include <cmath>
#include <numeric>
#include <random>

#include "testbenches/analysis/explore/curves.h"
#include "testbenches/analysis/explore/draws.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

namespace json = boost::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string kTwoLeaves = set("fabric.nodes=8 fabric.nodes_per_leaf=4");

std::string drawn_by(const Result& result) {
  return json::serialize(result.at("/seed_dependence"));
}

/// All of a result that has to do with time.
json::value timing_of(const Result& result) {
  json::object all = result.at("").as_object();
  for (const char* key : {"host", "seed", "numerical_error", "checksum"}) all.erase(key);
  return all;
}

TEST(Seeds, EachMechanismIsNamedWhereItActsAndOnlyThere) {
  const std::string moe =
      "run --model mixtral-8x22b" + set("model.layers=1 model.hidden=768 model.expert_ffn=256 "
                                        "model.vocabulary=256 model.sequence=128 node.gpus=1");
  const std::string incast = "traffic incast --size 1M --window 1M --senders 3";
  const std::string marked =
      incast + set("hca.congestion_control=becn switch.fecn.threshold=16KiB");
  const std::string pipeline =
      "run --trace " + source_path("traces/samples/pipeline.csv").string() + kTwoLeaves;
  const std::string ring = "collective all_reduce -b 256K --algo ring";
  struct Case {
    std::string name, with, without;
  };
  const std::vector<Case> cases{
      {"routing", ring + " --preset roce" + kTwoLeaves, ring + " --preset roce"},
      {"routing", ring + kTwoLeaves + set("fabric.routing=adaptive switch.load_grade=1us"),
       ring + kTwoLeaves},
      {"congestion marking", incast + " --preset roce",
       incast + " --preset roce" + set("switch.ecn.marks=false")},
      {"congestion marking", marked + set("switch.fecn.gap=3"), marked},
      {"bit errors", ring + set("link.bit_error_rate=1e-12"), ring + " --payload"},
      {"context eviction", "perftest write_bw -q 8 -n 8" + set("hca.cached_contexts=4"),
       "perftest write_bw -q 8 -n 8 --payload"},
      {"skew", ring + set("collective.skew=1us"), ring + set("collective.stragglers=1:1us")},
      {"placement", pipeline + " --placement random", pipeline + " --placement cyclic"},
      {"traffic", "traffic permutation --size 64K", incast + " --payload"},
      {"traffic", incast + " --load 0.1", "collective all_reduce -b 256K --algo sharp"},
      {"expert loads", moe + set("model.expert_skew=1"), moe}};
  for (const auto& [name, with, without] : cases) {
    EXPECT_EQ(drawn_by(simulate(with)), fmt::format(R"(["{}"])", name)) << with;
    EXPECT_EQ(drawn_by(simulate(without)), "[]") << without;
  }
}

TEST(Seeds, ARunThatIsCalledIndependentIsTheSameWithOtherSeeds) {
  std::mt19937 random(1);
  const auto one_of = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  };
  int independent = 0;
  int differing = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::string command = one_of(
        {"collective all_reduce -b 256K --algo ring", "collective all_reduce -b 32K -e 128K",
         "collective all_reduce -b 256K --algo sharp", "collective alltoall -b 512K --latencies",
         "collective all_gather -b 64K --background permutation", "perftest read_bw -q 4 -n 16",
         "perftest write_lat -n 8", "traffic incast --size 256K --window 256K",
         "traffic flows --flow 0:5 --flow 1:6 --size 256K", "traffic uniform --duration 10us",
         "run --trace " + source_path("traces/samples/pipeline.csv").string()});
    command += " --preset " + one_of({"quantum2", "quantum2", "sharp-800g", "roce", "spectrum-x"});
    command += one_of({"", kTwoLeaves, kTwoLeaves + set("fabric.spines=1"),
                       kTwoLeaves + set("fabric.spines=4 fabric.failed_uplinks=1")});
    command += one_of({"", "", "", " --payload", set("fabric.routing=ecmp"),
                       set("fabric.routing=flowlet"), set("fabric.routing=adaptive"),
                       set("hca.cached_contexts=2"), set("collective.skew=2us"),
                       set("switch.ecn.kmin=8kB"), set("link.bit_error_rate=1e-8"),
                       set("replay.placement=random"), set("hca.ack_interval=3")});
    const Finished first = run_inflight(command + " --json");
    // Not every preset takes every setting.
    if (first.code == 2) continue;
    ASSERT_EQ(first.code, 0) << command << first.err;
    const Result result(first.out);
    const bool is_independent = drawn_by(result) == "[]";
    independent += is_independent ? 1 : 0;
    for (const char* seed : {"2", "977"}) {
      if (timing_of(simulate(command, {"--seed", seed})) == timing_of(result)) continue;
      EXPECT_FALSE(is_independent) << command << " --seed " << seed;
      ++differing;
      break;
    }
  }
  EXPECT_GE(independent, 10);
  EXPECT_GE(differing, 10);
}

TEST(Seeds, ASingleRunSaysThatItIsOneDraw) {
  const std::string ring = "collective all_reduce -b 64K" + kTwoLeaves;
  EXPECT_THAT(run_inflight(ring + " --preset roce").out, Mentions("one draw", "routing"));
  EXPECT_THAT(run_inflight(ring).out, Not(HasSubstr("one draw")));
}

TEST(Seeds, ASweepOfFabricsGivesEachRandomPointSeveralAndTheOthersOne) {
  const std::string ring = "collective all_reduce -b 4M --algo ring" +
                           set("fabric.nodes=4 node.gpus=8 fabric.nodes_per_leaf=2");
  const Result sweep = simulate("sweep --vary preset=quantum2,roce -- " + ring);
  EXPECT_EQ(sweep["/host/runs_simulated"], 1 + 8);
  EXPECT_FALSE(sweep.at("/points/0").as_object().contains("ci95_ns"));

  std::vector<double> times;
  for (int seed = 1; seed <= 8; ++seed)
    times.push_back(
        simulate(fmt::format("{} --preset roce --seed {}", ring, seed))["/rows/0/time_ns"]);
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / 8;
  double squares = 0;
  for (const double time : times) squares += (time - mean) * (time - mean);
  ASSERT_GT(squares, 0);
  EXPECT_NEAR(sweep["/points/1/time_ns"], mean, 1e-6);
  EXPECT_NEAR(sweep["/points/1/ci95_ns"] / std::sqrt(squares / 7 / 8), 2.365, 0.001);
  // A ring of 32 moves 2 * 31 / 32 of the message over each link.
  EXPECT_NEAR(sweep["/points/1/busbw_GBps"], 4194304.0 * 62 / 32 / mean, 1e-3);
}

TEST(Seeds, WhereTheSeedIsVariedEachPointIsOneDraw) {
  const Result sweep =
      simulate("sweep --vary seed=1,2 -- collective all_reduce -b 64K --set collective.skew=9us");
  EXPECT_EQ(sweep["/host/runs_simulated"], 2);
  EXPECT_THAT(sweep.at("/warnings").as_array(), IsEmpty());
}

TEST(Seeds, ADifferenceWithinTheIntervalsIsNoFinding) {
  const Finished run = run_inflight(
      "sweep --vary link.length=5m,6m,9km -- collective all_reduce -b 64K --set "
      "collective.skew=40us");
  const std::size_t remark = run.out.find("within the intervals of the fastest");
  EXPECT_GT(remark, run.out.find("6m"));
  EXPECT_LT(remark, run.out.find("9km"));
  EXPECT_EQ(run.out.rfind("within the intervals of the fastest"), remark);

  const auto curve = [](double interval) {
    std::vector<explore::Sample> samples;
    for (const double time : {130, 110, 101, 100}) {
      const auto step = static_cast<int>(samples.size());
      samples.push_back({{step}, time, 1.0 + step, interval});
    }
    return samples;
  };
  const explore::Axis axis{"a.size", {}, {1, 2, 3, 4}};
  EXPECT_EQ(explore::find_knees({axis}, curve(1)).size(), 1);
  EXPECT_THAT(explore::pareto_front(curve(1)), ElementsAre(0, 1, 2));
  EXPECT_THAT(explore::fastest_of(curve(1)), ElementsAre(3, 2));
  EXPECT_THAT(explore::find_knees({axis}, curve(20)), IsEmpty());
  EXPECT_THAT(explore::pareto_front(curve(20)), ElementsAre(0));
}

TEST(Seeds, DifferencesArePairedBySeed) {
  using explore::combined;
  EXPECT_TRUE(explore::has_sure_sign(combined({101, 202, 301}, -1, {100, 201, 300})));
  EXPECT_FALSE(explore::has_sure_sign(combined({101, 202, 301}, -1, {200})));
}

TEST(Seeds, ASearchJudgesMeansAndSaysWhereTheSeedsCannotTell) {
  const std::string command = " -- collective all_reduce -b 64K --set collective.skew=40us";
  const std::string size = "size --minimize switch.vl_buffer=64KiB,128KiB";
  const Result sweep = simulate("sweep --vary switch.vl_buffer=64KiB" + command);
  const auto search = [&](double intervals) {
    return simulate(fmt::format("{} --target {:.0f}ns{}", size,
                                sweep["/points/0/time_ns"] + intervals * sweep["/points/0/ci95_ns"],
                                command));
  };
  const Result near = search(0.5);
  EXPECT_EQ(near.at("/points/0/seed_ns"), sweep.at("/points/0/seed_ns"));
  EXPECT_EQ(near.at("/points/0/is_sure"), false);
  EXPECT_THAT(near.text("/warnings"), HasSubstr("less than its 95% confidence interval"));
  const Result far = search(2);
  EXPECT_EQ(far.at("/points/0/is_sure"), true);
  EXPECT_THAT(far.text("/warnings"), Not(HasSubstr("confidence interval")));
}

TEST(Seeds, SensitivityCountsNoMoveThatIsWithinTheIntervals) {
  // The skew swamps all else, and the target is the mean, so any setting can tip the answer.
  const std::string command =
      " --seeds 2 -- collective all_reduce -b 1K" + set("collective.skew=1ms fabric.nodes=2");
  const double mean =
      simulate("sweep --vary switch.vl_buffer=128KiB" + command)["/points/0/time_ns"];
  const Result search = simulate(
      fmt::format("size --sensitivity --minimize switch.vl_buffer=128KiB --target {:.0f}ns{}",
                  mean + 1, command));
  EXPECT_THAT(search.at("/sensitivity/unmet_at").as_array(), IsEmpty());
  EXPECT_THAT(json::serialize(search.at("/sensitivity/settings")), HasSubstr(R"("is_sure":false)"));
}

}  // namespace
}  // namespace inflight::testing
