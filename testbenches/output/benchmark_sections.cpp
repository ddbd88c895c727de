// What the results of `collective`, `perftest` and `traffic` say, in their tools' own terms.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/output/sections.h"
#include "testbenches/output/table.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxFlowsShown = 16;

std::string how_it_ran(const CallRecord& record) {
  if (record.algorithm == "none") return record.algorithm;
  return fmt::format("{} {} x{}", record.algorithm,
                     record.tree.empty() ? name_of(record.tuning.protocol) : record.tree,
                     record.tuning.channels);
}

Section rows_section(const CollectiveResult& result, const Scenario& scenario) {
  const Collective& collective = result.collective;
  const CollectiveKind kind = collective.kind;
  const DataType type = collective.type;
  Table table("rrrrrrrrrl");
  table.add_heading(
      {"size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "algorithm"});
  table.add_heading(
      {"(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(x channels)"});
  json::array rows;
  Section section;
  for (const SweepRow& row : result.rows) {
    table.add_row({std::to_string(row.bytes), std::to_string(row.count), std::string(name_of(type)),
                   std::string(reduces(kind) ? name_of(collective.op) : "none"),
                   std::to_string(has_root(kind) ? collective.root : -1),
                   fmt::format("{:.2f}", to_nanoseconds(row.time) / 1000),
                   fmt::format("{:.2f}", row.algorithm_gbytes),
                   fmt::format("{:.2f}", row.bus_gbytes),
                   scenario.payload ? std::to_string(row.record.score.payload.wrong) : "N/A",
                   how_it_ran(row.record)});
    json::object item{{"bytes", row.bytes},
                      {"time_ns", to_nanoseconds(row.time)},
                      {"algbw_GBps", row.algorithm_gbytes},
                      {"busbw_GBps", row.bus_gbytes},
                      {"iterations", row.iterations},
                      {"counted_calls", row.counted_calls}};
    add_call_fields(row.record, scenario.algorithm, item);
    item["chunk_bytes"] = row.record.tuning.chunk;
    rows.push_back(std::move(item));
  }
  section.fields["kind"] = name_of(kind);
  section.fields["dtype"] = name_of(type);
  if (reduces(kind)) section.fields["op"] = name_of(collective.op);
  section.fields["rows"] = std::move(rows);
  section.text = fmt::format("# {}\n{}", name_of(kind), table.text());
  return section;
}

/// "5 calls up to 1 MiB, 1 call above", or "20 calls" if all rows have as many.
std::string calls_by_size(const std::vector<SweepRow>& rows, int SweepRow::*calls) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index + 1 < rows.size(); ++index) {
    if (rows[index].*calls == rows[index + 1].*calls) continue;
    parts.push_back(fmt::format("{} up to {}", counted(rows[index].*calls, "call"),
                                readable_bytes(rows[index].bytes)));
  }
  parts.push_back(counted(rows.back().*calls, "call") + (parts.empty() ? "" : " above"));
  return join(parts);
}

std::string calls_text(const std::vector<SweepRow>& rows, const CollectiveSweep& sweep) {
  std::string text = "# Timed: " + calls_by_size(rows, &SweepRow::iterations);
  if (!sweep.has_own_counts())
    text += fmt::format(", projected to -n {}", CollectiveSweep::kIterations);
  if (all_of(rows, [](const SweepRow& row) { return row.counted_calls == 1; }))
    return text + ". Counts are of one call.\n";
  return fmt::format("{}. Bytes by tier and payload are of one call, and other counts of {}.\n",
                     text, calls_by_size(rows, &SweepRow::counted_calls));
}

void add_means(const std::vector<SweepRow>& rows, Section& section) {
  double bus_total = 0;
  double background_bits = 0;
  double time = 0;
  for (const SweepRow& row : rows) {
    bus_total += row.bus_gbytes;
    background_bits += row.background_gbits * to_nanoseconds(row.time);
    time += to_nanoseconds(row.time);
  }
  section.text += fmt::format("# Avg bus bandwidth: {:.2f} GB/s\n",
                              bus_total / static_cast<double>(rows.size()));
  if (rows.back().background_flows == 0) return;
  const double rate = time > 0 ? background_bits / time : 0;
  section.fields["background_Gbps"] = rate;
  section.text += fmt::format("# Background: {} of {:.2f} Gb/s on average\n",
                              counted(rows.back().background_flows, "flow"), rate);
}

