// The switch under synthetic traffic, against queueing theory and arithmetic.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// Of 64 KiB writes with immediate at 400 Gb/s.
constexpr double kMessageGoodput = 400.0 * 65536 / (16 * 4122 + 20);

double uniform(const std::string& settings, const std::string& flags = "--duration 200us") {
  return simulate("traffic uniform " + flags + set(settings))["/throughput"];
}

double rate(const Result& result, int flow) {
  return result[fmt::format("/flows/{}/goodput_Gbps", flow)];
}

// Karol, Hluchyj and Morgan: 2 - sqrt(2) for many ports.
TEST(Uniform, FifoQueuesStopAtTheHeadOfLineLimit) {
  EXPECT_NEAR(uniform("fabric.nodes=64 switch.speedup=1 switch.queueing=fifo"), 0.59, 0.01);
}

TEST(Uniform, VirtualOutputQueuesOrSpeedUpRemoveThatLimit) {
  const std::string voq = "fabric.nodes=64 switch.speedup=1 switch.vl_buffer=512KiB ";
  EXPECT_GT(uniform(voq + "switch.allocator_iterations=4"), 0.95);
  EXPECT_GT(uniform(voq + "switch.allocator=oldest_first"), 0.95);
  EXPECT_GT(
      uniform("fabric.nodes=64 switch.queueing=fifo switch.speedup=3 switch.output_buffer=256KiB"),
      0.93);
}

// Each output is an M/D/1 queue, whose mean wait is load / (2 (1 - load)) packet times.
TEST(Uniform, BelowSaturationAllIsCarriedAndWaitsAsAnOutputQueueWould) {
  const Result result =
      simulate("traffic uniform --load 0.5 --duration 400us" +
               set("fabric.nodes=64 switch.speedup=64 switch.output_buffer=1MiB"));
  EXPECT_NEAR(result["/throughput"], 0.5, 0.01);
  EXPECT_NEAR(result["/latency/mean_ns"] - result["/latency/min_ns"], 0.5 * 82.68, 4);
  EXPECT_LT(result["/latency/p99_ns"], result["/latency/p999_ns"]);
}

TEST(Uniform, ThePacketRateCapsTheWholeChip) {
  const double packets_a_second = 40e6;
  EXPECT_NEAR(uniform("switch.packet_rate=40M/s"), packets_a_second * 4142 * 8 / (8 * 400e9),
              0.005);
}

TEST(Crossbar, NoPacketStarvesBetweenTwoStreams) {
  const auto longest = [](const std::string& settings) {
    return simulate("collective alltoall -b 16M --background permutation --latencies" +
                    set("fabric.nodes=32 " + settings))["/latency/max_ns"];
  };
  // A full input buffer that gets a third of its output drains in 8 us. The longest wait is two or
  // three of those, by the seed, and without cells it lasts as long as the streams do.
  EXPECT_LT(longest(""), 25000);
  EXPECT_GT(longest("switch.cell=0B"), 75000);
  EXPECT_LT(longest("switch.allocator=oldest_first"), 20000);
}

TEST(Lanes, ShareALinkByTheirWeightsWhateverTheCrossbar) {
  for (const std::string crossbar :
       {"", "switch.speedup=1", "switch.speedup=1 switch.queueing=fifo",
        "switch.speedup=1.2 switch.allocator=oldest_first"}) {
    const Result result = simulate("traffic flows --flow 0:7:0 --flow 1:7:5 --flow 2:7:9" +
                                   set("link.lanes=15 link.sl_to_vl=0,0,0,0,0,14,0,0,0,3 "
                                       "link.arbitration.low=0:10,14:30,3:60 " +
                                       crossbar));
    EXPECT_NEAR(rate(result, 0), 0.1 * kMessageGoodput, 0.002 * kMessageGoodput) << crossbar;
    EXPECT_NEAR(rate(result, 1), 0.3 * kMessageGoodput, 0.002 * kMessageGoodput) << crossbar;
    EXPECT_NEAR(rate(result, 2), 0.6 * kMessageGoodput, 0.002 * kMessageGoodput) << crossbar;
  }
}

