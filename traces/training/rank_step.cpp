#include <algorithm>
#include <array>
#include <vector>

#include "traces/training/step_plan.h"

namespace inflight::training {
namespace {

using Handle = ProgramWriter::Handle;

/// Adam reads and writes a master copy and two moments, all fp32.
constexpr Bytes kOptimizerTraffic = 24;

/// One rank's traffic in gradients and parameters, and its optimizer step.
class DataParallel {
 public:
  DataParallel(const StepPlan& plan, ProgramWriter& writer)
      : plan_(plan),
        writer_(writer),
        layers_(plan.stages[plan.pipeline.member(writer.rank())]),
        zero_(plan.config.parallel.zero) {
    pools_[0].axes = plan.dense_data;
    pools_[1].axes = plan.expert_data;
  }

  void begin_forward() {
    is_backward_ = false;
    layers_begun_ = 0;
    gathers_.clear();
  }

  void begin_backward(bool is_last) {
    begin_forward();
    is_backward_ = true;
    is_last_ = is_last;
    for (Pool& pool : pools_) pool.buckets.clear();
  }

  /// Before each layer of a pass, in the pass's order. ZeRO 3 waits for its parameters.
  void begin_layer() {
    if (zero_ < 3) return;
    const std::size_t wanted =
        std::min(layers_.size(),
                 layers_begun_ + 1 + static_cast<std::size_t>(plan_.config.parallel.prefetch));
    while (gathers_.size() < wanted) {
      start_gather(layers_[is_backward_ ? layers_.size() - 1 - gathers_.size() : gathers_.size()]);
    }
    for (const Handle gather : gathers_[layers_begun_++]) writer_.wait(gather);
  }

  void gradients_ready(const Block& block) {
    // Whole gradients add up on the rank until the last micro-batch. Sharded ones cannot.
    if (zero_ < 2 && !is_last_) return;
    const TrainingConfig::Parallel& parallel = plan_.config.parallel;
    Pool& pool = pools_[pool_of(block)];
    for (auto weight = block.weights.rbegin(); weight != block.weights.rend(); ++weight) {
      pool.filling += plan_.local_elements(block, *weight);
      // As in PyTorch, no tensor is cut, so a bucket may far exceed its cap.
      const Bytes cap = pool.buckets.empty() ? parallel.first_bucket : parallel.bucket;
      if (zero_ < 3 && pool.filling * size_of(plan_.gradient_type) >= cap) close_bucket(pool);
    }
  }

  void end_backward_layer() {
    if (zero_ == 3) end_backward();
  }

  void end_backward() {
    for (Pool& pool : pools_) close_bucket(pool);
  }

  /// Waits for the gradients, runs the optimizer and shares the new parameters.
  void update() {
    double owned = 0;
    for (const Pool& pool : pools_) {
      writer_.wait(pool.last_reduction);
      for (const std::int64_t shard : pool.buckets) owned += static_cast<double>(shard);
    }
    const std::int64_t stage = plan_.pipeline.member(writer_.rank());
    if (stage == 0 || stage == plan_.pipeline.size - 1) {
      const std::int64_t shards = zero_ >= 2 ? plan_.dense_data.shards.size : 1;
      writer_.wait(writer_.start(plan_.pipeline_ends, CollectiveKind::AllReduce,
                                 plan_.gradient_type, divide_up(plan_.tied_elements, shards)));
    }
    const Bytes traffic =
        kOptimizerTraffic + size_of(plan_.gradient_type) + size_of(plan_.parameter_type);
    writer_.compute(owned * static_cast<double>(traffic) / plan_.memory_rate);
    if (zero_ == 3) return;
    for (const Pool& pool : pools_) {
      for (auto shard = pool.buckets.rbegin(); shard != pool.buckets.rend(); ++shard) {
        writer_.start(pool.axes.shards, CollectiveKind::AllGather, plan_.parameter_type, *shard);
      }
    }
  }

 private:
  /// Parameters that are reduced over the same ranks: the experts', or all others.
  struct Pool {
    DataAxes axes;
    std::int64_t filling = 0;  ///< Elements in the open bucket.
    /// The shard size of each bucket that this backward pass has closed.
    std::vector<std::int64_t> buckets;
    Handle last_reduction = ProgramWriter::kNothing;
  };

