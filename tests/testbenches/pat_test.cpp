// PAT: its schedule, its results, and where it can run.

#include <fmt/core.h>

#include <deque>
#include <map>
#include <set>

#include "models/nccl/pat_schedule.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;
constexpr int kSlots = 8;

/// The first chunk of each slice that is sent.
std::vector<int> sends_of(const PatSchedule& schedule) {
  std::vector<int> chunks;
  for (const PatSchedule::Move& move : schedule.moves()) {
    if (move.sends) chunks.push_back(move.chunks.front());
  }
  return chunks;
}

TEST(PatSchedule, SmallSharesTakeALogarithmicNumberOfSlices) {
  for (const bool reduces : {false, true}) {
    EXPECT_EQ(sends_of(PatSchedule(reduces, 1024, 1024, kSlots)).size(), 10);
    EXPECT_EQ(sends_of(PatSchedule(reduces, 1000, 1024, kSlots)).size(), 10);
    EXPECT_EQ(sends_of(PatSchedule(reduces, 1000, 1, kSlots)).size(), 999);
  }
}

TEST(PatSchedule, WithOneSlotItGoesInNcclsOrder) {
  EXPECT_THAT(sends_of(PatSchedule(false, 8, 1, 1)), ElementsAre(4, 6, 7, 5, 2, 3, 1));
  EXPECT_THAT(sends_of(PatSchedule(true, 8, 1, 1)), ElementsAre(7, 6, 5, 4, 3, 2, 1));
}

/// All members do the same, so what one has sent is what it can receive.
void expect_sound(bool reduces, int members, int fit) {
  SCOPED_TRACE(fmt::format("reduces {}, {} members, {} fit", reduces, members, fit));
  const PatSchedule schedule(reduces, members, fit, kSlots);
  std::map<int, std::deque<std::vector<int>>> in_flight;
  std::set<int> received;
  for (const PatSchedule::Move& move : schedule.moves()) {
    ASSERT_LE(move.chunks.size(), fit);
    auto& slots = in_flight[move.reach];
    if (!move.sends) {
      ASSERT_FALSE(slots.empty());
      ASSERT_EQ(slots.front(), move.chunks);
      slots.pop_front();
    } else {
      slots.push_back(move.chunks);
      ASSERT_LE(slots.size(), kSlots);
    }
    for (const int chunk : move.chunks) {
      if (chunk >= members) continue;
      if (!move.sends) {
        ASSERT_TRUE(received.insert(chunk).second);
      } else if (!reduces) {
        ASSERT_TRUE(chunk == move.reach || received.count(chunk - move.reach) == 1);
      } else {
        for (int reach = 1; reach < move.reach && chunk + reach < members; reach *= 2)
          ASSERT_EQ(received.count(chunk + reach), 1);
      }
    }
  }
  EXPECT_EQ(received.size(), members - 1);
  EXPECT_FALSE(schedule.moves().back().sends);
}

TEST(PatSchedule, SendsEachChunkOnceWhenItIsReadyAndNeverOverfillsAConnection) {
  for (int members = 2; members <= 140; ++members) {
    for (const int fit : {1, 2, 5, 16, 1000}) {
      for (const bool reduces : {false, true}) expect_sound(reduces, members, fit);
    }
  }
}

TEST(Pat, IsRightOnAnyNumberOfRanks) {
  for (const std::string kind : {"all_gather", "reduce_scatter"}) {
    for (const int ranks : {2, 3, 6, 16, 17, 37}) {
      // The sizes give every share a slot with all others, with a few, and several slots.
      const std::string command =
          fmt::format("collective {} --algo pat -d bf16 --payload -b {} -e {} -f 16", kind,
                      14 * ranks, 4000 * ranks) +
          set(fmt::format("fabric.nodes={} collective.chunk=1KiB", ranks));
      const Result result = simulate(command);
      EXPECT_EQ(result.text("/rows/2/algorithm"), "pat") << command;
      EXPECT_EQ(result["/payload/wrong"], 0) << command;
      EXPECT_GT(result["/payload/checked"], 1700 * ranks) << command;
    }
  }
}

TEST(Pat, ReducesSharesOfUnequalLength) {
  const ScratchFolder folder;
  const Result result =
      simulate("run --algo pat --payload",
               {"--trace", folder.write("odd.csv",
                                        "inflight,1\nranks,7\nranks,operation,size\n"
                                        "all,reduce_scatter,12B\nall,reduce_scatter,4000004B\n")});
  EXPECT_EQ(result.text("/collectives/0/algorithm"), "pat");
  EXPECT_EQ(result["/payload/wrong"], 0);
  EXPECT_EQ(result["/payload/checked"], 3 + 1'000'001);
}

TEST(Pat, EachDoublingOfRanksAddsOneStepToASmallCall) {
  const auto time = [](int ranks) {
    return simulate(fmt::format("collective all_gather --algo pat -b {} --set fabric.nodes={}",
                                16 * ranks, ranks))["/rows/0/time_ns"];
  };
  const double step = time(8) - time(4);
  EXPECT_GT(step, 3000);
  EXPECT_NEAR(time(32) - time(8), 2 * step, 0.1 * step);
}

TEST(Pat, GivesWayWithTheReasonWhereNcclHasNone) {
  for (const auto& [call, reason] : std::map<std::string, std::string>{
           {"all_reduce", "only for all_gather and reduce_scatter"},
           {"reduce_scatter -o avg", "does not average"},
           {"all_gather --set node.gpus=2", "a node of its own"},
           {"all_gather --set collective.nccl=2.18", "NCCL 2.18 has no PAT"},
           {"all_gather --set collective.protocol=ll", "only the simple protocol"}}) {
    const Result result = simulate("collective " + call + " --algo pat -b 1K --set fabric.nodes=4");
    EXPECT_NE(result.text("/rows/0/algorithm"), "pat") << call;
    EXPECT_THAT(result.text("/rows/0/fallback"), Mentions(reason));
  }
}

}  // namespace
}  // namespace inflight::testing
