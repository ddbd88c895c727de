#include <numeric>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/presets/presets.h"
#include "testbenches/run/replayer.h"
#include "testbenches/run/simulation.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

using Kind = Operation::Kind;

/// What 4 MiB take at 400 Gb/s, less headers.
constexpr Time kFourMiB = Time{1024} * 4122 * 20;
constexpr Time kStartUp = 40 * kMicrosecond;
constexpr Time kHalfStartUp = kStartUp / 2;

class ReplayTest : public ::testing::Test {
 protected:
  void ranks(int count) {
    workload.programs.resize(count);
    config.shape.nodes = count;
  }

  int group(const std::vector<int>& members) {
    workload.groups.push_back({"g" + std::to_string(workload.groups.size()), members});
    return static_cast<int>(workload.groups.size()) - 1;
  }

  /// Adds the operation after the rank's last, unless `after` says otherwise.
  void add(int rank, Kind kind, int index, Time duration,
           std::optional<std::vector<int>> after = {}) {
    Program& program = workload.programs[rank];
    if (!after && !program.empty()) after = std::vector{static_cast<int>(program.size()) - 1};
    program.push_back({kind, index, duration, after.value_or(std::vector<int>())});
  }

  int define(CollectiveKind kind, int in_group, Bytes bytes) {
    workload.collectives.push_back({kind, in_group, DataType::Bf16, bytes, {}, 0, {}});
    return static_cast<int>(workload.collectives.size()) - 1;
  }

  void call(CollectiveKind kind, int in_group, Bytes bytes,
            const std::optional<std::vector<int>>& after = {}) {
    const int index = define(kind, in_group, bytes);
    for (const int rank : workload.groups[in_group].ranks)
      add(rank, Kind::Collective, index, 0, after);
  }

  ReplayResult run(const std::string& algorithm = "auto", bool payload = true) {
    Simulation::Options with_payload;
    with_payload.statistics = true;
    with_payload.payload = payload;
    simulation = std::make_unique<Simulation>(plan_fabric(config), with_payload);
    options.algorithm = algorithm;
    ReplayResult result = replay(*simulation, workload, options);
    EXPECT_EQ(result.score.payload.wrong, 0);
    return result;
  }

  std::int64_t counter(const std::string& instance, const std::string& name) {
    const Fabric& fabric = simulation->fabric();
    return counter_value(list_counters(fabric.plan(), fabric.statistics()), instance, name).value();
  }

  FabricConfig config;
  Workload workload;
  ReplayOptions options;
  std::unique_ptr<Simulation> simulation;
};

TEST_F(ReplayTest, AStepIsSplitIntoComputeExposedWaitingAndGaps) {
  ranks(2);
  add(0, Kind::Compute, 0, 100 * kMicrosecond);
  add(1, Kind::Gap, 0, 300 * kMicrosecond);
  call(CollectiveKind::AllReduce, group({0, 1}), 4 * kMiB);
  add(1, Kind::Compute, 0, 50 * kMicrosecond, {{0}});
  const ReplayResult result = run();

  const CallRecord& record = result.collectives[0];
  EXPECT_EQ(record.start, 300 * kMicrosecond);
  // Two H100 take 45 us longer than the link does, with LL128's flags and its set-up.
  EXPECT_NEAR(record.end - record.start, kFourMiB + kStartUp, kStartUp / 4.0);
  EXPECT_EQ(result.end, record.end);
  EXPECT_EQ(result.ranks[0].compute, 100 * kMicrosecond);
  EXPECT_EQ(result.ranks[0].waiting, 200 * kMicrosecond);
  EXPECT_EQ(result.ranks[1].overlapped, 50 * kMicrosecond);
  EXPECT_NEAR(result.ranks[1].exposed, record.end - 350 * kMicrosecond, 10 * kMicrosecond);
  for (const TimeSplit& split : result.ranks) {
    EXPECT_EQ(split.compute + split.exposed + split.waiting + split.idle, result.end);
  }
}

TEST_F(ReplayTest, ALateRankPushesBackThroughTheCredits) {
  ranks(3);
  config.sharp.buffer = 64 * kKiB;
  add(2, Kind::Compute, 0, 500 * kMicrosecond);
  call(CollectiveKind::AllReduce, group({0, 1, 2}), 4 * kMiB);
  const ReplayResult result = run("sharp");
  EXPECT_EQ(counter("switch0.sharp", "peak_slots"), 16);
  EXPECT_NEAR(counter("node0.port1", "PortXmitWait"), 500000, 10000);
  EXPECT_NEAR(counter("node0.port1.vl3", "no_credit_ns"), 500000, 10000);
  EXPECT_GT(counter("switch0.port1.vl3", "reduction_wait_ns"), 495000);
  EXPECT_EQ(counter("switch0.port1.vl3", "peak_bytes"), 31 * 65 * 64);
  EXPECT_LT(counter("node2.port1", "PortXmitWait"), 1000);
  EXPECT_NEAR(result.end, 500 * kMicrosecond + kFourMiB + kHalfStartUp, kHalfStartUp);
}