  std::size_t pool_of(const Block& block) const {
    return block.kind == Block::Kind::Experts && plan_.expert.size > 1 ? 1 : 0;
  }

  void close_bucket(Pool& pool) {
    if (pool.filling == 0) return;
    const std::int64_t shard = divide_up(pool.filling, pool.axes.shards.size);
    pool.filling = 0;
    pool.buckets.push_back(shard);
    const Handle scatter = writer_.start(pool.axes.shards, CollectiveKind::ReduceScatter,
                                         plan_.gradient_type, shard * pool.axes.shards.size);
    if (!is_last_) return;
    pool.last_reduction = writer_.start(pool.axes.replicas, CollectiveKind::AllReduce,
                                        plan_.gradient_type, shard, scatter);
  }

  void start_gather(const Layer& layer) {
    std::array<std::int64_t, 2> elements{};
    for (const Block& block : layer.blocks) {
      for (const Weight& weight : block.weights) {
        elements[pool_of(block)] += plan_.local_elements(block, weight);
      }
    }
    std::array<Handle, 2>& gathers = gathers_.emplace_back();
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      const Axis& shards = pools_[pool].axes.shards;
      gathers[pool] = writer_.start(shards, CollectiveKind::AllGather, plan_.parameter_type,
                                    divide_up(elements[pool], shards.size));
    }
  }

  const StepPlan& plan_;
  ProgramWriter& writer_;
  const std::vector<Layer>& layers_;
  std::int64_t zero_;
  std::array<Pool, 2> pools_;

  bool is_backward_ = false;
  bool is_last_ = false;
  std::size_t layers_begun_ = 0;
  std::vector<std::array<Handle, 2>> gathers_;  ///< Started in this pass, for each layer and pool.
};

class RankStep {
 public:
  RankStep(const StepPlan& plan, ProgramWriter& writer)
      : plan_(plan),
        writer_(writer),
        data_(plan, writer),
        stage_(plan.pipeline.member(writer.rank())),
        layers_(plan.stages[stage_]) {}

  void write(std::int64_t micro_batches) {
    const std::int64_t stages = plan_.pipeline.size;
    const bool is_gpipe = stages > 1 && plan_.config.parallel.schedule == "gpipe";
    const std::int64_t most_in_flight = is_gpipe ? micro_batches : stages - stage_;
    const Bytes bytes = plan_.activations / (plan_.splits_sequence ? plan_.tensor.size : 1) *
                        size_of(plan_.activation_type);
    const auto has_stage = [&](int offset) {
      return stage_ + offset >= 0 && stage_ + offset < stages;
    };
    const auto rank_at = [&](int offset) {
      return writer_.rank() + offset * static_cast<int>(plan_.pipeline.stride);
    };

    Handle sent = ProgramWriter::kNothing;
    for (std::int64_t forwards = 0, backwards = 0; backwards < micro_batches;) {
      const bool is_forward = forwards < micro_batches && forwards - backwards < most_in_flight;
      const int onward = is_forward ? 1 : -1;
      // This receive runs beside the last pass's send. One after the other, neighbours that send
      // to each other would deadlock.
      if (has_stage(-onward)) writer_.wait(writer_.receive(rank_at(-onward), bytes));
      writer_.wait(sent);
      if (is_forward) {
        ++forwards;
        forward_pass();
      } else {
        backward_pass(++backwards == micro_batches);
      }
      sent = has_stage(onward) ? writer_.send(rank_at(onward), bytes) : ProgramWriter::kNothing;
    }
    writer_.wait(sent);
    data_.update();
  }

 private:
  void forward_pass() {
    data_.begin_forward();
    for (const Layer& layer : layers_) {
      data_.begin_layer();
      for (const Block& block : layer.blocks) forward(block);
    }
  }

