#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/traces/evaluator.h"
#include "traces/trace.h"
#include "traces/workload/workload_check.h"
#include "traces/workload/workload_shape.h"

namespace inflight::testing {
namespace {

using Groups = std::vector<std::vector<int>>;

std::string file_of(const std::string& options, const std::string& rows) {
  return fmt::format("HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: {}\n{}\n{}",
                     options, std::count(rows.begin(), rows.end(), '\n'), rows);
}

std::string times(int count, const std::string& text) {
  return join(std::vector<std::string>(count, text), "");
}

Trace load(const std::string& text, const TraceOptions& options = {}) {
  const ScratchFolder folder;
  Trace trace = load_trace(folder.write("trace.txt", text), options);
  check_workload(trace.workload);
  return trace;
}

/// In nanoseconds, if a collective takes a microsecond and a message no time.
Time step_of(const std::string& text) {
  return evaluate(load(text).workload, each_takes(kMicrosecond)) / kNanosecond;
}

Groups groups_of(const Workload& workload) {
  Groups groups;
  for (const Collective& call : workload.collectives)
    groups.push_back(workload.groups[call.group].ranks);
  return groups;
}

const std::string kGradients = "grad -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 4096 0\n";
/// 60 ns forward and 120 ns backward.
const std::string kLayer = "layer -1 60 NONE 0 60 NONE 0 60 NONE 0 0\n";

// Narayanan et al. 2021, which SimAI's Layer.cc follows: the bubble is (p - 1) / (m v) of the work.
TEST(TextPipeline, TakesTheClosedFormOfItsSchedule) {
  for (int stages = 2; stages <= 5; ++stages) {
    for (int chunks = 1; chunks <= 4; ++chunks) {
      for (int batches = 1; batches <= 11; ++batches) {
        // A layer for each chunk, as AICB writes it, and one layer that has to be cut.
        for (const int layers : {chunks, 1}) {
          const std::string options = fmt::format("1 pp: {} vpp: {} ga: {} all_gpus: {} pp_comm: 8",
                                                  stages, chunks, batches, 2 * stages);
          // With fewer micro-batches than stages, the first one's way through them is the limit.
          const int turns = std::max(batches, stages) * chunks + std::min(batches, stages) - 1;
          ASSERT_EQ(step_of(file_of(options, kGradients + times(batches * layers, kLayer))),
                    turns * 180 * layers / chunks + 1000)
              << options << ", layers: " << layers;
        }
      }
    }
  }
}

TEST(TextPipeline, EachRankSendsToItsLikeInTheNextStage) {
  const std::string text =
      file_of("2 pp: 3 vpp: 2 ga: 3 all_gpus: 12 pp_comm: 1000.5", kGradients + times(6, kLayer));
  const Trace trace = load(text);
  EXPECT_EQ(trace.workload.messages.size(), 2 * 3 * (3 * 2 - 1) * 4);
  std::int64_t of_first_rank = 0;
  for (const Message& message : trace.workload.messages) {
    EXPECT_EQ(message.bytes, 1001);
    EXPECT_THAT((message.to - message.from + 12) % 12, ::testing::AnyOf(4, 8));
    of_first_rank += message.from == 0 || message.to == 0 ? 1 : 0;
  }
  EXPECT_EQ(trace.summary.ranks.at(0).collectives.at("sendrecv").count, of_first_rank);
  EXPECT_EQ(groups_of(trace.workload), (Groups{{0, 2}, {1, 3}, {4, 6}, {5, 7}, {8, 10}, {9, 11}}));
}

TEST(TextPipeline, RowsOfTheGradientsAndTheOptimizerStayOutOfTheBubble) {
  const std::string before = "grad_param_compute -1 0 NONE 0 7000 NONE 0 0 NONE 0 0\n";
  const std::string batch = "attention -1 60 ALLREDUCE 8 20 NONE 0 20 NONE 0 0\n" + kLayer;
  const std::string after =
      "cross_entropy1 -1 5 NONE 0 0 NONE 0 0 NONE 0 0\noptimizer1 -1 5 NONE 0 0 NONE 0 0 NONE 0 "
      "0\n";
  for (const int batches : {1, 2, 5}) {
    const std::string options = fmt::format("2 pp: 4 ga: {} all_gpus: 8 pp_comm: 8", batches);
    EXPECT_EQ(step_of(file_of(options, join({before, times(batches, batch), after}, ""))),
              (batches + 3) * 1280 + 7010);
  }
}

TEST(TextPipeline, RowsThatDoNotDivideEvenlyHaveTheSameBubble) {
  for (int rows = 1; rows <= 25; ++rows) {
    for (const int batches : {4, 5, 6}) {
      for (const int chunks : {1, 2}) {
        const std::string options =
            fmt::format("1 pp: 4 vpp: {} ga: {} all_gpus: 8 pp_comm: 8", chunks, batches);
        const int turns = batches * chunks;
        ASSERT_EQ(step_of(file_of(options, kGradients + times(rows, kLayer))),
                  180 * rows * (turns + 3) / turns + 1000)
            << options << ", rows: " << rows;
      }
    }
  }
}

TEST(TextPipeline, RowsThatDifferAreSharedOutByTheirCompute) {
  std::string rows = kGradients;
  for (const int time : {100, 200, 300, 400})
    rows += fmt::format("row{0} -1 {0} NONE 0 {0} NONE 0 {0} NONE 0 0\n", time);
  EXPECT_EQ(step_of(file_of("1 pp: 4 ga: 4 all_gpus: 8 pp_comm: 8", rows)), 3000 * 7 / 4 + 1000);
}

TEST(TextPipeline, NeverDeadlocksAndRunsEveryRowOnEveryRank) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const int stages = 2 + random() % 4;
    const int batches = 1 + random() % 9;
    const int rows = 1 + random() % 7;
    std::string batch;
    Time compute = 0;
    for (int row = 0; row < rows; ++row) {
      const Time time = 2 + random() % 1000;
      batch +=
          fmt::format("r{0} -1 {1} ALLGATHER 64 {1} ALLREDUCE 8 {1} ALLREDUCE 8 3\n", row, time);
      compute += 3 * time * batches * kNanosecond;
    }
    // In every other trial, the rows do not repeat as often as ga says.
    const std::string options =
        fmt::format("2 pp: {} vpp: {} ga: {} all_gpus: {} pp_comm: 8", stages, 1 + random() % 5,
                    batches + trial % 2, 4 * stages);
    SCOPED_TRACE(options);
    const Workload workload = load(file_of(options, times(batches, batch))).workload;
    EXPECT_EQ(workload.collectives.size(), 3 * rows * batches * 2 * stages);
    for (const Program& program : workload.programs) {
      Time sum = 0;
      for (const Operation& operation : program)
        sum += operation.kind == Operation::Kind::Compute ? operation.duration : 0;
      ASSERT_EQ(sum, compute);
    }
  }
}

