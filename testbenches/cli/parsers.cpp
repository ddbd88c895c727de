#include "testbenches/cli/parsers.h"

#include <fmt/core.h>

#include <cerrno>

#include "models/base/text.h"
#include "testbenches/cosim/contracts/contract.h"
#include "traces/training/training.h"

namespace inflight {
namespace {

void add_simulation_options(CLI::App& command, SimulationArguments& arguments) {
  add_setting_options(command, arguments);
  add_value(command, "--seed", "N", arguments.seed, "For all that is random")
      ->capture_default_str();
  command.add_flag(
      "--counters", arguments.counters,
      "Show the counters, with each lane's occupancy and stalls, and packet latencies");
  command.add_flag("--latencies", arguments.latencies,
                   "Show packet latencies, and an Ethernet switch's queue depths");
  command.add_flag("--payload", arguments.payload, "Carry real data and check every element");
  CLI::Option* rtl = add_value(command, "--rtl", "BLOCK[@INSTANCE][:shadow|:drive|:model]",
                               arguments.rtl.selections,
                               "Co-simulate the RTL of " + join(block_names()) +
                                   " or all; in shadow unless told; repeatable");
  for (CLI::Option* option : add_rtl_options(command, arguments.rtl)) option->needs(rtl);
  add_value(command, "--record", "DIR", arguments.rtl.record_folder,
            "Write each RTL instance's stimulus and expected results here")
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
  add_value(command, "--out", "DIR", arguments.out,
            "Write the result here, and all that 'inflight report' needs");
  command.add_flag("--json", arguments.json, "Print the result as JSON");
}

void add_algorithm_option(CLI::App& command, std::string& algorithm) {
  command
      .add_option(
          "--algo", algorithm,
          "auto, ring, tree, sharp, collnet_chain, collnet_direct, nvls, nvls_tree or pairwise")
      ->capture_default_str();
}

void add_shorthand(CLI::App& command, SettingArguments& arguments, const std::string& flag,
                   const std::string& type, const std::string& meaning) {
  std::string key = "replay." + flag.substr(2);
  std::replace(key.begin(), key.end(), '-', '_');
  command
      .add_option_function<std::string>(
          flag,
          [&arguments, flag, key](const std::string& value) {
            arguments.shorthands.push_back({flag, key, value});
          },
          meaning)
      ->type_name(type)
      ->group("Short for --set replay.*");
}

}  // namespace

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
  command->add_option("-f,--stepfactor", arguments.factor, "From one size to the next")
      ->check(CLI::Range(2, 1 << 20))
      ->capture_default_str();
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
  command->add_option("--background-sl", arguments.background_level, "Their service level")
      ->check(CLI::Range(0, 15))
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
  command->add_option("-n,--iters", arguments.iterations, "Messages or round trips for each size")
      ->check(CLI::Range(1, 100000000));
  command
      ->add_option("-t,--tx-depth", arguments.tx_depth,
                   "Messages outstanding on a queue pair; 128 unless told")
      ->check(CLI::Range(1, 1000000));
  command->add_option("-q,--qp", arguments.queue_pairs, "Queue pairs; 1 unless told")
      ->check(CLI::Range(1, 1 << 18));
  command
      ->add_option("-l,--post_list", arguments.post_list,
                   "Work requests posted in one call; 1 unless told")
      ->check(CLI::Range(1, 1000000));
  command->add_option("-c,--connection", arguments.connection, "RC, or for a send, UD")
      ->capture_default_str();
  command->add_option("-S,--sl", arguments.service_level, "Service level")
      ->check(CLI::Range(0, 15));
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
  command
      ->add_option("--senders", arguments.senders,
                   "Of an incast, from the first HCA on; all unless told")
      ->check(CLI::Range(1, 49151));
  command->add_option("--sl", arguments.service_level, "Service level")->check(CLI::Range(0, 15));
  add_value(*command, "--flow", "FROM:TO[:SL]", arguments.flows,
            "One more flow between two HCAs; repeatable");
  add_simulation_options(*command, arguments);
  return command;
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
