#include "traces/workload/workload_check.h"

#include <functional>

#include "models/base/errors.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

using Kind = Operation::Kind;

Collective all_reduce(int group) {
  Collective collective;
  collective.group = group;
  collective.bytes = 64;
  return collective;
}

/// Two ranks run collective 0 in group 'a', then collective 1 in group 'b'.
Workload two_groups() {
  const Program program{{Kind::Collective, 0, 0, {}}, {Kind::Collective, 1, 0, {0}}};
  return {{program, program}, {{"a", {0, 1}}, {"b", {1, 0}}}, {all_reduce(0), all_reduce(1)}, {}};
}

std::string stall(const Workload& workload) {
  return message_of<StallError>([&] { check_workload(workload); });
}

TEST(WorkloadCheck, ADeadlockNamesItsCycle) {
  Workload workload = two_groups();
  EXPECT_NO_THROW(check_workload(workload));
  std::swap(workload.programs[1][0].index, workload.programs[1][1].index);
  EXPECT_EQ(stall(workload),
            "deadlock: rank 0 waits in all_reduce #1 of group 'a' for rank 1, which waits in "
            "all_reduce #1 of group 'b' for rank 0");
}

TEST(WorkloadCheck, OnlyCollectivesOfOneGroupRunOneAtATime) {
  Workload workload = two_groups();
  workload.programs[1] = {{Kind::Collective, 1, 0, {}}, {Kind::Collective, 0, 0, {}}};
  EXPECT_NO_THROW(check_workload(workload));
  workload.collectives[1].group = 0;
  EXPECT_THAT(stall(workload), Mentions("#1 of group 'a'", "#2 of group 'a'"));
}

TEST(WorkloadCheck, AnAbsentMemberIsAStall) {
  Workload workload = two_groups();
  workload.programs[1].pop_back();
  EXPECT_THAT(stall(workload), Mentions("rank 0 waits", "'b'", "rank 1, which never"));
}

TEST(WorkloadCheck, ACycleOnOneRankNamesItsOperations) {
  Workload workload;
  workload.programs = {{{Kind::Compute, 0, 1, {1}}, {Kind::Gap, 0, 1, {0}}}};
  EXPECT_EQ(stall(workload),
            "deadlock: on rank 0, operation 0 follows operation 1, which follows operation 0");
}

TEST(WorkloadCheck, MessagesBetweenTwoRanksKeepTheirOrder) {
  Workload workload;
  workload.messages = {{0, 1, 8}, {0, 1, 8}};
  workload.programs = {{{Kind::Send, 0, 0, {}}, {Kind::Send, 1, 0, {}}},
                       {{Kind::Receive, 1, 0, {}}, {Kind::Receive, 0, 0, {}}}};
  EXPECT_NO_THROW(check_workload(workload));
  workload.programs[1][1].after = {0};
  EXPECT_THAT(stall(workload), Mentions("message 1 from rank 0 to rank 1 behind message 0"));
}

TEST(WorkloadCheck, ALongCycleIsToldInShort) {
  constexpr int kRanks = 20'000;
  Workload workload;
  for (int rank = 0; rank < kRanks; ++rank) {
    workload.messages.push_back({rank, (rank + 1) % kRanks, 8});
    workload.programs.push_back(
        {{Kind::Send, rank, 0, {}}, {Kind::Receive, (rank + kRanks - 1) % kRanks, 0, {0}}});
  }
  const std::string message = stall(workload);
  EXPECT_THAT(message, Mentions("rank 0 waits in message 0", "cycle of 20000"));
  EXPECT_LT(message.size(), 1000U);
}

TEST(WorkloadCheck, MalformedGraphsAreBadInput) {
  const auto refusal = [](const std::function<void(Workload&)>& spoil) {
    Workload workload = two_groups();
    spoil(workload);
    return message_of<InputError>([&] { check_workload(workload); });
  };
  EXPECT_THAT(refusal([](Workload& w) { w.programs[0][1].after = {2}; }), Mentions("follows 2"));
  EXPECT_THAT(refusal([](Workload& w) { w.programs[0][1].index = -1; }), Mentions("not exist"));
  EXPECT_THAT(refusal([](Workload& w) { w.programs[0][1].index = 0; }), Mentions("twice"));
  EXPECT_THAT(refusal([](Workload& w) { w.programs[0][1].duration = -1; }), Mentions("lasts"));
  EXPECT_THAT(refusal([](Workload& w) { w.groups[0].ranks = {0}; }), Mentions("not a member"));
  EXPECT_THAT(refusal([](Workload& w) { w.groups[0].ranks = {0, 2}; }), Mentions("outside"));
  EXPECT_THAT(refusal([](Workload& w) { w.collectives[0].bytes = 6; }), Mentions("whole"));
  EXPECT_THAT(refusal([](Workload& w) { w.collectives[0].root = 2; }), Mentions("root"));
  EXPECT_THAT(refusal([](Workload& w) { w.collectives[0].parts = {{4}}; }), Mentions("parts"));
  EXPECT_THAT(refusal([](Workload& w) { w.messages = {{0, 1, 8}}; }), Mentions("no rank runs"));
}

}  // namespace
}  // namespace inflight::testing
