#include "testbenches/cli/cli.h"

#include <fmt/core.h>

#include <cstring>

#include "models/base/text.h"
#include "testbenches/analysis/explore/launcher.h"
#include "testbenches/cli/completion.h"
#include "testbenches/cli/declared_files.h"
#include "testbenches/cli/extensions.h"
#include "testbenches/cli/parsers.h"
#include "testbenches/cli/scenario_flags.h"
#include "testbenches/output/terminal.h"
#include "testbenches/run/usable_memory.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/data_folder.h"
#include "testbenches/system/interrupts.h"
#include "testbenches/system/process.h"

namespace inflight {
namespace {

/// Moves what follows each "--" of a sweep or size into `commands`, and returns the count of the
/// words before.
int take_commands(int argc, const char* const* argv, std::vector<Strings>& commands) {
  const Strings words(argv, argv + argc);
  if (argc < 2 || (words[1] != "sweep" && words[1] != "size")) return argc;
  const auto first = std::find(words.begin(), words.end(), "--");
  for (auto word = first; word != words.end(); ++word) {
    if (*word == "--") {
      commands.emplace_back();
    } else {
      commands.back().push_back(*word);
    }
  }
  return static_cast<int>(first - words.begin());
}

void set_commands(ExploreArguments& arguments, const CLI::App& parser,
                  std::vector<Strings> commands) {
  if (const Strings rest = parser.remaining(); !rest.empty()) {
    throw InputError(fmt::format(
        "'{}' was not expected; put -- before the command, and its own flags after that", rest[0]));
  }
  arguments.commands = std::move(commands);
}

CommandTree tree_of(const CLI::App& command) {
  CommandTree tree{command.get_name(), {}, {}};
  for (const CLI::Option* option : command.get_options()) {
    Strings names;
    for (const std::string& name : option->get_snames()) names.push_back("-" + name);
    names.push_back(option->get_name());
    tree.arguments.push_back(
        {names, option->get_description(), option->get_items_expected_max() > 0});
  }
  const auto is_shown = [](const CLI::App* each) { return !each->get_group().empty(); };
  for (const CLI::App* each : command.get_subcommands(is_shown))
    tree.commands.push_back(tree_of(*each));
  return tree;
}

/// As bash's "complete -C" asks: the line is in the environment, and the word is an argument.
ExitCode complete_command(const CLI::App& app, const std::string& word) {
  const char* line = std::getenv("COMP_LINE");
  const char* point = std::getenv("COMP_POINT");
  if (line == nullptr || point == nullptr)
    throw InputError("--complete is for the shell to call; docs/install.md shows how");
  const std::string typed = std::string(line).substr(0, std::strtoul(point, nullptr, 10));
  for (const std::string& each : completions(tree_of(app), typed, word)) fmt::print("{}\n", each);
  return ExitCode::Done;
}

ExitCode parse_and_run(int argc, const char* const* argv) {
  CLI::App app(
      "A cycle-approximate model of an InfiniBand or Ethernet switch, its SHARP engine and an HCA.",
      "inflight");
  app.set_version_flag("--version", "inflight " INFLIGHT_VERSION);
  app.require_subcommand(0, 1);
  RunArguments run;
  CollectiveArguments collective;
  PerftestArguments perftest;
  TrafficArguments traffic;
  TraceArguments trace;
  ConfigArguments config;
  AreaArguments area;
  VerifyArguments verify;
  ReportArguments report;
  SweepArguments sweep;
  SizeArguments size;
  std::string batch;
  std::size_t task = 0;
  const CLI::App* run_parser = add_run(app, run);
  const CLI::App* collective_parser = add_collective(app, collective);
  const CLI::App* perftest_parser = add_perftest(app, perftest);
  const CLI::App* traffic_parser = add_traffic(app, traffic);
  const auto [trace_parser, trace_info_parser] = add_trace(app, trace);
  const CLI::App* config_parser = add_config(app, config);
  const CLI::App* area_parser = add_area(app, area);
  const CLI::App* verify_parser = add_verify(app, verify);
  const CLI::App* sweep_parser = add_sweep(app, sweep);
  const CLI::App* size_parser = add_size(app, size);
  const CLI::App* report_parser = add_report(app, report);
  CLI::App* task_parser = app.add_subcommand(explore::kSlurmTaskCommand)->group("");
  task_parser->add_option("BATCH", batch)->required();
  task_parser->add_option("INDEX", task)->required();
  if (argc > 1 && std::strcmp(argv[1], "--complete") == 0)
    return complete_command(app, argc > 3 ? argv[3] : "");
  if (const auto folder = data_folder())
    app.footer("The manual, samples, examples and RTL are in " + folder->string());
  std::vector<Strings> commands;
  try {
    app.parse(take_commands(argc, argv, commands), argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitCode::Done;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; --help shows the usage", error.what()));
  }
  const auto with_files = [](const auto& naming_files, auto command, const auto& arguments) {
    declare_files(naming_files);
    claim_standard_output();
    return command(arguments);
  };
  if (run_parser->parsed()) return with_files(run, run_command, run);
  if (collective_parser->parsed()) return with_files(collective, collective_command, collective);
  if (perftest_parser->parsed()) return with_files(perftest.simulation, perftest_command, perftest);
  if (traffic_parser->parsed()) return with_files(traffic.simulation, traffic_command, traffic);
  if (trace_info_parser->parsed()) return with_files(trace, trace_info_command, trace);
  if (trace_parser->parsed()) return with_files(trace, trace_write_command, trace);
  if (config_parser->parsed()) return with_files(config.settings, config_command, config);
  if (area_parser->parsed()) return with_files(area.settings, area_command, area);
  if (verify_parser->parsed()) return with_files(verify, verify_command, verify);
  if (report_parser->parsed()) return with_files(report, report_command, report);
  if (sweep_parser->parsed()) {
    set_commands(sweep.explore, *sweep_parser, commands);
    return with_files(sweep.explore, explore::sweep_command, sweep);
  }
  if (size_parser->parsed()) {
    set_commands(size.explore, *size_parser, commands);
    return with_files(size.explore, explore::size_command, size);
  }
  if (task_parser->parsed()) {
    explore::run_slurm_task(batch, task);
    return ExitCode::Done;
  }
  throw InputError("no command was given\n\n" + app.help());
}

}  // namespace

int run_command_line(int argc, const char* const* argv) { return run_command_line(argc, argv, {}); }

int run_command_line(int argc, const char* const* argv, const Extensions& extensions) {
  Process::end_with_parent();
  handle_interrupts();
  ExitCode code = ExitCode::Internal;
  std::string message;
  try {
    use_extensions(extensions);
    code = parse_and_run(argc, argv);
  } catch (const Error& error) {
    code = error.code();
    message = error.what();
  } catch (const std::bad_alloc&) {
    code = ExitCode::BadInput;
    message = out_of_memory_message();
  } catch (const std::exception& error) {
    message = error.what();
  }
  // fmt throws when it cannot write, which is no fault of the model's.
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && code <= ExitCode::Internal) {
    code = ExitCode::BadInput;
    message = "standard output cannot be written; send it to a disk that has room";
  }
  if (!message.empty()) {
    const char* kind = code == ExitCode::Internal ? "internal error" : "error";
    std::fputs(fmt::format("{}: {}\n", kind, printable(message)).c_str(), stderr);
  }
  if (const std::string note = end_result(code == ExitCode::Done); !note.empty())
    std::fputs(fmt::format("note: {}\n", printable(note)).c_str(), stderr);
  end_if_interrupted();
  return static_cast<int>(code);
}

}  // namespace inflight
