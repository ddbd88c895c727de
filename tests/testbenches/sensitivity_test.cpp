// Each setting here moves a result by what its meaning predicts. Times are in nanoseconds.

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// What a figure is with each of two settings.
struct Change {
  double gain() const { return after - before; }
  double ratio() const { return after / before; }

  double before;
  double after;
};

Change change(const std::string& command, const std::string& figure, const std::string& before,
              const std::string& after) {
  return {simulate(command + set(before))[figure], simulate(command + set(after))[figure]};
}

const std::string kSmallSharp = "collective all_reduce -b 8 --algo sharp";
const std::string kSmallRing = "collective all_reduce -b 64 --algo ring";

TEST(Sensitivity, TheAlusDepthAndTheCoreCablesAddToASmallReduction) {
  EXPECT_NEAR(change(kSmallSharp, "/time_ns", "sharp.alu.depth=8", "sharp.alu.depth=1008").gain(),
              1000, 2);
  const std::string pods = set("fabric.nodes=4 fabric.nodes_per_leaf=1 fabric.leaves_per_pod=2");
  EXPECT_NEAR(
      change(kSmallSharp + pods, "/time_ns", "link.core.length=100m", "link.core.length=200m")
          .gain(),
      2 * 100 * 5.05, 2);
}

TEST(Sensitivity, ALowLatencyTreeNeedsItsShareOfTheSwitchsOperations) {
  const Change offloaded =
      change(kSmallSharp + set("sharp.llt.group_operations=8"), "/offloaded_share",
             "sharp.llt.operations=8", "sharp.llt.operations=7");
  EXPECT_EQ(offloaded.before, 1);
  EXPECT_EQ(offloaded.after, 0);
}

TEST(Sensitivity, ARingOfFourHasSevenStepsAndSixHops) {
  EXPECT_NEAR(change(kSmallRing + set("fabric.nodes=4 collective.protocol=ll128"), "/time_ns",
                     "collective.round_time.ll128=1us", "collective.round_time.ll128=2us")
                  .gain(),
              7000, 2);
  EXPECT_NEAR(change(kSmallRing + set("fabric.nodes=1 node.gpus=4"), "/time_ns",
                     "node.nvlink.latency=1us", "node.nvlink.latency=2us")
                  .gain(),
              6000, 2);
}

TEST(Sensitivity, ARingInANodeFollowsNvlinksRate) {
  EXPECT_NEAR(change("collective all_reduce -b 1G --algo ring" +
                         set("fabric.nodes=1 node.gpus=8 collective.protocol=simple"),
                     "/rows/0/busbw_GBps", "node.nvlink.rate=50GB/s", "node.nvlink.rate=100GB/s")
                  .ratio(),
              2, 0.01);
}

TEST(Sensitivity, ACollectiveTakesTheLaneOfItsServiceLevel) {
  const Result result = simulate(kSmallRing + " --counters" + set("link.lanes=4 collective.sl=1"));
  EXPECT_GT(result.counter("switch0.port1.vl1", "peak_bytes"), 0);
  EXPECT_THAT(result.text("/counters"), ::testing::Not(Mentions(".vl0")));
}

TEST(Sensitivity, PcieFollowsItsLanesAndPays24BytesForEachTlp) {
  const auto ratio = [](const std::string& before, const std::string& after) {
    return change("perftest write_bw -s 1M -n 32" + set("pcie.generation=4"),
                  "/rows/0/bandwidth_Gbps", before, after)
        .ratio();
  };
  EXPECT_NEAR(ratio("pcie.lanes=16", "pcie.lanes=8"), 0.5, 0.002);
  EXPECT_NEAR(ratio("pcie.max_payload=128B", "pcie.max_payload=512B"),
              (512 / 536.0) / (128 / 152.0), 0.002);
}

TEST(Sensitivity, AReadWaitsOnceForGpuMemoryAndAListForEachRequestAfterItsFirst) {
  EXPECT_NEAR(change("perftest read_lat -s 8 -n 4 --use_cuda", "/rows/0/time_ns",
                     "host.gpu_memory_latency=1us", "host.gpu_memory_latency=2us")
                  .gain(),
              1000, 2);
  EXPECT_NEAR(change("perftest write_bw -s 2 -l 16" + set("host.post_time=100ns"),
                     "/rows/0/message_rate_Mpps", "host.wqe_time=100ns", "host.wqe_time=200ns")
                  .ratio(),
              (100 + 15 * 100) / (100 + 15 * 200.0), 0.005);
}

TEST(Sensitivity, OnALongCableALaneGetsItsReserveAndWhatAlphaLetsItBorrow) {
  EXPECT_NEAR(change("traffic flows --flow 0:1" +
                         set("link.length=1km switch.vl_buffer=16KiB switch.shared_buffer=128KiB"),
                     "/flows/0/goodput_Gbps", "switch.shared_alpha=1", "switch.shared_alpha=3")
                  .ratio(),
              (16 + 96) / (16 + 64.0), 0.05);
}

TEST(Sensitivity, ShortPacketsAreNotMarked) {
  const auto marked = [](const std::string& least) {
    return simulate(
               "traffic incast --senders 2 --size 4M --counters" +
               set("switch.fecn.threshold=32KiB link.mtu=1KiB switch.fecn.least_packet=" + least))
        .counter("switch0", "fecn_marked_packets");
  };
  EXPECT_GT(marked("512B"), 8000);
  EXPECT_EQ(marked("2KiB"), 0);
}

TEST(Sensitivity, HarderRateControlCostsAnIncastThroughput) {
  const auto ratio = [](const std::string& soft, const std::string& hard) {
    return change("traffic incast --duration 2ms" +
                      set("fabric.nodes=9 switch.fecn.threshold=32KiB hca.congestion_control=becn"),
                  "/throughput", soft, hard)
        .ratio();
  };
  EXPECT_LT(ratio("hca.becn.increase=1", "hca.becn.increase=100"), 0.7);
  EXPECT_LT(ratio("hca.becn.timer=5us", "hca.becn.timer=100us"), 0.7);
  EXPECT_LT(ratio("hca.becn.limit=10", "hca.becn.limit=10 hca.becn.step=1"), 0.7);
  EXPECT_LT(
      ratio("hca.becn.increase=100 hca.becn.limit=10", "hca.becn.increase=100 hca.becn.limit=511"),
      0.7);
}

}  // namespace
}  // namespace inflight::testing
