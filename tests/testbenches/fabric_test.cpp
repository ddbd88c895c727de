// Whole fabrics: faults, real clusters and credit loops.

#include <fmt/core.h>

#include <deque>
#include <fstream>
#include <map>

#include "models/link/wire_observer.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/traffic.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"
#include "tests/support/ring.h"

namespace inflight::testing {
namespace {

const std::string kTree =
    "fabric.nodes=8 fabric.spines=4 fabric.check_links=true hca.timeout=100us "
    "fabric.reroute_delay=150us ";

// The traffic driver itself fails unless each write completes once, in order, at both ends.
TEST(Faults, WithBitErrorsAndADeadLinkEveryByteArrivesExactlyOnce) {
  for (const std::string routing : {"static", "ecmp", "adaptive"}) {
    const Result result = simulate(
        "traffic permutation --size 4M --payload --counters" +
        set(kTree +
            "link.bit_error_rate=2e-7 fabric.faults=leaf0.port5:down@20us,leaf1.port6:down@25us") +
        set("fabric.routing=" + routing));
    EXPECT_EQ(result["/payload/checked"], 8 * (4 << 20));
    EXPECT_EQ(result["/payload/wrong"], 0);
    EXPECT_GT(result["/totals/dropped_packets"], 50);
    EXPECT_GT(result["/totals/retransmitted_packets"], 50);
    EXPECT_EQ(result.counter("spine0.port1", "LinkDownedCounter"), 1);
  }
}

TEST(Faults, CollectivesSurviveBitErrorsWithEverySumRight) {
  for (const std::string algorithm : {"ring", "sharp"}) {
    const Result result = simulate("collective all_reduce -b 2M --payload --algo " + algorithm +
                                   set(kTree + "link.bit_error_rate=5e-7"));
    EXPECT_EQ(result["/payload/checked"], 8 * (2 << 20) / 4);
    EXPECT_GT(result["/totals/retransmitted_packets"], 50);
  }
}

TEST(Faults, AFlowOnADeadLinkResumesWithTheFirstRetryAfterTheNewRoutes) {
  std::vector<double> times;
  for (int port = 5; port <= 8; ++port) {
    times.push_back(simulate(
        "traffic flows --flow 0:7 --size 2M" +
        set(kTree + fmt::format("fabric.faults=leaf0.port{}:down@20us", port)))["/time_ns"]);
  }
  std::sort(times.begin(), times.end());
  // One uplink carries the data, and one the acknowledgements. The routes change at 170 us.
  EXPECT_LT(times[1], 50000);
  EXPECT_GT(times[3], 20000 + 2 * 100000);
  EXPECT_LT(times[3], 50000 + 2 * 100000 + 10000);
}

TEST(Faults, WhenRetriesRunOutTheRunEndsAndNamesTheQueuePair) {
  const Finished run =
      run_inflight("traffic flows --flow 2:5 --size 4M" +
                   set("fabric.faults=node5:down@10us hca.retries=3 hca.timeout=1ms"));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.err, Mentions("node2 queue pair 2", "LID 6", "retries ran out", "failed at 4.0"));
  const Finished tree =
      run_inflight("collective all_reduce --algo sharp" + set("fabric.faults=node5:down@10us"));
  EXPECT_EQ(tree.code, 3);
  EXPECT_THAT(tree.err, Mentions("queue pair", "retries ran out"));
}

TEST(Faults, ALinkThatComesBackCarriesOn) {
  const Result result = simulate("traffic flows --flow 0:1 --size 4M --payload" +
                                 set(kTree + "fabric.faults=node1:down@10us,node1:up@300us"));
  EXPECT_EQ(result["/payload/checked"], 4 << 20);
  EXPECT_GT(result["/time_ns"], 450000);
}

TEST(Faults, ASlowLinkSetsThePaceFromItsTimeOn) {
  const Result result = simulate("traffic flows --flow 0:1 --size 16M" +
                                 set(kTree + "fabric.faults=node1:rate=100Gb/s@100us"));
  const double at_full_rate = 4096 * 82.44;
  EXPECT_NEAR(result["/time_ns"], 100000 + 4 * (at_full_rate - 100000), 10000);
}

TEST(Faults, ErrorsAreCountedWhereTheyHappenAndAsRemoteOnesAfterThat) {
  const Result result = simulate("traffic multicast --size 16M --counters" +
                                 set("fabric.nodes=2 fabric.faults=node0:ber=1e-5@0ns"));
  const double hit = 4096 * (1 - std::pow(1 - 1e-5, 8 * 4174));
  EXPECT_NEAR(result.counter("switch0.port1", "PortRcvErrors"), hit, 100);
  EXPECT_NEAR(result.counter("node1.port1", "PortRcvRemotePhysicalErrors"),
              result.counter("switch0.port1", "PortRcvErrors"), 15);
  EXPECT_EQ(result["/datagrams/received"] + result["/totals/dropped_packets"], 4096);
}

TEST(Faults, AMulticastCountsEachDatagramOnceWhileItsTreeChanges) {
  for (int port = 5; port <= 8; ++port) {
    const Result result = simulate(
        "traffic multicast --duration 60us --payload" +
        set(fmt::format(
            "fabric.nodes=16 fabric.nodes_per_leaf=4 link.length=200m fabric.reroute_delay=0ns "
            "fabric.faults=leaf0.port{0}:down@20us,leaf0.port{0}:up@40us",
            port)));
    EXPECT_LE(result["/datagrams/received"], 15 * result["/datagrams/sent"]);
    EXPECT_GT(result["/datagrams/received"], 12 * result["/datagrams/sent"]);
  }
}

TEST(Faults, DatagramsThatAreLostGiveNoBandwidth) {
  const Finished run =
      run_inflight("perftest send_bw -c UD" + set("fabric.faults=node7:down@10us"));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.err, Mentions("the server has received", "of 5000"));
}

