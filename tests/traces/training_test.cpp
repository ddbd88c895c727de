// A generated step's traffic against closed forms.

#include <algorithm>
#include <map>
#include <numeric>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/traces/generated_steps.h"

namespace inflight::testing {
namespace {

using ::testing::ElementsAre;
using Sizes = std::vector<Bytes>;
using Totals = std::map<std::string, Bytes>;

// The small GPT, in the usual letters: layers, width, vocabulary, sequence and micro-batch.
constexpr std::int64_t kL = 4;
constexpr std::int64_t kH = 1024;
constexpr std::int64_t kV = 4096;
constexpr std::int64_t kS = 512;
constexpr std::int64_t kB = 2;
constexpr std::int64_t kLayer = 12 * kH * kH + 13 * kH;
constexpr std::int64_t kParameters = kL * kLayer + (kV + 2048) * kH + 2 * kH;
constexpr Bytes kActivation = 2 * kB * kS * kH;

/// A rank's input by family of groups and kind ("dp all_reduce"), and its "send" and "receive".
Totals traffic(const Workload& workload, int rank = 0) {
  Totals totals;
  for (const Operation& operation : workload.programs[rank]) {
    if (operation.kind == Operation::Kind::Collective) {
      const Collective& call = workload.collectives[operation.index];
      const std::string family = split(workload.groups[call.group].name, "/").front();
      totals[family + " " + std::string(name_of(call.kind))] += call.bytes;
    } else if (operation.communicates()) {
      totals[operation.kind == Operation::Kind::Send ? "send" : "receive"] +=
          workload.messages[operation.index].bytes;
    }
  }
  return totals;
}

Sizes sizes_of(const Workload& workload, CollectiveKind kind) {
  Sizes sizes;
  for (const Collective& call : workload.collectives) {
    if (call.kind == kind) sizes.push_back(call.bytes);
  }
  return sizes;
}

TEST(TrainingData, ResnetBucketsAreThoseOfARealCapture) {
  SKIP_WITHOUT_CAPTURES();
  TraceOptions options;
  options.mirror = 2;
  Sizes captured = sizes_of(
      load_trace(capture_path("kineto/single_rank/hta_ddp_2xA100_rank0.json.gz"), options).workload,
      CollectiveKind::AllReduce);
  captured.resize(captured.size() / 3);  // It has three steps.
  EXPECT_EQ(sizes_of(step_of("resnet50", "").trace.workload, CollectiveKind::AllReduce), captured);
}

TEST(TrainingData, DdpReducesEachGradientOnceInAnyType) {
  for (const auto& [type, size] : Totals{{"fp64", 8}, {"fp32", 4}, {"bf16", 2}, {"fp8_e5m2", 1}}) {
    const Workload job = gpt("parallel.data=4 model.micro_batches=3 model.gradient_type=" + type);
    EXPECT_EQ(traffic(job), (Totals{{"dp all_reduce", size * kParameters}}));
    EXPECT_EQ(name_of(job.collectives.front().type), type);
  }
}

TEST(TrainingData, ABucketClosesWithTheTensorThatFillsIt) {
  const Sizes sizes = sizes_of(gpt("parallel.data=2"), CollectiveKind::AllReduce);
  // The last norm, then the last MLP's second matrix and bias.
  EXPECT_EQ(sizes[0], 4 * (2 * kH + 4 * kH * kH + kH));
  // Its first matrix, bias and norm; then attention's two matrices and biases.
  EXPECT_EQ(sizes[1], 4 * (4 * kH * kH + 6 * kH + 4 * kH * kH + 4 * kH));
  EXPECT_THAT(
      sizes_of(gpt("parallel.data=2 parallel.first_bucket=1GiB"), CollectiveKind::AllReduce),
      ElementsAre(4 * kParameters));
}

TEST(TrainingData, OnlyTheLastBucketOfAFastNetworkIsExposed) {
  const Workload job = gpt("parallel.data=2 model.micro_batches=2");
  ASSERT_GT(job.collectives.size(), 4U);
  // The embedding has no compute, so its bucket follows straight on the first layer's.
  EXPECT_LE(step_time(job, kMicrosecond), compute_of(job) + 2.001e-6);
  EXPECT_GE(step_time(job, kMicrosecond), compute_of(job) + 0.999e-6);
  // Nothing is reduced before the last backward pass, which is a third of the step.
  const auto buckets = static_cast<double>(job.collectives.size());
  EXPECT_GT(step_time(job, kSecond), buckets + compute_of(job) * 2 / 3);
}

TEST(TrainingData, ZeroStagesMatchTheirClosedForms) {
  const std::string base = "parallel.data=8 model.micro_batches=3 parallel.zero=";
  const Bytes gradients = 4 * kParameters;
  const Bytes shard = 2 * kParameters / 8;
  EXPECT_EQ(traffic(gpt(base + "1")),
            (Totals{{"dp reduce_scatter", gradients}, {"dp all_gather", shard}}));
  EXPECT_EQ(traffic(gpt(base + "2")),
            (Totals{{"dp reduce_scatter", 3 * gradients}, {"dp all_gather", shard}}));
  EXPECT_EQ(traffic(gpt(base + "3")),
            (Totals{{"dp reduce_scatter", 3 * gradients}, {"dp all_gather", 3 * 2 * shard}}));
  EXPECT_EQ(traffic(gpt(base + "3 parallel.shards=2 model.parameter_type=fp8_e4m3")),
            (Totals{{"shard reduce_scatter", 3 * gradients},
                    {"shard all_gather", 3 * 2 * kParameters / 2},
                    {"replica all_reduce", gradients / 2}}));
}

TEST(TrainingData, ShardsArePaddedToEqualSizes) {
  const Workload job = gpt("parallel.data=7 parallel.zero=1 parallel.first_bucket=1GiB");
  const std::int64_t shard = kParameters / 7 + 1;
  EXPECT_EQ(traffic(job),
            (Totals{{"dp reduce_scatter", 4 * 7 * shard}, {"dp all_gather", 2 * shard}}));
}

TEST(TrainingData, TheOptimizerIsBoundByMemoryAndShardedByZero) {
  const double whole = (24 + 4 + 2) * kParameters / 3.35e12;
  EXPECT_NEAR(
      compute_of(gpt("parallel.data=4")) - compute_of(gpt("parallel.data=4 parallel.zero=1")),
      whole * 3 / 4, 1e-9);
}

TEST(TrainingData, PrefetchHidesGathers) {
  const auto exposed = [](const std::string& layers) {
    const Workload job = gpt("parallel.data=2 parallel.zero=3 parallel.prefetch=" + layers);
    return (step_time(job, kMicrosecond) - compute_of(job)) / 1e-6;
  };
  EXPECT_GE(exposed("0"), 2 * (kL + 2));
  EXPECT_LT(exposed("1"), exposed("0") - 2 * (kL - 1));
}

TEST(TrainingTensor, FourAllReducesALayer) {
  const Bytes loss = 3 * 4 * kB * kS;
  // The embedding and the output layer add one each.
  EXPECT_EQ(traffic(gpt("parallel.tensor=4 parallel.sequence=false model.micro_batches=3")),
            (Totals{{"tp all_reduce", 3 * ((4 * kL + 2) * kActivation + loss)}}));
  EXPECT_EQ(traffic(gpt("parallel.tensor=4 parallel.sequence=false model.recompute=full "
                        "model.activation_type=fp8_e4m3")),
            (Totals{{"tp all_reduce", (6 * kL + 2) * kActivation / 2 + loss}}));
}

TEST(TrainingTensor, TheForwardPassIsThatOfARealCapture) {
  SKIP_WITHOUT_CAPTURES();
  const Sizes captured = sizes_of(load_trace(capture_path("kineto/megatron_tp8_8xA100")).workload,
                                  CollectiveKind::AllReduce);
  ASSERT_EQ(captured.size(), 1 + 2 * 40 + 3U);  // It has no backward pass.
  Sizes generated = sizes_of(gpt("model.layers=40 model.hidden=4096 model.sequence=2048 "
                                 "model.micro_batch=4 parallel.tensor=8 parallel.sequence=false"),
                             CollectiveKind::AllReduce);
  generated.resize(captured.size());
  EXPECT_EQ(generated, captured);
}

TEST(TrainingTensor, SequenceParallelismGathersAndScatters) {
  // Each matrix that is split by columns gathers its input again for its weights' gradient.
  EXPECT_EQ(traffic(gpt("parallel.tensor=4")),
            (Totals{{"tp reduce_scatter", (4 * kL + 2) * kActivation},
                    {"tp all_gather", (6 * kL + 3) * kActivation / 4},
                    {"tp all_reduce", 3 * 4 * kB * kS}}));
}

TEST(TrainingTensor, DividesAllGradientsButNormsPositionsAndRowBiases) {
  const std::int64_t whole = kL * 6 * kH + 2048 * kH + 2 * kH;
  EXPECT_EQ(traffic(gpt("parallel.tensor=4 parallel.data=2"))["dp all_reduce"],
            4 * (whole + (kParameters - whole) / 4));
}

TEST(TrainingPipeline, EachBoundaryCarriesEachMicroBatchBothWays) {
  const Workload job = gpt("parallel.pipeline=4 model.micro_batches=5");
  const Bytes one_way = 5 * kActivation;
  const Totals end{{"send", one_way}, {"receive", one_way}, {"pp all_reduce", 4 * kV * kH}};
  EXPECT_EQ(traffic(job, 0), end);
  EXPECT_EQ(traffic(job, 1), (Totals{{"send", 2 * one_way}, {"receive", 2 * one_way}}));
  EXPECT_EQ(traffic(job, 3), end);
  EXPECT_EQ(traffic(gpt("parallel.pipeline=2 model.micro_batches=5 parallel.tensor=4"))["send"],
            one_way / 4);
  EXPECT_EQ(traffic(gpt("parallel.pipeline=4 parallel.data=2"), 2)["dp all_reduce"], 4 * kLayer);
}

TEST(TrainingPipeline, TheBubbleIsTheTextbookShare) {
  for (const std::string schedule : {"1f1b", "gpipe"}) {
    for (const int p : {2, 4, 8}) {
      for (const int m : {1, 3, 8, 21}) {
        // So little vocabulary and so large a batch that only the layers take time.
        const Workload job =
            gpt("model.layers=8 model.vocabulary=1 model.micro_batch=4096 "
                "parallel.schedule=" +
                schedule + " parallel.pipeline=" + std::to_string(p) +
                " model.micro_batches=" + std::to_string(m));
        EXPECT_NEAR(1 - compute_of(job) / step_time(job), (p - 1.0) / (m + p - 1), 1e-3)
            << schedule << " with " << p << " stages and " << m << " micro-batches";
      }
    }
  }
}

TEST(TrainingPipeline, SchedulesOrderTheirPasses) {
  const auto passes = [](const std::string& schedule) {
    const Workload job =
        gpt("parallel.pipeline=4 model.micro_batches=5 parallel.schedule=" + schedule);
    std::string order;
    for (const Operation& operation : job.programs[1]) {
      if (operation.kind != Operation::Kind::Send) continue;
      order += job.messages[operation.index].to == 2 ? 'F' : 'B';
    }
    return order;
  };
  EXPECT_EQ(passes("1f1b"), "FFFBFBFBBB");
  EXPECT_EQ(passes("gpipe"), "FFFFFBBBBB");
}

TEST(TrainingExperts, FourAllToAllsALayerAndGradientsByOwner) {
  const std::int64_t expert = 8 * kH * kH + 5 * kH;
  const std::int64_t others = kParameters - kL * expert + kL * 8 * kH;
  const std::string base = "model.experts=8 model.top_k=3 parallel.data=8 model.micro_batches=2 ";
  EXPECT_EQ(traffic(gpt(base + "parallel.expert=4")),
            (Totals{{"ep alltoall", 2 * 4 * kL * 3 * kActivation},
                    {"dp all_reduce", 4 * others},
                    {"edp all_reduce", 4 * kL * 2 * expert}}));
  EXPECT_EQ(traffic(gpt(base + "parallel.expert=1")),
            (Totals{{"dp all_reduce", 4 * (others + kL * 8 * expert)}}));

  Totals split = traffic(gpt(base + "parallel.expert=4 parallel.tensor=2"));
  EXPECT_EQ(split["ep alltoall"], 2 * 4 * kL * 3 * kActivation / 2);
  // Attention's two, and the experts' two of three times the size.
  EXPECT_EQ(split["tp reduce_scatter"], 2 * (kL * (2 + 2 * 3) + 2) * kActivation);
}

TEST(TrainingExperts, SkewKeepsEveryTokenAndCombineUndoesDispatch) {
  const Workload job = gpt("model.experts=8 parallel.data=4 model.expert_skew=1.2");
  std::vector<Collective> calls;
  std::copy_if(job.collectives.begin(), job.collectives.end(), std::back_inserter(calls),
               [](const Collective& call) { return call.kind == CollectiveKind::AllToAll; });
  ASSERT_EQ(calls.size(), 4U * kL);
  for (std::size_t index = 0; index < calls.size(); index += 2) {
    const Collective& dispatch = calls[index];
    const Collective& combine = calls[index + 1];
    ASSERT_EQ(dispatch.parts.size(), 4U);
    Bytes largest = 0;
    for (std::size_t from = 0; from < 4; ++from) {
      const auto sum = [&](const Collective& call) {
        return std::accumulate(call.parts[from].begin(), call.parts[from].end(), Bytes{0});
      };
      EXPECT_EQ(sum(dispatch), 2 * kActivation);
      largest = std::max(largest, sum(combine));
      for (std::size_t to = 0; to < 4; ++to) {
        EXPECT_EQ(dispatch.parts[from][to], combine.parts[to][from]);
      }
    }
    EXPECT_EQ(combine.bytes, largest);
    // Gradients go where the layer's tokens went.
    EXPECT_EQ(dispatch.parts, calls[calls.size() - 2 - index].parts);
  }
}

TEST(TrainingExperts, SkewFollowsZipfAndTheSeed) {
  const auto shares = [](const std::string& more) {
    const Workload job = gpt("model.experts=4 parallel.data=4 model.sequence=600 " + more);
    Sizes tokens = job.collectives.front().parts.at(0);
    for (Bytes& part : tokens) part /= 2 * kH;
    std::sort(tokens.rbegin(), tokens.rend());
    return tokens;
  };
  // 1200 tokens, as 1 : 1/2 : 1/3 : 1/4.
  EXPECT_THAT(shares("model.top_k=1 model.expert_skew=1"), ElementsAre(576, 288, 192, 144));
  EXPECT_EQ(shares("model.top_k=2 model.expert_skew=4").front(), 1200);

  const std::string skewed = "model.experts=8 parallel.data=8 model.expert_skew=1";
  EXPECT_TRUE(contents(gpt(skewed, 5)) == contents(gpt(skewed, 5)));
  EXPECT_FALSE(contents(gpt(skewed, 5)) == contents(gpt(skewed, 6)));
}

TEST(TrainingLayout, GroupsFollowMegatronsRankOrder) {
  const Workload job =
      gpt("parallel.tensor=2 parallel.data=4 parallel.expert=2 "
          "parallel.pipeline=3 model.experts=4");
  std::map<std::string, std::vector<int>> groups;
  for (const Group& group : job.groups) groups[group.name] = group.ranks;
  EXPECT_EQ(groups.size(), job.groups.size());
  EXPECT_THAT(groups["tp/3"], ElementsAre(6, 7));
  EXPECT_THAT(groups["dp/3"], ElementsAre(9, 11, 13, 15));
  EXPECT_THAT(groups["ep/3"], ElementsAre(5, 7));
  EXPECT_THAT(groups["edp/3"], ElementsAre(3, 7));
  EXPECT_THAT(groups["pp/3"], ElementsAre(3, 19));
  for (const Message& message : job.messages) EXPECT_EQ(std::abs(message.from - message.to), 8);
}

}  // namespace
}  // namespace inflight::testing
