// Topologies and algorithms that a user adds: those of extended_main.cpp.

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::Not;

Result simulate_own(const std::string& arguments) {
  return simulate(arguments, {}, "extended_inflight");
}

Finished run_own(const std::string& arguments) {
  return run_inflight(arguments, {}, "extended_inflight");
}

/// What a packet of 4 KiB takes at 400 Gb/s, in nanoseconds.
constexpr double kPacketTime = 4122 * 0.02;
constexpr const char* kFastGpus = " --set node.channel_rate=160000Gb/s";

TEST(OwnTopology, OnARingOfSwitchesARingCollectiveCrossesOneUplinkAtLineRate) {
  const Result result =
      simulate_own("collective all_gather -b 96M --algo ring" +
                   set("fabric.topology=torus fabric.nodes=6 torus.width=6 "
                       "collective.launch_latency=0ns collective.simple_setup=0ns") +
                   kFastGpus);
  // Each packet is on two host links and one uplink.
  EXPECT_EQ(result["/tier_bytes/host"], 2 * result["/tier_bytes/uplink"]);
  const double five_shards = 5 * 4096 * kPacketTime;
  EXPECT_NEAR(result["/rows/0/time_ns"], 1.01 * five_shards, 0.01 * five_shards);
}

TEST(OwnTopology, RoutesThatAreNotTheShortestAreCounted) {
  // No route may pass the switch opposite the root. On a ring of 8, that parts three pairs that are
  // two or three hops apart, in both directions.
  EXPECT_THAT(
      run_own("perftest write_lat" + set("fabric.topology=torus fabric.nodes=8 torus.width=8")).err,
      Mentions("6 of the 56 routes", "by up to 4 hops"));
  EXPECT_THAT(run_own("perftest write_lat" + set("fabric.topology=star")).err,
              Not(Mentions("routes")));
}

TEST(OwnTopology, ATorusNeverDeadlocksAndCarriesReductions) {
  const std::string torus = set("fabric.topology=torus fabric.nodes=16 switch.vl_buffer=8KiB");
  for (const char* call : {"alltoall -b 256K", "alltoall -b 256K --set fabric.routing=adaptive",
                           "all_reduce -b 64K --algo sharp"}) {
    const Result result = simulate_own(std::string("collective ") + call + " --payload" + torus);
    EXPECT_GT(result["/payload/checked"], 0) << call;
    EXPECT_EQ(result["/payload/wrong"], 0) << call;
    EXPECT_EQ(result["/totals/dropped_packets"], 0) << call;
    EXPECT_EQ(result["/offloaded_share"], call[3] == '_' ? 1 : 0) << call;
  }
}

TEST(OwnTopology, IsFittedToATraceAndWarnsOnlyOfTheSettingsThatItIgnores) {
  const Finished run = run_own("run --trace " + source_path("traces/samples/incast").string() +
                               set("fabric.topology=star fabric.nodes_per_leaf=2 fabric.spines=3"));
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.out, Mentions("8 nodes in the topology star"));
  EXPECT_THAT(run.err, Mentions("fabric.spines has no effect, since fabric.topology is star"));
  EXPECT_THAT(run.err, Not(Mentions("nodes_per_leaf")));
}

TEST(OwnTopology, AMistakeIsRefusedByName) {
  for (const auto& [settings, message] : std::vector<std::pair<std::string, std::string>>{
           {"test.mistake=no_start", "TopologyRequest::start()"},
           {"test.mistake=name", "'a.b' needs a name of only letters"},
           {"test.mistake=twins", "two devices are called 'torus0'"},
           {"test.mistake=loose_hca", "'node1' has 0 cables"},
           {"test.mistake=tier", "'torus0' has a cable of the wrong tier"},
           {"test.mistake=apart", "fabric.topology=torus: node1 cannot reach node0"},
           {"torus.width=1", "two different devices"},
           {"switch.ports=4", "'torus0' needs 5 ports, but switch.ports is 4"},
           {"fabric.topology=taurus", "dragonfly, file, torus, star"}}) {
    const Finished run = run_own("traffic uniform" + set("fabric.topology=torus " + settings));
    EXPECT_EQ(run.code, 2) << settings;
    EXPECT_THAT(run.err, Mentions(message)) << settings;
  }
}

TEST(OwnAlgorithm, AFlatBroadcastTakesTheRootsLinkOnceForEachMember) {
  const Result result = simulate_own("collective broadcast -b 16M --algo flat --payload" +
                                     set("fabric.nodes=5") + kFastGpus);
  EXPECT_EQ(result.text("/rows/0/algorithm"), "flat");
  EXPECT_GT(result["/payload/checked"], 0);
  EXPECT_EQ(result["/payload/wrong"], 0);
  const double four_copies = 4 * 4096 * kPacketTime;
  EXPECT_NEAR(result["/rows/0/time_ns"], 1.015 * four_copies, 0.015 * four_copies);
}

TEST(OwnAlgorithm, AJobMayNameItAndACallThatItRefusesFallsBack) {
  const ScratchFolder folder;
  const std::string trace = source_path("traces/samples/ddp_gradients.json").string();
  const std::string jobs = folder.write(
      "jobs.yaml", "jobs:\n  - {trace: " + trace + ", algo: flat, replay.mirror: 2}\n");
  const Finished run = run_own("run --jobs " + jobs);
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.out + run.err, Mentions("it only broadcasts"));
}

TEST(OwnAlgorithm, AMistakeIsNamed) {
  for (const auto& [mistake, message] : std::vector<std::pair<std::string, std::string>>{
           {"peer", "no member"}, {"channel", "tune()"}, {"offset", "outside"}}) {
    const Finished run = run_own("collective broadcast -b 1M --algo flat --payload" +
                                 set("test.mistake=" + mistake));
    EXPECT_THAT(run.err, Mentions("in the algorithm flat", message));
    EXPECT_NE(run.code, 0);
  }
}

}  // namespace
}  // namespace inflight::testing
