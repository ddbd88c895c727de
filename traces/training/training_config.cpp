#include <fmt/core.h>

#include "models/base/data_type.h"
#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "traces/training/training.h"

namespace inflight {
namespace {

void check_efficiency(const std::string& text) {
  const double ratio = parse_ratio(text);
  if (ratio < 0.001 || ratio > 2) {
    throw InputError(
        fmt::format("'{}' is out of range; it takes 0.001 to 2, or 0.1% to 200%", text));
  }
}

}  // namespace

TrainingConfig::TrainingConfig() { apply_defaults(*this); }

void TrainingConfig::declare(Settings& settings) {
  settings.add_idle_rules("model", needs(Feature::Jobs) | needs(Feature::GeneratedStep));
  settings.add_idle_rules("parallel", needs(Feature::Jobs) | needs(Feature::GeneratedStep));
  const IdleRules transformer = needs(Feature::Transformer);
  const IdleRules replicas = needs(Feature::DataParallelism);
  // The upper limits keep a count of parameters within 64 bits.
  const auto shape = [&](std::int64_t& field, const char* key, const char* highest,
                         const char* meaning, const IdleRules& idle = {}) {
    settings.add(field, Unit::Count, {key, "auto", "1", highest, Origin::Published, meaning, idle});
  };
  const auto choice = [&](std::int64_t& field, const char* key, const char* highest,
                          const char* meaning, const IdleRules& idle = {}) {
    settings.add(field, Unit::Count, {key, "auto", "1", highest, Origin::Scenario, meaning, idle});
  };
  const auto type = [&](std::string& field, const char* key, const char* initial,
                        const char* meaning, const IdleRules& idle = {}) {
    settings.add_text(field, "a data type, such as fp32, bf16 or fp8_e4m3",
                      [](const std::string& name) { parse_data_type(name); },
                      {key, initial, "", "", Origin::Scenario, meaning, idle});
  };

  shape(layers, "model.layers", "1024",
        "Transformer layers. Here and below, auto is the named model's value.", transformer);
  shape(hidden, "model.hidden", "131072", "Width of a token's activation.", transformer);
  shape(ffn, "model.ffn", "524288", "Inner width of a dense MLP.",
        transformer | needs(Feature::DenseMlp));
  shape(heads, "model.heads", "1024", "Attention heads.", transformer);
  shape(kv_heads, "model.kv_heads", "1024", "Key and value heads.",
        transformer | needs(Feature::KeyValueHeads));
  shape(vocabulary, "model.vocabulary", "16777216", "Rows of the embedding table.", transformer);
  settings.add(mlp, {"auto", "plain", "gated"},
               {"model.mlp", "auto", "", "", Origin::Published,
                "A plain MLP has two matrices, and a gated one three.", transformer});
  settings.add(embeddings, {"auto", "tied", "untied"},
               {"model.embeddings", "auto", "", "", Origin::Published,
                "Whether the output layer shares the embedding table.", transformer});
  settings.add(experts, Unit::Count,
               {"model.experts", "auto", "0", "4096", Origin::Published,
                "Routed experts of a layer. 0 is a dense model.", transformer});
  shape(top_k, "model.top_k", "4096", "Experts that each token goes to.",
        transformer | needs(Feature::Experts));
  shape(expert_ffn, "model.expert_ffn", "524288",
        "Inner width of an expert. auto: the model's, or model.ffn.",
        transformer | needs(Feature::Experts));
  settings.add(expert_skew,
               {"model.expert_skew", "0", "0", "4", Origin::Scenario,
                "The n-th most popular expert of a layer gets tokens in proportion to 1 / n^skew. "
                "The seed ranks the experts.",
                transformer | needs(Feature::Experts) | needs(Feature::ExpertSkew)});

  shape(sequence, "model.sequence", "1048576", "Tokens of a sample.", transformer);
  choice(micro_batch, "model.micro_batch", "4096", "Samples of a micro-batch.");
  choice(micro_batches, "model.micro_batches", "65536",
         "Micro-batches of a step on each data-parallel rank. auto: twice the pipeline's stages, "
         "or 1 without a pipeline.");
  type(gradient_type, "model.gradient_type", "fp32", "Type in which gradients are reduced.");
  type(parameter_type, "model.parameter_type", "bf16", "Type in which ZeRO gathers parameters.");
  type(activation_type, "model.activation_type", "bf16",
       "Type in which activations and their gradients pass between ranks.",
       needs(Feature::Activations));
  settings.add_text(efficiency, "0.001 to 2", check_efficiency,
                    {"model.efficiency", "auto", "", "", Origin::Assumed,
                     "Share of the GPU's dense 16-bit peak that compute reaches, whatever the "
                     "types. auto: 0.5, or 0.15 for resnet50."});
  settings.add(recompute, {"none", "selective", "full"},
               {"model.recompute", "none", "", "", Origin::Scenario,
                "What the backward pass computes again: the attention scores, or each layer with "
                "its communication.",
                transformer});

  choice(parallel.data, "parallel.data", "1048576",
         "Data-parallel ranks. The job has data x tensor x pipeline ranks.");
  choice(parallel.tensor, "parallel.tensor", "1024", "Ranks that split each matrix.");
  choice(parallel.pipeline, "parallel.pipeline", "1024", "Pipeline stages.");
  choice(parallel.expert, "parallel.expert", "4096",
         "Data-parallel ranks that divide a layer's experts among them.");
  settings.add(parallel.sequence, {"auto", "true", "false"},
               {"parallel.sequence", "auto", "", "", Origin::Scenario,
                "Whether tensor-parallel ranks split the sequence between matrices, so that each "
                "all-reduce becomes an all-gather and a reduce-scatter. auto: true.",
                needs(Feature::TensorParallelism)});
  settings.add(parallel.schedule, {"1f1b", "gpipe"},
               {"parallel.schedule", "1f1b", "", "", Origin::Scenario,
                "Order of a pipeline stage's forward and backward passes.",
                needs(Feature::PipelineSchedule)});
  settings.add(parallel.zero, Unit::Count,
               {"parallel.zero", "auto", "0", "3", Origin::Scenario,
                "What data-parallel ranks shard: 0 nothing (DDP), 1 optimizer state, 2 also "
                "gradients, 3 also parameters (FSDP).",
                replicas});
  choice(parallel.shards, "parallel.shards", "1048576",
         "Data-parallel ranks that ZeRO shards over. Fewer than all is hybrid sharding. auto: all.",
         replicas | needs(Feature::Sharding));
  settings.add(parallel.prefetch, Unit::Count,
               {"parallel.prefetch", "1", "0", "1024", Origin::Scenario,
                "Layers ahead that ZeRO 3 gathers.", replicas | needs(Feature::ParameterPrefetch)});
  settings.add(parallel.bucket, Unit::Size,
               {"parallel.bucket", "25MiB", "1B", "1024GiB", Origin::Published,
                "A gradient bucket closes once it holds this much, as PyTorch's bucket_cap_mb.",
                replicas | needs(Feature::GradientBuckets)});
  settings.add(parallel.first_bucket, Unit::Size,
               {"parallel.first_bucket", "1MiB", "1B", "1024GiB", Origin::Published,
                "The same, for the first bucket of a backward pass.",
                replicas | needs(Feature::GradientBuckets)});
}

}  // namespace inflight
