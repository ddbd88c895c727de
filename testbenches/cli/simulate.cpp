#include "testbenches/cli/simulate.h"

#include <fmt/core.h>

#include <filesystem>

#include "models/base/containers.h"
#include "testbenches/analysis/study/confirm.h"
#include "testbenches/output/recorders/recorders.h"
#include "testbenches/output/result_output.h"
#include "testbenches/output/terminal.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/interrupts.h"
#include "testbenches/system/output_files.h"

namespace inflight {
namespace {

std::unique_ptr<Recorders> recorders_for(const SimulationArguments& arguments) {
  return make_recorders({arguments.out.has_value(), arguments.pcap, arguments.pcap_at,
                         arguments.timeline, arguments.vcd, arguments.watched,
                         from_flag("--sample", parse_quantity, arguments.sample, Unit::Duration),
                         arguments.follow});
}

/// What goes to standard output. A run that stalled with nothing finished prints nothing.
std::string printed_form(const Output& output, const Ending& ending, bool as_json) {
  if (!as_json) return printable(output.text);
  const bool has_stalled = ending.kind == Ending::Kind::Partial && !ending.was_stopped();
  return has_stalled && output.text.empty() ? "" : output.json;
}

void save_files(const Output& output, const SimulationArguments& arguments) {
  if (arguments.out && !output.files.empty())
    write_text_files(*arguments.out, output.files, "--out");
}

/// Files are worth most when the run has failed, but a full disk must not hide that failure.
void warn_if_it_fails(const std::function<void()>& save) {
  try {
    save();
  } catch (const InputError& error) {
    print_warning(error.what());
  }
}

void give_out(const Result& result, const Output& output, const SimulationArguments& arguments,
              Recorders& recorders) {
  const Ending& ending = result.ending;
  const auto save_capture = [&] {
    if (ending.code == ExitCode::Done) return recorders.save_capture(ending);
    warn_if_it_fails([&] { recorders.save_capture(ending); });
  };
  const auto save_all = [&] {
    save_and_print({[&] { save_files(output, arguments); },
                    [&] { recorders.save_recordings(result); }, save_capture},
                   printed_form(output, ending, arguments.json));
  };
  print_on_abrupt_end("");
  if (ending.kind == Ending::Kind::Partial) return warn_if_it_fails(save_all);
  save_all();
}

/// A trial would find a pipe empty, and might then run without its settings.
void require_lasting_inputs(const Scenario& scenario, const SimulationArguments& arguments) {
  std::vector<std::string> inputs = arguments.files;
  append(inputs,
         std::vector{arguments.trace, arguments.jobs.value_or(""), arguments.tensors.value_or("")});
  for (const Settings::Entry& entry : scenario.settings.entries()) {
    if (entry.is_path) inputs.push_back(entry.text());
  }
  for (const std::string& input : inputs) {
    if (std::error_code absent; std::filesystem::is_other(input, absent) || input == "/dev/stdin") {
      throw InputError(fmt::format(
          "--confirm: {} is a pipe or a device, but every run must read it; save it as a file",
          input));
    }
  }
}

Verdict confirmed_verdict(const Result& result, const SimulationArguments& arguments,
                          OutputOptions options) {
  const Verdict verdict = verdict_of(result);
  options.verdict = &verdict;
  options.json = true;
  const Output output = format_result(result, options);
  // The trials take longer than the run did, and its result must survive them.
  print_on_abrupt_end(printed_form(output, result.ending, arguments.json));
  save_files(output, arguments);
  ProgressBar bar("confirming");
  explore::LaunchOptions launch;
  launch.on_progress = [&](double done) { bar.update(done); };
  return explore::confirmed(verdict, arguments.words,
                            parse_object(output.json).value_or(json::object()), launch);
}

}  // namespace

RunControl terminal_control() {
  const auto bar = std::make_shared<std::optional<ProgressBar>>();
  RunControl control;
  control.on_phase = [bar](RunPhase phase) {
    bar->reset();
    if (phase == RunPhase::Reading) bar->emplace("reading");
    if (phase == RunPhase::Simulating) bar->emplace("simulating");
  };
  control.on_progress = [bar](double done) {
    if (*bar) (*bar)->update(done);
  };
  control.on_warning = [bar](const std::string& warning) {
    if (*bar) (*bar)->clear();
    print_warning(warning);
  };
  control.on_note = [](const std::string& note) { fmt::print(stderr, "{}\n", printable(note)); };
  return control;
}

ExitCode simulate(Scenario scenario, const SimulationArguments& arguments, bool lists_calls) {
  if (arguments.confirm) require_lasting_inputs(scenario, arguments);
  const OutputOptions options{lists_calls, arguments.json, arguments.out.has_value()};
  const std::unique_ptr<Recorders> recorders = recorders_for(arguments);
  std::optional<DeferredInterrupts> deferred;
  RunControl control = terminal_control();
  control.observers = {recorders.get()};
  control.is_interrupted = was_interrupted;
  control.on_phase = [&, show = control.on_phase](RunPhase phase) {
    show(phase);
    if (phase == RunPhase::Building) {
      if (arguments.out) prepare_output_folder(*arguments.out);
      begin_result();
    }
    // The simulation can stop in good order, and once it is done an interrupt waits for its result.
    deferred.reset();
    if (phase == RunPhase::Simulating || phase == RunPhase::Finishing) deferred.emplace();
  };
  control.on_partial_result = [&](const Result& partial) {
    const Output output = format_result(partial, options);
    print_on_abrupt_end(printed_form(output, partial.ending, arguments.json));
    save_files(output, arguments);
  };

  const Result result = run(std::move(scenario), control);
  std::optional<Verdict> verdict;
  OutputOptions shown = options;
  if (arguments.confirm && result.ending.code == ExitCode::Done)
    shown.verdict = &verdict.emplace(confirmed_verdict(result, arguments, options));
  give_out(result, format_result(result, shown), arguments, *recorders);
  if (result.ending.code != ExitCode::Done) throw Error(result.ending.code, result.ending.error);
  return ExitCode::Done;
}

}  // namespace inflight
