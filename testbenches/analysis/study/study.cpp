#include "testbenches/analysis/study/study.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/system/command_files.h"
#include "traces/formats/trace_files.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kMaxWarningsPassedOn = 8;

void add_paths(const Settings& settings, Strings& inputs) {
  for (const Settings::Entry& entry : settings.entries()) {
    if (entry.is_path && !entry.text().empty()) inputs.push_back(entry.text());
  }
}

void add_files_at(const std::string& path, Strings& inputs) {
  if (!path.empty()) append(inputs, files_of_trace(path));
}

}  // namespace

Study::Study(std::string name, StudyRequest request)
    : name_(std::move(name)), request_(std::move(request)) {
  for (const Strings& words : request_.workloads)
    scenarios_.push_back(checked_command(words).scenario());
}

std::vector<const Settings*> Study::all_settings() const {
  return transformed(scenarios_, [](const Scenario& scenario) { return &scenario.settings; });
}

Command Study::checked_command(const Strings& words) const {
  Command command = request_.parse(words);
  if (command.output_flag.empty()) return command;
  throw InputError(fmt::format(
      "{} after --: every run would write the same file; leave it out, and put --out DIR before -- "
      "to keep the results",
      command.output_flag));
}

Experiment::Inspection Study::inspect(const Strings& words) const {
  const Command command = request_.parse(words);
  const Scenario scenario = command.scenario();
  Strings inputs = command.files;
  add_paths(scenario.settings, inputs);
  add_files_at(command.trace, inputs);
  add_files_at(command.tensors.value_or(""), inputs);
  if (command.jobs) {
    inputs.push_back(*command.jobs);
    for (const Job& job : read_jobs_file(*command.jobs, scenario).jobs) {
      add_files_at(job.path, inputs);
      add_paths(job.settings, inputs);
    }
  }
  return {inputs, scenario.seed};
}

void Study::protect_inputs_of(const Trial& trial) const {
  for (const Strings& workload : trial.workloads) {
    Strings inputs;
    try {
      inputs = inspect(with_values(workload, trial.values)).inputs;
    } catch (const InputError&) {
      // The trial's own point reports it.
      continue;
    }
    for (const std::string& input : inputs) protect_found_input(input, "the command after --");
  }
}

Experiment& Study::begin(const Strings& keys, const Strings& question,
                         const std::vector<Trial>& trials) {
  for (const std::string& key : keys) {
    if (std::count(keys.begin(), keys.end(), key) > 1)
      throw InputError(fmt::format("{} is there twice; give each key once", key));
  }
  Strings name = question;
  for (const Strings& workload : request_.workloads) append(name, workload);
  for (const Trial& trial : trials) protect_inputs_of(trial);

  std::optional<int> seeds = request_.seeds;
  // Where the seed is varied, each point is meant to be one draw.
  if (!seeds && is_among("seed", keys)) seeds = 1;
  const RunStore store(folder_.emplace(request_.out, name).path());
  begin_result();
  experiment_ = std::make_unique<Experiment>(
      store,
      request_.on_slurm ? slurm_launcher(store, request_.launch, request_.sbatch_options)
                        : local_launcher(store, request_.launch),
      [this](const Strings& words) { return inspect(words); }, request_.metric, seeds);
  deferred_.emplace();
  return *experiment_;
}

void Study::warn(const std::string& warning) {
  request_.launch.say("warning: " + warning);
  warnings_.push_back(warning);
}

void Study::warn_of_single_draws(const PointSet& set) {
  const auto has_failed_uplinks = [](const Point& point) {
    return !point.failed() && point.results.front()
                                      .unpacked()
                                      .at("config")
                                      .at("fabric.failed_uplinks")
                                      .to_number<double>() > 0;
  };
  if (!set.varies("fabric.failure_seed") && any_of(set.points, has_failed_uplinks))
    warn("the same uplinks fail with every seed; vary fabric.failure_seed to see others fail");
  if (const Strings chances = set.seed_dependence();
      request_.seeds == 1 && !chances.empty() && !set.varies("seed")) {
    warn(
        fmt::format("the times are single draws, since the seed decided {}, so their differences "
                    "may be chance; leave --seeds 1 out for means and intervals",
                    join(chances)));
  }
}

void Study::warn_of_different_gpus(const PointSet& set,
                                   const std::vector<Difference>& differences) {
  for (const auto& [key, axis, values] : differences) {
    if (key != "node.gpu" && key != "node.gpus") continue;
    if (axis && set.axes[*axis].key == "set") continue;
    std::set<std::string> kinds;
    for (const std::optional<std::string>& value : values) {
      if (value) kinds.insert(*value);
    }
    warn(
        fmt::format("the points have different GPUs ({0} is {1}), so they do not compare the "
                    "fabric alone; --set {0}={2} gives all the same",
                    key, join({kinds.begin(), kinds.end()}, " or "), *kinds.rbegin()));
  }
}

void Study::warn_as(const std::vector<const Point*>& points) {
  Strings order;
  std::map<std::string, std::set<const Point*>> places;
  for (const Point* point : points) {
    for (const PackedResult& packed : point->results) {
      const json::object result = packed.unpacked();
      for (const json::value& each : result.at("warnings").as_array()) {
        const std::string warning(each.as_string());
        if (places.count(warning) == 0) order.push_back(warning);
        places[warning].insert(point);
      }
    }
  }
  for (std::size_t index = 0; index < std::min(order.size(), kMaxWarningsPassedOn); ++index) {
    const std::set<const Point*>& where = places[order[index]];
    const Point* first =
        *find_if(points, [&](const Point* point) { return where.count(point) > 0; });
    warn(where.size() == points.size()
             ? order[index]
             : fmt::format("at {}{}: {}", describe(first->values),
                           where.size() > 1 ? fmt::format(" and {} more", where.size() - 1) : "",
                           order[index]));
  }
  if (order.size() > kMaxWarningsPassedOn) {
    warn(fmt::format("the runs gave {} more warnings, which --json has with each point",
                     order.size() - kMaxWarningsPassedOn));
  }
}

StudyResult Study::result(PointSet set) {
  request_.launch.say(fmt::format("{} simulated, {} reused.",
                                  counted(experiment_->simulated(), "run"), experiment_->reused()));
  return gather(std::move(set));
}

StudyResult Study::partial_result(PointSet set, const Error& cause) {
  if (set.fastest.empty() && !was_interrupted()) throw Error(cause);
  StudyResult partial = gather(std::move(set));
  partial.code = cause.code();
  partial.error = cause.what();
  partial.was_interrupted = was_interrupted();
  return partial;
}

StudyResult Study::gather(PointSet set) {
  std::vector<Difference> differences = differences_in(set);
  warn_of_single_draws(set);
  warn_of_different_gpus(set, differences);
  return {name_,          request_.workloads,       request_.metric,
          std::move(set), std::move(differences),   held_,
          warnings_,      experiment_->simulated(), experiment_->reused()};
}

void Study::finish() {
  if (folder_) folder_->finish();
}

}  // namespace inflight::explore
