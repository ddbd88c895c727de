#include "testbenches/run/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "models/base/errors.h"
#include "models/base/rank_delays.h"
#include "models/base/settings_yaml.h"
#include "models/base/text.h"
#include "testbenches/run/collective_plan.h"
#include "testbenches/run/memory_estimates.h"
#include "testbenches/run/placement.h"
#include "traces/workload/window.h"

namespace inflight {
namespace {

struct KnownGpu {
  std::string_view name;              ///< A part of what a capture calls it.
  std::string_view gpu;               ///< As node.gpu.
  std::string_view nvlink_rate = {};  ///< Where it is not that of `gpu`.
};

/// The A800 and H800 have 8 NVLinks of 25 GB/s each way, in place of 12 and 18.
constexpr std::array<KnownGpu, 7> kKnownGpus{{{"v100", "v100"},
                                              {"a100", "a100"},
                                              {"a800", "a100", "200GB/s"},
                                              {"h100", "h100"},
                                              {"h800", "h100", "200GB/s"},
                                              {"h200", "h200"},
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
  bool is_chosen = std::any_of(set.jobs.begin(), set.jobs.end(),
                               [](const Job& job) { return !job.model.empty(); });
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

}  // namespace

Job::Job(const Scenario& scenario, std::string its_algorithm)
    : algorithm(std::move(its_algorithm)),
      replay(scenario.replay),
      training(scenario.training),
      gpu(scenario.gpu),
      sharp_quota(scenario.fabric.sharp.job_quota) {
  const auto any_text = [](const std::string&) {};
  settings.add_text(name, "a name", any_text, {"name", "", "", "", Origin::Scenario, ""});
  settings.add_path(path, {"trace", "", "", "", Origin::Scenario, ""});
  settings.add_text(model, "a name", any_text, {"model", "", "", "", Origin::Scenario, ""});
  settings.add_text(
      algorithm, "a name",
      [known = scenario.algorithms](const std::string& text) { require_algorithm(text, known); },
      {"algo", "auto", "", "", Origin::Scenario, ""});
  settings.add(sharp_quota, {"sharp.job_quota", "1", "0.001", "1", Origin::Scenario, ""});
  replay.declare(settings);
  training.declare(settings);
  gpu.declare_library(settings);
}

void Job::load(std::uint64_t seed, const std::function<void(double)>& on_progress) {
  TraceOptions options = replay.trace_options();
  options.on_progress = on_progress;
  if (model.empty()) {
    trace = load_trace(path, options);
    gpus_per_node = trace.summary.ranks_per_host;
    unused = {{{Feature::GeneratedStep}, "the workload is a trace"}};
  } else {
    if (replay.data_parallel != kAuto)
      throw InputError("--data-parallel widens a trace; for a generated step, set parallel.data");
    GeneratedStep step = generate_step({model, gpu.gpu, seed, require_memory_for_step}, training);
    trace = std::move(step.trace);
    description = std::move(step.description);
    gpus_per_node = step.gpus_per_node;
    unused = std::move(step.unused);
    unused.push_back({{Feature::TraceFile}, "the workload is generated"});
    AssumptionLog left_out;
    if (options.calls) keep_calls(trace.workload, *options.calls, left_out);
    for (const Assumption& each : left_out.entries()) trace.summary.assumptions.push_back(each);
  }
  if (replay.data_parallel == kAuto)
    unused.push_back({{Feature::Widening}, "replay.data_parallel is auto"});
  if (!trace.summary.has_times)
    unused.push_back({{Feature::CapturedTimes}, "the trace has no times"});
  reshape(trace, replay);
}

ReplayOptions Job::options(const Scenario& scenario) const {
  ReplayOptions options;
  options.algorithm = algorithm;
  options.algorithms = scenario.algorithms;
  options.gpu = gpu;
  static_cast<NodeConfig&>(options.gpu) = scenario.gpu;
  options.placement = gpus;
  options.start = replay.start;
  options.delays = parse_rank_delays(replay.delays);
  options.steps = static_cast<int>(replay.repeat);
  options.sharp_quota = sharp_quota;
  options.name = name;
  options.compute_scale = replay.compute_scale;
  return options;
}

StorageFlows::StorageFlows() {
  const auto check = [](const std::string& text) {
    if (!text.empty()) parse_number_list(text);
  };
  settings.add_text(from, "nodes", check, {"from", "", "", "", Origin::Scenario, ""});
  settings.add_text(to, "nodes", check, {"to", "", "", "", Origin::Scenario, ""});
  settings.add(load, {"load", "1", "0.0001", "1", Origin::Scenario, ""});
  settings.add(service_level, Unit::Count, {"sl", "0", "0", "15", Origin::Scenario, ""});
  settings.add(message, Unit::Size, {"message", "64KiB", "1B", "1GiB", Origin::Scenario, ""});
  settings.apply_defaults();
}

TrafficOptions StorageFlows::traffic() const {
  TrafficOptions options;
  options.pattern = TrafficOptions::Pattern::Flows;
  options.load = load;
  options.message = message;
  const std::vector<int> sources = parse_number_list(from);
  const std::vector<int> targets = parse_number_list(to);
  for (std::size_t flow = 0; flow < std::max(sources.size(), targets.size()); ++flow) {
    options.flows.push_back({sources[flow % sources.size()], targets[flow % targets.size()],
                             static_cast<std::uint8_t>(service_level)});
  }
  return options;
}

void read_jobs_file(const std::string& path, const Scenario& scenario, JobSet& set) {
  std::vector<std::string> job_places;
  std::vector<std::string> storage_places;
  load_settings_lists(path, "--jobs", {"jobs", "storage"},
                      [&](std::size_t list, const std::string& place) -> Settings& {
                        (list == 0 ? job_places : storage_places).push_back(place);
                        return list == 0 ? set.jobs.emplace_back(scenario, set.algorithm).settings
                                         : set.storage.emplace_back().settings;
                      });
  if (set.jobs.empty())
    throw InputError(path + ": lists no job; write 'jobs:', and under it '- trace: PATH'");
  std::set<std::string> names;
  for (std::size_t index = 0; index < set.jobs.size(); ++index) {
    Job& job = set.jobs[index];
    if (job.path.empty() == job.model.empty())
      throw InputError(job_places[index] + ": a job needs either 'trace: PATH' or 'model: NAME'");
    job.algorithm = require_algorithm(job.algorithm, scenario.algorithms);
    if (job.name.empty()) job.name = fmt::format("job{}", index);
    if (!names.insert(job.name).second)
      throw InputError(fmt::format("{}: an earlier job is called '{}' too; rename one",
                                   job_places[index], job.name));
  }
  for (std::size_t index = 0; index < set.storage.size(); ++index) {
    const StorageFlows& flows = set.storage[index];
    if (flows.from.empty() || flows.to.empty())
      throw InputError(storage_places[index] +
                       ": storage flows need 'from' and 'to', each a list of nodes like 0-3");
    for (const FlowSpec& flow : flows.traffic().flows) {
      if (flow.source != flow.destination) continue;
      throw InputError(fmt::format("{}: node {} would send to itself; change 'from' or 'to'",
                                   storage_places[index], flow.source));
    }
  }
}

JobLayout lay_out(JobSet& set, Scenario& scenario, std::uint64_t seed) {
  JobLayout layout;
  choose_gpu(set, scenario, layout.warnings);
  const bool is_fixed = scenario.fixes_gpus_per_node();
  const bool is_their_own = choose_node_size(set, scenario);
  const int per_node = scenario.gpus_per_node();
  const std::int64_t nodes = scenario.fabric.shape.nodes;
  Placer placer(per_node, nodes == kAuto ? 0 : static_cast<int>(nodes), seed);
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

}  // namespace inflight
