// The model against arithmetic that can be done by hand. Times are in nanoseconds.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

constexpr double kGoodput = 400.0 * 4096 / 4122;
constexpr double kPacketTime = 4122 * 8 / 400.0;

double latency(int bytes, const std::string& settings) {
  return simulate(fmt::format("perftest write_lat -n 50 -s {}", bytes) +
                  set(settings))["/rows/0/time_ns"];
}

double gbits(const std::string& settings) {
  return simulate("perftest write_bw -s 4M -n 32" + set(settings))["/rows/0/bandwidth_Gbps"];
}

/// An all-reduce's bus bandwidth, in Gb/s.
double all_reduce_bus(const std::string& algorithm, const std::string& settings,
                      const char* size = "256M") {
  return 8 * simulate(fmt::format("collective all_reduce -b {} --algo {}", size, algorithm) +
                      set(settings))["/rows/0/busbw_GBps"];
}

TEST(Latency, UnloadedIsTheSumOfItsStages) {
  // All different, so that a stage counted twice or not at all cannot hide behind another.
  const std::string stages =
      "host.post_time=101ns host.poll_time=53ns host.memory_latency=67ns pcie.latency=211ns "
      "pcie.rate=500Gb/s pcie.link_overhead=0.2 hca.tx_latency=131ns hca.rx_latency=97ns "
      "link.fec_latency=59ns link.length=20m link.delay_per_metre=5ns ";
  const auto pcie = [](double bytes) { return bytes * 8 / 400; };
  const auto wire = [](double bytes) { return bytes * 8 / 400; };
  const double both_ends = 101 + 211 + 131 + 97 + pcie(64 + 24) + 211 + 53;
  const double link = 59 + 100;

  const double inlined = both_ends + link + pcie(64 + 24) + wire(46 + 8) + pcie(8 + 24);
  EXPECT_NEAR(latency(8, stages + "fabric.topology=back_to_back"), inlined, 0.01);

  const double fetch = pcie(24) + 211 + 67 + pcie(4096 + 16 * 20) + 211;
  const double fetched =
      both_ends + link + pcie(64 + 24) + fetch + wire(46 + 4096) + pcie(4096 + 16 * 24);
  EXPECT_NEAR(latency(4096, stages + "fabric.topology=back_to_back"), fetched, 0.01);

  // A head waits less than a cycle, here 2 ns, for the switch's clock.
  const std::string pipeline =
      "switch.clock=500MHz switch.stage.receive=3 switch.stage.route=5 switch.stage.enqueue=7 "
      "switch.stage.allocate=11 switch.stage.crossbar=13 switch.stage.transmit=17";
  EXPECT_NEAR(latency(8, stages + pipeline), inlined + link + 2 * 56 + 1, 1.01);
}

TEST(Latency, ASwitchHopAddsTheSameAt64BytesAnd4KiB) {
  const double hop = 130 + 80 + 5 * 5.05;
  for (const int bytes : {64, 4096}) {
    const double direct = latency(bytes, "fabric.topology=back_to_back");
    EXPECT_NEAR(latency(bytes, "fabric.topology=single_switch") - direct, hop + 0.5, 0.51);
    EXPECT_NEAR(latency(bytes, "fabric.topology=fat_tree") - direct, 3 * (hop + 0.5), 1.51);
  }
}

TEST(Latency, ATailCannotLeaveAFastPortBeforeItHasComeInASlowOne) {
  const double even = latency(4096, "fabric.topology=fat_tree");
  const double slow_middle = latency(4096, "fabric.topology=fat_tree link.uplink.rate=100Gb/s");
  EXPECT_NEAR(slow_middle - even, 4142 * 8 * (1 / 100.0 - 1 / 400.0), 1.01);
}

TEST(Goodput, IsLineRateLessHeaders) {
  EXPECT_NEAR(gbits("fabric.topology=back_to_back"), kGoodput, 0.5);
  EXPECT_NEAR(gbits("fabric.topology=fat_tree"), kGoodput, 0.8);
  EXPECT_NEAR(gbits("link.rate=100Gb/s link.mtu=256B"), 100.0 * 256 / 282, 0.15);
  EXPECT_NEAR(gbits("link.mtu=1KiB switch.speedup=1"), 400.0 * 1024 / 1050, 0.6);
}

TEST(Goodput, ASlowPcieBusIsTheLimitAndSaysSo) {
  const Result gen4 = simulate("perftest write_bw -s 4M -n 16" + set("pcie.rate=252Gb/s"));
  EXPECT_NEAR(gen4["/rows/0/bandwidth_Gbps"], 208, 1);  // The pcie-bench model's figure.
  EXPECT_THAT(gen4.text("/warnings"), Mentions("PCIe", "208"));
}

