#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "models/base/feature.h"
#include "traces/trace.h"

namespace inflight {

class Settings;

/// A model's shape and how it is spread over the ranks. What is "auto" comes from the named model.
struct TrainingConfig {
  TrainingConfig();
  void declare(Settings& settings);

  std::int64_t layers{};
  std::int64_t hidden{};
  std::int64_t ffn{};
  std::int64_t heads{};
  std::int64_t kv_heads{};
  std::int64_t vocabulary{};
  std::string mlp;
  std::string embeddings;
  std::int64_t experts{};
  std::int64_t top_k{};
  std::int64_t expert_ffn{};
  double expert_skew{};

  std::int64_t sequence{};
  std::int64_t micro_batch{};
  std::int64_t micro_batches{};
  std::string gradient_type;
  std::string parameter_type;
  std::string activation_type;
  std::string efficiency;  ///< A ratio, kept as text so that it can be "auto".
  std::string recompute;

  struct Parallel {
    std::int64_t data{};
    std::int64_t tensor{};
    std::int64_t pipeline{};
    std::int64_t expert{};  ///< Taken from the data-parallel ranks, so it adds none.
    std::string sequence;
    std::string schedule;
    std::int64_t zero{};
    std::int64_t shards{};
    std::int64_t prefetch{};
    Bytes bucket{};
    Bytes first_bucket{};
  } parallel;
};

std::vector<std::string> model_names();

struct TrainingJob {
  std::string model;
  std::string gpu;  ///< v100, a100, h100, h200 or b200.
  std::uint64_t seed = 1;
  /// Is called with the rough number of the step's operations, before they are made. It may throw.
  std::function<void(double)> before_writing = {};
};

struct GeneratedStep {
  Trace trace;
  std::string description;  ///< Two lines, without a final newline.
  std::int64_t parameters = 0;
  int gpus_per_node = 0;  ///< The node size that the layout is meant for, or zero for any.
  std::vector<UnusedFeatures> unused;
};

/// One training step: every micro-batch forward and backward, then the optimizer. Replaces each
/// "auto" in `config` that the model has a value for. Throws InputError.
GeneratedStep generate_step(const TrainingJob& job, TrainingConfig& config);

}  // namespace inflight