TEST(Lanes, HighPriorityHoldsWithoutSpeedUp) {
  const Result result = simulate("traffic flows --flow 0:7:0 --flow 1:7:1" +
                                 set("switch.speedup=1 link.arbitration.high=1:64 "
                                     "link.arbitration.high_limit=4 link.arbitration.low=0:64"));
  EXPECT_NEAR(rate(result, 1), 0.8 * kMessageGoodput, 0.005 * kMessageGoodput);
}

TEST(Lanes, StalledTimeIsToldByItsCause) {
  const Result result = simulate("traffic flows --size 8M --flow 0:7:0 --flow 1:7:1 --counters");
  const double run = result["/time_ns"];
  // Each lane has the wire half the time, and its sender waits for credit the other half.
  EXPECT_NEAR(result.counter("switch0.port8.vl0", "lost_arbitration_ns"), run / 2, 0.02 * run);
  EXPECT_EQ(result.counter("switch0.port8.vl0", "no_credit_ns"), 0);
  EXPECT_NEAR(result.counter("node0.port1.vl0", "no_credit_ns"), run / 2, 0.03 * run);
  EXPECT_NEAR(result.counter("node0.port1", "PortXmitWait"), run / 2, 0.03 * run);
  EXPECT_NEAR(result.counter("switch0.port1.vl0", "output_full_ns"), run, 0.03 * run);
  EXPECT_LT(result.counter("switch0.port1.vl0", "crossbar_wait_ns"), 0.01 * run);
  EXPECT_NEAR(result.counter("switch0.port1.vl0", "peak_bytes"), 128 * 1024, 4 * 4160);
  EXPECT_EQ(result.counter("node0.port1", "PortXmitData"), 128 * (16 * 4120 + 20) / 4);
  EXPECT_EQ(result.counter("node7.port1", "PortRcvPkts"), 2 * 2048);
}

TEST(Lanes, WithoutSpeedUpTheWaitIsForTheCrossbar) {
  const Result result =
      simulate("traffic incast --senders 2 --size 8M --counters" + set("switch.speedup=1"));
  EXPECT_GT(result.counter("switch0.port1.vl0", "crossbar_wait_ns"), 0.97 * result["/time_ns"]);
  EXPECT_EQ(result.counter("switch0.port1.vl0", "output_full_ns"), 0);
}

TEST(Sources, NeverLimitALongPathOrASlowHost) {
  EXPECT_NEAR(rate(simulate("traffic flows --flow 0:1 --duration 2ms" +
                            set("link.length=5km switch.vl_buffer=4MiB")),
                   0),
              kMessageGoodput, 1);
  EXPECT_GT(
      uniform("fabric.nodes=2 pcie.latency=5us pcie.outstanding_reads=1024 hca.tx_buffer=1MiB"),
      0.99);
}

TEST(Sources, AWindowIsKeptOrRefused) {
  const std::string flow =
      "traffic flows --flow 0:1 --duration 2ms" + set("link.length=1km switch.vl_buffer=1MiB");
  EXPECT_NEAR(
      rate(simulate(flow + " --window 128K"), 0) / rate(simulate(flow + " --window 64K"), 0), 2,
      0.03);
  EXPECT_THAT(run_inflight(flow + " --window 1K").err, Mentions("--window", "--message"));
}

TEST(Sources, APacedFlowReadsAtItsLoadAndOneTooThinSaysSo) {
  for (const std::string length : {"--duration 500us", "--size 1M"}) {
    EXPECT_NEAR(rate(simulate("traffic flows --flow 0:1 --load 0.02 " + length), 0),
                0.02 * kMessageGoodput, 0.0001 * kMessageGoodput)
        << length;
  }
  EXPECT_THAT(simulate("traffic flows --flow 0:1 --load 0.001").text("/warnings"),
              Mentions("too few for a rate"));
}

