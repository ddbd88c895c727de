// Sends and all-to-alls, against what NCCL's source gives for the same groups.

#include <fmt/core.h>

#include <deque>
#include <map>
#include <set>

#include "models/nccl/exchange_schedule.h"
#include "models/nccl/pairwise.h"
#include "testbenches/run/scenario.h"
#include "testbenches/run/simulation.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;

/// Nodes of eight H100, on which groups can be laid out.
class Exchange : public ::testing::Test {
 protected:
  Exchange() : simulation_(plan(), {}) {}

  /// The first `each` GPUs of that many nodes.
  GroupLayout group(int nodes, int each, const std::string& release = "2.30") {
    std::vector<int> members;
    members.reserve(std::size_t{1} * nodes * each);
    for (int member = 0; member < nodes * each; ++member)
      members.push_back(member / each * 8 + member % each);
    return group(members, release);
  }

  GroupLayout group(const std::vector<int>& members, const std::string& release = "2.30") {
    GpuConfig config = scenario_.gpu;
    config.nccl = release;
    return {gpus_.emplace_back(simulation_.fabric(), config), members};
  }

  static std::vector<Worker> all_to_all(const GroupLayout& layout, Bytes each) {
    const CollectiveCall call{0, CollectiveKind::AllToAll, DataType::Uint8, layout.size(),
                              each * layout.size()};
    const auto pairwise = standard_algorithms().find("pairwise");
    return pairwise->workers(call, layout, pairwise->tune(call, layout, Protocol::Simple), 0);
  }

 private:
  FabricPlan plan() {
    scenario_.set("fabric.nodes", "16");
    scenario_.set("node.gpus", "8");
    return scenario_.fit({});
  }

  Scenario scenario_;
  Simulation simulation_;
  std::deque<Gpus> gpus_;
};

TEST_F(Exchange, GoesNodeByNodeAtTriangularDistances) {
  const GroupLayout layout = group(16, 8);
  const ExchangeSchedule schedule(layout, 0);
  std::vector<int> nodes;
  for (int round = 0; round < layout.size(); ++round) {
    if (round % 8 == 0) nodes.push_back(schedule.receiver_in(round) / 8);
    EXPECT_EQ(schedule.receiver_in(round), 8 * nodes.back() + round % 8);
  }
  EXPECT_THAT(nodes, ElementsAre(0, 1, 3, 6, 10, 15, 5, 12, 4, 13, 7, 2, 14, 11, 9, 8));
}

TEST_F(Exchange, BothEndsOfEveryPairMeetInOneRound) {
  for (const GroupLayout& layout :
       {group(1, 7), group(5, 8), group(3, 6), group({9, 0, 8, 1, 2, 3, 16, 17})}) {
    for (int from = 0; from < layout.size(); ++from) {
      const ExchangeSchedule schedule(layout, from);
      std::set<int> receivers;
      for (int round = 0; round < layout.size(); ++round) {
        const int to = schedule.receiver_in(round);
        receivers.insert(to);
        EXPECT_EQ(ExchangeSchedule(layout, to).sender_in(round), from);
        EXPECT_EQ(schedule.round_between(from, to), round);
      }
      EXPECT_EQ(receivers.size(), layout.size());
    }
  }
}

TEST_F(Exchange, ChannelsForANetworkPeerFallWithTheGroupsSize) {
  const auto channels = [&](int nodes, int each, const std::string& release) {
    return tune_message(kGiB, false, group(nodes, each, release)).channels;
  };
  EXPECT_EQ(channels(2, 8, "2.30"), 4);
  EXPECT_EQ(channels(5, 8, "2.30"), 2);
  EXPECT_EQ(channels(10, 8, "2.30"), 1);
  EXPECT_EQ(channels(10, 1, "2.30"), 2);
  EXPECT_EQ(channels(4, 8, "2.28"), 2);
  EXPECT_EQ(channels(5, 8, "2.28"), 1);
  EXPECT_EQ(channels(16, 8, "2.18"), 2);
  EXPECT_EQ(channels(2, 8, "2.8"), 1);
}

TEST_F(Exchange, ASendWithinANodeHasFourChannelsUpTo64MiB) {
  const GroupLayout node = group(1, 8);
  EXPECT_EQ(tune_message(64 * kKiB, true, node).channels, 1);
  EXPECT_EQ(tune_message(64 * kMiB, true, node).channels, 4);
  EXPECT_EQ(tune_message(65 * kMiB, true, node).channels, 8);
  EXPECT_EQ(tune_message(kGiB, true, node).channels, 32);
}

