#include "traces/training/layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/random.h"
#include "traces/training/resolve.h"

namespace inflight::training {
namespace {

/// The chance that a token picks each expert, most popular first: Zipf's law, except that no
/// token picks an expert twice.
std::vector<double> popularity(const TrainingConfig& config) {
  const auto weight = [&](std::size_t place) {
    return std::pow(static_cast<double>(place + 1), -config.expert_skew);
  };
  std::vector<double> weight_from(config.experts + 1);
  for (std::size_t place = config.experts; place-- > 0;) {
    weight_from[place] = weight_from[place + 1] + weight(place);
  }
  std::vector<double> chances(config.experts);
  auto picks_left = static_cast<double>(config.top_k);
  for (std::size_t place = 0; place < chances.size(); ++place) {
    chances[place] = std::min(1.0, picks_left * weight(place) / weight_from[place]);
    picks_left -= chances[place];
  }
  return chances;
}

/// How many copies of a rank's tokens go to each expert-parallel rank in `layer`. They add up to
/// its tokens times top-k.
std::vector<std::int64_t> route_tokens(const TrainingConfig& config, std::int64_t layer,
                                       std::uint64_t seed) {
  std::vector<double> chances = popularity(config);
  const bool is_uneven = config.expert_skew != 0 && config.parallel.expert > 1;
  RandomStream random(seed, fmt::format("experts of layer {}", layer),
                      is_uneven ? Chance::Experts : Chance::None);
  random.shuffle(chances);

  const std::int64_t tokens = config.micro_batch * config.sequence / config.parallel.tensor;
  const std::int64_t copies = tokens * config.top_k;
  const std::int64_t ranks = config.parallel.expert;
  std::vector<std::int64_t> routed;
  auto chance = chances.begin();
  double picks = 0;
  std::int64_t given = 0;
  for (std::int64_t rank = 1; rank <= ranks; ++rank) {
    for (std::int64_t local = 0; local < config.experts / ranks; ++local) picks += *chance++;
    // Rounding the running total loses no token. An even load does not depend on rounding.
    const std::int64_t total = config.expert_skew == 0 || rank == ranks
                                   ? copies * rank / ranks
                                   : std::llround(picks * static_cast<double>(tokens));
    routed.push_back(std::clamp(total, given, copies) - given);
    given += routed.back();
  }
  return routed;
}

constexpr Weight::Kind kWhole = Weight::Kind::Whole;
constexpr Weight::Kind kSplit = Weight::Kind::Split;

class Transformer {
 public:
  Transformer(const NamedModel& model, const TrainingConfig& config)
      : model_(model), config_(config), hidden_(config.hidden) {}

  Layer embedding() const {
    Block block = make(Block::Kind::Embedding);
    block.weights.push_back({config_.vocabulary * hidden_, kSplit});
    if (model_.positions > 0) {
      block.weights.push_back({std::max(model_.positions, config_.sequence) * hidden_});
    }
    if (is_encoder()) {
      block.weights.push_back({2 * hidden_});  // Which of two sentences a token is in.
      add_norm(block);
    }
    return {{block}};
  }

  Layer layer(std::int64_t index, std::uint64_t seed) const {
    Layer layer{{attention()}, stage_of(index), true};
    if (index < dense_layers(model_, config_)) {
      layer.blocks.push_back(mlp(config_.ffn, 1));
      add_norm(layer.blocks.back());
      return layer;
    }
    Block router;
    add_norm(router);
    add_matrix(router, hidden_ * config_.experts, kWhole);
    layer.blocks.push_back(router);

    Block experts = mlp(config_.expert_ffn, config_.experts);
    experts.kind = Block::Kind::Experts;
    experts.flops *= static_cast<double>(config_.top_k) / static_cast<double>(config_.experts);
    experts.routed = route_tokens(config_, index, seed);
    layer.blocks.push_back(experts);
    if (model_.shared_experts > 0) {
      layer.blocks.push_back(mlp(config_.expert_ffn, model_.shared_experts));
    }
    return layer;
  }

  Layer head() const {
    Block before;
    add_norm(before);
    Block output = make(Block::Kind::Output);
    const bool tied = config_.embeddings == "tied";
    add_matrix(output, config_.vocabulary * hidden_, tied ? Weight::Kind::Copy : kSplit);
    if (tied && config_.parallel.pipeline == 1) output.weights.clear();
    output.entry_flops = output.flops;
    if (is_encoder()) {
      // The masked-word head, then the pooler and next-sentence head, which see one token.
      add_matrix(before, hidden_ * hidden_, kWhole);
      before.weights.insert(before.weights.end(),
                            {{hidden_}, {hidden_ * hidden_}, {hidden_}, {2 * hidden_}, {2}});
      output.weights.push_back({config_.vocabulary, kSplit});
    }
    return {{before, output}, stage_of(config_.layers - 1)};
  }

