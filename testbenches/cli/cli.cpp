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

std::vector<Strings> checked_commands(const CLI::App& parser, std::vector<Strings> commands) {
  const Strings rest = parser.remaining();
  if (rest.empty()) return commands;
  throw InputError(fmt::format(
      "'{}' was not expected; put -- before the command, and its own flags after that", rest[0]));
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
  using Action = std::function<ExitCode(const std::vector<Strings>& commands)>;
  std::vector<std::pair<const CLI::App*, Action>> actions;
  const auto add = [&](auto arguments, auto add_parser, auto command) {
    const auto parsed = std::make_shared<decltype(arguments)>(std::move(arguments));
    const CLI::App* parser = add_parser(app, *parsed);
    actions.emplace_back(parser, [=]([[maybe_unused]] const std::vector<Strings>& commands) {
      if constexpr (std::is_base_of_v<StudyArguments, decltype(arguments)>)
        parsed->commands = checked_commands(*parser, commands);
      declare_files(*parsed);
      claim_standard_output();
      return command(*parsed);
    });
  };
  add(RunArguments(), add_run, run_command);
  add(CollectiveArguments(), add_collective, collective_command);
  add(PerftestArguments(), add_perftest, perftest_command);
  add(TrafficArguments(), add_traffic, traffic_command);
  add(TraceArguments(), add_trace, trace_command);
  add(ConfigArguments(), add_config, config_command);
  add(AreaArguments(), add_area, area_command);
  add(VerifyArguments(), add_verify, verify_command);
  add(SweepArguments(), add_sweep, explore::sweep_command);
  add(SizeArguments(), add_size, explore::size_command);
  add(ReportArguments(), add_report, report_command);
  std::string batch;
  std::size_t task = 0;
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
  for (const auto& [parser, action] : actions) {
    if (parser->parsed()) return action(commands);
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
