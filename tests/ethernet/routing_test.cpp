#include <fmt/core.h>

#include <cmath>

#include "tests/ethernet/runs.h"

namespace inflight::testing {
namespace {

/// Sixteen flows from one leaf to another, over sixteen spines.
std::string across() {
  std::string run = "traffic flows --duration 300us";
  for (int node = 0; node < 16; ++node) run += fmt::format(" --flow {}:{}", node, 16 + node);
  return run + set("fabric.nodes=32 fabric.nodes_per_leaf=16 fabric.spines=16");
}

TEST(Ecmp, LosesTheUplinksThatNoFlowHashesTo) {
  constexpr int kSeeds = 10;
  double mean = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const double throughput = on_roce(across() + " --seed " + std::to_string(seed),
                                      "hca.congestion_control=none")["/throughput"];
    EXPECT_NEAR(16 * throughput, std::round(16 * throughput), 0.15);
    mean += throughput / kSeeds;
  }
  // One seed's standard deviation is 0.078.
  EXPECT_NEAR(mean, 1 - std::pow(15.0 / 16, 16), 0.06);
}

TEST(Flowlets, TakeIdlePortsAndKeepTheirOrder) {
  const Result result = on_roce(across(), "fabric.routing=flowlet");
  EXPECT_GT(result["/throughput"], 0.99);
  EXPECT_EQ(result["/totals/retransmitted_packets"], 0);
  // With no gap every packet chooses, and overtakes.
  const std::string busy =
      "traffic permutation --size 1M" +
      set("fabric.nodes=16 fabric.nodes_per_leaf=4 fabric.spines=2 fabric.oversubscription=2");
  EXPECT_EQ(on_roce(busy, "fabric.routing=flowlet")["/totals/retransmitted_packets"], 0);
  EXPECT_GT(on_roce(busy, "fabric.routing=flowlet switch.flowlet_gap=0ns hca.timeout=1ms")
                ["/totals/retransmitted_packets"],
            0);
}

const std::string kTree = "fabric.nodes=64 fabric.nodes_per_leaf=16 fabric.spines=16 ";

TEST(SpectrumX, APermutationRunsAtLineRate) {
  const Result result = on_spectrum_x("traffic permutation --duration 300us", kTree);
  EXPECT_GT(result["/mean_goodput_Gbps"], 0.95 * 400);
  EXPECT_EQ(result["/totals/retransmitted_packets"], 0);
}

TEST(SpectrumX, WithUplinksDownItStaysNearWhatIsLeft) {
  for (const double share : {0.1, 0.5}) {
    const Result result = on_spectrum_x("traffic permutation --duration 600us --counters",
                                        fmt::format("{}fabric.failed_uplinks={}", kTree, share));
    // No leaf can send or take more than its uplinks carry, or its flows ask for.
    std::array<std::array<int, 4>, 2> crossing{};
    double local = 0;
    for (const boost::json::value& flow : result.at("/flows").as_array()) {
      const auto from = flow.at("from").as_int64() / 16;
      const auto to = flow.at("to").as_int64() / 16;
      local += from == to;
      crossing[0][from] += from != to;
      crossing[1][to] += from != to;
    }
    std::array<double, 2> most{local, local};
    const auto is_up = [&](int leaf, int port) {
      return result.counter(fmt::format("leaf{}.port{}", leaf % 4, port), "link_down_events_phy") ==
             0;
    };
    for (int leaf = 0; leaf < 4; ++leaf) {
      int working = 0;
      // A spine that has lost all other leaves is of no use.
      for (int port = 17; port <= 32; ++port)
        working += is_up(leaf, port) &&
                   (is_up(leaf + 1, port) || is_up(leaf + 2, port) || is_up(leaf + 3, port));
      for (const int way : {0, 1}) most[way] += std::min(working, crossing[way][leaf]);
    }
    EXPECT_GT(result["/throughput"], 0.85 * std::min(most[0], most[1]) / 64) << share;
  }
}

TEST(SpectrumX, AcknowledgementsAreSteeredRoundAFailureToo) {
  for (const char* routing : {"adaptive", "flowlet"}) {
    EXPECT_LT(on_spectrum_x("traffic permutation --size 8M",
                            "fabric.nodes=16 fabric.nodes_per_leaf=4 fabric.spines=4 "
                            "fabric.faults=leaf0.port5:down@10us fabric.routing=" +
                                std::string(routing))["/time_ns"],
              1e6)
        << routing;
  }
}

TEST(SpectrumX, NeighboursSteerRoundAFailureBeforeTheRoutesChange) {
  // leaf0 has no cable of its own that fails.
  const std::string fault =
      "fabric.faults=leaf1.port17:down@50us fabric.reroute_delay=400us hca.timeout=1ms ";
  const double told = on_spectrum_x(across(), fault)["/totals/dropped_packets"];
  EXPECT_LT(told, 100);
  EXPECT_GT(on_spectrum_x(across(),
                          fault + "switch.notification_interval=0ns")["/totals/dropped_packets"],
            3 * told);
}

TEST(LoadReports, TakeTheWireOnlyBetweenSwitchesAndOnlyForARoutingThatReadsThem) {
  const Result result = on_spectrum_x(across() + " --counters", "fabric.check_links=true");
  const auto counter = [&](const char* name) { return result.counter("leaf0.port17", name); };
  const double reports = counter("load_reports");
  EXPECT_GT(reports, 100);
  EXPECT_LE(reports, result["/time_ns"] / 1000 + 10);
  // Two bytes for each of the leaf's 32 ports, with a MAC header and an FCS.
  EXPECT_EQ(counter("tx_bytes_phy") - counter("tx_prio3_bytes"), reports * (14 + 2 * 32 + 4));
  EXPECT_THROW(result.counter("leaf0.port1", "load_reports"), std::exception);
  EXPECT_THROW(on_spectrum_x(across() + " --counters", "fabric.routing=ecmp")
                   .counter("leaf0.port17", "load_reports"),
               std::exception);
}

TEST(LoadReports, CrossTheCableAtItsSpeed) {
  const auto lost = [](const std::string& length) {
    return on_spectrum_x(across(),
                         "fabric.faults=leaf1.port17:down@100us fabric.reroute_delay=400us "
                         "hca.timeout=1ms hca.congestion_control=none link.uplink.length=" +
                             length)["/totals/dropped_packets"];
  };
  // The leaf sends to the cut-off spine until the news is back: one more round trip of the cable.
  const double round_trip_ns = 2 * 1000 * 5.05;
  const double packets = round_trip_ns / ((4096 + 82) * 0.02);
  EXPECT_NEAR(lost("1005m") - lost("5m"), packets, 0.15 * packets);
}

TEST(LoadReports, NeverTakeMoreThanTheirShareOfASlowOrBusyWire) {
  for (const auto& [settings, gbits] : {std::pair("switch.notification_interval=1ps", 400),
                                        {"fabric.faults=leaf0.port17:rate=1Gb/s@0ns", 1}}) {
    const Result result = on_spectrum_x(
        "traffic uniform --size 1M --counters",
        std::string("fabric.nodes=32 fabric.nodes_per_leaf=16 fabric.spines=16 ") + settings);
    const double report_ns = (14 + 2 * 32 + 4 + 20) * 8.0 / gbits;
    EXPECT_LE(result.counter("leaf0.port17", "load_reports"),
              0.02 * result["/time_ns"] / report_ns + 1)
        << settings;
  }
}

TEST(LoadReports, StopWhileTheFabricIsIdle) {
  const ScratchFolder folder;
  const std::string flows = folder.write("flows.cm",
                                         "Nodes 8\nConnections 2\n0->4 id 1 start 0 size 400000\n"
                                         "0->4 id 2 start 10000000000 size 400000\n");
  const Result result =
      on_spectrum_x("run --counters --trace " + flows, "fabric.nodes_per_leaf=4 fabric.spines=2");
  EXPECT_GT(result["/time_ns"], 1e7);
  EXPECT_LT(result.counter("leaf0.port5", "load_reports"), 40);
}

}  // namespace
}  // namespace inflight::testing
