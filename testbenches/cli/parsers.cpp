// The commands and their flags. Only this file sees CLI11, whose header is slow to compile.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cerrno>

#include "models/base/text.h"
#include "testbenches/analysis/explore/launcher.h"
#include "testbenches/cli/completion.h"
#include "testbenches/cli/declared_files.h"
#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/run/run.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/host.h"
#include "traces/training/training.h"

namespace inflight {
namespace {

/// An option whose value --help shows as `type`. One that fills a list is repeated for each value.
template <class Value>
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& type,
                       Value& value, const std::string& meaning) {
  return command.add_option(name, value, meaning)->type_name(type)->allow_extra_args(false);
}

template <class Value>
CLI::Option* add_number(CLI::App& command, const std::string& name, Value& value, int min, int max,
                        const std::string& meaning) {
  return command.add_option(name, value, meaning)->check(CLI::Range(min, max));
}

void add_setting_options(CLI::App& command, SettingArguments& arguments) {
  command.add_option("--preset", arguments.preset, "A product: " + join(preset_names()))
      ->capture_default_str();
  add_value(command, "--config", "FILE.yaml", arguments.files,
            "Settings, applied after the preset");
  add_value(command, "--set", "KEY=VALUE", arguments.assignments,
            "One setting, applied last; repeatable");
  command.footer("'inflight config --help' lists the settings.");
}

std::array<CLI::Option*, 3> add_rtl_options(CLI::App& command, RtlOptions& arguments) {
  arguments.program = program_invocation_name;
  return {add_value(command, "--rtl-library", "FILE.so", arguments.libraries,
                    "RTL that inflight_rtl() has built, in the place of ours; repeatable"),
          add_value(command, "--scoreboard", "KIND", arguments.scoreboard,
                    "In place of the RTL's own: exact, window:2..6, legal or legal:2..6"),
          command.add_flag("--clock-idle", arguments.clocks_idle_cycles,
                           "Clock the RTL in idle cycles too; slow, and should change nothing")};
}

void add_simulation_options(CLI::App& command, SimulationArguments& arguments) {
  add_setting_options(command, arguments);
  add_value(command, "--seed", "N", arguments.seed, "For all that is random")
      ->capture_default_str();
  command.add_flag(
      "--counters", arguments.counters,
      "Show the counters, with each lane's occupancy and stalls, and packet latencies");
  command.add_flag("--latencies", arguments.latencies,
                   "Show packet latencies, and an Ethernet switch's queue depths");
  command.add_flag("--exact", arguments.exact,
                   "Simulate every packet, even where the work repeats");
  command.add_flag("--payload", arguments.payload, "Carry real data and check every element");
  CLI::Option* rtl = add_value(
      command, "--rtl", "BLOCK[@INSTANCE][:shadow|:drive|:model]", arguments.rtl.selections,
      "Co-simulate the RTL of " + join(block_names()) +
          ", all of those, switch or reducer; in shadow unless told; repeatable");
  for (CLI::Option* option : add_rtl_options(command, arguments.rtl)) option->needs(rtl);
  add_value(command, "--record", "DIR", arguments.rtl.record_folder,
            "Write each RTL instance's stimulus and expected results here")
      ->needs(rtl);
  command
      .add_flag("--require-compared", arguments.rtl.requires_compared,
                "Fail, with exit code 4, if no traffic reaches what an --rtl chooses")
      ->needs(rtl);
  CLI::Option* pcap = add_value(command, "--pcap", "FILE", arguments.pcap,
                                "Capture the first node's link, for Wireshark");
  add_value(command, "--pcap-at", "PORT", arguments.pcap_at, "Capture at this HCA or port instead")
      ->needs(pcap);
  add_value(command, "--timeline", "FILE.json", arguments.timeline,
            "Write the ranks' work and the fabric's load, for Perfetto");
  CLI::Option* watch = add_value(command, "--watch", "GLOB", arguments.watched,
                                 "Counters for --vcd, as 'leaf0.port*.load'; repeatable");
  CLI::Option* vcd =
      add_value(command, "--vcd", "FILE", arguments.vcd, "Write those counters as waves")
          ->needs(watch);
  watch->needs(vcd);
  add_value(command, "--sample", "TIME", arguments.sample, "How often")
      ->capture_default_str()
      ->needs(vcd);
  add_value(command, "--follow", "HCA[:N]", arguments.follow,
            "Show the life of an HCA's Nth data packet");
  command.add_flag(
      "--confirm", arguments.confirm,
      "Run again with each piece of advice, and rank them by the time that they saved");
  add_value(command, "--out", "DIR", arguments.out,
            "Write the result here, and all that 'inflight report' needs");
  command.add_flag("--json", arguments.json, "Print the result as JSON");
}

void add_algorithm_option(CLI::App& command, std::string& algorithm) {
  command
      .add_option("--algo", algorithm,
                  "auto, ring, tree, sharp, sharp_host, collnet_chain, collnet_direct, nvls, "
                  "nvls_tree, pat or pairwise")
      ->capture_default_str();
}

void add_shorthand(CLI::App& command, SettingArguments& arguments, const std::string& flag,
                   const std::string& type, const std::string& meaning) {
  std::string key = "replay." + flag.substr(2);
  std::replace(key.begin(), key.end(), '-', '_');
  command
      .add_option_function<std::string>(
          flag,
          [&command, &arguments, flag, key](const std::string& value) {
            const std::vector<CLI::Option*>& order = command.parse_order();
            const auto own = std::find(order.begin(), order.end(), command.get_option(flag));
            const std::size_t before =
                std::count(order.begin(), own, command.get_option_no_throw("--set"));
            arguments.shorthands.push_back({flag, key, value, before});
          },
          meaning)
      ->type_name(type)
      ->group("Short for --set replay.*");
}

void add_reading_options(CLI::App& command, SettingArguments& arguments) {
  add_shorthand(command, arguments, "--format", "NAME", "In place of what the content suggests");
  add_shorthand(command, arguments, "--mirror", "N", "Let one rank's capture stand for N ranks");
  add_shorthand(command, arguments, "--groups", "FILE", "JSON: each group's name and ranks");
  add_shorthand(command, arguments, "--steps", "FIRST..LAST", "Only these profiler steps");
  add_shorthand(command, arguments, "--dtype", "TYPE", "Of calls that record none");
  add_shorthand(command, arguments, "--size-scale", "X",
                "For a trace that gives elements as bytes");
  add_shorthand(command, arguments, "--time-unit", "TIME", "Where the format leaves it open");
}

void add_reshaping_options(CLI::App& command, SettingArguments& arguments) {
  add_shorthand(command, arguments, "--calls", "FIRST..LAST", "Only these calls of each rank");
  add_shorthand(command, arguments, "--window", "TIME..TIME", "Only this stretch of captured time");
  add_shorthand(command, arguments, "--compute-scale", "X",
                "Multiply compute time; 0 leaves it out");
  add_shorthand(command, arguments, "--host-gaps", "keep|drop", "Host time and start offsets");
  add_shorthand(command, arguments, "--data-parallel", "N", "Widen the job to N replicas");
  add_shorthand(command, arguments, "--repeat", "N", "Run it N times, each a step");
}

CLI::App* add_run(CLI::App& app, RunArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("run", "Replay a trace or a generated step, one rank a GPU");
  CLI::Option* trace = add_value(*command, "--trace", "PATH", arguments.trace,
                                 "A file, a folder of per-rank files, or a Chakra prefix");
  CLI::Option* model = add_value(*command, "--model", "NAME", arguments.model,
                                 "Generate a training step: " + join(model_names()))
                           ->excludes(trace);
  add_value(*command, "--jobs", "FILE.yaml", arguments.jobs,
            "Several jobs and storage flows on one fabric")
      ->excludes(trace, model);
  add_algorithm_option(*command, arguments.algorithm);
  command->add_flag("--list", arguments.lists_calls, "Print a row for each collective");
  add_simulation_options(*command, arguments);
  add_reading_options(*command, arguments);
  add_reshaping_options(*command, arguments);
  add_shorthand(*command, arguments, "--nodes", "LIST", "The nodes to run on, as 0-3,8");
  add_shorthand(*command, arguments, "--placement", "HOW",
                "packed, cyclic, random, or a node for each rank");
  add_shorthand(*command, arguments, "--delays", "RANK:TIME,...", "Ranks that start late");
  return command;
}

CLI::App* add_collective(CLI::App& app, CollectiveArguments& arguments) {
  CLI::App* command = app.add_subcommand("collective", "Time a collective, as nccl-tests does");
  command
      ->add_option("OP", arguments.kind,
                   "all_reduce, all_gather, reduce_scatter, alltoall, broadcast, reduce, sendrecv "
                   "or barrier")
      ->required();
  add_value(*command, "-b,--minbytes", "SIZE", arguments.smallest,
            "The first size; K, M and G are binary");
  add_value(*command, "-e,--maxbytes", "SIZE", arguments.largest,
            "The last size; 32M if neither is given");
  add_number(*command, "-f,--stepfactor", arguments.factor, 2, 1 << 20, "From one size to the next")
      ->capture_default_str();
  add_number(*command, "-n,--iters", arguments.iterations, 1, CollectiveSweep::kMaxCalls,
             "Calls to time back to back; unless told, as few as give the time of 20");
  add_number(*command, "-w,--warmup_iters", arguments.warm_ups, 0, CollectiveSweep::kMaxCalls,
             "Calls before those; 1 with -n unless told");
  add_algorithm_option(*command, arguments.algorithm);
  command->add_option("-d,--dtype", arguments.type,
                      "fp32 unless told; fp64, bf16, fp16, fp8_e4m3, fp8_e5m2, int8 to uint64");
  command->add_option(
      "-o,--op", arguments.operation,
      "sum unless told; avg, min, max, minloc, maxloc, band, bor, bxor, land, lor, lxor");
  add_value(*command, "--tensors", "PATH", arguments.tensors,
            "Your own payload: an .npy file with a row for each rank, or a folder of them");
  command->add_option("-r,--root", arguments.root, "Of a broadcast or reduce; 0 unless told");
  CLI::Option* background = add_value(*command, "--background", "PATTERN", arguments.background,
                                      "Run beside flows of RDMA writes: permutation or incast");
  add_value(*command, "--background-load", "0..1", arguments.background_load,
            "What each of them offers, as a share of its link")
      ->capture_default_str()
      ->needs(background);
  add_number(*command, "--background-sl", arguments.background_level, 0, 15, "Their service level")
      ->needs(background);
  add_simulation_options(*command, arguments);
  return command;
}

CLI::App* add_perftest(CLI::App& app, PerftestArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("perftest", "Time RDMA between the first and the last node");
  command
      ->add_option(
          "TEST", arguments.test,
          "write_bw, write_lat, send_bw, send_lat, read_bw, read_lat, atomic_bw or atomic_lat")
      ->required();
  CLI::Option* size = add_value(*command, "-s,--size", "SIZE", arguments.size,
                                "64K or 2 unless told; K, M and G are binary");
  command->add_flag("-a,--all", arguments.all_sizes, "Every size from 2 B to 8 MiB")
      ->excludes(size);
  add_number(*command, "-n,--iters", arguments.iterations, 1, 100000000,
             "Messages or round trips for each size");
  add_number(*command, "-t,--tx-depth", arguments.tx_depth, 1, 1000000,
             "Messages outstanding on a queue pair; 128 unless told");
  add_number(*command, "-q,--qp", arguments.queue_pairs, 1, 1 << 18, "Queue pairs; 1 unless told");
  add_number(*command, "-l,--post_list", arguments.post_list, 1, 1000000,
             "Work requests posted in one call; 1 unless told");
  command->add_option("-c,--connection", arguments.connection, "RC, or for a send, UD")
      ->capture_default_str();
  add_number(*command, "-S,--sl", arguments.service_level, 0, 15, "Service level");
  command->add_flag("-b,--bidirectional", arguments.bidirectional,
                    "Both ends send, and the bandwidth is their sum");
  CLI::Option* on_gpu =
      command->add_flag("--use_cuda", arguments.on_gpu, "Put the buffers in GPU memory");
  command->add_option("--cuda_side", arguments.gpu_side, "Whose: client, server or both")
      ->capture_default_str()
      ->needs(on_gpu);
  add_simulation_options(*command, arguments);
  return command;
}

CLI::App* add_traffic(CLI::App& app, TrafficArguments& arguments) {
  CLI::App* command = app.add_subcommand("traffic", "Load the fabric with a synthetic pattern");
  command
      ->add_option("PATTERN", arguments.pattern,
                   "uniform, permutation, incast, multicast, or flows for only those of --flow")
      ->required();
  add_value(*command, "--load", "0..1", arguments.load,
            "What each source offers, as a share of its link")
      ->capture_default_str();
  CLI::Option* duration = add_value(*command, "--duration", "TIME", arguments.duration,
                                    "How long the sources post; 500us unless told");
  CLI::Option* warm_up = add_value(*command, "--warmup", "TIME", arguments.warm_up,
                                   "What is not measured of that; a fifth unless told");
  add_value(*command, "--size", "SIZE", arguments.size,
            "What each source sends, in place of a duration")
      ->excludes(duration, warm_up);
  add_value(*command, "--message", "SIZE", arguments.message,
            "Of a datagram or a write; one MTU or 64K unless told");
  add_value(*command, "--window", "SIZE", arguments.window,
            "What a flow keeps outstanding; enough for its round trip unless told");
  add_number(*command, "--senders", arguments.senders, 1, 49151,
             "Of an incast, from the first HCA on; all unless told");
  add_number(*command, "--sl", arguments.service_level, 0, 15, "Service level");
  add_value(*command, "--flow", "FROM:TO[:SL]", arguments.flows,
            "One more flow between two HCAs; repeatable");
  add_simulation_options(*command, arguments);
  return command;
}

void add_study_options(CLI::App& command, StudyArguments& arguments) {
  command
      .add_option("--metric", arguments.metric,
                  "What runs are judged by: transfer, exposed, step or p99")
      ->capture_default_str();
  add_number(command, "--seeds", arguments.seeds, 1, 1000,
             "Seeds for each point that depends on the seed; 8 unless told");
  add_number(command, "--cores", arguments.cores, 1, 100000,
             "Runs at a time; one a core unless told");
  add_value(command, "--timeout", "TIME", arguments.timeout,
            "Stop a run after this much wall time");
  CLI::Option* slurm = command.add_flag("--slurm", arguments.slurm, "Run as Slurm job arrays");
  add_value(command, "--sbatch", "OPTION", arguments.sbatch_options,
            "An option for sbatch, as --sbatch=--partition=cpu; repeatable")
      ->needs(slurm);
  add_value(command, "--out", "DIR", arguments.out,
            "Keep every run and the result here, to resume from and for 'inflight report'");
  command.add_flag("--json", arguments.json, "Print the result as JSON");

  const std::string group = "Handed on to COMMAND";
  std::vector<std::string>& shared = arguments.for_every_command;
  for (const std::string flag : {"--preset", "--config", "--set", "--seed", "--rtl"}) {
    command
        .add_option_function<std::vector<std::string>>(
            flag,
            [&shared, flag](const std::vector<std::string>& values) {
              for (const std::string& value : values) shared.insert(shared.end(), {flag, value});
            })
        ->allow_extra_args(false)
        ->group(group);
  }
  for (const std::string flag : {"--exact", "--payload"})
    command.add_flag_callback(flag, [&shared, flag] { shared.push_back(flag); })->group(group);
  // Without "--", the command would be taken for the next subcommand, or refused in other words.
  command.prefix_command();
}

CLI::App* add_trace(CLI::App& app, TraceArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("trace", "Look into, convert and generate traces")->require_subcommand(1);
  CLI::App* info = command->add_subcommand("info", "What a trace holds, and what is assumed");
  CLI::App* convert =
      command->add_subcommand("convert", "Write a trace as our table, or as Chakra");
  CLI::App* generate =
      command->add_subcommand("generate", "Write a model's training step likewise");
  for (CLI::App* each : {info, convert}) {
    each->add_option("PATH", arguments.path,
                     "A file, a folder of per-rank files, or a Chakra prefix")
        ->required();
    add_reading_options(*each, arguments);
  }
  generate->add_option("MODEL", arguments.model, join(model_names()))->required();
  generate->add_option("--seed", arguments.seed, "For the experts' loads")->type_name("N");
  for (CLI::App* each : {convert, generate}) {
    add_value(*each, "-o,--output", "PATH", arguments.output, "The file, or Chakra's prefix")
        ->required();
    add_value(*each, "--to", "FORMAT", arguments.to, "inflight unless told, or chakra");
    add_setting_options(*each, arguments);
    add_reshaping_options(*each, arguments);
  }
  for (CLI::App* each : {info, convert, generate})
    each->add_flag("--json", arguments.json, "Print the summary as JSON");
  info->callback([&arguments] { arguments.is_info = true; });
  return command;
}

CLI::App* add_config(CLI::App& app, ConfigArguments& arguments) {
  CLI::App* command = app.add_subcommand("config", "Print the effective settings, as YAML");
  add_setting_options(*command, arguments);
  CLI::Option* json = command->add_flag("--json", arguments.json, "Print them as JSON");
  command->add_flag("--reference", arguments.reference, "Print the reference page, as Markdown")
      ->excludes(json);
  command->footer(settings_help());
  return command;
}

CLI::App* add_area(CLI::App& app, AreaArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("area", "Estimate one switch chip's area, without simulating");
  add_setting_options(*command, arguments);
  command->add_flag("--json", arguments.json, "Print the result as JSON");
  return command;
}

CLI::App* add_sweep(CLI::App& app, SweepArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("sweep", "Run a command at every combination of some settings");
  add_value(*command, "--vary", "KEY=VALUES", arguments.varied,
            "A setting, or a flag without its dashes: KEY=A,B,C, KEY=LOW..HIGH doubling, or "
            "KEY=LOW..HIGH+STEP; repeatable")
      ->required();
  add_study_options(*command, arguments);
  command->add_flag("--own-gpus", arguments.own_gpus,
                    "Let each point have the GPUs that its preset or topology implies");
  command->add_flag("--csv", arguments.csv, "Print the points as CSV")->excludes("--json");
  command->footer(
      "End with -- and a run, collective, perftest or traffic COMMAND:\n"
      "  inflight sweep --vary switch.vl_buffer=16KiB..512KiB --vary link.length=5m,300m -- "
      "perftest write_bw");
  return command;
}

CLI::App* add_size(CLI::App& app, SizeArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("size", "Find the least buffers and ALUs that keep a command fast");
  add_value(*command, "--minimize", "KEY", arguments.minimized,
            "A size, count or rate, perhaps as KEY=LOW..HIGH or KEY=A,B,C; repeatable")
      ->allow_extra_args()
      ->required();
  CLI::Option* within = add_value(*command, "--within", "SHARE", arguments.within,
                                  "How much slower than unconstrained it may be")
                            ->capture_default_str();
  add_value(*command, "--target", "TIME", arguments.target, "The longest that it may take instead")
      ->excludes(within);
  command->add_flag("--sensitivity", arguments.sensitivity,
                    "Size again across the plausible range of each unpublished setting");
  add_study_options(*command, arguments);
  command->footer(
      "End with -- and a run, collective, perftest or traffic COMMAND, or several such:\n"
      "  inflight size --minimize switch.vl_buffer -- perftest write_bw --set link.length=100m");
  return command;
}

CLI::App* add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App* command = app.add_subcommand("report", "Draw a run or a sweep as one HTML file");
  command->add_option("DIR", arguments.folder, "What --out named")->required();
  add_value(*command, "--compare", "DIR", arguments.compare,
            "Another of its kind, to set beside it");
  add_value(*command, "-o,--output", "FILE", arguments.output, "DIR/report.html unless told");
  return command;
}