TEST(Sources, LatencyLeavesOutTheWarmUp) {
  const Result result = simulate("traffic incast --senders 4");
  EXPECT_NEAR(result["/latency/packets"], 400000 / 82.5, 30);
  EXPECT_GT(result["/latency/min_ns"], 0.9 * result["/latency/p50_ns"]);
}

TEST(Lanes, KeepingStatisticsChangesNoResult) {
  const std::string command = "traffic uniform --duration 60us --flow 0:9:1 --flow 1:9:2" +
                              set("fabric.nodes=12 fabric.spines=2");
  const Result plain = simulate(command);
  const Result counted = simulate(command + " --counters");
  for (const char* field : {"/time_ns", "/throughput", "/flows", "/latency", "/totals"}) {
    EXPECT_EQ(plain.text(field), counted.text(field)) << field;
  }
}

TEST(Incast, IsLosslessFairAndAtLineRate) {
  for (const char* allocator : {"islip", "round_robin", "oldest_first"}) {
    const Result result = simulate(
        fmt::format("traffic incast --duration 2ms --window 256K --set switch.allocator={}",
                    allocator) +
        set("fabric.nodes=64"));
    EXPECT_GT(result["/throughput"], 0.999) << allocator;
    EXPECT_EQ(result["/totals/dropped_packets"], 0);
    for (int flow = 0; flow < 63; ++flow)
      EXPECT_NEAR(rate(result, flow), kMessageGoodput / 63, 0.01 * kMessageGoodput / 63)
          << allocator;
  }
}

TEST(Incast, AVictimSuffersOnTheSameLaneButNotOnAnother) {
  const std::string fabric =
      set("fabric.nodes=16 fabric.nodes_per_leaf=8 fabric.spines=1 link.uplink.rate=1600Gb/s");
  const Result same = simulate("traffic incast --senders 6 --flow 6:14:0" + fabric);
  const Result other = simulate("traffic incast --senders 6 --flow 6:14:1" + fabric);
  EXPECT_NEAR(rate(same, 6), kMessageGoodput / 6, 1);
  EXPECT_NEAR(rate(other, 6), kMessageGoodput, 1);
  for (int flow = 0; flow < 6; ++flow) EXPECT_NEAR(rate(other, flow), kMessageGoodput / 6, 1);
}

TEST(Incast, PacketsAreMarkedOnlyAboveTheThresholdAndAsOftenAsAsked) {
  const auto marked = [](const std::string& traffic, const std::string& settings) {
    return simulate("traffic --size 4M --counters " + traffic + set(settings))
        .counter("switch0", "fecn_marked_packets");
  };
  EXPECT_EQ(marked("permutation", "switch.fecn.threshold=32KiB"), 0);
  EXPECT_EQ(marked("incast --senders 2", "switch.fecn.threshold=512KiB"), 0);
  EXPECT_NEAR(marked("incast --senders 2", "switch.fecn.threshold=32KiB"), 2048, 30);
  EXPECT_NEAR(marked("incast --senders 2", "switch.fecn.threshold=32KiB switch.fecn.gap=3"), 512,
              60);
}

TEST(Buffers, ASharedPoolCoversALongCableAsAPrivateBufferDoes) {
  const auto goodput = [](const std::string& buffers) {
    return rate(simulate("traffic flows --flow 0:1" + set("link.length=500m " + buffers)), 0);
  };
  const double reserve_alone = goodput("switch.vl_buffer=32KiB");
  EXPECT_LT(reserve_alone, 50);
  // With alpha 4, a lane that is alone borrows four fifths of the pool.
  EXPECT_NEAR(goodput("switch.vl_buffer=32KiB switch.shared_buffer=160KiB"),
              goodput("switch.vl_buffer=160KiB"), 8);
  // In equal parts, it gets a quarter.
  EXPECT_NEAR(goodput("switch.vl_buffer=32KiB switch.shared_buffer=160KiB link.lanes=4 "
                      "switch.buffer_policy=static"),
              goodput("switch.vl_buffer=72KiB"), 4);
}

