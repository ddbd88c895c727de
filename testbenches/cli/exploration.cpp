#include "testbenches/cli/exploration.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/text.h"
#include "models/cost/chip_area.h"
#include "testbenches/cli/differences.h"
#include "testbenches/cli/result_parts.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/run/jobs.h"
#include "testbenches/system/command_files.h"
#include "traces/formats/trace_files.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kMaxWarningsPassedOn = 8;
constexpr const char* kPartialCsv = "points.partial.csv";

void add_paths(const Settings& settings, Strings& inputs) {
  for (const Settings::Entry& entry : settings.entries()) {
    if (entry.is_path && !entry.text().empty()) inputs.push_back(entry.text());
  }
}

void add_files_at(const std::string& path, Strings& inputs) {
  if (path.empty()) return;
  for (std::string& file : files_of_trace(path)) inputs.push_back(std::move(file));
}

Experiment::Inspection inspect(const Strings& words) {
  const ParsedCommand command = parse_simulating_command(words);
  ProgramScenario scenario;
  apply_settings(scenario, command.simulation.settings);
  Strings inputs = command.simulation.settings.files;
  for (const std::string& library : command.simulation.rtl.libraries) inputs.push_back(library);
  add_paths(scenario.settings, inputs);
  add_files_at(command.trace, inputs);
  add_files_at(command.tensors.value_or(""), inputs);
  if (command.jobs) {
    inputs.push_back(*command.jobs);
    JobSet set;
    read_jobs_file(*command.jobs, scenario, set);
    for (const Job& job : set.jobs) {
      add_files_at(job.path, inputs);
      add_paths(job.settings, inputs);
    }
  }
  return {inputs, parse_seed(command.simulation.seed)};
}

void protect_inputs_of(const Trial& trial) {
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

/// What the seed decided at any point.
Strings chances_of(const PointSet& set) {
  std::set<std::string> chances;
  for (const Point* point : set.points)
    chances.insert(point->seed_dependence.begin(), point->seed_dependence.end());
  return {chances.begin(), chances.end()};
}

}  // namespace

Exploration::Exploration(std::string command, ExploreArguments arguments)
    : command_(std::move(command)),
      arguments_(std::move(arguments)),
      metric_(from_flag("--metric", [&] { return parse_metric(arguments_.metric); })) {
  const std::vector<Strings>& commands = arguments_.commands;
  if (commands.empty() || std::count(commands.begin(), commands.end(), Strings()) > 0) {
    throw InputError(fmt::format(
        "{} needs a command after --, as in: -- collective all_reduce -b 8M", command_));
  }
  for (const Strings& words : commands) add_workload(words);
}

void Exploration::add_workload(Strings words) {
  if (std::filesystem::path(words.front()).filename() == "inflight" && words.size() > 1)
    words.erase(words.begin());
  const auto json_flags = std::remove(words.begin(), words.end(), "--json");
  arguments_.json = arguments_.json || json_flags != words.end();
  words.erase(json_flags, words.end());
  // The command's own --config and --set come later, and so win over those of their kind.
  words.insert(words.begin() + 1, arguments_.for_every_command.begin(),
               arguments_.for_every_command.end());
  const ParsedCommand parsed = parse_simulating_command(words);
  refuse_files_of_one_run(parsed.simulation);
  apply_settings(*scenarios_.emplace_back(std::make_unique<ProgramScenario>()),
                 parsed.simulation.settings);
  workloads_.push_back(std::move(words));
}

Experiment& Exploration::begin(const Strings& keys, const Strings& question,
                               const std::vector<Trial>& trials) {
  for (const std::string& key : keys) {
    if (std::count(keys.begin(), keys.end(), key) > 1)
      throw InputError(fmt::format("{} is there twice; give each key once", key));
  }
  Strings name = question;
  for (const Strings& workload : workloads_) {
    const SettingArguments settings = parse_simulating_command(workload).simulation.settings;
    for (const SettingArguments::Shorthand& each : settings.shorthands) {
      if (std::count(keys.begin(), keys.end(), each.key) > 0) {
        throw InputError(
            fmt::format("{} would override every value of {}; leave it out", each.flag, each.key));
      }
    }
    name.insert(name.end(), workload.begin(), workload.end());
  }

  for (const Trial& trial : trials) protect_inputs_of(trial);

  LaunchOptions options;
  options.cores = arguments_.cores;
  if (const std::optional<std::string>& timeout = arguments_.timeout) {
    const Time time =
        from_flag("--timeout", [&] { return parse_quantity(*timeout, Unit::Duration); });
    if (time <= 0) throw InputError("--timeout: it must be above 0, as in 600s");
    options.timeout = Process::Seconds(static_cast<double>(time) / kSecond);
  }
  options.say = [this](const std::string& line) { say(line); };
  options.on_progress = [this](double done) {
    if (!bar_) bar_.emplace(command_);
    bar_->update(done);
    if (done == 1) bar_.reset();
  };
  std::optional<int> seeds = arguments_.seeds;
  // Where the seed is varied, each point is meant to be one draw.
  if (!seeds && std::count(keys.begin(), keys.end(), "seed") > 0) seeds = 1;
  const RunStore store(folder_.emplace(arguments_.out, name).path());
  begin_result();
  experiment_ = std::make_unique<Experiment>(
      store,
      arguments_.slurm ? slurm_launcher(store, options, arguments_.sbatch_options)
                       : local_launcher(store, options),
      inspect, metric_, seeds);
  deferred_.emplace();
  return *experiment_;
}

void Exploration::say(const std::string& line) {
  if (bar_) bar_->clear();
  fmt::print(stderr, "{}\n", printable(line));
}