CLI::App* add_verify(CLI::App& app, VerifyArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("verify", "Run the RTL's pin-level benches, and judge their coverage");
  CLI::Option* block = command->add_option(
      "BLOCK", arguments.block, join(block_names()) + ", switch or reducer; all unless told");
  CLI::Option* test = add_value(*command, "--test", "NAME", arguments.test,
                                "Only the tests that this glob names, as 'random.*'");
  CLI::Option* seed = add_value(*command, "--seed", "N", arguments.seed, "For all that is random")
                          ->capture_default_str();
  CLI::Option* seeds = add_number(*command, "--seeds", arguments.seeds, 1, 50,
                                  "Run every test with this many seeds, counting on");
  CLI::Option* plan = add_value(*command, "--plan", "FILE.yaml", arguments.plan,
                                "Hold coverage to this verification plan");
  CLI::Option* replay =
      add_value(*command, "--replay", "FILE", arguments.replay,
                "Give a block the vectors that a run recorded, in place of the benches")
          ->excludes(block, test, seed, seeds, plan);
  // The benches clock every cycle anyway.
  const auto [library, scoreboard, clock_idle] = add_rtl_options(*command, arguments.rtl);
  clock_idle->needs(replay);
  CLI::Option* waves = command->add_flag(
      "--waves", arguments.waves, "Write each test's waves as FST, in the --out folder or ./waves");
  CLI::Option* junit =
      add_value(*command, "--junit", "FILE", arguments.junit, "Write the results as JUnit XML");
  CLI::Option* out = add_value(*command, "--out", "DIR", arguments.out,
                               "Write result.json, junit.xml and the coverage files here");
  CLI::Option* merge =
      command
          ->add_option("--merge", arguments.merged,
                       "Add up and judge coverage files, or --out folders, in place of the benches")
          ->type_name("PATH")
          ->excludes(test, seed, seeds, replay, library, scoreboard, waves);
  CLI::Option* json = command->add_flag("--json", arguments.json, "Print the result as JSON");
  command->add_flag("--ports", arguments.ports, "Only list the ports that a module must have")
      ->excludes(test, seed, seeds, plan, replay, merge, waves, junit, out, json);
  return command;
}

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

}  // namespace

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
      if constexpr (std::is_base_of_v<SimulationArguments, decltype(arguments)>)
        parsed->words.assign(argv + 1, argv + argc);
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
  if (argc > 1 && std::string_view(argv[1]) == "--complete")
    return complete_command(tree_of(app), argc > 3 ? argv[3] : "");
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

SimulationArguments parse_simulating_command(const std::vector<std::string>& words) {
  const auto parse = [&](auto arguments, auto add_parser) -> SimulationArguments {
    CLI::App app("", "inflight");
    app.require_subcommand(0, 1);
    add_parser(app, arguments);
    try {
      app.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
      throw InputError(
          fmt::format("{}; 'inflight {} --help' shows the usage", error.what(), words[0]));
    }
    return arguments;
  };
  const std::size_t command =
      choose("simulating command", words.at(0), {"run", "collective", "perftest", "traffic"});
  if (command == 0) return parse(RunArguments(), add_run);
  if (command == 1) return parse(CollectiveArguments(), add_collective);
  return command == 2 ? parse(PerftestArguments(), add_perftest)
                      : parse(TrafficArguments(), add_traffic);
}

}  // namespace inflight
