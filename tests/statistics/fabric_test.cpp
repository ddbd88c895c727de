// A fabric's statistics, and what can be told from them without the fabric.

#include "testbenches/analysis/verdict/diagnosis.h"
#include "testbenches/run/scenario.h"
#include "tests/models/hca/rig.h"

namespace inflight::testing {
namespace {

TEST(FabricStatistics, OnePeriodOfASteadyFlowAddedKTimesIsTheLongerRun) {
  constexpr Bytes kPacket = 4096 + 26;
  constexpr std::int64_t kPackets = 100;
  constexpr Time kPeriod = kPackets * kPacket * 20;  // A byte takes 20 ps at 400 Gb/s.
  constexpr Time kStart = 20 * kMicrosecond;
  constexpr int kRepeats = 30;
  Rig rig("fabric.nodes=2 fabric.topology=fat_tree", false);
  rig.host(0).hca.post(rig.connect(0, 1).first,
                       work(Verb::Write, rig.host(0).buffer(16 * kMiB).at(0),
                            rig.host(1).buffer(16 * kMiB).at(0), 16 * kMiB));
  std::vector<Statistics> snapshots;
  for (const Time at : {kStart, kStart + kPeriod, kStart + kRepeats * kPeriod})
    rig.at(at, [&] { snapshots.push_back(rig.fabric().statistics()); });
  rig.run();

  const Statistics skipped = Statistics().add(snapshots.at(1) - snapshots.at(0), kRepeats);
  const Statistics simulated = snapshots.at(2) - snapshots.at(0);
  // It crosses four cables.
  EXPECT_EQ(skipped.total(metric::kDataPacketsSent), 4 * kRepeats * kPackets);
  const Statistics& sender = skipped[kDevicesNode]["node0"]["port1"];
  EXPECT_EQ(sender[metric::kBytesSent], kRepeats * kPackets * kPacket);
  EXPECT_NEAR(sender[metric::kBusy], kRepeats * kPeriod, 1e-3 * kRepeats * kPeriod);
  EXPECT_EQ(sender[metric::kRate], 400'000'000'000);
  for (const Metric& metric : {metric::kDataPacketsSent, metric::kBytesReceived, metric::kBusy,
                               metric::kPcieToHost, metric::kPcieFromHost}) {
    ASSERT_GT(simulated.total(metric), 0) << metric.name;
    EXPECT_NEAR(skipped.total(metric), simulated.total(metric), 0.002 * simulated.total(metric))
        << metric.name;
  }
}

FabricPlan four_nodes() {
  FabricConfig config;
  config.shape.nodes = 4;
  return plan_fabric(config);
}

Finding limit_of(const Statistics& tree) {
  const Scenario scenario;
  const FabricPlan plan = four_nodes();
  const Activity activity{kMillisecond, kMillisecond};
  return findings_of(diagnose({plan, tree, activity, scenario.gpu, Adviser(scenario.settings)}))
      .front();
}

TEST(FabricStatistics, DevicesThatReportNothingCountAsIdle) {
  const FabricPlan plan = four_nodes();
  EXPECT_EQ(limit_of({}).kind, "latency");
  EXPECT_EQ(counter_value(list_counters(plan, {}), "switch0.port2", "PortXmitData"), 0);
  EXPECT_TRUE(queue_depths(plan.topology, {}).empty());
}

TEST(FabricStatistics, TheVerdictNeedsOnlyThePlanAndTheTree) {
  Statistics tree;
  Statistics& devices = tree.child(kDevicesNode);
  devices.child("switch0").child("port3").add(metric::kBusy, 970 * kMicrosecond);
  // A stall with no word of its credit window is no sign of a short buffer.
  devices.child("node0").child("port1").add(metric::kBusy, 490 * kMicrosecond);
  devices.child("node0").child("port1").add(metric::kStalled, 500 * kMicrosecond);
  EXPECT_EQ(limit_of(tree).text,
            "switch0.port3, toward node2, was busy 97% of the time at 400Gb/s");
}

}  // namespace
}  // namespace inflight::testing
