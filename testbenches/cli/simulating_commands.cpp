// From the flags of run, collective, perftest and traffic to a Scenario.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "testbenches/cli/declared_files.h"
#include "testbenches/cli/scenario_flags.h"
#include "testbenches/cli/simulate.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/interrupts.h"
#include "testbenches/system/shell_words.h"

namespace inflight {
namespace {

Scenario base_scenario(const SimulationArguments& arguments) {
  const std::uint64_t seed = parse_seed(arguments.seed);
  Scenario scenario = scenario_of(arguments);
  scenario.seed = seed;
  scenario.payload = arguments.payload;
  scenario.exact = arguments.exact;
  scenario.recording.counters = arguments.counters;
  scenario.recording.latencies = arguments.latencies;
  scenario.rtl = arguments.rtl;
  scenario.rtl.mismatch_folder = arguments.out;
  if (scenario.limits.wall_time > 0) enforce_wall_time(scenario.limits.wall_time);
  return scenario;
}

double read_load(const std::string& flag, const std::string& text) {
  const double load = from_flag(flag, parse_ratio, text);
  if (load < kMinLoad || load > 1)
    throw InputError(fmt::format("{}: {} is outside {} to 1", flag, text, kMinLoad));
  return load;
}

std::optional<Bytes> read_collective_size(const std::string& flag,
                                          const std::optional<std::string>& text) {
  if (!text) return {};
  const Bytes size = from_flag(flag, parse_message_size, *text);
  if (size <= kMaxBenchmarkSize) return size;
  throw InputError(fmt::format("{}: {} is too large; the limit is {}", flag, *text,
                               readable_bytes(kMaxBenchmarkSize)));
}

std::vector<Bytes> sizes_of(const CollectiveArguments& arguments) {
  const std::optional<Bytes> smallest = read_collective_size("-b", arguments.smallest);
  const std::optional<Bytes> largest = read_collective_size("-e", arguments.largest);
  if (!smallest && !largest) return {};
  const Bytes first = smallest.value_or(largest.value_or(0));
  const Bytes last = largest.value_or(first);
  if (first > last) {
    throw InputError(fmt::format("-b {} is larger than -e {}; swap them", *arguments.smallest,
                                 *arguments.largest));
  }
  std::vector<Bytes> sizes;
  for (Bytes size = first; size <= last; size = std::max<Bytes>(size * arguments.factor, 1))
    sizes.push_back(size);
  return sizes;
}

CollectiveSweep sweep_of(const CollectiveArguments& arguments) {
  CollectiveSweep sweep;
  if (arguments.tensors) sweep.tensors.emplace(*arguments.tensors);
  sweep.kind = parse_collective_kind(arguments.kind);
  if (arguments.type) sweep.type = from_flag("--dtype", parse_data_type, *arguments.type);
  if (arguments.operation) sweep.op = from_flag("--op", parse_reduce_op, *arguments.operation);
  sweep.root = arguments.root;
  sweep.iterations = arguments.iterations;
  sweep.warm_ups = arguments.warm_ups;
  sweep.sizes = sizes_of(arguments);
  if (const auto& pattern = arguments.background) {
    const std::size_t chosen =
        from_flag("--background", choose, "pattern", *pattern, Strings{"permutation", "incast"});
    TrafficOptions& flows = sweep.background.emplace();
    flows.pattern =
        chosen == 1 ? TrafficOptions::Pattern::Incast : TrafficOptions::Pattern::Permutation;
    flows.service_level = static_cast<std::uint8_t>(arguments.background_level);
    flows.load = read_load("--background-load", arguments.background_load);
  }
  return sweep;
}

PerftestOptions perftest_of(const PerftestArguments& arguments, Bytes mtu) {
  PerftestOptions options = perftest_named(arguments.test);
  options.datagrams =
      from_flag("-c", choose, "connection", arguments.connection, Strings{"rc", "ud"}) == 1;
  if (options.times_latency &&
      (arguments.tx_depth || arguments.queue_pairs || arguments.post_list)) {
    throw InputError(
        "--tx-depth, --qp and --post_list: a latency test has one message in flight; leave them "
        "out");
  }
  options.bidirectional = arguments.bidirectional;
  options.on_gpu = arguments.on_gpu;
  options.gpu_sides = static_cast<PerftestOptions::Sides>(from_flag(
      "--cuda_side", choose, "side", arguments.gpu_side, Strings{"client", "server", "both"}));
  options.service_level = static_cast<std::uint8_t>(arguments.service_level);
  options.iterations = arguments.iterations;
  options.tx_depth = arguments.tx_depth.value_or(options.tx_depth);
  options.queue_pairs = arguments.queue_pairs.value_or(1);
  options.post_list = arguments.post_list.value_or(1);
  if (arguments.size) options.sizes = {from_flag("-s", parse_message_size, *arguments.size)};
  if (arguments.all_sizes && options.verb != Verb::FetchAdd) {
    for (Bytes size = 2; size <= (options.datagrams ? mtu : 8 * kMiB); size *= 2)
      options.sizes.push_back(size);
  }
  return options;
}

std::optional<Bytes> read_traffic_size(const std::string& flag,
                                       const std::optional<std::string>& text, Bytes largest) {
  if (!text) return {};
  const Bytes size = from_flag(flag, parse_message_size, *text);
  if (size >= 1 && size <= largest) return size;
  throw InputError(
      fmt::format("{}: {} is outside 1 B to {}", flag, *text, readable_bytes(largest)));
}

FlowSpec read_flow(const std::string& text, int service_level) {
  std::vector<std::int64_t> numbers;
  for (const std::string& part : split(text, ":"))
    numbers.push_back(parse_quantity(part, Unit::Count));
  if (numbers.size() == 2) numbers.push_back(service_level);
  if (numbers.size() != 3 || numbers[0] == numbers[1] ||
      std::max(numbers[0], numbers[1]) >= kFirstMulticastLid || numbers[2] >= kServiceLevels) {
    throw InputError(
        "write FROM:TO or FROM:TO:SL, with two different HCAs and a service level of 0 to 15");
  }
  return {static_cast<int>(numbers[0]), static_cast<int>(numbers[1]),
          static_cast<std::uint8_t>(numbers[2])};
}

TrafficOptions traffic_of(const TrafficArguments& arguments) {
  TrafficOptions options;
  options.pattern =
      static_cast<TrafficOptions::Pattern>(choose("pattern", arguments.pattern, pattern_names()));
  options.senders = arguments.senders;
  options.service_level = static_cast<std::uint8_t>(arguments.service_level);
  for (const std::string& text : arguments.flows)
    options.flows.push_back(from_flag("--flow " + text, read_flow, text, arguments.service_level));
  options.load = read_load("--load", arguments.load);
  options.message = read_traffic_size("--message", arguments.message, kMaxMessage);
  options.window = read_traffic_size("--window", arguments.window, kMaxMessage);
  options.size = read_traffic_size("--size", arguments.size, kMaxBenchmarkSize);
  if (options.size) return options;
  const auto read_time = [](const std::string& flag, const std::optional<std::string>& text,
                            Time otherwise) {
    return text ? from_flag(flag, parse_quantity, *text, Unit::Duration) : otherwise;
  };
  options.duration = read_time("--duration", arguments.duration, 500 * kMicrosecond);
  options.warm_up = read_time("--warmup", arguments.warm_up, options.duration / 5);
  return options;
}

}  // namespace

ExitCode run_command(const RunArguments& arguments) {
  Scenario scenario = base_scenario(arguments);
  if (!arguments.jobs && arguments.trace.empty() && arguments.model.empty())
    throw InputError("run needs --trace PATH, --model NAME or --jobs FILE");
  scenario.use_algorithm(arguments.algorithm);
  if (arguments.jobs) {
    scenario.workload = read_jobs_file(*arguments.jobs, scenario);
    for (const Job& job : std::get<JobSet>(scenario.workload).jobs) {
      protect_inputs_at(job.path, fmt::format("job '{}'", job.name));
      protect_paths_in(job.settings);
    }
  } else if (arguments.model.empty()) {
    scenario.workload = TraceFile{arguments.trace};
  } else {
    scenario.workload = TrainingStep{arguments.model};
  }
  // Reading a trace can take long, and an earlier result must not pass for this one's meanwhile.
  begin_result();
  return simulate(std::move(scenario), arguments, arguments.lists_calls);
}

ExitCode collective_command(const CollectiveArguments& arguments) {
  CollectiveSweep sweep = sweep_of(arguments);
  Scenario scenario = base_scenario(arguments);
  scenario.use_algorithm(arguments.algorithm);
  scenario.workload = std::move(sweep);
  return simulate(std::move(scenario), arguments);
}

ExitCode perftest_command(const PerftestArguments& arguments) {
  Scenario scenario = base_scenario(arguments);
  scenario.workload = perftest_of(arguments, scenario.fabric.link.mtu);
  return simulate(std::move(scenario), arguments);
}

ExitCode traffic_command(const TrafficArguments& arguments) {
  Scenario scenario = base_scenario(arguments);
  scenario.workload = traffic_of(arguments);
  return simulate(std::move(scenario), arguments);
}

}  // namespace inflight
