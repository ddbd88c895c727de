#include "testbenches/output/result_output.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/link/drop_log.h"
#include "models/stats/latency_histogram.h"
#include "testbenches/analysis/verdict/line_rate.h"
#include "testbenches/cosim/coverage_file.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/output/sections.h"
#include "testbenches/output/table.h"

namespace inflight {
namespace {

Section opening_section(const Result& result) {
  constexpr std::array<const char*, 4> kCommands{"run", "collective", "perftest", "traffic"};
  const Scenario& scenario = result.scenario;
  return {
      {{"schema", kResultSchema},
       {"command", kCommands[result.workload.index()]},
       {"seed", scenario.seed},
       {"config", settings_json(scenario.settings)}},
      fmt::format("# {}: {}, seed {}\n", scenario.preset, result.plan.describe(), scenario.seed)};
}

Section packet_section(const Recordings& recordings) {
  if (recordings.packet.empty()) return {};
  Table table("llrr");
  table.add_heading({"place", "stage", "from (ns)", "takes (ns)"});
  json::array stages;
  for (const PacketStage& stage : recordings.packet_stages) {
    table.add_row({stage.place, stage.name, fmt::format("{:.1f}", to_nanoseconds(stage.start)),
                   fmt::format("{:.1f}", to_nanoseconds(stage.end - stage.start))});
    stages.push_back({{"place", stage.place},
                      {"stage", stage.name},
                      {"start_ns", to_nanoseconds(stage.start)},
                      {"end_ns", to_nanoseconds(stage.end)}});
  }
  return {{{"packet", {{"text", recordings.packet}, {"stages", std::move(stages)}}}},
          fmt::format("\n# Followed: {}\n{}\n", recordings.packet, table.text())};
}

Section payload_section(const Result& result) {
  const PayloadScore& score = result.payload;
  Section section{{{"payload", {{"checked", score.checked}, {"wrong", score.wrong}}}}};
  if (!result.scenario.payload) return section;
  section.text = fmt::format("# Payload: {} checked, {} wrong", counted(score.checked, "element"),
                             score.wrong);
  if (score.tolerated > 0) {
    section.fields["payload"].as_object()["tolerated"] = score.tolerated;
    section.text += fmt::format(", {} changed by the RTL's own rounding", score.tolerated);
  }
  section.text += "\n";
  return section;
}

Section latency_section(const Result& result) {
  const LatencyHistogram latencies(result.last_statistics()[kPacketLatencyNode]);
  if (latencies.count() == 0) return {};
  json::object figures{{"packets", latencies.count()},
                       {"mean_ns", to_nanoseconds(latencies.mean())}};
  std::vector<std::string> shown;
  const auto add = [&](double share, const char* field, const std::string& label) {
    figures[field] = to_nanoseconds(latencies.percentile(share));
    if (!label.empty()) shown.push_back(label + " " + readable_time(latencies.percentile(share)));
  };
  add(0, "min_ns", "least");
  add(0.5, "p50_ns", "median");
  add(0.9, "p90_ns", "");
  add(0.99, "p99_ns", "p99");
  add(0.999, "p999_ns", "p99.9");
  add(1, "max_ns", "most");
  return {{{"latency", std::move(figures)}}, "Packet latency: " + join(shown) + "\n"};
}

Section seed_section(const Result& result) {
  const std::vector<std::string>& chances = result.seed_dependence;
  return {{{"seed_dependence", array_of(chances)}},
          chances.empty() ? ""
                          : fmt::format("# This is one draw: the seed decided {}. 'inflight sweep' "
                                        "gives the mean of several seeds, and its interval\n",
                                        join(chances))};
}

/// The JSON has each flow's drops, and the text a line for each reason.
Section drops_section(const DropLog& log, const Topology& topology) {
  std::map<Lid, std::string> names;
  for (const Topology::Device& device : topology.devices) names[device.lid] = device.name;
  const auto name = [&](Lid lid) { return lid >= kFirstMulticastLid ? "multicast" : names[lid]; };
  json::array drops;
  std::map<DropReason, std::map<std::string, std::int64_t>> places;
  for (const auto& [key, count] : log.counts()) {
    drops.push_back({{"reason", name_of(key.reason)},
                     {"place", key.place},
                     {"from", name(key.source)},
                     {"to", name(key.destination)},
                     {"queue_pair", key.queue_pair},
                     {"lane", key.lane},
                     {"packets", count.packets},
                     {"first_ns", to_nanoseconds(count.first)},
                     {"last_ns", to_nanoseconds(count.last)}});
    places[key.reason][key.place] += count.packets;
  }
  Section section;
  section.fields["drops"] = std::move(drops);
  for (const auto& [reason, counts] : places) {
    std::int64_t total = 0;
    for (const auto& [place, packets] : counts) total += packets;
    const auto worst = max_by(counts, [](const auto& each) { return each.second; });
    section.text += fmt::format("#   {}, {}at {}: {}\n", total, counts.size() > 1 ? "most " : "",
                                worst->first, explain(reason));
  }
  return section;
}

/// The JSON has all Ethernet queues that were used, and the text the deepest.
Section queues_section(const Result& result) {
  Section section;
  json::array queues;
  for (const QueueDepth& depth : queue_depths(result.plan.topology, result.last_statistics())) {
    queues.push_back({{"port", depth.port},
                      {"priority", depth.priority},
                      {"mean_bytes", depth.mean},
                      {"p95_bytes", depth.p95},
                      {"peak_bytes", depth.peak}});
    if (!section.text.empty()) continue;
    section.text = fmt::format("Deepest queue: {} priority {}, with mean {}, p95 {}, most {}\n",
                               depth.port, depth.priority, readable_bytes(depth.mean),
                               readable_bytes(depth.p95), readable_bytes(depth.peak));
  }
  if (!queues.empty()) section.fields["queues"] = std::move(queues);
  return section;
}

Section counters_section(const Result& result) {
  Section section{{}, "# Counters, but for those at zero\n"};
  json::array instances;
  for (const CounterSet& set : result.summed_counters.empty()
                                   ? list_counters(result.plan, result.statistics)
                                   : result.summed_counters) {
    json::object instance{{"instance", set.instance}};
    std::string line;
    for (const auto& [name, value] : set.values) {
      instance[name] = value;
      if (value != 0 && result.scenario.recording.counters)
        line += fmt::format(" {}={}", name, value);
    }
    for (const auto& [name, bins] : set.histograms) instance[name] = array_of(bins);
    instances.push_back(std::move(instance));
    if (!line.empty()) section.text += fmt::format("{:<24}{}\n", set.instance, line);
  }
  section.fields["counters"] = std::move(instances);
  return section;
}

Section rtl_section(const std::vector<Tally>& tallies) {
  std::int64_t compared = 0;
  std::int64_t mismatches = 0;
  json::array blocks;
  std::string lines;
  for (const Tally& tally : tallies) {
    compared += tally.compared;
    mismatches += tally.mismatches;
    const std::int64_t p99 = tally.cycle_error_within(0.99);
    const std::int64_t most = tally.cycle_error_within(1);
    // A switch or a reducer has no model beside it that is timed.
    const bool is_timed = !is_device(tally.block);
    blocks.push_back({{"block", tally.block},
                      {"mode", name_of(tally.mode)},
                      {"instances", tally.instances},
                      {"compared", tally.compared},
                      {"cycle_error_p99", is_timed ? json::value(p99) : nullptr},
                      {"cycle_error_max", is_timed ? json::value(most) : nullptr},
                      {"rtl", tally.rtl},
                      {"cycles", tally.cycles},
                      {"cover", object_of(tally.cover)},
                      {"tolerated", tally.tolerated}});
    lines += fmt::format("#   {} in {} mode on {}: {} compared{}\n", tally.block,
                         name_of(tally.mode), counted(tally.instances, "instance"), tally.compared,
                         is_timed ? fmt::format("; cycle error p99 {}, most {}", p99, most) : "");
    if (tally.tolerated > 0)
      lines += fmt::format("#     {} of them differ within its tolerance\n", tally.tolerated);
  }
  return {{{"cosim",
            {{"compared", compared}, {"mismatches", mismatches}, {"blocks", std::move(blocks)}}}},
          tallies.empty() ? ""
                          : fmt::format("# RTL: {} transactions compared, {} mismatches\n{}",
                                        compared, mismatches, lines)};
}

/// What the fabric and the RTL counted, whatever the workload. `payload` is only text here, since
/// the text and the JSON have their sections in different orders.
json::object skipped_json(const Skipped& skipped) {
  return {{"share", skipped.share()}, {"late_calls", skipped.late_calls}};
}

Section counts_section(const Result& result, const Section& counters, const std::string& payload) {
  const Statistics& statistics = result.statistics;
  const DropLog drop_log(statistics[kDropsNode]);
  const std::int64_t hops = statistics.total(metric::kDataPacketsSent);
  const std::int64_t resent = statistics.total(metric::kRetransmitted);
  const std::int64_t pauses = statistics.total(metric::kPauseFramesSent);
  const Section totals{{{"totals",
                         {{"data_packet_hops", hops},
                          {"dropped_packets", drop_log.packets()},
                          {"retransmitted_packets", resent},
                          {"pause_frames", pauses}}},
                        {"skipped", skipped_json(result.skipped)}},
                       pauses > 0 ? "# " + counted(pauses, "PFC frame") + "\n" : ""};
  const Section latency = latency_section(result);
  const Section seed = seed_section(result);
  const Section queues = queues_section(result);
  const Section rtl = rtl_section(result.rtl);
  Section drops = drops_section(drop_log, result.plan.topology);
  if (drop_log.packets() + resent > 0) {
    drops.text.insert(0, fmt::format("# {} dropped, {} sent again\n",
                                     counted(drop_log.packets(), "packet"), resent));
  }

  Section all;
  for (const Section* each :
       std::array{&latency, &totals, &seed, &std::as_const(drops), &queues, &counters})
    all.append({each->fields});
  all.append(
      {area_section(estimate_area(result.plan.config, result.plan.topology, result.scenario.area))
           .fields});
  all.append({rtl.fields});
  all.text =
      latency.text + queues.text + totals.text + counters.text + drops.text + payload + seed.text +
      rtl.text +
      fmt::format("# Simulated {} in {:.2f} s of CPU time\n", counted(hops, "data-packet hop"),
                  host_usage(result.in_copies).cpu_seconds);
  if (const double share = result.skipped.share(); share > 0) {
    all.text += fmt::format(
        "# Skipped {:.1f}% of the work, as repeats of what was measured; --exact simulates it "
        "all\n",
        std::floor(1000 * share) / 10);
  } else if (result.skipped.late_calls > 0) {
    all.text += fmt::format(
        "# Nothing was skipped, but the simulation of {} began late, which can move the times; "
        "--exact avoids that\n",
        counted(result.skipped.late_calls, "call"));
  }
  return all;
}

/// All of a run that finished, after its opening.
Section finished_section(const Result& result, const OutputOptions& options,
                         const Section& counters) {
  Section all{{{"time_ns", to_nanoseconds(result.time.value_or(0))}}};
  const bool has_jobs = std::holds_alternative<JobsResult>(result.workload);
  all.append(has_jobs ? jobs_section(result, options) : benchmark_section(result));
  if (has_jobs || std::holds_alternative<CollectiveResult>(result.workload))
    all.append(collectives_section(result));
  if (result.last_size) {
    // The row may have rounded the size down to whole elements.
    const Bytes bytes = all.fields.at("rows").as_array().back().at("bytes").as_int64();
    all.append({{{"details_of_bytes", bytes}},
                fmt::format("# Counts are of all sizes. Use, latencies and the limit are those of "
                            "{}.\n",
                            readable_bytes(bytes))});
  }
  all.append(packet_section(result.recordings));
  const Section verdict =
      verdict_section(options.verdict != nullptr ? *options.verdict : verdict_of(result));
  const Section payload = payload_section(result);
  all.append({verdict.fields});
  all.fields["line_rate"] = object_of(needs_at_line_rate(result));
  all.append({payload.fields});
  all.append(counts_section(result, counters, payload.text));
  all.text += verdict.text;
  return all;
}

/// All of a run that was stopped, stalled or met a mismatch, after its opening.
Section unfinished_section(const Result& result, const Section& counters) {
  const Ending& ending = result.ending;
  Section all;
  if (ending.kind == Ending::Kind::Partial) {
    all.fields["partial"] = {
        {"reason", ending.progress.reason},
        {"reached_ns", to_nanoseconds(ending.progress.reached)},
        {"share_done", ending.progress.share_done},
        {"data_packet_hops", result.statistics.total(metric::kDataPacketsSent)},
        {"unfinished", array_of(ending.progress.unfinished)}};
    all.fields["skipped"] = skipped_json(result.skipped);
  }
  all.append(std::holds_alternative<JobsResult>(result.workload) ? finished_work_section(result)
                                                                 : benchmark_section(result));
  all.fields["error"] = ending.error;
  if (ending.kind == Ending::Kind::RtlMismatch)
    all.append({counts_section(result, counters, "").fields});
  return all;
}

}  // namespace

Output format_result(const Result& result, const OutputOptions& options) {
  const Ending::Kind kind = result.ending.kind;
  if (kind == Ending::Kind::Failed) return {};
  const bool is_partial = kind == Ending::Kind::Partial;
  const bool shows_counters = result.scenario.recording.counters;
  Output output;
  Section counters;
  if (!is_partial && (shows_counters || options.files)) counters = counters_section(result);
  if (!is_partial && options.files) {
    output.files["counters.json"] = to_text(
        json::object{{"schema", kResultSchema}, {"counters", counters.fields.at("counters")}});
  }
  if (!shows_counters) counters = {};

  Section body = kind == Ending::Kind::Finished ? finished_section(result, options, counters)
                                                : unfinished_section(result, counters);
  Section all = opening_section(result);
  if (body.text.empty()) all.text.clear();
  all.append(std::move(body));
  all.fields["warnings"] = array_of(result.warnings);
  all.fields["host"] = host_json(result.in_copies);

  output.text = std::move(all.text);
  if (options.json || options.files) output.json = to_text(all.fields);
  if (!options.files) return output;
  output.files[is_partial ? kPartialFile : "result.json"] = output.json;
  // What a failed run has exercised proves nothing.
  if (result.ending.code == ExitCode::Done) output.files.merge(coverage_files(result.rtl));
  if (!result.recordings.history.empty()) output.files["history.json"] = result.recordings.history;
  if (kind == Ending::Kind::Finished && std::holds_alternative<JobsResult>(result.workload))
    output.files["collectives.csv"] = calls_csv(result);
  return output;
}

}  // namespace inflight
