#include "testbenches/run/job_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/base/containers.h"
#include "models/base/rank_delays.h"
#include "models/base/text.h"
#include "testbenches/run/memory_estimates.h"
#include "testbenches/run/placement.h"
#include "testbenches/run/traffic.h"
#include "traces/workload/window.h"
#include "traces/workload/workload_check.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

struct KnownGpu {
  std::string_view name;              ///< A part of what a capture calls it.
  std::string_view gpu;               ///< As node.gpu.
  std::string_view nvlink_rate = {};  ///< Where it is not that of `gpu`.
};

/// The A800 and H800 have 8 NVLinks of 25 GB/s each way, in place of 12 and 18.
constexpr std::array<KnownGpu, 8> kKnownGpus{{{"v100", "v100"},
                                              {"a100", "a100"},
                                              {"a800", "a100", "200GB/s"},
                                              {"h100", "h100"},
                                              {"h800", "h100", "200GB/s"},
                                              {"h200", "h200"},
                                              {"gb200", "gb200"},
                                              {"b200", "b200"}}};

/// Null if the capture's GPU is none of ours.
const KnownGpu* gpu_named(const std::string& captured) {
  const std::string name = lower_case(captured);
  for (const KnownGpu& known : kKnownGpus) {
    if (contains(name, known.name)) return &known;
  }
  return nullptr;
}

void choose_gpu(const JobSet& set, Scenario& scenario, std::vector<std::string>& warnings) {
  if (scenario.settings.set_by_user("node.gpu")) return;
  const bool has_own_rate = scenario.settings.set_by_user("node.nvlink.rate");
  // A generated step's compute is already that of the default.
  bool is_chosen = any_of(set.jobs, [](const Job& job) { return !job.model.empty(); });
  for (const Job& job : set.jobs) {
    const std::string& captured = job.trace.summary.gpu;
    const KnownGpu* known = gpu_named(captured);
    if (known != nullptr && !std::exchange(is_chosen, true)) {
      scenario.gpu.gpu = known->gpu;
      if (!known->nvlink_rate.empty() && !has_own_rate)
        scenario.gpu.nvlink_rate = parse_quantity(known->nvlink_rate, Unit::Rate);
    }
    if (const std::string name = lower_case(captured);
        (contains(name, "pcie") || contains(name, " nvl")) && job.gpus_per_node > 1 &&
        !has_own_rate) {
      warnings.push_back(fmt::format(
          "the trace's GPU is '{}', a card that has no NVSwitch, but a node's GPUs are joined as "
          "if by one; set node.nvlink.rate to what joins them",
          captured));
    }
    if (captured.empty() || (known != nullptr && known->gpu == scenario.gpu.gpu)) continue;
    warnings.push_back(fmt::format(
        "the trace's GPU is '{}', but its collectives run as on {}; set node.gpu to choose",
        captured, scenario.gpu.gpu));
  }
}

/// Returns whether the node's size is the workloads' own.
bool choose_node_size(const JobSet& set, Scenario& scenario) {
  int most = 0;
  for (const Job& job : set.jobs) most = std::max(most, job.gpus_per_node);
  if (scenario.fixes_gpus_per_node() || most == 0) return false;
  scenario.gpu.gpus = std::min<std::int64_t>(most, kMaxGpus);
  return most <= kMaxGpus;
}

/// For a workload that the user has built, and that no reader has therefore summarised.
void summarize_own_workload(Trace& trace) {
  if (trace.workload.programs.empty())
    throw InputError(
        "the scenario has no workload; give it a trace's path, or a program for each rank");
  check_workload(trace.workload);
  if (!trace.summary.ranks.empty()) return;
  trace.summary.world_size = static_cast<int>(trace.workload.programs.size());
  trace.summary.ranks = summarize_ranks(trace.workload, "");
}

}  // namespace