TEST(Faults, OneThatIsWrongIsRefusedAndOneThatNeverComesIsReported) {
  for (const auto& [fault, remedy] :
       std::map<std::string, std::string>{{"node0:down", "PORT:WHAT@TIME"},
                                          {"node0:off@1us", "down, up"},
                                          {"node0:rate@1us", "rate=100Gb/s"},
                                          {"switch0.prot3:down@1us", "switch0.port3"},
                                          {"node0:rate=XDR@1us", "raise link.rate"}}) {
    const Finished run = run_inflight("traffic uniform" + set("fabric.faults=" + fault));
    EXPECT_EQ(run.code, 2);
    EXPECT_THAT(run.err, Mentions("fabric.faults", fault, remedy));
  }
  EXPECT_THAT(
      simulate("traffic incast --size 64K" + set("fabric.faults=node0:down@1s")).text("/warnings"),
      Mentions("ended before", "node0:down@1s"));
}

TEST(Topologies, OversubscriptionHoldsUniformTrafficToTheUplinks) {
  // 24 of a sender's 31 destinations lie beyond its leaf's two uplinks.
  const double two_levels = simulate(
      "traffic uniform --duration 300us" +
      set("fabric.nodes=32 fabric.nodes_per_leaf=8 fabric.oversubscription=4"))["/throughput"];
  EXPECT_NEAR(two_levels, 0.25 * 31 / 24, 0.02);
  // And 16 beyond its pod's eight.
  const double three_levels =
      simulate("traffic uniform --duration 300us" +
               set("fabric.nodes=32 fabric.nodes_per_leaf=4 fabric.leaves_per_pod=4 "
                   "fabric.spine_oversubscription=4"))["/throughput"];
  EXPECT_NEAR(three_levels, 0.25 * 31 / 16, 0.03);
}

TEST(Topologies, OnRailsTheSameRailIsOneSwitchAwayAndAnotherThree) {
  const auto hops = [](const std::string& flow) {
    return simulate("traffic flows --size 4K --flow " + flow +
                    set("fabric.topology=rail"))["/totals/data_packet_hops"];
  };
  EXPECT_EQ(hops("3:251"), 2);
  EXPECT_EQ(hops("3:252"), 4);
}

TEST(Topologies, ASaturatedDragonflyWithTheSmallestBuffersDoesNotDeadlock) {
  const Result result = simulate("traffic uniform --duration 100us" +
                                 set("fabric.topology=dragonfly fabric.nodes=72 "
                                     "switch.vl_buffer=4224B switch.head_lifetime=0ns"));
  EXPECT_EQ(result["/datagrams/received"], result["/datagrams/sent"]);
  EXPECT_THAT(run_inflight("traffic uniform" + set("fabric.topology=dragonfly link.lanes=1")).err,
              Mentions("raise link.lanes"));
}

