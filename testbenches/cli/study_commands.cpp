// From the flags of sweep and size to a request, and from its result to an exit code.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/analysis/study/study.h"
#include "testbenches/cli/scenario_flags.h"
#include "testbenches/output/study_output.h"
#include "testbenches/output/terminal.h"
#include "testbenches/system/output_files.h"

namespace inflight::explore {
namespace {

Command parse_command(const Strings& words) {
  const SimulationArguments arguments = parse_simulating_command(words);
  const auto scenario = [arguments] {
    Scenario made = scenario_of(arguments);
    made.seed = parse_seed(arguments.seed);
    return made;
  };
  Command command{scenario, arguments.files, arguments.trace, arguments.jobs, arguments.tensors};
  append(command.files, arguments.rtl.libraries);
  if (arguments.confirm)
    throw InputError("--confirm after --: every point would run several times; leave it out");
  for (const SettingArguments::Shorthand& each : arguments.shorthands)
    command.shorthands.emplace_back(each.flag, each.key);
  for (const auto& [flag, file] : {std::pair("--out", arguments.out),
                                   {"--pcap", arguments.pcap},
                                   {"--timeline", arguments.timeline},
                                   {"--vcd", arguments.vcd},
                                   {"--record", arguments.rtl.record_folder}}) {
    if (file && command.output_flag.empty()) command.output_flag = flag;
  }
  return command;
}

std::vector<Strings> workloads_of(const std::string& name, const StudyArguments& arguments) {
  std::vector<Strings> workloads = arguments.commands;
  if (workloads.empty() || is_among(Strings(), workloads)) {
    throw InputError(
        fmt::format("{} needs a command after --, as in: -- collective all_reduce -b 8M", name));
  }
  for (Strings& words : workloads) {
    if (std::filesystem::path(words.front()).filename() == "inflight" && words.size() > 1)
      words.erase(words.begin());
    words.erase(std::remove(words.begin() + 1, words.end(), "--json"), words.end());
    // The command's own --config and --set come later, and so win over those of their kind.
    words.insert(words.begin() + 1, arguments.for_every_command.begin(),
                 arguments.for_every_command.end());
  }
  return workloads;
}

StudyRequest request_of(const std::string& name, const StudyArguments& arguments) {
  StudyRequest request;
  request.metric = from_flag("--metric", parse_metric, arguments.metric);
  request.workloads = workloads_of(name, arguments);
  request.parse = parse_command;
  request.seeds = arguments.seeds;
  request.on_slurm = arguments.slurm;
  request.sbatch_options = arguments.sbatch_options;
  request.out = arguments.out;
  request.launch.cores = arguments.cores;
  if (arguments.timeout) {
    const Time time = from_flag("--timeout", parse_quantity, *arguments.timeout, Unit::Duration);
    if (time <= 0) throw InputError("--timeout: it must be above 0, as in 600s");
    request.launch.timeout = Process::Seconds(static_cast<double>(time) / kSecond);
  }
  const auto bar = std::make_shared<std::optional<ProgressBar>>();
  request.launch.say = [bar](const std::string& line) {
    if (*bar) (*bar)->clear();
    fmt::print(stderr, "{}\n", printable(line));
  };
  request.launch.on_progress = [bar, name](double done) {
    if (!*bar) bar->emplace(name);
    (*bar)->update(done);
    if (done == 1) bar->reset();
  };
  return request;
}

double share_within(const std::string& text) {
  const double share = from_flag("--within", parse_ratio, text);
  if (share < 0) throw InputError("--within: it cannot be below 0; write it like 1%");
  if (share >= 1 && text.find('%') == std::string::npos) {
    throw InputError(fmt::format("--within: {0} could mean {0}% or {1}%; write one of those",
                                 trim(text), 100 * share));
  }
  return share;
}

/// With `as_csv`, standard output has the points' CSV, and standard error the notes on them.
ExitCode give_out(Study& study, const StudyResult& result, const StudyArguments& arguments,
                  bool as_csv) {
  const auto& say = study.request().launch.say;
  // A --json after the -- counts as one before it.
  bool as_json = arguments.json;
  for (const Strings& words : arguments.commands)
    as_json = as_json || std::count(words.begin(), words.end(), "--json") > 0;
  OutputOptions options;
  options.json = as_json;
  options.files = arguments.out.has_value();
  StudyOutput output = format_study(result, options);
  if (as_csv && !output.notes.empty()) say(output.notes.substr(0, output.notes.size() - 1));
  const auto save = [&] {
    if (arguments.out) write_text_files(*arguments.out, output.files, "--out");
  };
  const std::string printed = as_json ? std::move(output.json)
                                      : printable(as_csv ? output.csv : output.text + output.notes);
  try {
    save_and_print({save}, printed);
  } catch (const InputError& error) {
    // It must not hide why the result is partial.
    if (result.error.empty()) throw;
    say(fmt::format("warning: {}", error.what()));
  }
  if (!result.error.empty()) throw Error(result.code, result.error);
  study.finish();
  return result.code;
}

}  // namespace

ExitCode sweep_command(const SweepArguments& arguments) {
  Study study("sweep", request_of("sweep", arguments));
  return give_out(study, sweep(study, {arguments.varied, arguments.own_gpus}), arguments,
                  arguments.csv);
}

ExitCode size_command(const SizeArguments& arguments) {
  Study study("size", request_of("size", arguments));
  SizeRequest request;
  request.minimized = arguments.minimized;
  request.within = share_within(arguments.within);
  request.target_text = fmt::format("within {} of the reference", arguments.within);
  if (const std::optional<std::string>& target = arguments.target) {
    request.target = from_flag("--target", parse_quantity, *target, Unit::Duration);
    request.target_text = "of at most " + *target;
  }
  request.measures_sensitivity = arguments.sensitivity;
  return give_out(study, find_least_sizes(study, request), arguments, false);
}

}  // namespace inflight::explore
