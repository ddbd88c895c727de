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

std::vector<std::pair<std::string, std::string>> idle_settings(const NamedModel& model,
                                                               const TrainingConfig& given,
                                                               const TrainingConfig& config) {
  std::vector<std::pair<std::string, std::string>> idle;
  const auto note = [&](bool holds, const std::string& reason,
                        std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      const auto is_key = [&](const auto& entry) { return entry.first == key; };
      if (holds && std::none_of(idle.begin(), idle.end(), is_key)) idle.emplace_back(key, reason);
    }
  };
  const TrainingConfig::Parallel& parallel = config.parallel;
  note(!is_transformer(model), fmt::format("{} is not a transformer", model.name),
       {"model.layers", "model.hidden", "model.ffn", "model.heads", "model.kv_heads",
        "model.vocabulary", "model.mlp", "model.embeddings", "model.experts", "model.top_k",
        "model.expert_ffn", "model.expert_skew", "model.sequence", "model.recompute"});
  note(config.experts == 0, "the model has no experts",
       {"model.top_k", "model.expert_ffn", "model.expert_skew"});
  note(model.latent.query_rank > 0, "latent attention has no separate key and value heads",
       {"model.kv_heads"});
  note(config.experts > 0 && dense_layers(model, config) == 0 &&
           (given.expert_ffn != kAuto || model.expert_ffn > 0),
       "every layer has experts, whose width is model.expert_ffn", {"model.ffn"});
  note(parallel.expert == 1, "parallel.expert is 1", {"model.expert_skew"});
  note(config.top_k == config.experts, "every token goes to every expert", {"model.expert_skew"});
  note(parallel.tensor == 1, "parallel.tensor is 1", {"parallel.sequence"});
  note(parallel.pipeline == 1, "parallel.pipeline is 1", {"parallel.schedule"});
  note(config.micro_batches == 1, "model.micro_batches is 1", {"parallel.schedule"});
  note(parallel.tensor * parallel.pipeline * parallel.expert == 1,
       "data parallelism alone sends no activations", {"model.activation_type"});
  note(parallel.data == 1, "parallel.data is 1",
       {"parallel.zero", "parallel.shards", "parallel.prefetch", "parallel.bucket",
        "parallel.first_bucket"});
  note(parallel.zero == 0, "parallel.zero is 0", {"parallel.shards"});
  note(parallel.zero < 3, "parallel.zero is not 3", {"parallel.prefetch"});
  note(parallel.shards == 1, "parallel.shards is 1", {"parallel.prefetch"});
  note(parallel.zero == 3, "ZeRO 3 reduces gradients a layer at a time",
       {"parallel.bucket", "parallel.first_bucket"});
  return idle;
}

}  // namespace inflight::training