TEST(Goodput, OnALongCableIsBufferOverRoundTripUpToTheKnee) {
  const double one_way = 1000 * 5.05 + 80;
  // From a packet's start to its credit being usable: out, through the input buffer, and back.
  const double round_trip = 2 * one_way + kPacketTime + 130 + 6;
  const auto expected = [&](int kib) {
    const int packets = kib * 1024 / 4160;
    return std::min(kGoodput, packets * 4096 * 8 / round_trip);
  };
  for (const int kib : {8, 32, 128, 256, 480, 600, 2048}) {
    const double measured =
        simulate("perftest write_bw -s 4M -n 64" +
                 set(fmt::format("link.length=1km hca.rx_buffer=2MiB  switch.vl_buffer={}KiB",
                                 kib)))["/rows/0/bandwidth_Gbps"];
    EXPECT_NEAR(measured, expected(kib), 0.01 * expected(kib)) << kib << " KiB";
  }
  EXPECT_LT(expected(480), kGoodput);
  EXPECT_EQ(expected(600), kGoodput);
}

TEST(Goodput, TwelveBitCountersCapALongCableAndSaySo) {
  const std::string cable = "link.length=1km switch.vl_buffer=1MiB ";
  const Result capped =
      simulate("perftest write_bw -s 4M -n 16" + set(cable + "link.credit_bits=12"));
  EXPECT_NEAR(capped["/rows/0/bandwidth_Gbps"], 31 * 4096 * 8 / 10300.0, 3);
  EXPECT_THAT(capped.text("/warnings"), Mentions("at most 128KiB", "link.credit_bits"));

  const Result widened = simulate("perftest write_bw -s 4M -n 64" + set(cable));
  EXPECT_GT(widened["/rows/0/bandwidth_Gbps"], 390);
  EXPECT_THAT(widened.text("/warnings"), Mentions("15-bit"));
  EXPECT_GT(gbits(cable + "link.credit_bits=12 link.credit_block=512B"), 390);
}

TEST(AllReduce, ARingFillsTheLinkAndSharpNearlyDoublesIt) {
  for (const char* fabric :
       {"fabric.nodes=4", "fabric.nodes=16", "fabric.nodes=16 fabric.spines=8"}) {
    const double nodes = fabric == std::string("fabric.nodes=4") ? 4 : 16;
    const double ring = all_reduce_bus("ring", fabric);
    EXPECT_GT(ring, 0.95 * 400) << fabric;
    EXPECT_LT(ring, kGoodput) << fabric;
    EXPECT_NEAR(all_reduce_bus("sharp", fabric) / ring, 2 * (nodes - 1) / nodes, 0.06) << fabric;
  }
}

TEST(Collectives, EachReachesItsLinkBound) {
  for (const char* kind :
       {"all_gather", "reduce_scatter", "alltoall", "broadcast", "reduce", "sendrecv"}) {
    const Result result = simulate(fmt::format("collective {} -b 1G", kind));
    EXPECT_GT(8 * result["/rows/0/busbw_GBps"], 0.96 * kGoodput) << kind;
    EXPECT_LT(8 * result["/rows/0/busbw_GBps"], kGoodput) << kind;
  }
}

TEST(Collectives, AnOversubscribedTreeHoldsAllToAllToItsUplinks) {
  // Four nodes a leaf each send half their buffer over one uplink.
  const double bound = 4 * (16 << 20) / 2.0 * 8 / kGoodput;
  const double time =
      simulate("collective alltoall -b 16M" +
               set("fabric.nodes_per_leaf=4 fabric.spines=1 collective.launch_latency=0ns "
                   "collective.proxy_time=0ns"))["/time_ns"];
  EXPECT_GT(time, bound);
  EXPECT_LT(time, 1.2 * bound);
}

TEST(Collectives, HopsAreCountedOnEveryLink) {
  // From each node, 2 x 3 steps of two slices, each with a clear-to-send, 32 packets and an empty
  // write, over two links.
  EXPECT_EQ(simulate("collective all_reduce -b 1M --algo ring" +
                     set("fabric.nodes=4 collective.channels=1 collective.protocol=simple"))
                ["/totals/data_packet_hops"],
            4 * 6 * 2 * (1 + 32 + 1) * 2);
  EXPECT_EQ(simulate("collective all_reduce -b 1M --algo sharp" +
                     set("fabric.nodes=4 fabric.nodes_per_leaf=2"))["/totals/data_packet_hops"],
            (4 + 2) * 256 * 2);
}

}  // namespace
}  // namespace inflight::testing