TEST_F(ReplayTest, UnicastPassesContributionsThatAreStuck) {
  ranks(3);
  config.sharp.buffer = 64 * kKiB;
  add(2, Kind::Compute, 0, kMillisecond);
  call(CollectiveKind::AllReduce, group({0, 1, 2}), 4 * kMiB);
  call(CollectiveKind::SendRecv, group({0, 1}), 4 * kMiB, {{}});
  EXPECT_LT(run("sharp").collectives[1].end, kFourMiB + kStartUp);
}

TEST_F(ReplayTest, ConcurrentTreesWithOneSlotEachAndLateRanksAllFinish) {
  ranks(12);
  config.shape.topology = "fat_tree";
  config.shape.nodes_per_leaf = 4;
  config.sharp.slots = 4;
  config.switches.vl_buffer = 4224;
  config.link.bit_error_rate = 1e-7;
  config.hca.transport.timeout = 200 * kMicrosecond;
  options.gpu.skew = 100 * kMicrosecond;
  const int world = group({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  for (int first = 0; first < 4; ++first) {
    const int across = group({first, first + 4, first + 8});
    for (const CollectiveKind kind :
         {CollectiveKind::AllReduce, CollectiveKind::ReduceScatter, CollectiveKind::AllGather})
      call(kind, across, 300 * kKiB, {{}});
    // Low-latency operations cross the ports that the streams hold.
    call(CollectiveKind::AllReduce, world, 12 * kKiB, {{}});
  }
  for (const CallRecord& record : run("sharp").collectives)
    EXPECT_NE(record.tree, "") << record.fallback;
}

TEST_F(ReplayTest, Sharp800gHoldsLineRateOnAllPortsWithReductionAndUnicastMixed) {
  Settings settings;
  config.declare(settings);
  options.gpu.declare(settings);
  apply_preset(settings, "sharp-800g");
  // Among 64 ranks NCCL would give the send one channel, which cannot fill a link.
  options.gpu.channels_per_net_peer = 8;
  // The switch is under test, so the GPUs must not hold it back.
  options.gpu.channel_rate = 160'000'000'000'000;
  options.gpu.launch_latency = options.gpu.proxy_time = options.gpu.proxy_latency = 0;
  ranks(64);
  std::vector<int> all(64);
  std::iota(all.begin(), all.end(), 0);
  call(CollectiveKind::AllReduce, group(all), 64 * kMiB, {{}});
  call(CollectiveKind::SendRecv, group(all), 64 * kMiB, {{}});
  const ReplayResult result = run("sharp", false);
  EXPECT_EQ(result.collectives[0].tree, "streaming");
  // Neither waits for the other to end, and every port sends and receives all of both.
  EXPECT_GT(std::min(result.collectives[0].end, result.collectives[1].end), 0.9 * result.end);
  EXPECT_GT(8 * 128.0 * kMiB / to_nanoseconds(result.end), 0.97 * 800);
}

TEST_F(ReplayTest, ACollectivesChannelsSlowTheComputeThatOverlapsIt) {
  ranks(2);
  options.gpu.compute_slowdown = 3;
  call(CollectiveKind::AllReduce, group({0, 1}), 16 * kMiB);
  add(0, Kind::Compute, 0, kMillisecond, {{}});
  const ReplayResult result = run("ring");
  // Four channels take 12 of an H100's 132 multiprocessors while they run.
  EXPECT_NEAR(result.end, kMillisecond + result.collectives[0].end * 12.0 / 132, kMicrosecond);
}

TEST_F(ReplayTest, AGroupWithUnevenNodesRunsAsARingOrATreeButIsNotOffloaded) {
  workload.programs.resize(8);
  config.shape.nodes = 2;
  config.shape.hcas_per_node = options.gpu.gpus = 4;
  const int uneven = group({6, 0, 3, 1, 5});
  for (const Bytes bytes : {10, 1000002}) {
    for (const CollectiveKind kind : {CollectiveKind::AllReduce, CollectiveKind::AllGather,
                                      CollectiveKind::Reduce, CollectiveKind::AllToAll})
      call(kind, uneven, bytes);
  }
  EXPECT_THAT(run("sharp").collectives[0].fallback, Mentions("different numbers of ranks"));
}

TEST_F(ReplayTest, AGroupWithoutATreeFallsBackAndSaysWhy) {
  ranks(4);
  call(CollectiveKind::AllReduce, group({1, 2}), kMiB, {{}});
  call(CollectiveKind::AllReduce, group({0, 1}), 2 * kMiB, {{}});
  call(CollectiveKind::AllReduce, group({3, 2}), 2 * kMiB, {{}});
  const ReplayResult result = run("sharp");
  EXPECT_EQ(result.collectives[0].algorithm, "ring");
  EXPECT_THAT(result.collectives[0].fallback, Mentions("node1", "one tree"));
  EXPECT_EQ(result.collectives[1].tree, "streaming");
  EXPECT_EQ(result.collectives[2].tree, "streaming");
}

TEST_F(ReplayTest, MessagesIntoOneNodeShareItsLinkFairly) {
  ranks(4);
  for (int from = 1; from < 4; ++from) {
    workload.messages.push_back({from, 0, 4 * kMiB});
    add(from, Kind::Send, from - 1, 0);
    add(0, Kind::Receive, from - 1, 0, {{}});
  }
  const ReplayResult result = run();
  for (const CallRecord& message : result.messages) {
    EXPECT_NEAR(message.end, 3 * kFourMiB, kStartUp);
    EXPECT_GE(message.score.payload.checked, 4 * kMiB);
  }
}

TEST_F(ReplayTest, UnevenEmptyAndLoneCallsAllFinish) {
  ranks(3);
  const int world = group({2, 0, 1});
  call(CollectiveKind::AllToAll, world, 300010);
  workload.collectives[0].parts = {{2, 300000, 8}, {0, 0, 0}, {4098, 2, 70}};
  call(CollectiveKind::AllToAll, world, 14);
  call(CollectiveKind::ReduceScatter, world, 4);
  call(CollectiveKind::AllReduce, world, 0);
  call(CollectiveKind::Barrier, world, 0);
  call(CollectiveKind::AllReduce, group({1}), kMiB);
  const ReplayResult result = run("sharp");
  EXPECT_EQ(result.collectives[0].score.payload.checked, (300010 + 4170) / 2);
  EXPECT_EQ(result.collectives[1].score.payload.checked, 21);
  EXPECT_EQ(result.collectives[2].score.payload.checked, 2);
  EXPECT_GT(result.collectives[3].end, result.collectives[3].start);
  EXPECT_EQ(result.collectives[5].end, result.collectives[5].start);
}

TEST_F(ReplayTest, ADeadlockIsRefusedBeforeAnythingIsSimulated) {
  ranks(2);
  const int first = define(CollectiveKind::AllReduce, group({0, 1}), kMiB);
  const int second = define(CollectiveKind::AllGather, group({0, 1}), kMiB);
  for (const int index : {first, second}) add(0, Kind::Collective, index, 0);
  for (const int index : {second, first}) add(1, Kind::Collective, index, 0);
  EXPECT_THAT(message_of<StallError>([&] { run(); }), Mentions("rank 0", "rank 1", "all_gather"));
  EXPECT_EQ(simulation->fabric().statistics().total(metric::kDataPacketsSent), 0);
}

/// SHARP, except that member 1 never contributes.
struct Forgetful : CollectiveAlgorithm {
  std::string name() const override { return "forgetful"; }
  std::string refusal(const CollectiveCall&, const GroupLayout&) const override { return ""; }
  bool needs_trees(const GroupLayout&) const override { return true; }
  Tuning tune(const CollectiveCall& call, const GroupLayout& layout,
              Protocol protocol) const override {
    return real->tune(call, layout, protocol);
  }
  std::vector<Worker> workers(const CollectiveCall& call, const GroupLayout& layout,
                              const Tuning& tuning, int member) const override {
    return member == 1 ? std::vector<Worker>() : real->workers(call, layout, tuning, member);
  }

  std::shared_ptr<const CollectiveAlgorithm> real = standard_algorithms().find("collnet_chain");
};

TEST_F(ReplayTest, AStallInTheFabricSaysWhoWaitsForWhat) {
  ranks(2);
  call(CollectiveKind::AllReduce, group({0, 1}), 4 * kMiB);
  config.sharp.buffer = 512 * kKiB;
  options.algorithms.add("forgetful", std::make_shared<Forgetful>());
  EXPECT_THAT(message_of<StallError>([&] { run("forgetful"); }),
              Mentions("rank 0 waits in collective 0", "switch0.sharp holds 128 of 128 slots",
                       "a contribution from LID 2", "node0.port1 lane 3 needs 65 credits"));
}

}  // namespace
}  // namespace inflight::testing