TEST_F(RingTest, ACreditLoopIsNamedAndRefused) {
  const Finished run = run_inflight("traffic uniform" + clockwise);
  EXPECT_EQ(run.code, 2);
  EXPECT_THAT(run.err,
              Mentions("credit loop", "ring0.port2", "ring1.port2", "ring2.port2", "ring3.port2"));
}

TEST_F(RingTest, IfAllowedItDeadlocksAndTheHeadLifetimeBreaksThat) {
  const std::string command =
      "traffic uniform --size 4M" + clockwise + set("fabric.allow_credit_loops=true");
  const Finished stuck = run_inflight(command + set("switch.head_lifetime=0ns"));
  EXPECT_EQ(stuck.code, 3);
  EXPECT_THAT(stuck.err, Mentions("stalled", "needs 65 credits"));
  const Result broken = simulate(command + set("switch.head_lifetime=20us"));
  EXPECT_GT(broken["/totals/dropped_packets"], 0);
  EXPECT_THAT(broken.text("/warnings"), Mentions("discarded", ".port2", "credit loop"));
}

TEST_F(RingTest, ARateForOneTierLeavesTheFilesRateOnTheOther) {
  const Finished run = run_inflight("traffic uniform --size 64K" + cluster +
                                    set("link.uplink.rate=100Gb/s") + " --preset quantum");
  EXPECT_THAT(run.out, Mentions("100Gb/s and 400Gb/s"));
}

TEST_F(RingTest, ASettingsFileFindsTheClusterBesideIt) {
  EXPECT_EQ(
      simulate("traffic uniform --size 64K --config " +
               scratch.write("ring.yaml", "fabric.file: ring.topology"))["/config/fabric.nodes"],
      4);
}

TEST_F(RingTest, OurOwnRoutesForItDoNotDeadlock) {
  const Result result =
      simulate("traffic uniform --size 4M" + cluster + set("switch.head_lifetime=0ns"));
  EXPECT_EQ(result["/datagrams/received"], 4 * 1024);
}

/// Holds each packet that leaves one switch port against that switch's table.
struct TableWatcher final : WireObserver {
  TableWatcher(const std::map<int, int>& its_table, int its_port)
      : table(its_table), port(its_port) {}

  void on_wire(const Packet& packet, LinkPhase phase) override {
    if (phase != LinkPhase::Head) return;
    seen.insert(packet.destination);
    EXPECT_EQ(port, table.at(packet.destination));
  }

  const std::map<int, int>& table;
  int port;
  std::set<int> seen;
};

TEST(OpenSm, EveryPacketTakesThePathOfItsTables) {
  FabricConfig config;
  config.shape.topology = "file";
  config.shape.file = capture_path("../fabrics/fat_tree_16.ibnetdiscover");
  config.shape.lfts = capture_path("../fabrics/fat_tree_16.lfts");
  std::ifstream dump(config.shape.lfts);
  if (!dump) GTEST_SKIP() << "OpenSM's sample is absent";
  // By switch LID, then by destination; read here without the model's reader.
  std::map<int, std::map<int, int>> tables;
  int owner = 0;
  for (std::string line; std::getline(dump, line);) {
    if (const auto at = line.find("switch Lid "); at != std::string::npos)
      owner = std::stoi(line.substr(at + 11));
    if (line.rfind("0x", 0) == 0)
      tables[owner][std::stoi(line, nullptr, 16)] = std::stoi(line.substr(7));
  }

  Simulation simulation(plan_fabric(config), {});
  const Topology& topology = simulation.fabric().topology();
  std::deque<TableWatcher> watchers;
  for (int device = topology.hcas; device < topology.size(); ++device) {
    for (int port = 0; port < static_cast<int>(topology.devices[device].ports.size()); ++port) {
      simulation.fabric().observe(
          {device, port}, watchers.emplace_back(tables.at(topology.devices[device].lid),
                                                topology.devices[device].ports[port].number));
    }
  }
  TrafficOptions traffic;
  traffic.size = kMiB;
  run_traffic(simulation, traffic);
  std::size_t entries_used = 0;
  for (const TableWatcher& watcher : watchers) entries_used += watcher.seen.size();
  // All 16 entries of each of four leaves, and each destination's one on a spine.
  EXPECT_EQ(entries_used, 4 * 16 + 16);
}

}  // namespace
}  // namespace inflight::testing
