#pragma once

#include <vector>

#include "traces/training/layers.h"
#include "traces/training/program_writer.h"

namespace inflight::training {

/// The ranks that hold the same parameters: shards of one copy, and replicas of each shard.
struct DataAxes {
  Axis shards;
  Axis replicas;
};

/// What all ranks' programs are written from. Ranks are in Megatron's order: tensor varies
/// fastest, then expert, the rest of data, and pipeline.
struct StepPlan {
  StepPlan(const NamedModel& model, const GpuPeaks& gpu, const TrainingConfig& resolved,
           std::uint64_t seed);

  /// The elements of `weight` on one rank, before ZeRO shards them.
  std::int64_t local_elements(const Block& block, const Weight& weight) const;

  TrainingConfig config;
  std::vector<std::vector<Layer>> stages;
  std::int64_t parameters = 0;
  /// Of the embedding table on one rank, if the first and last stage each have it. Otherwise zero.
  std::int64_t tied_elements = 0;

  int ranks = 0;
  Axis tensor;
  Axis expert;
  Axis pipeline;
  Axis pipeline_ends;
  DataAxes dense_data;
  DataAxes expert_data;

  DataType gradient_type;
  DataType parameter_type;
  DataType activation_type;
  bool splits_sequence = false;
  std::int64_t tokens = 0;       ///< Of a micro-batch. Zero without a sequence.
  std::int64_t activations = 0;  ///< Elements of a micro-batch between layers.
  double flops_a_second = 0;     ///< Of a tensor-parallel group.
  double memory_rate = 0;
};

/// Writes the whole step of the writer's rank.
void write_step(const StepPlan& plan, std::int64_t micro_batches, ProgramWriter& writer);

}  // namespace inflight::training
