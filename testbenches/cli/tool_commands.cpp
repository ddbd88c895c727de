// The commands trace, config and area, which simulate nothing.

#include <fmt/core.h>

#include <sstream>

#include "models/base/text.h"
#include "testbenches/analysis/study/area.h"
#include "testbenches/cli/scenario_flags.h"
#include "testbenches/cli/simulate.h"
#include "testbenches/output/terminal.h"
#include "testbenches/output/tool_output.h"
#include "testbenches/system/output_files.h"
#include "testbenches/system/shell_words.h"
#include "traces/formats/chakra/writer.h"
#include "traces/formats/table/writer.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

ExitCode print(const Output& output, bool as_json) {
  fmt::print("{}", as_json ? output.json : printable(output.text));
  return ExitCode::Done;
}

ExitCode show_trace(const TraceArguments& arguments) {
  TraceOptions options = scenario_of(arguments).replay.trace_options();
  ProgressBar bar("reading");
  options.on_progress = [&](double done) { bar.update(done); };
  const TraceSummary summary = summarize_trace(arguments.path, options);
  bar.clear();
  return print(format_trace_summary(summary), arguments.json);
}

ExitCode write_trace(const TraceArguments& arguments) {
  const bool as_chakra = from_flag("--to", choose, "format", arguments.to.value_or("inflight"),
                                   Strings{"inflight", "chakra"}) == 1;
  Scenario scenario = scenario_of(arguments);
  const std::filesystem::path output = std::filesystem::absolute(arguments.output);
  if (as_chakra) {
    prepare_output_folder(output.parent_path(), "--output");
  } else {
    prepare_output_file(output, "--output");
  }
  scenario.seed = parse_seed(arguments.seed);
  scenario.workload = TraceFile{arguments.path};
  if (!arguments.model.empty()) scenario.workload = TrainingStep{arguments.model};

  Trace trace = trace_of(scenario, terminal_control());
  trace.summary.ranks = summarize_ranks(trace.workload, arguments.output);
  trace.summary.format = as_chakra ? "chakra" : "inflight";
  if (as_chakra) {
    for (const Assumption& loss : chakra::write(trace, arguments.output))
      print_warning(fmt::format("{} ({})", loss.text, counted(loss.count, "time")));
  } else {
    std::ostringstream text;
    table::write(trace, text);
    write_text_file(output, text.str(), "--output");
  }
  return print(format_trace_summary(trace.summary), arguments.json);
}

}  // namespace

ExitCode trace_command(const TraceArguments& arguments) {
  return arguments.is_info ? show_trace(arguments) : write_trace(arguments);
}

std::string settings_help() { return settings_help(new_scenario().settings); }

ExitCode config_command(const ConfigArguments& arguments) {
  const Scenario chosen = scenario_of(arguments);
  if (arguments.reference) return print({settings_reference(chosen.settings), ""}, false);
  Scenario effective = chosen;
  for (const std::string& warning : effective.fit({}).warnings) print_warning(warning);
  const Output output = format_settings(chosen.settings, effective.settings);
  // The YAML must read back the same, so no character of it is replaced.
  fmt::print("{}", arguments.json ? output.json : output.text);
  return ExitCode::Done;
}

ExitCode area_command(const AreaArguments& arguments) {
  Scenario scenario = scenario_of(arguments);
  const AreaEstimate estimate = estimate_area(scenario);
  if (estimate.chip.switches == 0) {
    throw InputError(fmt::format("fabric.topology is {}, and has no switch; choose another",
                                 scenario.fabric.shape.topology));
  }
  for (const std::string& warning : estimate.warnings) print_warning(warning);
  return print(format_area(scenario, estimate), arguments.json);
}

}  // namespace inflight
