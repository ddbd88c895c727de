#include <functional>

#include "models/base/errors.h"
#include "tests/support/checks.h"
#include "tests/traces/evaluator.h"
#include "tests/traces/recorder.h"
#include "traces/workload/workload_check.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;
using Job = std::function<void(Recorder&, int rank)>;

Trace load_job(int world, const Job& job) {
  const ScratchFolder folder;
  for (int rank = 0; rank < world; ++rank) {
    Recorder gpu(rank, world);
    job(gpu, rank);
    gpu.save(folder);
  }
  Trace trace = load_trace(folder.path());
  check_workload(trace.workload);
  return trace;
}

CallSpec in_group(const std::string& name, const std::string& ranks,
                  const std::string& operation = "allreduce", const std::string& more = "") {
  return {operation, 1024,
          fmt::format(R"("Process Group Name": "{}", "Process Group Ranks": "{}"{})", name, ranks,
                      more)};
}

void step(Recorder& gpu, const CallSpec& spec = {}, std::int64_t compute = 100) {
  gpu.compute(compute);
  gpu.call(40, spec);
  gpu.wait();
}

TEST(Matching, StartOffsetsSurviveClocksThatDifferBySeconds) {
  for (const std::int64_t skew : {0, -7'000'000}) {
    const Trace trace = load_job(2, [&](Recorder& gpu, int rank) {
      gpu.clock += rank * skew;
      gpu.think(rank * 3000);
      gpu.compute(100);
      gpu.call(rank == 0 ? 3040 : 40);
      gpu.wait();
      gpu.compute(100);
    });
    EXPECT_EQ(trace.workload.programs[0][0].duration, 0);
    EXPECT_EQ(trace.workload.programs[1][0].duration, 3 * kMillisecond);
    EXPECT_EQ(trace.workload.collectives.at(0).captured, 40 * kMicrosecond);
    EXPECT_EQ(evaluate(trace.workload, as_captured), (3000 + 256) * kMicrosecond);
  }
}

TEST(Matching, CallsAreCountedInEachGroup) {
  const Trace trace = load_job(4, [](Recorder& gpu, int rank) {
    if (rank >= 2) step(gpu, in_group("upper", "[2, 3]"));
    gpu.call_without_kernel(in_group("self", fmt::format("[{}]", rank)));
    step(gpu, in_group("all", "[0, 1, 2, 3]", "_allgather_base"));
  });
  ASSERT_EQ(trace.workload.collectives.size(), 2U);
  EXPECT_THAT(trace.workload.groups.at(1).ranks, ElementsAre(2, 3));
  EXPECT_EQ(trace.summary.ranks[3].collectives.at("all_reduce").count, 2);
  ASSERT_EQ(trace.summary.assumptions.size(), 1U);
  EXPECT_THAT(trace.summary.assumptions[0].text, Mentions("is a sum"));
}

TEST(Matching, CutRankListsComeFromTheConfigurationOrTheStride) {
  const auto members = [](const std::string& configs, const std::string& more) {
    Recorder gpu(1, 64);
    gpu.group_configs = configs;
    step(gpu, in_group("g", "[1, 3, ...]", "allreduce", more));
    return load_text(gpu.text(), 64).workload.groups.at(1).ranks;
  };
  EXPECT_THAT(members(R"([{"pg_name": "g", "ranks": "[1, 33]"}])", ""), ElementsAre(1, 33));
  EXPECT_THAT(
      members("[]", R"(, "Group size": 2, "Global rank start": 1, "Global rank stride": 2)"),
      ElementsAre(1, 3));
  EXPECT_THAT(message_of<InputError>([&] { members("[]", R"(, "Group size": 32)"); }),
              Mentions("32 of the 64", "does not say which"));
}

TEST(Matching, MissingRanksAreNamed) {
  const ScratchFolder folder;
  for (const int rank : {0, 4}) {
    Recorder gpu(rank, 6);
    step(gpu);
    gpu.save(folder);
  }
  EXPECT_EQ(summarize_trace(folder.path()).ranks.size(), 2U);
  EXPECT_THAT(message_of<InputError>([&] { load_trace(folder.path()); }),
              Mentions("ranks 1-3, 5 of 6", "--mirror 6"));
}