std::vector<UnusedFeatures> load_job(Job& job, std::uint64_t seed,
                                     const std::function<void(double)>& on_progress) {
  TraceOptions options = job.replay.trace_options();
  options.on_progress = on_progress;
  Trace& trace = job.trace;
  std::vector<UnusedFeatures> unused;
  if (job.model.empty()) {
    if (job.path.empty()) {
      summarize_own_workload(trace);
    } else {
      trace = load_trace(job.path, options);
    }
    job.gpus_per_node = trace.summary.ranks_per_host;
    unused = {{{Feature::GeneratedStep}, "the workload is a trace"}};
  } else {
    if (job.replay.data_parallel != kAuto)
      throw InputError("--data-parallel widens a trace; for a generated step, set parallel.data");
    GeneratedStep step =
        generate_step({job.model, job.gpu.gpu, seed, require_memory_for_step}, job.training);
    trace = std::move(step.trace);
    job.description = std::move(step.description);
    job.gpus_per_node = step.gpus_per_node;
    unused = std::move(step.unused);
  }
  if (job.path.empty()) {
    unused.push_back({{Feature::TraceFile}, "the workload is generated"});
    AssumptionLog left_out;
    if (options.calls) keep_calls(trace.workload, *options.calls, left_out);
    append(trace.summary.assumptions, left_out.entries());
  }
  if (job.replay.data_parallel == kAuto)
    unused.push_back({{Feature::Widening}, "replay.data_parallel is auto"});
  if (!trace.summary.has_times)
    unused.push_back({{Feature::CapturedTimes}, "the trace has no times"});
  reshape(trace, job.replay);
  return unused;
}

JobLayout lay_out(JobSet& set, Scenario& scenario) {
  JobLayout layout;
  choose_gpu(set, scenario, layout.warnings);
  const bool is_fixed = scenario.fixes_gpus_per_node();
  const bool is_their_own = choose_node_size(set, scenario);
  const int per_node = scenario.gpus_per_node();
  const std::int64_t nodes = scenario.fabric.shape.nodes;
  Placer placer(per_node, nodes == kAuto ? 0 : static_cast<int>(nodes), scenario.seed);
  for (const Job& job : set.jobs) {
    for (const std::string& list : {job.replay.nodes, job.replay.placement}) {
      if (!is_number_list(list)) continue;
      for (const int node : parse_number_list(list)) placer.reserve(node);
    }
  }
  for (Job& job : set.jobs) {
    const TraceSummary& summary = job.trace.summary;
    const auto ranks = static_cast<int>(job.trace.workload.programs.size());
    const bool knows_hosts = (is_their_own || job.gpus_per_node == per_node) &&
                             static_cast<int>(summary.hosts.size()) == ranks;
    try {
      job.gpus = placer.place(ranks, job.replay, knows_hosts ? summary.hosts : std::vector<int>());
    } catch (const InputError& error) {
      throw InputError(job.name.empty() ? error.what()
                                        : fmt::format("job '{}': {}", job.name, error.what()));
    }
    layout.gpus = std::max(layout.gpus, *std::max_element(job.gpus.begin(), job.gpus.end()) + 1);
    // On rails, a node has a GPU for each HCA. That needs a warning only if the trace's hosts had
    // another number of ranks.
    const bool is_told =
        is_fixed && (scenario.settings.set_by_user("node.gpus") || !job.model.empty() ||
                     job.gpus_per_node == 0 || (job.gpus_per_node == ranks && ranks <= per_node));
    if (is_told ||
        (job.model.empty() ? job.gpus_per_node : std::max(job.gpus_per_node, 1)) == per_node)
      continue;
    layout.warnings.push_back(fmt::format(
        "{} {}, so it is placed with {} a node; set node.gpus to choose",
        job.name.empty() ? "the trace" : "job '" + job.name + "'",
        !job.model.empty()       ? "has the nodes of the other jobs"
        : job.gpus_per_node == 0 ? "does not say which ranks shared a host"
                                 : fmt::format("had {} a host", counted(job.gpus_per_node, "rank")),
        counted(per_node, "rank")));
  }
  for (const StorageFlows& flows : set.storage) {
    for (const FlowSpec& flow : flows.traffic().flows)
      layout.gpus = std::max(layout.gpus, std::max(flow.source, flow.destination) * per_node + 1);
  }
  return layout;
}

ReplayOptions replay_options(const Job& job, const Scenario& scenario) {
  ReplayOptions options;
  options.algorithms = scenario.algorithms;
  options.algorithm = job.algorithm;
  options.gpu = job.gpu;
  static_cast<NodeConfig&>(options.gpu) = scenario.gpu;
  options.placement = job.gpus;
  options.start = job.replay.start;
  options.delays = parse_rank_delays(job.replay.delays);
  options.steps = static_cast<int>(job.replay.repeat);
  options.sharp_quota = job.sharp_quota;
  options.name = job.name;
  options.keeps_history = scenario.recording.operations;
  return options;
}

ReplayOptions replay_options(const CollectiveSweep& sweep, const Scenario& scenario) {
  ReplayOptions options;
  options.algorithms = scenario.algorithms;
  options.algorithm = scenario.algorithm;
  options.gpu = scenario.gpu;
  options.tensors = sweep.tensors;
  options.start = sweep.background ? BackgroundTraffic::kLead : 0;
  options.keeps_history = scenario.recording.operations;
  return options;
}

}  // namespace inflight