TEST(Forwarding, StoreAndForwardAddsAPacketTimeAtEachSwitch) {
  const auto latency = [](const std::string& settings) {
    return simulate("perftest write_lat -n 20 -s 4096" +
                    set("fabric.topology=fat_tree " + settings))["/rows/0/time_ns"];
  };
  EXPECT_NEAR(latency("switch.forwarding=store_and_forward") - latency(""), 3 * 4142 * 8 / 400.0,
              3);
}

TEST(Ports, SplitPortsDoubleTheHostsAtHalfTheRate) {
  const Result result =
      simulate("traffic permutation --duration 100us" + set("fabric.nodes=128 switch.split=2"));
  EXPECT_EQ(result.at("/config/fabric.topology"), "single_switch");
  EXPECT_NEAR(rate(result, 127), kMessageGoodput / 2, 0.5);
}

TEST(Ports, EachGenerationRunsAtItsDataRate) {
  for (const auto& [name, gbits] : std::map<std::string, double>{{"SDR", 8},
                                                                 {"DDR", 16},
                                                                 {"QDR", 32},
                                                                 {"FDR", 54.55},
                                                                 {"EDR", 100},
                                                                 {"HDR", 200},
                                                                 {"XDR", 800}}) {
    const Result result =
        simulate("perftest write_bw -s 4M -n 16" + set("pcie.generation=6 link.rate=" + name));
    EXPECT_NEAR(result["/rows/0/bandwidth_Gbps"], gbits * 4096 / 4122, 0.006 * gbits) << name;
  }
}

TEST(Multicast, ReachesEveryMemberOnceAtLineRate) {
  for (const char* fabric :
       {"fabric.nodes=12", "fabric.nodes=12 fabric.spines=2 switch.queueing=fifo",
        "fabric.nodes=12 fabric.topology=dragonfly"}) {
    const Result result = simulate("traffic multicast --duration 50us --payload" + set(fabric));
    EXPECT_EQ(result["/datagrams/received"], 11 * result["/datagrams/sent"]) << fabric;
    EXPECT_EQ(result["/payload/checked"], 4096 * result["/datagrams/received"]);
    EXPECT_GT(result["/throughput"], 0.99) << fabric;
  }
}

TEST(Routing, AdaptiveRoutingClearsTheCollisionsOfAPermutation) {
  const auto run = [](const std::string& routing) {
    return simulate("traffic permutation --duration 100us --payload" +
                    set("fabric.nodes=32 fabric.nodes_per_leaf=8 fabric.routing=" + routing));
  };
  EXPECT_LT(run("ecmp")["/throughput"], 0.8);
  const Result adaptive = run("adaptive");
  EXPECT_GT(adaptive["/throughput"], 0.98);
  EXPECT_EQ(adaptive["/totals/retransmitted_packets"], 0);
}

TEST(Presets, EachFillsItsLinksAndItsAlusKeepUpWithEveryPort) {
  for (const auto& [preset, ports, gbits] :
       std::vector<std::tuple<std::string, int, double>>{{"quantum", 40, 200},
                                                         {"quantum2", 64, 400},
                                                         {"quantum-x800", 144, 800},
                                                         {"sharp-800g", 64, 800}}) {
    const Result result =
        simulate(fmt::format("collective all_reduce -b 8M -e 16M --algo sharp --preset {} --set "
                             "fabric.nodes={} --set collective.channels=8",
                             preset, ports));
    EXPECT_EQ(result.at("/config/fabric.topology"), "single_switch");
    EXPECT_EQ(result.text("/warnings"), "[]");
    EXPECT_NEAR(8.0 * (8 << 20) / (result["/rows/1/time_ns"] - result["/rows/0/time_ns"]),
                0.98 * gbits, 0.02 * gbits)
        << preset;
  }
}

}  // namespace
}  // namespace inflight::testing