TEST_F(Exchange, OnlySmallSendsOverNvlinkUseLl) {
  EXPECT_EQ(tune_message(16 * kKiB, true, group(1, 8)).protocol, Protocol::LL);
  EXPECT_EQ(tune_message(17 * kKiB, true, group(1, 8)).protocol, Protocol::Simple);
  EXPECT_EQ(tune_message(512 * kKiB, true, group(1, 8, "2.28")).protocol, Protocol::LL);
  EXPECT_EQ(tune_message(513 * kKiB, true, group(1, 8, "2.28")).protocol, Protocol::Simple);
  EXPECT_EQ(tune_message(8, false, group(2, 8)).protocol, Protocol::Simple);
}

TEST_F(Exchange, ShortSendsOverTheFabricHaveShortChunks) {
  const GroupLayout layout = group(2, 8);
  EXPECT_EQ(tune_message(127 * kKiB, false, layout).chunk, 32 * kKiB);
  EXPECT_EQ(tune_message(128 * kKiB, false, layout).chunk, 64 * kKiB);
  EXPECT_EQ(tune_message(kMiB, false, layout).chunk, 128 * kKiB);
}

TEST_F(Exchange, EightRoundsShareABlocksWarpsAndItsSlots) {
  // With four channels a peer, the own node takes the first four blocks and the other the rest.
  std::map<int, std::vector<int>> warps;
  for (const Worker& worker : all_to_all(group(2, 8), kMiB)) {
    warps[worker.channel].push_back(worker.warps);
    Step step;
    worker.describe(0, step);
    if (!step.sources.empty() && step.sources[0].member >= 8) {
      EXPECT_EQ(worker.window, 2);
    }
  }
  ASSERT_EQ(warps.size(), 8);
  // The copy comes first, with the warps of both directions.
  std::vector<int> with_copy(15, 1);
  with_copy[0] = 2;
  EXPECT_EQ(warps[0], with_copy);
  EXPECT_EQ(warps[7], std::vector<int>(16, 1));
}

TEST(AllToAll, TheSendersOfANodeShareOneRequestToEachReceiver) {
  const auto writes = [](const std::string& pxn) {
    return simulate("collective alltoall -b 16K -n 1 -w 0 --counters" +
                    set("fabric.nodes=2 node.gpus=8 collective.pxn=" + pxn))
        .counter("node1_hca0", "rx_write_requests");
  };
  // Eight slices, their sizes, and one clear-to-send from the other node.
  EXPECT_EQ(writes("true"), 8 + 1 + 1);
  EXPECT_EQ(writes("false"), 8 + 8);
}

TEST(AllToAll, UnequalPartsOnUnequalNodesArriveRight) {
  // Seven ranks on nodes of four, with parts that differ in protocol, channels and slices.
  std::string table = "inflight,1\nranks,7\nranks,operation,group,parts\n";
  const std::array<std::string, 5> sizes{"0", "4", "20KiB", "300KiB", "1100KiB"};
  for (int from = 0; from < 7; ++from) {
    table += fmt::format("{},alltoall,all,", from);
    for (int to = 0; to < 7; ++to)
      table += sizes.at((3 * from + to * to) % 5) + (to < 6 ? " " : "\n");
  }
  const ScratchFolder folder;
  for (const std::string release : {"2.8", "2.18", "2.28", "2.30"}) {
    const Result result =
        simulate("run --payload --repeat 2" + set("node.gpus=4 collective.nccl=" + release),
                 {"--trace", folder.write("parts.csv", table)});
    EXPECT_EQ(result["/payload/wrong"], 0) << release;
    EXPECT_GT(result["/payload/checked"], 4e6) << release;
  }
}

TEST(AllToAll, ManyBatchesArriveRight) {
  const Result result = simulate("collective alltoall -b 360K --payload" +
                                 set("fabric.nodes=9 node.gpus=4 collective.channels=2"));
  EXPECT_EQ(result["/payload/wrong"], 0);
  EXPECT_GT(result["/payload/checked"], 3.3e6);
}

}  // namespace
}  // namespace inflight::testing
