#include <fmt/core.h>

#include <array>

#include "testbenches/cli/archive.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/run/perftest.h"

namespace inflight {
namespace {

constexpr Bytes kAtomicBytes = 8;

/// Each verb's bandwidth test, then its latency test.
const std::vector<std::string>& test_names() {
  static const std::vector<std::string> names{"write_bw", "write_lat", "send_bw",   "send_lat",
                                              "read_bw",  "read_lat",  "atomic_bw", "atomic_lat"};
  return names;
}

std::vector<Bytes> sizes_of(const PerftestArguments& arguments, const PerftestOptions& options,
                            Bytes mtu) {
  std::vector<Bytes> sizes;
  if (arguments.size)
    sizes = {from_flag("-s", [&] { return parse_message_size(*arguments.size); })};
  if (options.verb == Verb::FetchAdd) {
    if (arguments.size && sizes[0] != kAtomicBytes)
      throw InputError("-s: an atomic has 8 bytes; leave it out");
    return {kAtomicBytes};
  }
  for (Bytes size = 2; arguments.all_sizes && size <= (options.datagrams ? mtu : 8 * kMiB);
       size *= 2)
    sizes.push_back(size);
  if (sizes.empty()) sizes = {options.times_latency ? 2 : options.datagrams ? mtu : 64 * kKiB};
  return sizes;
}

PerftestOptions options_of(const PerftestArguments& arguments, std::size_t test, Bytes mtu) {
  PerftestOptions options;
  options.verb = std::array{Verb::Write, Verb::Send, Verb::Read, Verb::FetchAdd}[test / 2];
  options.times_latency = test % 2 == 1;
  options.datagrams = from_flag("-c", [&] {
                        return choose("connection", arguments.connection, {"rc", "ud"});
                      }) == 1;
  if (options.datagrams && options.verb != Verb::Send)
    throw InputError("-c UD: a datagram can only be a send; use send_bw or send_lat");
  if (options.times_latency &&
      (arguments.tx_depth || arguments.queue_pairs || arguments.post_list)) {
    throw InputError(
        "--tx-depth, --qp and --post_list: a latency test has one message in flight; leave them "
        "out");
  }
  if (arguments.bidirectional && (options.times_latency || options.verb == Verb::FetchAdd))
    throw InputError("--bidirectional: it is for write_bw, send_bw and read_bw; leave it out");
  options.bidirectional = arguments.bidirectional;
  options.on_gpu = arguments.on_gpu;
  options.gpu_sides = static_cast<PerftestOptions::Sides>(from_flag("--cuda_side", [&] {
    return choose("side", arguments.gpu_side, {"client", "server", "both"});
  }));
  options.service_level = static_cast<std::uint8_t>(arguments.service_level);
  options.iterations = arguments.iterations;
  options.tx_depth = arguments.tx_depth.value_or(options.tx_depth);
  options.queue_pairs = arguments.queue_pairs.value_or(1);
  options.post_list = arguments.post_list.value_or(1);
  if (options.post_list > options.tx_depth) {
    throw InputError(fmt::format("--post_list {} does not fit a queue of {}; raise --tx-depth",
                                 options.post_list, options.tx_depth));
  }
  options.sizes = sizes_of(arguments, options, mtu);
  return options;
}

std::string microseconds(double nanoseconds) { return fmt::format("{:.3f}", nanoseconds / 1000); }

std::string_view memory_of(const PerftestOptions& options) {
  constexpr std::array<std::string_view, 3> kBySides{
      "the client's GPU and the server's host", "the client's host and the server's GPU", "GPU"};
  return options.on_gpu ? kBySides[static_cast<std::size_t>(options.gpu_sides)] : "host";
}

Outcome describe(const PerftestResult& result, const PerftestOptions& options,
                 const std::string& name) {
  Table table("rrrrrrrr");
  if (options.times_latency) {
    table.add_heading({"bytes", "iterations", "t_min[usec]", "t_max[usec]", "t_typical[usec]",
                       "t_avg[usec]", "99%[usec]", "99.9%[usec]"});
  } else {
    table.add_heading({"bytes", "iterations", "BW average[Gb/sec]", "MsgRate[Mpps]"});
  }
  json::array rows;
  for (const PerftestRow& row : result.rows) {
    json::object item{
        {"bytes", row.bytes}, {"iterations", row.iterations}, {"time_ns", row.time_ns}};
    std::vector<std::string> cells{std::to_string(row.bytes), std::to_string(row.iterations)};
    if (options.times_latency) {
      item["p99_ns"] = row.p99_ns;
      item["p999_ns"] = row.p999_ns;
      for (const double time :
           {row.least_ns, row.most_ns, row.time_ns, row.mean_ns, row.p99_ns, row.p999_ns}) {
        cells.push_back(microseconds(time));
      }
    } else {
      item["bandwidth_Gbps"] = row.gbits_per_second();
      item["message_rate_Mpps"] = 1000 / row.time_ns;
      cells.push_back(fmt::format("{:.2f}", row.gbits_per_second()));
      cells.push_back(fmt::format("{:.6f}", 1000 / row.time_ns));
    }
    table.add_row(std::move(cells));
    rows.push_back(std::move(item));
  }
  Outcome outcome{result.end, result.payload, {}, {}};
  outcome.fields["test"] = name;
  outcome.fields["rows"] = std::move(rows);
  outcome.text = fmt::format(
      "# {} on {} in {} memory, from the first node to the last{}\n{}", name,
      counted(options.queue_pairs, options.datagrams ? "UD queue pair" : "RC queue pair"),
      memory_of(options), options.bidirectional ? " and back" : "", table.text());
  return outcome;
}

}  // namespace

ExitCode perftest_command(const PerftestArguments& arguments) {
  const std::size_t test = choose("test", arguments.test, test_names());
  Session session("perftest", arguments.simulation);
  const PerftestOptions options = options_of(arguments, test, session.scenario().fabric.link.mtu);
  session.warn_without({Feature::Collectives}, "perftest runs no collective");
  if (!options.on_gpu) session.warn_without({Feature::GpuMemory}, "--use_cuda is not given");

  PerftestResult all;
  SizeSeries series;
  series.sizes = options.sizes;
  series.measure = [&](Simulation& simulation, Bytes size) {
    PerftestOptions of_one_size = options;
    of_one_size.sizes = {size};
    const PerftestResult result = run_perftest(simulation, of_one_size);
    all.end += result.end;
    all.rows.push_back(result.rows.front());
    all.payload.add(result.payload);
  };
  series.archive_rows = [&](Archive& archive) { archive(all.end, all.rows, all.payload); };
  series.describe_rows = [&] { return describe(all, options, test_names()[test]); };
  return session.simulate({}, series);
}

}  // namespace inflight
