#include "traces/training/training.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "traces/training/resolve.h"
#include "traces/training/step_plan.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace training {
namespace {

/// Each micro-batch adds the same, so two short steps give the size of a long one.
ProgramSize measure(const StepPlan& plan, int rank) {
  ProgramWriter one(nullptr, rank);
  ProgramWriter two(nullptr, rank);
  write_step(plan, 1, one);
  write_step(plan, 2, two);
  const auto extend = [&](double ProgramSize::*field) {
    return one.size().*field + (two.size().*field - one.size().*field) *
                                   static_cast<double>(plan.config.micro_batches - 1);
  };
  return {extend(&ProgramSize::operations), extend(&ProgramSize::seconds),
          extend(&ProgramSize::bytes)};
}

/// Keeps sums of picoseconds and of bytes within 64 bits.
void check_totals(const ProgramSize& size) {
  const bool too_long = size.seconds > 24 * 3600;
  if (!too_long && size.bytes <= 1e18) return;
  throw InputError(fmt::format(
      "this step {}; lower model.layers, model.hidden, model.sequence, model.micro_batch or "
      "model.micro_batches",
      too_long ? "computes for over a day" : "moves over an exabyte"));
}

/// Returns the number of operations.
double check_size(const StepPlan& plan) {
  constexpr double kMaxOperations = 100e6;
  const auto stage_ranks = static_cast<double>(plan.pipeline.stride);
  ProgramSize job;
  for (int rank = 0; rank < plan.ranks; rank += static_cast<int>(plan.pipeline.stride)) {
    const ProgramSize size = measure(plan, rank);
    job.operations += size.operations * stage_ranks;
    job.bytes += size.bytes * stage_ranks;
    job.seconds += size.seconds;
  }
  if (job.operations > kMaxOperations) {
    throw InputError(fmt::format(
        "this step has about {:.0f} million operations, and the most is {:.0f} million; lower "
        "model.layers, model.micro_batches or parallel.data",
        job.operations / 1e6, kMaxOperations / 1e6));
  }
  check_totals(job);
  return job.operations;
}

Workload write_programs(const StepPlan& plan) {
  SharedGraph graph;
  graph.workload.programs.resize(plan.ranks);
  for (int rank = 0; rank < plan.ranks; ++rank) {
    ProgramWriter writer(&graph, rank);
    write_step(plan, plan.config.micro_batches, writer);
    // Under skew, a rank may have far more to do than the one that was measured.
    check_totals(writer.size());
    graph.workload.programs[rank].shrink_to_fit();
  }
  return std::move(graph.workload);
}

std::string describe(const NamedModel& model, const StepPlan& plan) {
  const TrainingConfig& config = plan.config;
  const TrainingConfig::Parallel& parallel = config.parallel;
  std::vector<std::string> ways;
  if (parallel.tensor > 1) {
    ways.push_back(
        fmt::format("tensor {}{}", parallel.tensor, plan.splits_sequence ? " (sequence)" : ""));
  }
  if (parallel.pipeline > 1) {
    ways.push_back(fmt::format("pipeline {} ({})", parallel.pipeline, parallel.schedule));
  }
  if (parallel.data > 1) {
    std::string how = parallel.zero == 0 ? "DDP" : fmt::format("ZeRO {}", parallel.zero);
    if (parallel.zero > 0 && parallel.shards < parallel.data) {
      how += fmt::format(" over {}", parallel.shards);
    }
    if (parallel.expert > 1) how += fmt::format(", expert {}", parallel.expert);
    ways.push_back(fmt::format("data {} ({})", parallel.data, how));
  }
  const bool has_tokens = plan.tokens > 0;
  const std::int64_t items = has_tokens ? plan.tokens : config.micro_batch;
  const bool billions = plan.parameters >= 1'000'000'000;
  return fmt::format(
      "{}: {:.4g} {} parameters{} on {} ranks, {}\n{} a step, in {} micro-batch{} of {} for each "
      "data-parallel rank",
      model.name, static_cast<double>(plan.parameters) / (billions ? 1e9 : 1e6),
      billions ? "billion" : "million", has_tokens ? " in " + counted(config.layers, "layer") : "",
      plan.ranks, join(ways, " x "),
      counted(items * config.micro_batches * parallel.data, has_tokens ? "token" : "image"),
      config.micro_batches, config.micro_batches == 1 ? "" : "es", items);
}

std::vector<Assumption> assumptions_of(const NamedModel& model, const StepPlan& plan) {
  const TrainingConfig& config = plan.config;
  AssumptionLog log;
  log.note("compute is generated, not measured: FLOPs at model.efficiency of the GPU's peak");
  log.note("the optimizer is Adam, at the GPU's peak memory bandwidth");
  log.note("the host takes no time, and the model fits the GPUs' memory");
  log.note("small calls for the gradient norm, logging and buffers are left out");
  if (!model.assumed.empty()) log.note(model.assumed);
  if (plan.expert.size > 1) {
    log.note("a token is sent once for each of its experts, and all ranks route alike");
  }
  if (plan.dense_data.shards.size > 1 && config.parallel.zero < 3) {
    log.note("parameters are gathered after the optimizer, not during the next step");
  }
  if (plan.pipeline.size > 1 && config.layers % plan.pipeline.size != 0) {
    log.note("the layers do not divide evenly, so some pipeline stages have one more");
  }
  if (model.latent.query_rank > 0 && plan.tensor.size > 1) {
    log.note("latent attention exchanges as much between tensor-parallel ranks as the usual kind");
  }
  return log.entries();
}

}  // namespace
}  // namespace training

GeneratedStep generate_step(const TrainingJob& job, TrainingConfig& config) {
  const training::NamedModel& model = training::find_model(job.model);
  const training::GpuPeaks& gpu = training::find_gpu(job.gpu);
  TrainingConfig resolved = config;
  training::resolve(model, resolved);
  const training::StepPlan plan(model, gpu, resolved, job.seed);
  const double operations = training::check_size(plan);
  if (job.before_writing) job.before_writing(operations);

  GeneratedStep step;
  step.trace.workload = training::write_programs(plan);
  TraceSummary& summary = step.trace.summary;
  summary.format = "generated";
  summary.world_size = plan.ranks;
  summary.gpu = gpu.name;
  summary.ranks = summarize_ranks(step.trace.workload, std::string(model.name));
  summary.assumptions = training::assumptions_of(model, plan);
  step.description = training::describe(model, plan);
  step.parameters = plan.parameters;
  step.gpus_per_node = plan.tensor.size > 1 ? 8 : 0;
  step.unused = training::unused_features(model, config, resolved);
  config = resolved;
  return step;
}

}  // namespace inflight