  void backward_pass(bool is_last) {
    data_.begin_backward(is_last);
    for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
      data_.begin_layer();
      if (layer->recomputes && plan_.config.recompute == "full") {
        for (const Block& block : layer->blocks) forward(block);
      }
      for (auto block = layer->blocks.rbegin(); block != layer->blocks.rend(); ++block) {
        backward(*block);
        data_.gradients_ready(*block);
      }
      data_.end_backward_layer();
    }
    data_.end_backward();
  }

  void forward(const Block& block) {
    switch (block.kind) {
      case Block::Kind::Local:
        compute(block.flops);
        break;
      case Block::Kind::Embedding:
        writer_.wait(start_sum());
        break;
      case Block::Kind::Split:
        writer_.wait(start_gather());
        compute(block.flops);
        writer_.wait(start_sum());
        break;
      case Block::Kind::Experts:
        visit_experts(block, block.flops);
        break;
      case Block::Kind::Output:
        writer_.wait(start_gather());
        compute(block.flops);
        // The loss needs each token's largest logit, its target's logit and its softmax sum.
        for (int sum = 0; sum < 3; ++sum) {
          writer_.wait(
              writer_.start(plan_.tensor, CollectiveKind::AllReduce, DataType::Fp32, plan_.tokens));
        }
        break;
    }
  }

  /// Twice the forward compute: one gradient for the input, and one for the weights.
  void backward(const Block& block) {
    const double again = plan_.config.recompute == "selective" ? block.score_flops : 0;
    if (block.kind == Block::Kind::Experts) {
      visit_experts(block, 2 * block.flops);
    } else if (block.kind == Block::Kind::Local || plan_.tensor.size == 1) {
      compute(2 * block.flops + again);
    } else {
      if (block.kind != Block::Kind::Output) writer_.wait(start_gather());
      if (block.kind == Block::Kind::Embedding) return;
      compute(2 * (block.flops - block.entry_flops) + again);
      // As in Megatron, the input is gathered again while its gradient is computed, and that
      // gradient is summed while the weights' is.
      const Handle input = start_gather();
      compute(block.entry_flops);
      const Handle sum = start_sum();
      writer_.wait(input);
      compute(block.entry_flops);
      writer_.wait(sum);
    }
  }

  /// Tokens, or their gradients, go to their experts and come back.
  void visit_experts(const Block& block, double even_flops) {
    const std::int64_t hidden = plan_.config.hidden;
    const DataType type = plan_.activation_type;
    const std::int64_t received =
        block.routed[plan_.expert.member(writer_.rank())] * plan_.expert.size;
    const std::int64_t gathered = received * plan_.tensor.size;
    writer_.wait(writer_.start_all_to_all(plan_.expert, type, block.routed, hidden, false));
    writer_.wait(writer_.start(plan_.tensor, CollectiveKind::AllGather, type, received * hidden));
    compute(even_flops * static_cast<double>(gathered) /
            static_cast<double>(plan_.tokens * plan_.config.top_k));
    writer_.wait(
        writer_.start(plan_.tensor, CollectiveKind::ReduceScatter, type, gathered * hidden));
    writer_.wait(writer_.start_all_to_all(plan_.expert, type, block.routed, hidden, true));
  }

  void compute(double flops) { writer_.compute(flops / plan_.flops_a_second); }

  /// Gives each tensor-parallel rank the whole sequence, unless it has it.
  Handle start_gather() {
    if (!plan_.splits_sequence) return ProgramWriter::kNothing;
    return writer_.start(plan_.tensor, CollectiveKind::AllGather, plan_.activation_type,
                         plan_.activations / plan_.tensor.size);
  }

  /// Adds up the tensor-parallel ranks' partial results.
  Handle start_sum() {
    return writer_.start(
        plan_.tensor,
        plan_.splits_sequence ? CollectiveKind::ReduceScatter : CollectiveKind::AllReduce,
        plan_.activation_type, plan_.activations);
  }

  const StepPlan& plan_;
  ProgramWriter& writer_;
  DataParallel data_;
  std::int64_t stage_;
  const std::vector<Layer>& layers_;
};

}  // namespace

void write_step(const StepPlan& plan, std::int64_t micro_batches, ProgramWriter& writer) {
  RankStep(plan, writer).write(micro_batches);
}

}  // namespace inflight::training
