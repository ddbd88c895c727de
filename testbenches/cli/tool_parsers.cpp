#include "models/base/text.h"
#include "testbenches/cli/parsers.h"
#include "testbenches/cosim/contracts/contract.h"
#include "traces/training/training.h"

namespace inflight {
namespace {

void add_study_options(CLI::App& command, StudyArguments& arguments) {
  command
      .add_option("--metric", arguments.metric,
                  "What runs are judged by: transfer, exposed, step or p99")
      ->capture_default_str();
  command
      .add_option("--seeds", arguments.seeds,
                  "Seeds for each point that depends on the seed; 8 unless told")
      ->check(CLI::Range(1, 1000));
  command.add_option("--cores", arguments.cores, "Runs at a time; one a core unless told")
      ->check(CLI::Range(1, 100000));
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
  command.add_flag_callback("--payload", [&shared] { shared.emplace_back("--payload"); })
      ->group(group);
  // Without "--", the command would be taken for the next subcommand, or refused in other words.
  command.prefix_command();
}

}  // namespace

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
  command->add_flag("--whole", arguments.whole_trace,
                    "Search on all of a long trace, not a window");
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
  add_value(*command, "--compare", "DIR", arguments.compare, "Another run, to set beside it");
  add_value(*command, "-o,--output", "FILE", arguments.output, "DIR/report.html unless told");
  return command;
}

CLI::App* add_verify(CLI::App& app, VerifyArguments& arguments) {
  CLI::App* command =
      app.add_subcommand("verify", "Run the RTL's pin-level benches, and judge their coverage");
  CLI::Option* block = command->add_option("BLOCK", arguments.block,
                                           join(block_names()) + " or switch; all unless told");
  CLI::Option* test = add_value(*command, "--test", "NAME", arguments.test,
                                "Only the tests that this glob names, as 'random.*'");
  CLI::Option* seed = add_value(*command, "--seed", "N", arguments.seed, "For all that is random")
                          ->capture_default_str();
  CLI::Option* seeds = command
                           ->add_option("--seeds", arguments.seeds,
                                        "Run every test with this many seeds, counting on")
                           ->check(CLI::Range(1, 50));
  CLI::Option* plan = add_value(*command, "--plan", "FILE.yaml", arguments.plan,
                                "Hold coverage to this verification plan");
  CLI::Option* replay =
      add_value(*command, "--replay", "FILE", arguments.replay,
                "Give a block the vectors that a run recorded, in place of the benches")
          ->excludes(block, test, seed, seeds, plan);
  // The benches clock every cycle anyway.
  add_rtl_options(*command, arguments.rtl).back()->needs(replay);
  CLI::Option* waves = command->add_flag(
      "--waves", arguments.waves, "Write each test's waves as FST, in the --out folder or ./waves");
  CLI::Option* junit =
      add_value(*command, "--junit", "FILE", arguments.junit, "Write the results as JUnit XML");
  CLI::Option* out = add_value(*command, "--out", "DIR", arguments.out,
                               "Write result.json, junit.xml and Verilator's coverage files here");
  CLI::Option* json = command->add_flag("--json", arguments.json, "Print the result as JSON");
  command->add_flag("--ports", arguments.ports, "Only list the ports that a module must have")
      ->excludes(test, seed, seeds, plan, replay, waves, junit, out, json);
  return command;
}

}  // namespace inflight