TEST(Matching, DisagreementNamesBothFiles) {
  for (const CallSpec& other : {CallSpec{"broadcast"}, CallSpec{"allreduce", 8},
                                CallSpec{"allreduce", 1024, CallSpec{}.arguments, "Int"}}) {
    const Job job = [&](Recorder& gpu, int rank) {
      step(gpu);
      step(gpu, rank == 0 ? CallSpec{} : other);
    };
    EXPECT_THAT(message_of<InputError>([&] { load_job(2, job); }),
                Mentions("call #2", "rank0.json", "rank1.json"));
  }
}

TEST(Matching, ACallThatOneRankNeverMakesIsAStall) {
  const Job job = [](Recorder& gpu, int rank) {
    step(gpu);
    if (rank == 1) step(gpu);
  };
  EXPECT_THAT(message_of<StallError>([&] { load_job(2, job); }),
              Mentions("rank 1 waits in call #2 of group '0'", "for rank 0, which never"));
}

TEST(Matching, GroupsCalledInOppositeOrdersDeadlock) {
  const Job job = [](Recorder& gpu, int rank) {
    step(gpu, in_group(rank == 0 ? "a" : "b", "[0, 1]"));
    step(gpu, in_group(rank == 0 ? "b" : "a", "[0, 1]"));
  };
  EXPECT_THAT(message_of<StallError>([&] { load_job(2, job); }), Mentions("'a'", "'b'"));
}

TEST(Matching, RaggedWindowsAreTrimmedByTheTimesAtWhichCallsEnd) {
  // Calls 0 to 19 are all alike. Rank 1 misses the first three, and rank 0 the last two.
  const Trace trace = load_job(2, [](Recorder& gpu, int rank) {
    if (rank == 1) gpu.early_kernel(20);
    for (int call = rank * 3; call < 18 + rank * 2; ++call) {
      gpu.compute(100 + call * call * 7 % 90);
      gpu.call(40 + call);
      gpu.wait();
    }
    if (rank == 0) gpu.call_without_kernel();
  });
  ASSERT_EQ(trace.workload.collectives.size(), 15U);
  EXPECT_EQ(trace.workload.collectives.front().captured, 43 * kMicrosecond);
  EXPECT_EQ(assumed(trace.summary, "before another rank's capture began"), 3);
  EXPECT_EQ(assumed(trace.summary, "after another rank's capture ended"), 2);
}

TEST(Matching, SequenceNumbersAlignTheStart) {
  const Trace trace = load_job(2, [](Recorder& gpu, int rank) {
    for (int call = rank; call < 3; ++call) {
      step(gpu, {"allreduce", 100 + call, fmt::format(R"("Seq": {})", 50 + call)});
    }
  });
  ASSERT_EQ(trace.workload.collectives.size(), 2U);
  EXPECT_EQ(trace.workload.collectives[0].bytes, 404);
}

TEST(Matching, UnevenAllToAllKeepsItsParts) {
  const Trace recorded = load_job(2, [](Recorder& gpu, int rank) {
    step(gpu, {"all_to_allv", 40,
               rank == 0 ? R"("In split size": "[1, 3]")" : R"("In split size": "[]")"});
  });
  EXPECT_THAT(recorded.workload.collectives.at(0).parts,
              ElementsAre(ElementsAre(40, 120), ElementsAre(80, 80)));
  EXPECT_EQ(assumed(recorded.summary, "equal parts"), 0);

  const Trace guessed = load_job(2, [](Recorder& gpu, int rank) {
    step(gpu, {"all_to_all", 5 + rank * 3, R"("In split size": "[1, ...]")"});
  });
  EXPECT_THAT(guessed.workload.collectives.at(0).parts,
              ElementsAre(ElementsAre(12, 8), ElementsAre(16, 16)));
  EXPECT_EQ(guessed.workload.collectives[0].bytes, 32);
  EXPECT_EQ(assumed(guessed.summary, "equal parts"), 2);
}

TEST(Matching, ARootIsTakenOnlyIfAllRanksRecordTheSame) {
  const auto load = [](int first, int second) {
    return load_job(2, [&](Recorder& gpu, int rank) {
      step(gpu, {"broadcast", 4, fmt::format(R"("Rank": {})", rank == 0 ? first : second)});
    });
  };
  EXPECT_EQ(load(1, 1).workload.collectives.at(0).root, 1);
  EXPECT_EQ(assumed(load(0, 1).summary, "root"), 1);
  EXPECT_EQ(assumed(load(-1, -1).summary, "root"), 2);
}