 private:
  static Block make(Block::Kind kind) {
    Block block;
    block.kind = kind;
    return block;
  }

  bool is_encoder() const { return model_.family == NamedModel::Family::Encoder; }
  double tokens() const { return static_cast<double>(config_.micro_batch * config_.sequence); }

  int stage_of(std::int64_t layer) const {
    return static_cast<int>(layer * config_.parallel.pipeline / config_.layers);
  }

  void add_matrix(Block& block, std::int64_t elements, Weight::Kind kind) const {
    block.weights.push_back({elements, kind});
    block.flops += 2 * tokens() * static_cast<double>(elements);
  }

  void add_norm(Block& block) const {
    block.weights.insert(block.weights.begin(), model_.norm_biases ? 2 : 1, {hidden_});
  }

  void add_column_split(Block& block, std::int64_t in, std::int64_t out) const {
    add_matrix(block, in * out, kSplit);
    if (model_.linear_biases) block.weights.push_back({out, kSplit});
    block.entry_flops = block.flops;
  }

  void add_row_split(Block& block, std::int64_t in, std::int64_t copies) const {
    add_matrix(block, copies * in * hidden_, kSplit);
    if (model_.linear_biases) block.weights.push_back({copies * hidden_});
  }

  Block attention() const {
    Block block = make(Block::Kind::Split);
    add_norm(block);
    const LatentAttention& latent = model_.latent;
    const std::int64_t heads = config_.heads;
    const std::int64_t head = latent.query_rank > 0 ? latent.head : hidden_ / heads;
    if (latent.query_rank > 0) {
      add_matrix(block, hidden_ * latent.query_rank, kWhole);
      block.weights.push_back({latent.query_rank});
      add_column_split(block, latent.query_rank, heads * (head + latent.rotary));
      add_matrix(block, hidden_ * (latent.kv_rank + latent.rotary), kWhole);
      block.weights.push_back({latent.kv_rank});
      add_column_split(block, latent.kv_rank, heads * 2 * head);
    } else {
      add_column_split(block, hidden_, (heads + 2 * config_.kv_heads) * head);
    }
    // A causal mask lets the kernel skip half of the pairs of tokens.
    block.score_flops = (is_encoder() ? 2 : 1) * tokens() *
                        static_cast<double>(config_.sequence * heads * (2 * head + latent.rotary));
    block.flops += block.score_flops;
    add_row_split(block, heads * head, 1);
    return block;
  }

  /// `copies` MLPs side by side, which each see every token.
  Block mlp(std::int64_t width, std::int64_t copies) const {
    Block block = make(Block::Kind::Split);
    add_column_split(block, hidden_, copies * width * (config_.mlp == "gated" ? 2 : 1));
    add_row_split(block, width, copies);
    return block;
  }

  const NamedModel& model_;
  const TrainingConfig& config_;
  std::int64_t hidden_;
};

}  // namespace

std::vector<Layer> transformer_layers(const NamedModel& model, const TrainingConfig& config,
                                      std::uint64_t seed) {
  const Transformer transformer(model, config);
  std::vector<Layer> layers{transformer.embedding()};
  for (std::int64_t index = 0; index < config.layers; ++index) {
    layers.push_back(transformer.layer(index, seed));
  }
  layers.push_back(transformer.head());
  return layers;
}

std::vector<Layer> resnet50_layers(const TrainingConfig& config) {
  std::vector<Layer> layers(1);
  const auto add = [&](std::int64_t matrix, std::int64_t pixels) -> Block& {
    Block& block = layers.back().blocks.emplace_back();
    block.weights = {{matrix}};
    block.flops = 2 * static_cast<double>(matrix * pixels * config.micro_batch);
    return block;
  };
  // With its batch norm. `side` is that of its output.
  const auto convolve = [&](std::int64_t in, std::int64_t out, std::int64_t kernel,
                            std::int64_t side) {
    Block& block = add(in * out * kernel * kernel, side * side);
    block.weights.insert(block.weights.end(), 2, {out});
  };

  convolve(3, 64, 7, 112);
  std::int64_t channels = 64;
  std::int64_t width = 64;
  std::int64_t side = 56;
  for (const int bottlenecks : {3, 4, 6, 3}) {
    for (int index = 0; index < bottlenecks; ++index) {
      layers.emplace_back();
      convolve(channels, width, 1, side);
      // As in torchvision, the 3x3 convolution has the stride.
      if (index == 0 && width > 64) side /= 2;
      convolve(width, width, 3, side);
      convolve(width, 4 * width, 1, side);
      if (index == 0) convolve(channels, 4 * width, 1, side);
      channels = 4 * width;
    }
    width *= 2;
  }
  constexpr std::int64_t kClasses = 1000;
  layers.emplace_back();
  add(channels * kClasses, 1).weights.push_back({kClasses});
  return layers;
}

}  // namespace inflight::training
