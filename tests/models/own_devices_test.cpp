// Devices and buffer policies from outside, and what the models report.

#include <inflight/models.h>

#include "examples/own_switch/simple_switch.h"
#include "models/fabric/reduction_trees.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

constexpr Time kByte = 20;  // At 400 Gb/s.
constexpr Time kSimpleLatency = 200 * kNanosecond;

class OwnDevices : public ::testing::Test, protected CompletionHandler {
 protected:
  FabricPlan plan(const std::string& assignments) const {
    FabricConfig config;
    Settings settings;
    config.declare(settings);
    for (const std::string& each : split(assignments, " ")) settings.assign(each);
    return plan_fabric(config, policies);
  }

  void build(const std::string& assignments) { fabric.emplace(plan(assignments), runtime); }

  void replace_switch(const std::string& glob) {
    policies.devices.use_switch(glob, [](const DeviceSite& site) {
      return std::make_unique<SimpleSwitch>(site.device.name.c_str(), site, kSimpleLatency);
    });
  }

  void write(int from, int to, Bytes bytes) {
    WorkRequest request;
    request.local = buffers.emplace_back(fabric->hca(from), fabric->memory(from), bytes).at(0);
    request.remote = buffers.emplace_back(fabric->hca(to), fabric->memory(to), bytes).at(0);
    request.bytes = bytes;
    request.id = from;
    const QueuePairs pairs = connect_nodes(fabric->hca(from), *this, fabric->hca(to), *this);
    fabric->hca(from).post(pairs.first, request);
  }

  void run() {
    calendar.run();
    EXPECT_THAT(fabric->unfinished(), ::testing::IsEmpty());
  }

  void on_completion(const Completion& completion) override {
    EXPECT_EQ(completion.status, Status::Success);
    ends[static_cast<int>(completion.id)] = calendar.now();
  }

  Calendar calendar{"calendar"};
  Runtime runtime{calendar};
  FabricPolicies policies;
  std::optional<Fabric> fabric;
  std::deque<RegisteredBuffer> buffers;
  std::map<int, Time> ends;  ///< By sender.
};

const std::string kTwoLeaves =
    "fabric.topology=fat_tree fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=2";

TEST_F(OwnDevices, ASwitchWithItsOwnProcessAddsExactlyItsOwnLatency) {
  // The calendar must not run ahead of that process, whatever its quantum.
  calendar.set_quantum(kMicrosecond);
  replace_switch("leaf0");
  build(kTwoLeaves);
  write(0, 1, 4096);
  write(4, 5, 4096);
  run();
  // The write and its acknowledgement are each stored whole, where ours cuts through in 130 ns.
  const Time expected = (4138 + 30) * kByte + 2 * (kSimpleLatency - 130 * kNanosecond);
  EXPECT_NEAR(ends.at(0) - ends.at(4), expected, 4 * kNanosecond);
}

TEST_F(OwnDevices, ItsCreditsHoldAnIncastAtLineRateAndItsPortsAreCounted) {
  constexpr std::int64_t kPackets = 1024;
  replace_switch("leaf0");
  build(kTwoLeaves);
  for (const int from : {1, 2, 4, 5}) write(from, 0, kPackets * 4096);
  run();
  Time last = 0;
  for (const auto& [from, end] : ends) last = std::max(last, end);
  const Time on_wire = 4 * kPackets * 4122 * kByte;
  EXPECT_EQ(ends.size(), 4);
  EXPECT_NEAR(last, on_wire, 0.02 * on_wire);
  const Statistics tree = fabric->statistics();
  const Statistics& leaf = tree[kDevicesNode]["leaf0"];
  EXPECT_EQ(leaf["port1"][metric::kDataPacketsSent], 4 * kPackets);
  EXPECT_NEAR(leaf["port1"][metric::kBusy], on_wire, 0.005 * on_wire);
  EXPECT_EQ(leaf["port2"][metric::kPacketsReceived], kPackets);
  EXPECT_EQ(tree.total(metric::kDataPacketsSent), (2 * 2 + 2 * 4) * kPackets);
  EXPECT_EQ(leaf[kCountersNode][Metric{"forwarded_packets"}], leaf.total(metric::kPacketsSent));
}

