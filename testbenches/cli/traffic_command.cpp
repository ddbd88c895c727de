#include <fmt/core.h>

#include <algorithm>

#include "models/transport/work_request.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/run/traffic.h"

namespace inflight {
namespace {

using Pattern = TrafficOptions::Pattern;

constexpr Time kDefaultDuration = 500 * kMicrosecond;
constexpr Time kMaxDuration = 1000 * kSecond;
constexpr Bytes kMaxSize = 1024 * kGiB;

constexpr std::size_t kMaxFlowsShown = 16;

const std::vector<std::string>& pattern_names() {
  static const std::vector<std::string> names{"uniform", "permutation", "incast", "multicast",
                                              "flows"};
  return names;
}

Bytes read_size(const std::string& flag, const std::string& text, Bytes largest) {
  const Bytes size = from_flag(flag, [&] { return parse_message_size(text); });
  if (size < 1 || size > largest) {
    throw InputError(
        fmt::format("{}: {} is outside 1 B to {}", flag, text, readable_bytes(largest)));
  }
  return size;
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

void read_length(const TrafficArguments& arguments, TrafficOptions& options) {
  if (arguments.size) {
    options.size = read_size("--size", *arguments.size, kMaxSize);
    return;
  }
  const auto read_time = [](const std::string& flag, const std::optional<std::string>& text,
                            Time otherwise) {
    return text ? from_flag(flag, [&] { return parse_quantity(*text, Unit::Duration); })
                : otherwise;
  };
  options.duration = read_time("--duration", arguments.duration, kDefaultDuration);
  options.warm_up = read_time("--warmup", arguments.warm_up, options.duration / 5);
  if (options.duration <= options.warm_up || options.duration > kMaxDuration) {
    throw InputError(
        fmt::format("--duration: {} must be longer than the warm-up of {}, and at most {}",
                    readable_time(options.duration), readable_time(options.warm_up),
                    readable_time(kMaxDuration)));
  }
}

bool has_datagrams(const TrafficOptions& options) {
  return options.pattern == Pattern::Uniform || options.pattern == Pattern::Multicast;
}

bool has_flows(const TrafficOptions& options) {
  return !has_datagrams(options) || !options.flows.empty();
}

TrafficOptions options_of(const TrafficArguments& arguments) {
  TrafficOptions options;
  options.pattern = static_cast<Pattern>(choose("pattern", arguments.pattern, pattern_names()));
  options.senders = arguments.senders;
  options.service_level = static_cast<std::uint8_t>(arguments.service_level);
  for (const std::string& text : arguments.flows) {
    options.flows.push_back(
        from_flag("--flow " + text, [&] { return read_flow(text, arguments.service_level); }));
  }
  if (options.pattern == Pattern::Flows && options.flows.empty())
    throw InputError("traffic flows needs a --flow FROM:TO");
  if (options.senders && options.pattern != Pattern::Incast)
    throw InputError("--senders is only for incast; leave it out");
  options.load = from_flag("--load", [&] { return parse_load(arguments.load); });
  if (arguments.message) options.message = read_size("--message", *arguments.message, kMaxMessage);
  if (arguments.window) {
    if (!has_flows(options))
      throw InputError("--window: datagrams are never acknowledged; leave it out");
    options.window = read_size("--window", *arguments.window, kMaxMessage);
  }
  read_length(arguments, options);
  return options;
}

std::string flows_text(const TrafficResult& result) {
  Table table("rrrrrr");
  table.add_heading({"from", "to", "SL", "delivered", "last at", "Gb/s"});
  // The flows that were named one by one stand last.
  const std::size_t hidden = result.flows.size() - std::min(result.flows.size(), kMaxFlowsShown);
  for (std::size_t index = hidden; index < result.flows.size(); ++index) {
    const FlowResult& each = result.flows[index];
    table.add_row({std::to_string(each.flow.source), std::to_string(each.flow.destination),
                   std::to_string(each.flow.service_level), readable_bytes(each.bytes),
                   readable_time(each.end), fmt::format("{:.2f}", each.gbits_per_second)});
  }
  const auto [slowest, fastest] = std::minmax_element(
      result.flows.begin(), result.flows.end(), [](const FlowResult& a, const FlowResult& b) {
        return a.gbits_per_second < b.gbits_per_second;
      });
  return fmt::format(
      "{}{}Flows: {:.2f} to {:.2f} Gb/s of payload, {:.2f} on average, fairness {:.4f} (Jain's "
      "index)\n",
      table.text(), hidden == 0 ? "" : fmt::format("# and {} more, which --json lists\n", hidden),
      slowest->gbits_per_second, fastest->gbits_per_second, result.mean_rate(), result.fairness());
}

std::vector<std::string> doubts(const TrafficResult& result, const TrafficOptions& options) {
  constexpr std::int64_t kMinWrites = 4;
  constexpr std::int64_t kMinDatagrams = 100;
  if (options.size) return {};
  std::vector<std::string> lines;
  const auto rough =
      std::count_if(result.flows.begin(), result.flows.end(),
                    [](const FlowResult& flow) { return flow.writes_measured < kMinWrites; });
  if (rough > 0) {
    lines.push_back(
        fmt::format("{} delivered fewer than {} writes in the measured time, too few for a rate; "
                    "raise --duration or lower --message",
                    counted(rough, "flow"), kMinWrites));
  }
  if (has_datagrams(options) && result.datagrams_sent < kMinDatagrams) {
    lines.push_back(fmt::format("the run sent {}, too few for a throughput; raise --duration",
                                counted(result.datagrams_sent, "datagram")));
  }
  return lines;
}

Outcome describe(const TrafficResult& result, const TrafficOptions& options) {
  const std::string& pattern = pattern_names()[static_cast<std::size_t>(options.pattern)];
  Outcome outcome{result.end, result.payload, {}, {}};
  outcome.fields["pattern"] = pattern;
  outcome.fields["load"] = options.load;
  if (!options.size) outcome.fields["duration_ns"] = to_nanoseconds(options.duration);
  outcome.fields["throughput"] = result.throughput;
  outcome.text = fmt::format(
      "# {} at load {}, {}\n", pattern, options.load,
      options.size ? readable_bytes(*options.size) + " from each source"
                   : fmt::format("measured from {} to {}", readable_time(options.warm_up),
                                 readable_time(options.duration)));
  if (!result.flows.empty()) {
    json::array flows;
    for (const FlowResult& each : result.flows) {
      flows.push_back({{"from", each.flow.source},
                       {"to", each.flow.destination},
                       {"sl", each.flow.service_level},
                       {"bytes", each.bytes},
                       {"end_ns", to_nanoseconds(each.end)},
                       {"goodput_Gbps", each.gbits_per_second}});
    }
    outcome.fields["flows"] = std::move(flows);
    outcome.fields["mean_goodput_Gbps"] = result.mean_rate();
    outcome.fields["fairness"] = result.fairness();
    outcome.text += flows_text(result);
  }
  if (has_datagrams(options)) {
    outcome.fields["datagrams"] = {{"sent", result.datagrams_sent},
                                   {"received", result.datagrams_received},
                                   {"repeated", result.datagrams_repeated}};
    outcome.text += fmt::format(
        "Datagrams: {} sent, {} received{}\n", result.datagrams_sent, result.datagrams_received,
        result.datagrams_repeated == 0 ? ""
                                       : fmt::format(", and {} again", result.datagrams_repeated));
  }
  outcome.text += fmt::format("Throughput: {:.4f} of the receivers' links\nLast completion: {}\n",
                              result.throughput, readable_time(result.end));
  return outcome;
}

}  // namespace

ExitCode traffic_command(const TrafficArguments& arguments) {
  const TrafficOptions options = options_of(arguments);
  Session session("traffic", arguments.simulation);
  session.keep_latencies();
  session.warn_without({Feature::Collectives, Feature::GpuMemory}, "traffic runs no collective");
  session.warn_without({Feature::HostCpu}, "no CPU limits traffic's sources");
  if (!has_flows(options))
    session.warn_without({Feature::Acknowledgements}, "datagrams are never acknowledged");
  return session.simulate({}, [&](Simulation& simulation) {
    const TrafficResult result = run_traffic(simulation, options);
    session.warn(doubts(result, options));
    Outcome outcome = describe(result, options);
    outcome.activity = Activity{result.end, result.end, options.load};
    return outcome;
  });
}

}  // namespace inflight