TEST(TextPipeline, ALargeJobIsRefusedBeforeItIsExpandedButAPartOfItIsNot) {
  const std::string text =
      file_of("8 pp: 4 ga: 500 all_gpus: 16384 pp_comm: 8",
              times(500, "layer -1 60 ALLREDUCE 8 60 ALLREDUCE 8 60 NONE 0 0\n"));
  EXPECT_THAT(message_of<InputError>([&] { load(text); }), Mentions("limit is 20000000"));
  TraceOptions options;
  options.calls = Range{1, 2};
  const Workload part = load(text, options).workload;
  EXPECT_EQ(part.collectives.size(), 16384 / 8);
  EXPECT_LT(operations_of(part), 10 * 16384);
}

TEST(AicbInference, ExpertGroupsSpanTheModelGroups) {
  const std::string row = "experts -1 1000 ALLTOALL_EP 1048576 1000 NONE 0 1000 NONE 0 100\n";
  for (const std::string options : {"1 ep: 4 pp: 1 all_gpus: 4 mode: 1", "2 ep: 4 all_gpus: 4"}) {
    const Workload workload = load(file_of(options, row)).workload;
    EXPECT_EQ(groups_of(workload), (Groups{{0, 1, 2, 3}}));
    EXPECT_EQ(workload.collectives.at(0).kind, CollectiveKind::AllToAll);
    EXPECT_EQ(workload.collectives[0].bytes, kMiB);
  }
  EXPECT_EQ(groups_of(load(file_of("2 ep: 4 all_gpus: 8 mode: 1", row)).workload),
            (Groups{{0, 1, 2, 3}, {4, 5, 6, 7}}));
  EXPECT_EQ(groups_of(load(file_of("2 expert_parallel_npu_group: 4 all_gpus: 8", row)).workload),
            (Groups{{0, 2, 4, 6}, {1, 3, 5, 7}}));
}

TEST(AicbInference, TheStagesShareTheModel) {
  const std::string text = file_of("2 pp: 4 all_gpus: 8 mode: 1 vpp: 1 ga: 1 pp_comm: 8",
                                   times(10, "attention -1 60 ALLREDUCE 8 0 NONE 0 0 NONE 0 0\n"));
  EXPECT_EQ(step_of(text), 10 * 1060);
  EXPECT_EQ(load(text).workload.messages.size(), 3 * 2);
}

TEST(TextPlacement, TensorParallelGroupsStayInNodesOfEight) {
  TraceOptions options;
  options.mirror = 48;
  const std::string rows = "\n1\nl -1 5 ALLREDUCE 8 5 NONE 0 5 ALLREDUCE 8 0\n";
  for (const auto& [model, per_host] :
       std::map<int, int>{{1, 0}, {2, 8}, {3, 6}, {4, 8}, {6, 6}, {8, 8}, {16, 8}}) {
    for (const std::string simai_mark : {"", " ga: 1"}) {
      const std::string text = fmt::format("HYBRID_TRANSFORMER model_parallel_NPU_group: {}{}{}",
                                           model, simai_mark, rows);
      EXPECT_EQ(load(text, options).summary.ranks_per_host, per_host) << text;
    }
  }
}

}  // namespace
}  // namespace inflight::testing