std::string microseconds(double nanoseconds) { return fmt::format("{:.3f}", nanoseconds / 1000); }

std::string_view memory_of(const PerftestOptions& options) {
  constexpr std::array<std::string_view, 3> kBySides{
      "the client's GPU and the server's host", "the client's host and the server's GPU", "GPU"};
  return options.on_gpu ? kBySides[static_cast<std::size_t>(options.gpu_sides)] : "host";
}

Section rows_section(const PerftestResult& result, const PerftestOptions& options) {
  const std::string name = name_of(options);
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
           {row.min_ns, row.max_ns, row.time_ns, row.mean_ns, row.p99_ns, row.p999_ns}) {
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
  Section section;
  section.fields["test"] = name;
  section.fields["rows"] = std::move(rows);
  section.text = fmt::format(
      "# {} on {} in {} memory, from the first node to the last{}\n{}", name,
      counted(options.queue_pairs, options.datagrams ? "UD queue pair" : "RC queue pair"),
      memory_of(options), options.bidirectional ? " and back" : "", table.text());
  return section;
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
  const auto [slowest, fastest] = std::minmax_element(result.flows.begin(), result.flows.end(),
                                                      by_key(&FlowResult::gbits_per_second));
  return fmt::format(
      "{}{}Flows: {:.2f} to {:.2f} Gb/s of payload, {:.2f} on average, fairness {:.4f} (Jain's "
      "index)\n",
      table.text(), hidden == 0 ? "" : fmt::format("# and {} more, which --json lists\n", hidden),
      slowest->gbits_per_second, fastest->gbits_per_second, result.mean_rate(), result.fairness());
}

Section traffic_section(const TrafficResult& result, const TrafficOptions& options) {
  const std::string pattern = pattern_names()[static_cast<std::size_t>(options.pattern)];
  Section section;
  section.fields["pattern"] = pattern;
  section.fields["load"] = options.load;
  if (!options.size) section.fields["duration_ns"] = to_nanoseconds(options.duration);
  section.fields["throughput"] = result.throughput;
  section.text = fmt::format(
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
    section.fields["flows"] = std::move(flows);
    section.fields["mean_goodput_Gbps"] = result.mean_rate();
    section.fields["fairness"] = result.fairness();
    section.text += flows_text(result);
  }
  if (options.has_datagrams()) {
    section.fields["datagrams"] = {{"sent", result.datagrams_sent},
                                   {"received", result.datagrams_received},
                                   {"repeated", result.datagrams_repeated}};
    section.text += fmt::format(
        "Datagrams: {} sent, {} received{}\n", result.datagrams_sent, result.datagrams_received,
        result.datagrams_repeated == 0 ? ""
                                       : fmt::format(", and {} again", result.datagrams_repeated));
  }
  section.text += fmt::format("Throughput: {:.4f} of the receivers' links\nLast completion: {}\n",
                              result.throughput, readable_time(result.end));
  return section;
}

/// Nothing if no size finished, and a remark if only some did.
template <class Measured, class Options>
Section finished_rows(const Measured& measured, const Options& options, std::size_t sizes) {
  if (measured.rows.empty()) return {};
  Section section = rows_section(measured, options);
  if (measured.rows.size() < sizes) {
    section.text +=
        fmt::format("# Partial: only {} of {} sizes finished\n", measured.rows.size(), sizes);
  }
  return section;
}

}  // namespace

Section benchmark_section(const Result& result) {
  const ScenarioWorkload& workload = result.scenario.workload;
  if (const auto* test = std::get_if<PerftestOptions>(&workload))
    return finished_rows(std::get<PerftestResult>(result.workload), *test, test->sizes.size());
  if (const auto* sweep = std::get_if<CollectiveSweep>(&workload)) {
    const auto& measured = std::get<CollectiveResult>(result.workload);
    Section section = finished_rows(measured, result.scenario, sweep->sizes.size());
    if (!result.time) return section;
    add_means(measured.rows, section);
    section.text += calls_text(measured.rows, *sweep);
    return section;
  }
  if (!result.time) return {};
  return traffic_section(std::get<TrafficResult>(result.workload),
                         std::get<TrafficOptions>(workload));
}

}  // namespace inflight
