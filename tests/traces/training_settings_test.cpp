// The named models, and what each setting does to a generated step.

#include <algorithm>

#include "models/base/errors.h"
#include "models/base/random.h"
#include "tests/support/checks.h"
#include "tests/traces/generated_steps.h"

namespace inflight::testing {
namespace {

bool is_idle(const std::string& key, const GeneratedStep& step) {
  TrainingConfig config;
  Settings settings;
  config.declare(settings);
  const std::vector<IdleSetting> idle = settings.idle_without(step.unused);
  return std::any_of(idle.begin(), idle.end(), [&](const auto& each) { return each.key == key; });
}

TEST(TrainingModels, HaveTheirPublishedParameterCounts) {
  const auto count = [](const std::string& model) {
    return step_of(model, "parallel.data=2 parallel.tensor=1 model.micro_batches=1").parameters;
  };
  EXPECT_EQ(count("resnet50"), 25'557'032);
  EXPECT_EQ(count("bert-large"), 336'226'108);
  EXPECT_EQ(count("gpt3-175b"), 174'604'259'328);
  EXPECT_NEAR(count("gpt-43b"), 43e9, 0.5e9);
  EXPECT_EQ(count("llama-70b"), 70'553'706'496);
  EXPECT_EQ(count("mixtral-8x22b"), 140'620'634'112);
  EXPECT_EQ(count("deepseek-v3"), 671'026'404'352);
}

TEST(TrainingModels, ComputeMatchesThePublishedFlops) {
  // The difference between two steps leaves the optimizer out.
  const auto flops = [](const std::string& model, const std::string& more) {
    const std::string base = more + " parallel.data=2 model.efficiency=1 model.micro_batch=1 ";
    return 312e12 *
           (compute_of(step_of(model, base + "model.micro_batches=2", "a100").trace.workload) -
            compute_of(step_of(model, base + "model.micro_batches=1", "a100").trace.workload));
  };
  EXPECT_NEAR(flops("resnet50", ""), 6 * 4.089e9, 6 * 0.001e9);
  // Megatron's count, with attention halved by the causal mask.
  const double h = 12288;
  const double gpt3 = 72 * 2048 * 96 * h * h * (1 + 2048 / (12 * h) + 50257 / (12 * 96 * h));
  const std::string alone = "parallel.tensor=1 parallel.pipeline=1 ";
  EXPECT_NEAR(flops("gpt3-175b", alone) / gpt3, 1, 1e-6);
  EXPECT_NEAR(flops("gpt3-175b", "parallel.pipeline=1") / gpt3, 1.0 / 8, 1e-6);
  EXPECT_NEAR(flops("gpt3-175b", alone + "model.recompute=full") / gpt3, 4.0 / 3, 2e-3);
  // Six for each active parameter, of which Mixtral has 39 billion and DeepSeek 37.
  EXPECT_NEAR(flops("mixtral-8x22b", alone + "model.sequence=16") / (6 * 16), 39e9, 0.5e9);
  EXPECT_NEAR(flops("deepseek-v3", alone + "model.sequence=16") / (6 * 16), 37e9, 0.5e9);
}

TEST(TrainingModels, DefaultLayoutsShrinkToTwoLayersAndAreAcceptedAgain) {
  for (const std::string& model : model_names()) {
    SCOPED_TRACE(model);
    TrainingConfig config;
    Settings settings;
    config.declare(settings);
    config.layers = 2;
    if (model == "custom") config.hidden = 1031;
    const GeneratedStep step = generate_step({model, "b200", 1}, config);
    EXPECT_THAT(step.description, Mentions(model, "parameters", "ranks"));
    EXPECT_EQ(step.gpus_per_node, config.parallel.tensor > 1 ? 8 : 0);
    EXPECT_EQ(step.trace.summary.format, "generated");
    EXPECT_EQ(step.trace.summary.ranks.size(), step.trace.workload.programs.size());

    std::string resolved;
    for (const Settings::Entry& entry : settings.entries()) {
      resolved += entry.spec.key + "=" + entry.text() + " ";
      EXPECT_TRUE(entry.text() != "auto" || is_idle(entry.spec.key, step)) << entry.spec.key;
    }
    EXPECT_TRUE(contents(step_of(model, resolved, "b200").trace.workload) ==
                contents(step.trace.workload));
  }
}

TEST(TrainingSettings, EachMovesTheStepTheExpectedWay) {
  const std::string base =
      "parallel.data=4 parallel.tensor=2 parallel.pipeline=2 parallel.zero=1 model.experts=4 "
      "model.micro_batches=4 ";
  const auto bytes = [](const Workload& job) {
    Bytes total = 0;
    for (const Collective& call : job.collectives) total += call.bytes;
    return total;
  };
  const auto sign = [](auto now, auto before) { return (now > before) - (now < before); };
  const Workload usual = gpt(base);
  struct Case {
    std::string change;
    int bytes;
    int time;
  };
  for (const Case& expected : std::vector<Case>{{"model.layers=6", 1, 1},
                                                {"model.hidden=2048", 1, 1},
                                                {"model.ffn=8192", 0, 1},
                                                {"model.expert_ffn=1024", 0, -1},
                                                {"model.mlp=gated", 0, 1},
                                                {"model.kv_heads=2", -1, -1},
                                                {"model.vocabulary=8192", 1, 1},
                                                {"model.embeddings=untied", -1, 0},
                                                {"model.experts=8", 1, 1},
                                                {"model.top_k=1", -1, -1},
                                                {"model.expert_skew=2", 1, 1},
                                                {"model.sequence=1024", 1, 1},
                                                {"model.micro_batch=4", 1, 1},
                                                {"model.micro_batches=5", 1, 1},
                                                {"model.gradient_type=bf16", -1, -1},
                                                {"model.parameter_type=fp32", 1, 1},
                                                {"model.activation_type=fp32", 1, 0},
                                                {"model.efficiency=60%", 0, -1},
                                                {"model.recompute=selective", 0, 1},
                                                {"model.recompute=full", 1, 1}}) {
    const Workload job = gpt(base + expected.change);
    EXPECT_EQ(sign(bytes(job), bytes(usual)), expected.bytes) << expected.change;
    EXPECT_EQ(sign(step_time(job), step_time(usual)), expected.time) << expected.change;
  }
  EXPECT_GT(gpt(base + "parallel.bucket=1MiB").collectives.size(), usual.collectives.size());
  // With as many key heads, more heads are narrower ones, and so smaller matrices.
  EXPECT_LT(bytes(gpt(base + "model.kv_heads=2 model.heads=16")),
            bytes(gpt(base + "model.kv_heads=2")));

  double slower = 1e9;
  for (const std::string gpu : {"v100", "a100", "h100", "h200", "b200"}) {
    const double time = step_time(step_of("custom", small(base), gpu).trace.workload);
    EXPECT_LT(time, slower) << gpu;
    slower = time;
  }
}

TEST(TrainingSettings, ASettingIsIdleExactlyWhenItChangesNothing) {
  const std::vector<std::string> changes = split(
      "model.layers=3 model.ffn=512 model.kv_heads=2 model.top_k=1 model.expert_ffn=512 "
      "model.expert_skew=2 model.sequence=64 model.activation_type=fp32 model.recompute=full "
      "parallel.schedule=gpipe parallel.zero=2 parallel.shards=2 parallel.prefetch=0 "
      "parallel.bucket=1KiB parallel.first_bucket=1GiB parallel.sequence=false",
      " ");
  const std::vector<std::pair<std::string, std::string>> jobs{
      {"resnet50", "parallel.data=4"},
      {"custom", small("parallel.data=4 parallel.zero=3")},
      {"custom", small("parallel.tensor=2 parallel.pipeline=2")},
      {"custom", small("parallel.data=4 parallel.expert=2 model.experts=4")},
      {"deepseek-v3", "model.layers=2 parallel.data=4 model.micro_batches=2 parallel.expert=1"}};
  for (const auto& [model, base] : jobs) {
    const std::vector<std::int64_t> usual = contents(step_of(model, base).trace.workload);
    for (const std::string& change : changes) {
      const GeneratedStep step = step_of(model, join({base, change}, " "));
      const std::string key = split(change, "=").front();
      EXPECT_EQ(is_idle(key, step), contents(step.trace.workload) == usual)
          << base << " " << change;
    }
  }
}

TEST(TrainingSettings, ImpossibleOnesNameTheSettingsAndTheRemedy) {
  const auto refusal = [](const std::string& model, const std::string& assignments) {
    return message_of<InputError>([&] { step_of(model, assignments); });
  };
  const auto llama = [&](const std::string& more) { return refusal("llama-70b", more); };
  const auto mixtral = [&](const std::string& more) { return refusal("mixtral-8x22b", more); };
  EXPECT_THAT(refusal("llama", ""), Mentions("llama-70b", "resnet50"));
  EXPECT_THAT(refusal("custom", "model.layers=2"), Mentions("--set model.hidden"));
  EXPECT_THAT(refusal("resnet50", "parallel.tensor=2"), Mentions("data parallelism only"));
  EXPECT_THAT(refusal("resnet50", "parallel.data=1"), Mentions("one rank", "parallel.data"));
  EXPECT_THAT(llama("parallel.tensor=16"),
              Mentions("model.kv_heads=8", "set parallel.tensor to 8"));
  EXPECT_THAT(llama("model.hidden=1000"), Mentions("model.heads=64", "model.hidden to 1024"));
  EXPECT_THAT(llama("parallel.tensor=8 model.sequence=100"), Mentions("model.sequence to 104"));
  EXPECT_THAT(llama("parallel.pipeline=4 model.layers=2"), Mentions("pipeline=4", "layers=2"));
  EXPECT_THAT(llama("parallel.expert=2"), Mentions("no experts"));
  EXPECT_THAT(llama("parallel.data=6 parallel.shards=4"), Mentions("shards=4", "data=6"));
  EXPECT_THAT(llama("model.gradient_type=fp7"), Mentions("model.gradient_type", "fp8_e4m3"));
  EXPECT_THAT(llama("model.efficiency=50"), Mentions("model.efficiency", "0.001 to 2"));
  EXPECT_THAT(mixtral("model.top_k=9"), Mentions("top_k=9", "experts=8"));
  EXPECT_THAT(mixtral("parallel.expert=3"), Mentions("parallel.expert=3", "model.experts=8"));
  EXPECT_THAT(mixtral("parallel.expert=8 parallel.data=4"), Mentions("parallel.data to 8"));
  EXPECT_THAT(mixtral("parallel.sequence=false"), Mentions("parallel.sequence=true"));
  EXPECT_THAT(mixtral("parallel.shards=4"), Mentions("hybrid", "parallel.expert=1"));

  EXPECT_THAT(llama("parallel.data=1048576"), Mentions("33554432 ranks"));
  EXPECT_THAT(llama("parallel.data=4096"), Mentions("million operations", "model.layers"));
  EXPECT_THAT(llama("model.micro_batches=65536"), Mentions("million operations"));
  EXPECT_THAT(refusal("deepseek-v3",
                      "model.experts=4096 parallel.data=4096 model.expert_skew=1 "
                      "model.micro_batches=1"),
              Mentions("million operations"));
  EXPECT_THAT(llama("model.sequence=1048576 model.micro_batch=4096"), Mentions("a GPU holds"));
  EXPECT_THAT(llama("model.sequence=1048576 model.efficiency=0.001"), Mentions("over a day"));
}

TEST(TrainingProperty, RandomLayoutsFinishWithTheSameParameters) {
  RandomStream random(1, "layouts");
  const auto pick = [&](const std::string& key, const std::string& values) {
    const std::vector<std::string> choices = split(values, " ");
    return " " + key + "=" + choices[random.below(static_cast<std::uint32_t>(choices.size()))];
  };
  for (int round = 0; round < 150; ++round) {
    std::string shape = "model.hidden=96 model.heads=12 model.vocabulary=101";
    std::string layout;
    shape += pick("model.layers", "3 4 5");
    shape += pick("model.sequence", "6 12 60");
    shape += pick("model.embeddings", "tied untied");
    layout += pick("parallel.tensor", "1 2 3");
    layout += pick("parallel.pipeline", "1 2 3");
    layout += pick("parallel.schedule", "1f1b gpipe");
    layout += pick("parallel.zero", "0 1 2 3");
    layout += pick("parallel.prefetch", "0 1 9");
    layout += pick("parallel.bucket", "1B 100KiB 1GiB");
    layout += pick("model.micro_batches", "1 2 5");
    layout += pick("model.recompute", "none selective full");
    layout += pick("model.gradient_type", "fp64 bf16 fp8_e4m3");
    if (random.below(2) == 0) {
      shape += pick("model.experts", "6 12");
      layout += pick("model.top_k", "1 2 5");
      layout += pick("model.expert_skew", "0 0.7 4");
      layout += pick("parallel.expert", "1 2 3 6") + " parallel.data=6";
    } else {
      layout += pick("parallel.sequence", "true false");
      layout += pick("parallel.shards", "1 2 auto");
      layout += pick("parallel.data", "2 4");
    }
    SCOPED_TRACE(shape + layout);
    const GeneratedStep step = step_of("custom", shape + layout, "h100", random.next());
    const Workload& job = step.trace.workload;
    EXPECT_EQ(step.parameters, step_of("custom", shape + " parallel.data=2").parameters);
    for (const Program& program : job.programs) {
      for (int position = 0; position < static_cast<int>(program.size()); ++position) {
        const Operation& operation = program[position];
        ASSERT_TRUE(!operation.communicates() || operation.duration == 0);
        for (const int earlier : operation.after) ASSERT_LT(earlier, position);
      }
    }
    EXPECT_GE(step_time(job, kNanosecond), compute_of(job));
  }
}

}  // namespace
}  // namespace inflight::testing
