#include <fmt/core.h>

#include "testbenches/cli/archive.h"
#include "testbenches/cli/collective_parts.h"
#include "testbenches/cli/table.h"
#include "testbenches/output/timeline.h"
#include "testbenches/run/collective_sweep.h"
#include "testbenches/run/simulation.h"

namespace inflight {
namespace {

constexpr Bytes kDefaultSize = 32 * kMiB;
constexpr Bytes kMaxSize = 1024 * kGiB;

bool has_root(CollectiveKind kind) {
  return kind == CollectiveKind::Broadcast || kind == CollectiveKind::Reduce;
}

std::optional<Bytes> read_size(const std::string& flag, const std::optional<std::string>& text) {
  if (!text) return {};
  const Bytes size = from_flag(flag, [&] { return parse_message_size(*text); });
  if (size > kMaxSize) {
    throw InputError(
        fmt::format("{}: {} is too large; the limit is {}", flag, *text, readable_bytes(kMaxSize)));
  }
  return size;
}

std::vector<Bytes> sizes_of(const CollectiveArguments& arguments, Bytes usual) {
  const std::optional<Bytes> smallest = read_size("-b", arguments.smallest);
  const std::optional<Bytes> largest = read_size("-e", arguments.largest);
  const Bytes first = smallest.value_or(largest.value_or(usual));
  const Bytes last = largest.value_or(first);
  if (first > last) {
    throw InputError(fmt::format("-b {} is larger than -e {}; swap them", *arguments.smallest,
                                 *arguments.largest));
  }
  std::vector<Bytes> sizes;
  for (Bytes size = first; size <= last; size = std::max<Bytes>(size * arguments.factor, 1)) {
    sizes.push_back(size);
  }
  return sizes;
}

Collective collective_of(const CollectiveArguments& arguments,
                         const std::optional<UserTensors>& tensors) {
  Collective collective;
  collective.kind = parse_collective_kind(arguments.kind);
  if (arguments.type) {
    collective.type = from_flag("--dtype", [&] { return parse_data_type(*arguments.type); });
  } else if (tensors) {
    if (!tensors->type())
      throw InputError("--tensors holds raw bits; say what they are with --dtype");
    collective.type = *tensors->type();
  }
  if (arguments.operation) {
    const ReduceOp op = from_flag("--op", [&] { return parse_reduce_op(*arguments.operation); });
    if (reduces(collective.kind)) collective.op = op;
  }
  if (!applies_to(collective.op, collective.type)) {
    throw InputError(fmt::format("--op {} is only for integers; add --dtype int32 or another",
                                 name_of(collective.op)));
  }
  if (arguments.root && !has_root(collective.kind)) {
    throw InputError(fmt::format("--root: {} has none; leave it out", name_of(collective.kind)));
  }
  collective.root = arguments.root.value_or(0);
  return collective;
}

std::optional<TrafficOptions> background_of(const CollectiveArguments& arguments) {
  if (!arguments.background) return {};
  TrafficOptions options;
  const bool is_incast =
      from_flag("--background", [&] {
        return choose("pattern", *arguments.background, {"permutation", "incast"});
      }) == 1;
  options.pattern =
      is_incast ? TrafficOptions::Pattern::Incast : TrafficOptions::Pattern::Permutation;
  options.service_level = static_cast<std::uint8_t>(arguments.background_level);
  options.load =
      from_flag("--background-load", [&] { return parse_load(arguments.background_load); });
  return options;
}

std::string how_it_ran(const CallRecord& record) {
  if (record.algorithm == "none") return record.algorithm;
  return fmt::format("{} {} x{}", record.algorithm,
                     record.tree.empty() ? name_of(record.tuning.protocol) : record.tree,
                     record.tuning.channels);
}

Outcome describe(const std::vector<SweepRow>& sweep, const Collective& collective,
                 const std::string& asked, bool payload) {
  const CollectiveKind kind = collective.kind;
  const DataType type = collective.type;
  Table table("rrrrrrrrrl");
  table.add_heading(
      {"size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "algorithm"});
  table.add_heading(
      {"(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(x channels)"});
  json::array rows;
  Outcome outcome;
  for (const SweepRow& row : sweep) {
    table.add_row(
        {std::to_string(row.bytes), std::to_string(row.count), std::string(name_of(type)),
         std::string(reduces(kind) ? name_of(collective.op) : "none"),
         std::to_string(has_root(kind) ? collective.root : -1),
         fmt::format("{:.2f}", to_nanoseconds(row.time) / 1000),
         fmt::format("{:.2f}", row.algorithm_gbytes), fmt::format("{:.2f}", row.bus_gbytes),
         payload ? std::to_string(row.record.score.payload.wrong) : "N/A", how_it_ran(row.record)});
    json::object item{{"bytes", row.bytes},
                      {"time_ns", to_nanoseconds(row.time)},
                      {"algbw_GBps", row.algorithm_gbytes},
                      {"busbw_GBps", row.bus_gbytes}};
    add_call_fields(row.record, asked, item);
    rows.push_back(std::move(item));
    outcome.end += row.end;
    outcome.payload.add(row.record.score.payload);
    outcome.payload.add(row.background_payload);
  }
  outcome.fields["kind"] = name_of(kind);
  outcome.fields["dtype"] = name_of(type);
  if (reduces(kind)) outcome.fields["op"] = name_of(collective.op);
  outcome.fields["rows"] = std::move(rows);
  outcome.text = fmt::format("# {}\n{}", name_of(kind), table.text());
  return outcome;
}

void add_means(const std::vector<SweepRow>& rows, Outcome& outcome) {
  double bus_total = 0;
  double background_bits = 0;
  double time = 0;
  for (const SweepRow& row : rows) {
    bus_total += row.bus_gbytes;
    background_bits += row.background_gbits * to_nanoseconds(row.time);
    time += to_nanoseconds(row.time);
  }
  outcome.text += fmt::format("# Avg bus bandwidth: {:.2f} GB/s\n",
                              bus_total / static_cast<double>(rows.size()));
  if (rows.back().background_flows == 0) return;
  const double rate = time > 0 ? background_bits / time : 0;
  outcome.fields["background_Gbps"] = rate;
  outcome.text += fmt::format("# Background: {} of {:.2f} Gb/s on average\n",
                              counted(rows.back().background_flows, "flow"), rate);
}

/// All that the summary looks at.
ReplayResult as_one_replay(const std::vector<SweepRow>& rows) {
  ReplayResult all;
  for (const SweepRow& row : rows) {
    all.nvlink_bytes += row.nvlink_bytes;
    all.collectives.push_back(row.record);
    add_score(row.record.score, all.score);
  }
  return all;
}

}  // namespace

void archive_fields(Archive& archive, SweepRow& row) {
  archive(row.bytes, row.count, row.time, row.algorithm_gbytes, row.bus_gbytes, row.end,
          row.nvlink_bytes, row.background_flows, row.background_gbits, row.background_payload);
  CallRecord& call = row.record;
  archive(call.kind, call.algorithm, call.tuning, call.tree, call.widens, call.bytes,
          call.fallback);
  archive(call.score.payload, call.score.checksum, call.score.error, call.score.ring_error);
}

ExitCode collective_command(const CollectiveArguments& arguments) {
  std::optional<UserTensors> tensors;
  if (arguments.tensors) tensors.emplace(*arguments.tensors);
  const Collective collective = collective_of(arguments, tensors);
  Bytes usual = kDefaultSize;
  if (tensors) {
    usual = tensors->elements() * element_size(collective.type, collective.op) *
            (collective.kind == CollectiveKind::AllGather ? tensors->members() : 1);
  }
  std::vector<Bytes> sizes = sizes_of(arguments, usual);
  const std::optional<TrafficOptions> background = background_of(arguments);
  Session session("collective", arguments.simulation);
  const std::string algorithm = session.algorithm_named(arguments.algorithm);
  if (tensors) session.carry_payload();
  session.warn_without({Feature::Compute}, "nothing computes here");
  if (arguments.operation && !reduces(collective.kind))
    session.warn(
        {fmt::format("--op has no effect, since {} reduces nothing", name_of(collective.kind))});
  if (collective.kind == CollectiveKind::Barrier) {
    if (arguments.smallest || arguments.largest) session.warn({"a barrier has no size to sweep"});
    sizes = {0};
  }

  std::vector<SweepRow> rows;
  ReplayOptions options;
  TimedCollective last;
  SizeSeries series;
  series.sizes = sizes;
  series.measure = [&](Simulation& simulation, Bytes size) {
    options = session.replay_options(algorithm);
    options.tensors = tensors;
    const int ranks = Gpus(simulation.fabric(), options.gpu).count();
    if (collective.root < 0 || collective.root >= ranks)
      throw InputError(fmt::format("--root {}: the ranks are 0 to {}", collective.root, ranks - 1));
    last = time_collective(simulation, collective, size, options, background);
    rows.push_back(last.row);
    if (session.timeline() != nullptr)
      session.timeline()->add_ranks("", last.workload, last.replay);
  };
  series.archive_rows = [&](Archive& archive) { archive(rows); };
  series.describe_rows = [&] {
    return describe(rows, collective, algorithm, arguments.simulation.payload || tensors);
  };
  series.complete = [&](Simulation& simulation, Outcome& outcome) {
    const ReplayResult all = as_one_replay(rows);
    session.warn_of_unused(all.collectives, algorithm);
    options.start = background ? BackgroundTraffic::kLead : 0;
    outcome.activity = activity_of({last.replay}, {options});
    if (background) outcome.activity->communicating = outcome.activity->of_one_rank = last.row.end;
    add_means(rows, outcome);
    add_replay_summary(all, simulation, outcome, session.earlier_totals());
  };
  return session.simulate(tensors ? std::optional(tensors->members()) : std::nullopt, series);
}

}  // namespace inflight
