#include "traces/training/resolve.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "traces/workload/rank_trace.h"

namespace inflight::training {
namespace {

void fill(std::int64_t& field, std::int64_t value) {
  if (field == kAuto) field = value;
}

void fill(std::string& field, std::string_view value) {
  if (field == "auto") field = value;
}

template <class... Arguments>
void require(bool holds, fmt::format_string<const Arguments&...> complaint,
             const Arguments&... arguments) {
  if (!holds) throw InputError(fmt::format(complaint, arguments...));
}

/// Up to `most`, and at least 1.
std::int64_t largest_divisor(std::int64_t value, std::int64_t most) {
  std::int64_t divisor = std::max<std::int64_t>(1, most);
  while (value % divisor != 0) --divisor;
  return divisor;
}

void require_divides(std::string_view divisor_key, std::int64_t divisor, std::string_view key,
                     std::int64_t value) {
  require(value % divisor == 0, "{0}={1} does not divide {2}={3}; set {0} to {4} or {2} to {5}",
          divisor_key, divisor, key, value, largest_divisor(value, divisor),
          divide_up(value, divisor) * divisor);
}

bool is_transformer(const NamedModel& model) { return model.family != NamedModel::Family::ResNet; }

void resolve_shape(const NamedModel& model, TrainingConfig& config) {
  fill(config.layers, model.layers);
  fill(config.hidden, model.hidden);
  require(config.layers > 0 && config.hidden > 0,
          "the model '{}' has no shape of its own; give at least --set model.layers=N and --set "
          "model.hidden=N",
          model.name);
  fill(config.ffn, model.ffn > 0 ? model.ffn : 4 * config.hidden);
  fill(config.heads,
       model.heads > 0 ? model.heads : largest_divisor(config.hidden, config.hidden / 128));
  fill(config.kv_heads, std::gcd(model.kv_heads, config.heads));
  fill(config.vocabulary, model.vocabulary);
  fill(config.sequence, model.sequence);
  fill(config.mlp, model.gated ? "gated" : "plain");
  fill(config.embeddings, model.tied ? "tied" : "untied");
  fill(config.experts, model.experts);
  if (config.experts > 0) {
    fill(config.top_k, std::min(model.top_k, config.experts));
    fill(config.expert_ffn, model.expert_ffn > 0 ? model.expert_ffn : config.ffn);
    require(config.top_k <= config.experts,
            "model.top_k={} is more than model.experts={}; lower the first or raise the second",
            config.top_k, config.experts);
  }
  if (model.latent.query_rank == 0) {
    require_divides("model.heads", config.heads, "model.hidden", config.hidden);
    require_divides("model.kv_heads", config.kv_heads, "model.heads", config.heads);
  }
  constexpr std::int64_t kMaxActivations = std::int64_t{1} << 37;
  require(config.micro_batch * config.sequence * config.hidden <= kMaxActivations,
          "model.micro_batch x model.sequence x model.hidden is over {} values, more than a GPU "
          "holds; lower one of them",
          kMaxActivations);
}

void resolve_model_parallelism(const NamedModel& model, TrainingConfig& config) {
  TrainingConfig::Parallel& parallel = config.parallel;
  std::vector<std::pair<std::string_view, std::int64_t>> split{{"model.heads", config.heads}};
  if (model.latent.query_rank == 0) split.emplace_back("model.kv_heads", config.kv_heads);
  if (dense_layers(model, config) > 0) split.emplace_back("model.ffn", config.ffn);
  if (config.experts > 0) split.emplace_back("model.expert_ffn", config.expert_ffn);
  fill(parallel.sequence, "true");
  if (parallel.sequence == "true") split.emplace_back("model.sequence", config.sequence);

  std::int64_t fitting = model.tensor;
  for (const auto& [key, value] : split) fitting = std::gcd(fitting, value);
  fill(parallel.tensor, fitting);
  for (const auto& [key, value] : split) {
    require_divides("parallel.tensor", parallel.tensor, key, value);
  }
  require(config.experts == 0 || parallel.tensor == 1 || parallel.sequence == "true",
          "experts with parallel.tensor={} need sequence parallelism; set parallel.sequence=true "
          "or parallel.tensor=1",
          parallel.tensor);

  fill(parallel.pipeline, std::min(model.pipeline, config.layers));
  require(parallel.pipeline <= config.layers,
          "parallel.pipeline={} leaves a stage without one of model.layers={}; lower the first or "
          "raise the second",
          parallel.pipeline, config.layers);
}

void resolve_data_parallelism(const NamedModel& model, std::int64_t experts,
                              TrainingConfig::Parallel& parallel) {
  fill(parallel.zero, model.zero);
  // A default width grows to hold the groups that were asked for.
  const auto or_one = [](std::int64_t ranks) { return ranks == kAuto ? 1 : ranks; };
  const std::int64_t asked =
      std::lcm(or_one(parallel.expert), parallel.zero > 0 ? or_one(parallel.shards) : 1);
  fill(parallel.data, divide_up(model.data, asked) * asked);
  fill(parallel.expert, experts > 0 ? std::gcd(experts, parallel.data) : 1);
  fill(parallel.shards, parallel.data);

  require(experts > 0 || parallel.expert == 1,
          "parallel.expert={}, but the model has no experts; leave it out, or give a transformer "
          "model.experts",
          parallel.expert);
  require_divides("parallel.expert", parallel.expert, "model.experts", experts);
  require_divides("parallel.expert", parallel.expert, "parallel.data", parallel.data);
  if (parallel.zero == 0) return;
  require_divides("parallel.shards", parallel.shards, "parallel.data", parallel.data);
  require(parallel.shards == parallel.data || parallel.expert == 1,
          "hybrid sharding (parallel.shards={} of parallel.data={}) is not generated with expert "
          "parallelism; leave parallel.shards out, or set parallel.expert=1",
          parallel.shards, parallel.data);
}

}  // namespace

std::int64_t dense_layers(const NamedModel& model, const TrainingConfig& config) {
  if (config.experts == 0) return config.layers;
  return model.dense_layers == 0 ? 0 : model.dense_layers * config.layers / model.layers;
}

void resolve(const NamedModel& model, TrainingConfig& config) {
  TrainingConfig::Parallel& parallel = config.parallel;
  fill(config.micro_batch, model.micro_batch);
  fill(config.efficiency, model.efficiency);
  if (is_transformer(model)) {
    resolve_shape(model, config);
    resolve_model_parallelism(model, config);
  } else {
    fill(parallel.tensor, 1);
    fill(parallel.pipeline, 1);
    require(parallel.tensor == 1 && parallel.pipeline == 1,
            "{} is generated with data parallelism only; leave parallel.tensor and "
            "parallel.pipeline out, or name a transformer",
            model.name);
  }
  resolve_data_parallelism(model, is_transformer(model) ? config.experts : 0, parallel);
  fill(config.micro_batches, parallel.pipeline > 1 ? 2 * parallel.pipeline : 1);

  const std::int64_t ranks = parallel.data * parallel.tensor * parallel.pipeline;
  require(ranks > 1,
          "a job of one rank does not communicate; raise parallel.data, parallel.tensor or "
          "parallel.pipeline");
  require(ranks <= kMaxRanks,
          "parallel.data x parallel.tensor x parallel.pipeline is {} ranks, and the most is {}; "
          "lower one of them",
          ranks, kMaxRanks);
}

std::vector<UnusedFeatures> unused_features(const NamedModel& model, const TrainingConfig& given,
                                            const TrainingConfig& config) {
  std::vector<UnusedFeatures> unused;
  const auto note = [&](bool holds, Feature feature, const std::string& reason) {
    if (holds) unused.push_back({{feature}, reason});
    return holds;
  };
  // Each setting gets only the first reason that holds for it.
  const TrainingConfig::Parallel& parallel = config.parallel;
  if (!note(!is_transformer(model), Feature::Transformer,
            fmt::format("{} is not a transformer", model.name))) {
    const bool is_dense = note(config.experts == 0, Feature::Experts, "the model has no experts");
    note(model.latent.query_rank > 0, Feature::KeyValueHeads,
         "latent attention has no separate key and value heads");
    note(!is_dense && dense_layers(model, config) == 0 &&
             (given.expert_ffn != kAuto || model.expert_ffn > 0),
         Feature::DenseMlp, "every layer has experts, whose width is model.expert_ffn");
    if (!is_dense && !note(parallel.expert == 1, Feature::ExpertSkew, "parallel.expert is 1"))
      note(config.top_k == config.experts, Feature::ExpertSkew, "every token goes to every expert");
  }
  note(parallel.tensor == 1, Feature::TensorParallelism, "parallel.tensor is 1");
  if (!note(parallel.pipeline == 1, Feature::PipelineSchedule, "parallel.pipeline is 1"))
    note(config.micro_batches == 1, Feature::PipelineSchedule, "model.micro_batches is 1");
  note(parallel.tensor * parallel.pipeline * parallel.expert == 1, Feature::Activations,
       "data parallelism alone sends no activations");
  if (note(parallel.data == 1, Feature::DataParallelism, "parallel.data is 1")) return unused;
  note(parallel.zero == 0, Feature::Sharding, "parallel.zero is 0");
  if (!note(parallel.zero < 3, Feature::ParameterPrefetch, "parallel.zero is not 3"))
    note(parallel.shards == 1, Feature::ParameterPrefetch, "parallel.shards is 1");
  note(parallel.zero == 3, Feature::GradientBuckets, "ZeRO 3 reduces gradients a layer at a time");
  return unused;
}

}  // namespace inflight::training