TEST(Messages, PeersAreTranslatedThroughTheGroup) {
  const auto load = [](const std::string& to, const std::string& from) {
    return load_job(4, [&](Recorder& gpu, int rank) {
      gpu.compute(10);
      if (rank == 1) step(gpu, in_group("pipe", "[1, 3]", "send", to));
      if (rank == 3) step(gpu, in_group("pipe", "[1, 3]", "recv", from));
    });
  };
  for (const Trace& trace :
       {load(R"(, "Rank": 1)", R"(, "Rank": 0)"), load(R"(, "Dst Rank": 3)", R"(, "Src Rank": 1)"),
        load(R"(, "Dst Rank": 1)", R"(, "Src Rank": 0)")}) {
    ASSERT_EQ(trace.workload.messages.size(), 1U);
    EXPECT_EQ(trace.workload.messages[0].from, 1);
    EXPECT_EQ(trace.workload.messages[0].to, 3);
    EXPECT_EQ(trace.summary.ranks[3].collectives.at("sendrecv").bytes, 4096);
  }
  EXPECT_THAT(message_of<InputError>([&] { load("", ""); }), Mentions("do not record their peers"));
}

TEST(Messages, BothRanksOfABatchMaySendFirst) {
  const Trace trace = load_job(2, [](Recorder& gpu, int rank) {
    gpu.old_style = true;
    gpu.compute(10);
    gpu.call_without_kernel({fmt::format("send {}->{}", rank, 1 - rank)});
    gpu.call_without_kernel({fmt::format("recv {}<-{}", rank, 1 - rank)});
    gpu.end_batch(30);
  });
  EXPECT_EQ(trace.workload.messages.size(), 2U);
}

std::string capture_of(int rank, int world, const CallSpec& spec) {
  Recorder gpu(rank, world);
  step(gpu, spec);
  return gpu.text();
}

TEST(Mirror, TheWorldWidens) {
  const Trace trace = load_text(capture_of(1, 2, in_group("0", "[0, 1]")), 5);
  check_workload(trace.workload);
  EXPECT_THAT(trace.workload.groups.at(0).ranks, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_EQ(assumed(trace.summary, "size differs"), 1);
}

TEST(Mirror, RegularSubgroupsTile) {
  const Workload workload = load_text(capture_of(5, 8, in_group("g", "[5, 7]")), 8).workload;
  check_workload(workload);
  std::vector<std::vector<int>> groups;
  groups.reserve(workload.groups.size());
  for (const Group& group : workload.groups) groups.push_back(group.ranks);
  EXPECT_EQ(groups, (std::vector<std::vector<int>>{{0, 2}, {1, 3}, {4, 6}, {5, 7}}));
}

TEST(Mirror, UnevenPartsRotate) {
  const std::string text = capture_of(1, 2, {"all_to_all", 4, R"("In split size": "[1, 3]")"});
  EXPECT_THAT(load_text(text, 2).workload.collectives.at(0).parts,
              ElementsAre(ElementsAre(12, 4), ElementsAre(4, 12)));
  EXPECT_EQ(assumed(load_text(text, 4).summary, "sends equal parts"), 1);
}

TEST(Mirror, WhatOneRankCannotStandForIsRefused) {
  const auto refusal = [](const CallSpec& spec, int ranks) {
    return message_of<InputError>([&] { load_text(capture_of(1, 8, spec), ranks); });
  };
  EXPECT_THAT(refusal(in_group("g", "[0, 1]"), 16), Mentions("subgroup", "--mirror 8"));
  EXPECT_THAT(refusal(in_group("g", "[1, 2]"), 8), Mentions("does not repeat evenly"));
  EXPECT_THAT(refusal(in_group("g", "[1]"), 8), Mentions("no communication"));
  EXPECT_THAT(refusal({"send", 4, R"("Rank": 2)"}, 8), Mentions("sends or receives"));
  EXPECT_THAT(refusal({}, 1), Mentions("--mirror 1"));
}

}  // namespace
}  // namespace inflight::testing
