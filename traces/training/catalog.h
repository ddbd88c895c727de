#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace inflight::training {

/// Multi-head latent attention, which projects through narrow matrices.
struct LatentAttention {
  std::int64_t query_rank = 0;  ///< Zero for ordinary attention.
  std::int64_t kv_rank = 0;
  std::int64_t head = 0;
  std::int64_t rotary = 0;  ///< Added to each query and key head.
};

/// A model as published, and the layout that it gets unless the settings give another.
struct NamedModel {
  enum class Family { ResNet, Encoder, Decoder };

  std::string_view name;
  /// What we assumed of its shape because its sources do not say, if anything.
  std::string_view assumed;
  Family family = Family::Decoder;
  std::int64_t layers = 0;  ///< Zero, like `hidden`, where the settings must give it.
  std::int64_t hidden = 0;
  std::int64_t ffn = 0;       ///< Zero for four times the width.
  std::int64_t heads = 0;     ///< Zero for heads of about 128.
  std::int64_t kv_heads = 0;  ///< Zero for as many as there are heads.
  std::int64_t vocabulary = 0;
  std::int64_t sequence = 0;
  std::int64_t positions = 0;  ///< Learned position embeddings. Zero for rotary ones.
  bool gated = false;
  bool tied = false;
  bool linear_biases = false;
  bool norm_biases = false;
  LatentAttention latent;

  std::int64_t experts = 0;
  std::int64_t top_k = 2;
  std::int64_t expert_ffn = 0;  ///< Zero for the same as `ffn`.
  std::int64_t shared_experts = 0;
  std::int64_t dense_layers = 0;  ///< The layers before the first that has experts.

  std::int64_t micro_batch = 1;
  std::int64_t data = 16;
  std::int64_t tensor = 1;
  std::int64_t pipeline = 1;
  std::int64_t zero = 0;
  std::string_view efficiency = "0.5";
};

struct GpuPeaks {
  std::string_view name;
  double flops = 0;   ///< A second, for dense 16-bit matrices.
  double memory = 0;  ///< Bytes a second.
};

/// Both throw InputError for an unknown name.
const NamedModel& find_model(const std::string& name);
const GpuPeaks& find_gpu(const std::string& name);

}  // namespace inflight::training