TEST_F(OwnDevices, NoTreePassesASwitchWithoutAnAggregationNode) {
  replace_switch("leaf0");
  build(kTwoLeaves);
  std::vector<TreeRequest> requests(2);
  requests[0].rails = {{0, 1}};
  requests[1].rails = {{4, 5}};
  const std::vector<TreeGrant> grants = fabric->trees().reserve(requests, 0);
  EXPECT_EQ(grants[0].streaming.refusal, "leaf0 has no aggregation node");
  EXPECT_EQ(grants[1].streaming.refusal, "");
}

TEST_F(OwnDevices, APatternThatMatchesNothingIsRefused) {
  replace_switch("leaf0");
  EXPECT_THAT(plan(kTwoLeaves).describe(), Mentions("with leaf0 replaced"));
  EXPECT_THAT(message_of<InputError>([&] { plan("fabric.nodes=4"); }),
              Mentions("'leaf0'", "switch0"));
}

TEST_F(OwnDevices, AFaultThatTheDeviceCannotTakeIsRefused) {
  replace_switch("leaf*");
  EXPECT_THAT(message_of<InputError>([&] { build(kTwoLeaves + " fabric.faults=node5:down@1us"); }),
              Mentions("fabric.faults", "leaf1.port2"));
}

TEST_F(OwnDevices, AnHcaIsChosenByItsPath) {
  policies.devices.use_hca("node0", [](const DeviceSite& site) {
    const FabricConfig& config = site.plan.config;
    HcaConfig slower = config.hca;
    slower.tx_latency += kMicrosecond;
    return std::make_unique<Hca>(site.device.name.c_str(), slower,
                                 config.link_at(site.device.ports[0]), site.device.lid,
                                 site.runtime);
  });
  build("fabric.nodes=4");
  write(0, 1, 4096);
  write(2, 3, 4096);
  run();
  EXPECT_NEAR(ends.at(0) - ends.at(2), kMicrosecond, 2 * kNanosecond);
}

TEST_F(OwnDevices, ABufferPolicySetsWhereEachInputIsPaused) {
  static std::map<int, Bytes> used;
  static std::map<int, Bytes> peaks;
  struct ByPort final : BufferPolicy {
    Bytes limit(const BufferAccount& account) override {
      EXPECT_TRUE(account.is_lossless);
      EXPECT_EQ(account.sharers, 3);
      EXPECT_LE(account.used + account.pool_free, account.pool_size);
      EXPECT_EQ(account.used, used[account.port]);
      return (account.port + 1) * 100'000;
    }
    void on_change(const BufferAccount& account) override {
      used[account.port] = account.used;
      peaks[account.port] = std::max(peaks[account.port], account.used);
    }
  };
  policies.buffer_policies.add("by_port",
                               [](const SwitchConfig&) { return std::make_unique<ByPort>(); });
  build("fabric.nodes=3 link.layer=ethernet link.pfc.priorities=0 switch.buffer_policy=by_port");
  write(0, 2, 4 * kMiB);
  write(1, 2, 4 * kMiB);
  run();
  for (const int port : {0, 1}) {
    EXPECT_LE(peaks[port], (port + 1) * 100'000);
    EXPECT_GT(peaks[port], (port + 1) * 100'000 - 4500);
    EXPECT_EQ(used[port], 0);
  }
  EXPECT_GT(fabric->statistics().total(metric::kPauseFramesSent), 0);
  EXPECT_EQ(DropLog(fabric->statistics()[kDropsNode]).packets(), 0);
}

TEST_F(OwnDevices, TheModelsReportThroughSystemC) {
  static std::vector<std::string> reports;
  sc_core::sc_report_handler::set_handler(
      [](const sc_core::sc_report& report, const sc_core::sc_actions&) {
        reports.push_back(std::string(report.get_msg_type()) + " " + report.get_msg());
      });
  sc_core::sc_report_handler::set_verbosity_level(sc_core::SC_HIGH);
  build("fabric.nodes=2 pcie.lanes=8 hca.timeout=50us fabric.faults=node1:down@5us,node1:up@10us");
  write(0, 1, kMiB);
  run();
  EXPECT_THAT(reports,
              ::testing::ElementsAre(Mentions("/inflight/plan", "PCIe"),
                                     Mentions("/inflight/fault", "down@5us"),
                                     Mentions("/inflight/drop", "port", "the link was down"),
                                     Mentions("/inflight/fault", "up@10us")));
}

}  // namespace
}  // namespace inflight::testing