void Exploration::warn(const std::string& warning) {
  say("warning: " + warning);
  warnings_.push_back(warning);
}

void Exploration::warn_of_single_draws(const PointSet& set) {
  const auto has_failed_uplinks = [](const Point* point) {
    return !point->failed() &&
           point->results.front().at("config").at("fabric.failed_uplinks").to_number<double>() > 0;
  };
  if (!varies(set.axes, "fabric.failure_seed") &&
      std::any_of(set.points.begin(), set.points.end(), has_failed_uplinks))
    warn("the same uplinks fail with every seed; vary fabric.failure_seed to see others fail");
  if (const Strings chances = chances_of(set);
      arguments_.seeds == 1 && !chances.empty() && !varies(set.axes, "seed")) {
    warn(
        fmt::format("the times are single draws, since the seed decided {}, so their differences "
                    "may be chance; leave --seeds 1 out for means and intervals",
                    join(chances)));
  }
}

void Exploration::warn_as(const std::vector<const Point*>& points) {
  Strings order;
  std::map<std::string, std::set<const Point*>> places;
  for (const Point* point : points) {
    for (const json::object& result : point->results) {
      for (const json::value& each : result.at("warnings").as_array()) {
        const std::string warning(each.as_string());
        if (places.count(warning) == 0) order.push_back(warning);
        places[warning].insert(point);
      }
    }
  }
  for (std::size_t index = 0; index < std::min(order.size(), kMaxWarningsPassedOn); ++index) {
    const std::set<const Point*>& where = places[order[index]];
    const Point* first = *std::find_if(points.begin(), points.end(),
                                       [&](const Point* point) { return where.count(point) > 0; });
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

void Exploration::finish(const PointSet& set, Output output) {
  say(fmt::format("{} simulated, {} reused.", counted(experiment_->simulated(), "run"),
                  experiment_->reused()));
  give_out(set, std::move(output), "result.json", "points.csv");
  if (folder_) folder_->finish();
}

void Exploration::finish_partly(const PointSet& set, Output output, const Error& cause) {
  if (set.fastest.empty() && !was_interrupted()) return;
  output.fields["partial"] = {{"reason", was_interrupted() ? "interrupt" : "error"}};
  output.fields["error"] = cause.what();
  output.text =
      fmt::format("# PARTIAL: only the {} that had finished\n{}",
                  counted(static_cast<std::int64_t>(set.points.size()), "point"), output.text);
  try {
    give_out(set, std::move(output), kPartialFile, kPartialCsv);
  } catch (const InputError& error) {
    // It must not hide the cause.
    say(fmt::format("warning: {}", error.what()));
  }
}

void Exploration::give_out(const PointSet& set, Output output, const char* json_file,
                           const char* csv_file) {
  const Differences differences(set);
  warn_of_single_draws(set);
  for (const std::string& warning : differences.gpu_warnings()) warn(warning);
  std::string notes;
  if (const Strings chances = chances_of(set); !chances.empty() && set.seeds() > 1) {
    notes += fmt::format(
        "# The seed decides {}. A time that depends on it is the mean of its seeds, with a 95% "
        "confidence interval.\n",
        join(chances));
  }
  json::object held;
  for (const auto& [key, value] : held_) held[key] = value;
  if (!held_.empty()) {
    notes += fmt::format(
        "# Held the same at every point, so that the GPUs do not change with the fabric: {}\n",
        describe(held_));
  }
  notes += differences.text();
  if (prints_csv_ && !notes.empty()) say(notes.substr(0, notes.size() - 1));

  json::array words;
  for (const Strings& workload : workloads_) {
    if (!words.empty()) words.emplace_back("--");
    words.insert(words.end(), workload.begin(), workload.end());
  }
  json::object result{
      {"schema", kResultSchema},
      {"command", command_},
      {"arguments", words},
      {"metric", name_of(metric_)},
      {"metric_label",
       set.fastest.empty() ? name_of(metric_) : set.points[set.fastest.front()]->label},
      {"seeds", set.seeds()}};
  for (auto& field : output.fields) result[field.key()] = std::move(field.value());
  result["held"] = std::move(held);
  result["differences"] = differences.fields();
  result["warnings"] = json::array(warnings_.begin(), warnings_.end());
  json::object host = host_json();
  host["runs_simulated"] = experiment_->simulated();
  host["runs_reused"] = experiment_->reused();
  result["host"] = std::move(host);

  const auto save = [&] {
    if (arguments_.out)
      write_text_files(*arguments_.out, {{csv_file, output.csv}, {json_file, to_text(result)}},
                       "--out");
  };
  save_and_print({save}, arguments_.json
                             ? to_text(result)
                             : printable(prints_csv_ ? output.csv : output.text + notes));
}

void refuse_files_of_one_run(const SimulationArguments& arguments) {
  const std::vector<std::pair<const char*, bool>> flags{
      {"--out", arguments.out.has_value()},
      {"--pcap", arguments.pcap.has_value()},
      {"--timeline", arguments.timeline.has_value()},
      {"--vcd", arguments.vcd.has_value()},
      {"--record", arguments.record.has_value()}};
  for (const auto& [flag, is_given] : flags) {
    if (!is_given) continue;
    throw InputError(fmt::format(
        "{} after --: every run would write the same file; leave it out, and put --out DIR before "
        "-- to keep the results",
        flag));
  }
}

std::optional<double> area_of(const Strings& command) {
  try {
    ProgramScenario scenario;
    apply_settings(scenario, parse_simulating_command(command).simulation.settings);
    const FabricPlan plan = scenario.fit({});
    return estimate_area(plan.config, plan.topology, scenario.area).mm2();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace inflight::explore
