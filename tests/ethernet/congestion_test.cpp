// Congestion control in a fabric.

#include <fmt/core.h>

#include "tests/ethernet/runs.h"

namespace inflight::testing {
namespace {

Result on_testbed(const std::string& command, const std::string& settings) {
  return simulate(command + " --preset roce" + set(settings),
                  {"--config", source_path("docs/examples/dcqcn_paper.yaml")});
}

class PaperIncast : public ::testing::TestWithParam<int> {};

TEST_P(PaperIncast, KeepsTheLinkBusyAndTheQueueShort) {
  const Result result = on_testbed(
      fmt::format("traffic incast --senders {} --duration 100ms --warmup 50ms", GetParam()),
      "fabric.nodes=20");
  EXPECT_GE(40 * result["/throughput"], 38);
  EXPECT_LT(result["/queues/0/p95_bytes"], GetParam() == 2 ? 100e3 : 1.25 * 200e3);
  EXPECT_GT(result["/fairness"], 0.98);
}

INSTANTIATE_TEST_SUITE_P(Dcqcn, PaperIncast, ::testing::Values(2, 5, 10, 19));

TEST(Dcqcn, ItSparesNearlyAllPausesAndTheVictim) {
  // Four senders on the first leaf and one on the second flood node 15. The victim shares only the
  // way from the first leaf to the one spine.
  const std::string run =
      "traffic flows --flow 0:15 --flow 1:15 --flow 2:15 --flow 3:15 --flow 8:15 --flow 9:15 "
      "--flow 4:14 --window 8M --duration 60ms --warmup 30ms";
  const std::string fabric =
      "fabric.nodes=16 fabric.nodes_per_leaf=8 fabric.spines=1 fabric.oversubscription=8 ";
  const Result alone = on_testbed(run, fabric + "hca.congestion_control=none");
  const Result with = on_testbed(run, fabric);
  EXPECT_LT(with["/totals/pause_frames"], alone["/totals/pause_frames"] / 20);
  EXPECT_GT(with["/flows/6/goodput_Gbps"], 2 * alone["/flows/6/goodput_Gbps"]);
}

TEST(Dcqcn, AReceiverSpacesItsCnpsAndSendsThemOnTheirOwnPriority) {
  const auto run = [](const std::string& settings) {
    // Marks on every packet, and a rate that cannot fall.
    return on_roce(
        "traffic incast --senders 2 --duration 1ms --counters",
        "switch.ecn.kmin=0B switch.ecn.kmax=0B hca.dcqcn.rpg_min_dec_fac=100 " + settings);
  };
  const Result result = run("hca.dcqcn.min_time_between_cnps=50us");
  EXPECT_NEAR(result.counter("node7", "np_cnp_sent"), 2 * result["/time_ns"] / 50000, 2);
  EXPECT_EQ(result.counter("node7.port1", "tx_prio6_packets"),
            result.counter("node7", "np_cnp_sent"));
  EXPECT_EQ(result.counter("node7", "np_ecn_marked_roce_packets"),
            result.counter("switch0", "ecn_marked"));
  EXPECT_GT(run("hca.cnp_service_level=5").counter("node7.port1", "tx_prio5_packets"), 400);
  EXPECT_EQ(run("switch.ecn.marks=false").counter("switch0", "ecn_marked"), 0);
}

TEST(Dcqcn, WithoutCongestionControlMarksAreCountedAndNotAnswered) {
  const Result result =
      on_roce("traffic incast --senders 2 --duration 50us --counters",
              "switch.ecn.kmin=0B switch.ecn.kmax=0B hca.congestion_control=none");
  EXPECT_GT(result.counter("node7", "np_ecn_marked_roce_packets"), 500);
  EXPECT_EQ(result.counter("node7", "np_cnp_sent"), 0);
  EXPECT_EQ(result.counter("node7.port1", "tx_prio3_packets"),
            result.counter("node7.port1", "tx_packets_phy"));
}

TEST(Swift, AnIncastsQueueFollowsTheTarget) {
  std::vector<double> depths;
  for (const int target : {4, 20}) {
    const Result result =
        on_spectrum_x("traffic incast --senders 4 --duration 4ms --warmup 2ms",
                      fmt::format("hca.swift.target={}us hca.swift.scaling_range=0ns", target));
    depths.push_back(result["/queues/0/mean_bytes"]);
    EXPECT_GT(result["/throughput"], 0.99);
    EXPECT_EQ(result["/totals/pause_frames"], 0);
  }
  EXPECT_NEAR(depths[1] - depths[0], 16 * 50e3, 80e3);
}

TEST(Tenants, ALimitIsSharedByTheTenantsFlowsAndSparesOthers) {
  const Result result =
      on_spectrum_x("traffic flows --flow 0:1:1 --flow 0:2:1 --flow 0:3:0 --duration 2ms",
                    "hca.tenant_rates=1:100Gb/s");
  for (const char* flow : {"/flows/0/goodput_Gbps", "/flows/1/goodput_Gbps"})
    EXPECT_NEAR(result[flow], kGoodput / 8, 1);
  EXPECT_NEAR(result["/flows/2/goodput_Gbps"], kGoodput * 3 / 4, 4);
}

TEST(Background, ItSlowsACollectiveAndIsLeftOutOfItsLatencies) {
  const std::string run = "collective all_reduce -b 16M --latencies --payload";
  const Result alone = on_roce(run);
  const Result beside = on_roce(run + " --background permutation --background-load 0.4");
  EXPECT_GT(beside["/rows/0/time_ns"], 1.2 * alone["/rows/0/time_ns"]);
  EXPECT_EQ(beside["/latency/packets"], alone["/latency/packets"]);
  EXPECT_NEAR(
      on_roce("collective barrier --background incast --background-load 0.1 --background-sl 1")
          ["/background_Gbps"],
      0.1 * kGoodput, 2);
}

}  // namespace
}  // namespace inflight::testing
