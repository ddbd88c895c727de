#include "testbenches/cli/exploration.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/text.h"
#include "testbenches/area/chip_area.h"
#include "testbenches/cli/result_parts.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/replay/jobs.h"
#include "traces/trace_files.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kMostWarningsPassedOn = 8;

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

Experiment& Exploration::begin(const Strings& keys, const Strings& question) {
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

  LaunchOptions options;
  options.cores = arguments_.cores;
  if (const std::optional<std::string>& timeout = arguments_.timeout) {
    const Time time =
        from_flag("--timeout", [&] { return parse_quantity(*timeout, Unit::Duration); });
    if (time <= 0) throw InputError("--timeout: it must be above 0, as in 600s");
    options.timeout = Process::Seconds(static_cast<double>(time) / kSecond);
  }
  options.say = [this](const std::string& line) { say(line); };
  options.on_interrupt = [this](const std::string& message) {
    if (!arguments_.out) return;
    write_json_file(std::filesystem::path(*arguments_.out) / kPartialFile,
                    json::object{{"schema", kResultSchema},
                                 {"command", command_},
                                 {"partial", {{"reason", "interrupt"}}},
                                 {"error", message}});
  };
  options.on_progress = [this](double done) {
    if (!bar_) bar_.emplace(command_);
    bar_->update(done);
    if (done == 1) bar_.reset();
  };
  const RunStore store(folder_.emplace(arguments_.out, name).path());
  experiment_ = std::make_unique<Experiment>(
      store,
      arguments_.slurm ? slurm_launcher(store, options, arguments_.sbatch_options)
                       : local_launcher(store, options),
      inspect, metric_, arguments_.seeds);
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

void Exploration::warn_if_random(const Point& point) {
  Assignment values = point.values;
  if (point.results.at(0).at("config").at("fabric.failed_uplinks").to_number<double>() > 0 &&
      std::none_of(values.begin(), values.end(),
                   [](auto& each) { return each.first == "fabric.failure_seed"; }))
    warn("the same uplinks fail with every seed; vary fabric.failure_seed to see others fail");
  if (arguments_.seeds > 1) return;
  if (std::any_of(values.begin(), values.end(), [](auto& each) { return each.first == "seed"; }))
    return;
  values.emplace_back(
      "seed", std::to_string(point.results.at(0).at("seed").to_number<std::uint64_t>() + 1));
  const Point again = experiment_->measure({{workloads_, values}}).front();
  if (again.workload_ns == point.workload_ns) return;
  warn(
      fmt::format("the results are random: at {}, the next seed {}; give --seeds 5 for means and "
                  "confidence intervals",
                  describe(point.values),
                  again.failed() ? "fails"
                                 : fmt::format("changes the time by {:+.2g}%",
                                               100 * (again.time_ns / point.time_ns - 1))));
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
  for (std::size_t index = 0; index < std::min(order.size(), kMostWarningsPassedOn); ++index) {
    const std::set<const Point*>& where = places[order[index]];
    const Point* first = *std::find_if(points.begin(), points.end(),
                                       [&](const Point* point) { return where.count(point) > 0; });
    warn(where.size() == points.size()
             ? order[index]
             : fmt::format("at {}{}: {}", describe(first->values),
                           where.size() > 1 ? fmt::format(" and {} more", where.size() - 1) : "",
                           order[index]));
  }
  if (order.size() > kMostWarningsPassedOn) {
    warn(fmt::format("the runs gave {} more warnings, which --json has with each point",
                     order.size() - kMostWarningsPassedOn));
  }
}

void Exploration::finish(const std::string& label, const json::object& fields,
                         const std::string& text, const std::string& csv) {
  json::array words;
  for (const Strings& workload : workloads_) {
    if (!words.empty()) words.emplace_back("--");
    words.insert(words.end(), workload.begin(), workload.end());
  }
  json::object result{{"schema", kResultSchema}, {"command", command_},
                      {"arguments", words},      {"metric", name_of(metric_)},
                      {"metric_label", label},   {"seeds", arguments_.seeds}};
  for (const auto& field : fields) result[field.key()] = field.value();
  result["warnings"] = json::array(warnings_.begin(), warnings_.end());
  json::object host = host_json();
  host["runs_simulated"] = experiment_->simulated();
  host["runs_reused"] = experiment_->reused();
  result["host"] = std::move(host);

  say(fmt::format("{} simulated, {} reused.", counted(experiment_->simulated(), "run"),
                  experiment_->reused()));
  const auto save = [&] {
    if (!arguments_.out) return;
    const std::filesystem::path folder = *arguments_.out;
    write_text_files(folder, {{"points.csv", csv}, {"result.json", to_text(result)}}, "--out");
    std::error_code absent;
    std::filesystem::remove(folder / kPartialFile, absent);
  };
  save_and_print({save}, arguments_.json ? to_text(result) : printable(text));
  if (folder_) folder_->finish();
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
