// What the fuzzers have found, each cut down to its cause, with the answer that it should get.

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "traces/trace.h"

namespace inflight::testing {
namespace {

std::string refusal(const std::string& parser, const std::string& input) {
  return message_of<InputError>([&] { parsers().find(parser)(input); });
}

// Otherwise a target might fuzz nothing.
TEST(FuzzTargets, EachReadsItsInput) {
  const Registry<Parser> all = parsers();
  for (const std::string& parser : all.names()) {
    // These two take any text.
    if (parser == "words" || parser == "encodings") continue;
    EXPECT_THAT(refusal(parser, "{not a file of any format\n"),
                ::testing::Not(::testing::IsEmpty()))
        << parser;
  }
}

using ::testing::HasSubstr;

TEST(FuzzFindings, AStrayCommaInYamlIsRefused) {
  for (const char* parser : {"settings", "jobs", "plan"}) {
    EXPECT_THAT(refusal(parser, ","), HasSubstr("a stray ','")) << parser;
    EXPECT_THAT(refusal(parser, "\n{version: 1},\n"), HasSubstr("input:2: ")) << parser;
  }
}

TEST(FuzzFindings, ASplitWhoseParentHasAGarbledHostNameKeepsItsCalls) {
  const ScratchFolder folder;
  const std::string log = folder.write(
      "nccl.log",
      "e1:100:7 [0] NCCL INFO ncclCommInitRank comm 0x1 rank 2 nranks 4 cudaDev 0 nvmlDev 0 "
      "busId 1b000 commId 0xabc - Init COMPLETE\n"
      "node1:100:7 [0] NCCL INFO ncclCommSplit comm 0x2 rank 0 nranks 2 cudaDev 0 nvmlDev 0 busId "
      "1b000 parent 0x1 color 1 key 0 commId 0xf1 - Init COMPLETE\n"
      "node1:100:7 [0] NCCL INFO AllGather: opCount 0 sendbuff 0x8 recvbuff 0x9 count 8 datatype 9 "
      "op 0 root 0 comm 0x2 [nranks=2] stream 0x5\n");
  const TraceSummary summary = summarize_trace(log);
  ASSERT_EQ(summary.ranks.size(), 1U);
  EXPECT_EQ(summary.ranks[0].rank, 2);
  EXPECT_EQ(summary.ranks[0].collectives.at("all_gather").bytes, 16);
}

TEST(FuzzFindings, YamlAliasesDoNotMultiplyWithoutBound) {
  std::string yaml = "a0: &a0 {}\n";
  for (int level = 1; level < 8; ++level) {
    yaml += fmt::format("a{0}: &a{0} {{", level);
    for (int key = 0; key < 30; ++key) yaml += fmt::format("k{}: *a{}, ", key, level - 1);
    yaml += "}\n";
  }
  for (const char* parser : {"settings", "jobs", "plan"})
    EXPECT_THAT(refusal(parser, yaml), HasSubstr("over a million values")) << parser;
  EXPECT_NO_THROW(parsers().find("jobs")("jobs: [&job {model: resnet50}, *job]"));
}

TEST(FuzzFindings, YamlThatNestsTooDeepIsCalledSo) {
  EXPECT_THAT(refusal("settings", std::string(5000, '[')), HasSubstr("nested over 64 levels"));
}

TEST(FuzzFindings, AJobsFileHoldsTenThousandItems) {
  std::string yaml = "storage:\n";
  for (int item = 0; item <= 10'000; ++item) yaml += "-\n";
  EXPECT_THAT(refusal("jobs", yaml), HasSubstr("over 10000 items"));
}

TEST(FuzzFindings, APlansSecondDocumentIsNotIgnored) {
  const std::string plan = "{version: 1, toggle_goal: 0, items: []}\n---\n";
  EXPECT_NO_THROW(parsers().find("plan")(plan));
  EXPECT_THAT(refusal("plan", plan + "waivers: []"), HasSubstr("input:3: a second document"));
}

TEST(FuzzFindings, AGlooRankThatIsAloneHasNothingToReplay) {
  const ScratchFolder folder;
  const std::string path = folder.write("rank0.json", R"({
    "distributedInfo": {"rank": 0, "world_size": 1, "pg_config": []}, "traceEvents": [
    {"ph": "X", "cat": "cpu_op", "name": "c10d::allreduce_", "pid": 1, "tid": 1, "ts": 0, "dur": 9,
     "args": {"Input Dims": [[[100]]]}},
    {"ph": "X", "cat": "user_annotation", "name": "gloo:all_reduce", "pid": 1, "tid": 2, "ts": 9,
     "dur": 50, "args": {"Input type": ["float"], "Input Dims": [[100]]}}]})");
  EXPECT_THAT(message_of<InputError>([&] { load_trace(path, {}); }),
              HasSubstr("no communication between ranks was found"));
}

// Comparing all of it with every key took seconds.
TEST(FuzzFindings, OnlyTheStartOfALongWordIsMatched) {
  const std::string start(64, 'a');
  EXPECT_EQ(nearest_match(start + "tail", {start + "tail", start}), start);
}

}  // namespace
}  // namespace inflight::testing
