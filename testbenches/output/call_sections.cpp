// What the results of `run` and `collective` say of their calls.

#include <fmt/core.h>

#include <cmath>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/output/sections.h"
#include "testbenches/output/table.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxSwitchesShown = 4;

double ratio(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

/// All collectives of a run, with the totals of its jobs or sizes.
struct AllCalls {
  explicit AllCalls(const Result& result) {
    if (const auto* replayed = std::get_if<JobsResult>(&result.workload)) {
      for (const ReplayResult& job : replayed->jobs) {
        nvlink_bytes += job.nvlink_bytes;
        add_score(job.score, score);
        for (const CallRecord& record : job.collectives) records.push_back(&record);
      }
      return;
    }
    for (const SweepRow& row : std::get<CollectiveResult>(result.workload).rows) {
      nvlink_bytes += row.nvlink_bytes;
      for (const auto& [tier, bytes] : row.tier_bytes_of_other_calls) repeated_bytes[tier] += bytes;
      add_score(row.record.score, score);
      records.push_back(&row.record);
    }
  }

  std::vector<const CallRecord*> records;
  Bytes nvlink_bytes = 0;
  /// On cables, by calls that only repeat one of `records`.
  std::map<Tier, Bytes> repeated_bytes{{Tier::Host, 0}, {Tier::Uplink, 0}, {Tier::Core, 0}};
  CallScore score;
};

void add_traffic(const AllCalls& calls, const Result& result, Section& section) {
  double all = 0;
  double offloaded = 0;
  for (const CallRecord* record : calls.records) {
    all += static_cast<double>(record->bytes);
    if (!record->tree.empty()) offloaded += static_cast<double>(record->bytes);
  }
  const double share = all > 0 ? offloaded / all : 0;
  const auto bytes_on = [&](Tier tier) {
    return inflight::bytes_on(tier, result.plan.topology, result.statistics) -
           calls.repeated_bytes.at(tier);
  };
  json::object tiers;
  std::vector<std::string> texts;
  for (const auto& [name, bytes] :
       std::vector<std::pair<std::string, Bytes>>{{"nvlink", calls.nvlink_bytes},
                                                  {"host", bytes_on(Tier::Host)},
                                                  {"uplink", bytes_on(Tier::Uplink)},
                                                  {"core", bytes_on(Tier::Core)}}) {
    tiers[name] = bytes;
    if (bytes > 0 || name == "nvlink" || name == "host")
      texts.push_back(fmt::format("{} {}", name, readable_bytes(bytes)));
  }
  section.fields["tier_bytes"] = std::move(tiers);
  section.fields["offloaded_share"] = share;
  section.text += fmt::format("# Bytes by tier: {}\n", join(texts));
  if (offloaded > 0)
    section.text += fmt::format("# Offloaded to SHARP: {} of the bytes that the collectives move\n",
                                percent(share));
}

/// The levels of switches in the deepest reduction tree, given the switches that trees used. Those
/// tell it only where every tree rises straight from the leaves: on one switch, or in a built-in
/// tree of switches with no cable down.
std::optional<int> tree_depth(const FabricPlan& plan, const std::vector<int>& used) {
  const Topology& topology = plan.topology;
  if (topology.size() == topology.hcas + 1) return 1;
  if (plan.config.shape.levels == kAuto || !topology.hosts.empty() || topology.steps_lanes ||
      any_of(topology.all_ports(), [&](const CableEnd& end) { return !topology.port(end).up; }))
    return {};
  const auto level_of = [&](int device) {
    const auto has = [&](Tier tier) {
      return any_of(topology.devices[device].ports,
                    [&](const Topology::Port& port) { return port.tier == tier; });
    };
    if (has(Tier::Host)) return 1;
    return has(Tier::Uplink) ? 2 : 3;
  };
  return level_of(*max_by(used, level_of));
}

void add_aggregation(const FabricPlan& plan, const Statistics& statistics, Section& section) {
  using namespace metric;
  const Topology& topology = plan.topology;
  const auto use_of = [&](int device) -> const Statistics& {
    return device_statistics(topology, statistics, device)[kAggregationNode];
  };
  std::vector<int> used;
  for (int device = topology.hcas; device < topology.size(); ++device) {
    if (use_of(device)[kSlotsFilled] > 0) used.push_back(device);
  }
  if (used.empty()) return;
  stable_sort_by(used, [&](int device) { return -use_of(device)[kAluBusy]; });
  Table table("lrrrrrrrrr");
  table.add_heading({"while active", "ALU", "memory", "slots", "peak",
                     "a slot waits for:", "buffer", "link", "ALU", "memory"});
  table.add_heading({"", "use", "use", "mean", "slots", "slowest child"});
  json::array switches;
  for (const int device : used) {
    const Statistics& use = use_of(device);
    const std::string name = aggregation_name(topology, device);
    const auto each = [&](Time lost) { return lost / use[kSlotsFilled]; };
    const double alus = ratio(use[kAluBusy], use[kActive]) / static_cast<double>(use[kAlus]);
    const double memory = ratio(use[kMemoryBusy], use[kActive]) / static_cast<double>(use[kBanks]);
    if (switches.size() < kMaxSwitchesShown) {
      table.add_heading(
          {name, percent(alus), percent(memory),
           fmt::format("{:.1f}", ratio(use[kSlotTime], use[kActive])),
           std::to_string(use[kPeakSlots]), readable_time(each(use[kLostToSlowestChild])),
           readable_time(each(use[kLostToBuffer])), readable_time(each(use[kLostToLink])),
           readable_time(each(use[kLostToAlu])), readable_time(each(use[kLostToMemory]))});
    }
    switches.push_back(
        {{"instance", name},
         {"active_ns", to_nanoseconds(use[kActive])},
         {"slots_filled", use[kSlotsFilled]},
         {"alu_use", alus},
         {"memory_use", memory},
         {"mean_slots", ratio(use[kSlotTime], use[kActive])},
         {"peak_slots", use[kPeakSlots]},
         {"peak_bytes", use[kPeakBytes]},
         {"holding_ns", to_nanoseconds(each(use[kSlotTime]))},
         {"lost_to_slowest_child_ns", to_nanoseconds(each(use[kLostToSlowestChild]))},
         {"lost_to_buffer_ns", to_nanoseconds(each(use[kLostToBuffer]))},
         {"lost_to_link_ns", to_nanoseconds(each(use[kLostToLink]))},
         {"lost_to_alu_ns", to_nanoseconds(each(use[kLostToAlu]))},
         {"lost_to_memory_ns", to_nanoseconds(each(use[kLostToMemory]))}});
  }
  section.fields["aggregation"] = std::move(switches);
  if (const std::optional<int> depth = tree_depth(plan, used))
    section.fields["tree_depth"] = *depth;
  section.text += table.text();
}

json::object error_json(const ErrorReport& report) {
  json::object histogram;
  for (const UlpBucket& bucket : report.histogram()) histogram[bucket.label] = bucket.count;
  const auto if_known = [&](auto figure) {
    return report.compared() > 0 && std::isfinite(figure) ? json::value(figure) : json::value();
  };
  return {{"elements", report.elements},
          {"ulp_histogram", std::move(histogram)},
          {"mean_ulp", if_known(report.mean_ulp())},
          {"max_ulp", if_known(report.max_ulp)},
          {"relative_l2", if_known(report.relative_l2())},
          {"overflows", report.overflows},
          {"exact_overflows", report.exact_overflows},
          {"non_finite_inputs", report.non_finite_inputs},
          {"lost_results", report.lost_results},
          {"contributions", report.contributions},
          {"lost_contributions", report.lost_contributions}};
}

/// Of the histogram, whose buckets end at 0, 1, 2, 4, 8 and so on.
double share_within(const ErrorReport& report, std::size_t buckets) {
  std::int64_t count = 0;
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) count += report.ulp_counts[bucket];
  return ratio(count, report.elements);
}

void add_errors(const AllCalls& calls, Section& section) {
  std::vector<std::pair<std::string, ErrorReport>> reports{
      {"host", {}}, {"sharp", {}}, {"ring", {}}};
  for (const CallRecord* record : calls.records) {
    reports[record->tree.empty() ? 0 : 1].second.add(record->score.error);
    reports[2].second.add(record->score.ring_error);
  }
  Table table("lrrrrrrrrr");
  table.add_heading({"error against", "exact", "<=1 ULP", "<=4 ULP", "<=16 ULP", "most", "relative",
                     "overflows", "results", "inputs"});
  table.add_heading({"the exact sum", "", "", "", "", "ULP", "L2 norm", "", "lost", "lost"});
  json::object errors;
  std::int64_t non_finite = 0;
  for (const auto& [name, report] : reports) {
    if (report.elements == 0) continue;
    errors[name] = error_json(report);
    if (name != "ring") non_finite += report.non_finite_inputs;
    const auto if_known = [known = report.compared() > 0](const std::string& figure) {
      return known ? figure : "n/a";
    };
    table.add_heading({name == "host"    ? "on the GPUs"
                       : name == "sharp" ? "with SHARP"
                                         : "a ring instead",
                       percent(share_within(report, 1)), percent(share_within(report, 2)),
                       percent(share_within(report, 4)), percent(share_within(report, 6)),
                       if_known(std::to_string(report.max_ulp)),
                       if_known(fmt::format("{:.2e}", report.relative_l2())),
                       std::to_string(report.overflows + report.exact_overflows),
                       std::to_string(report.lost_results),
                       percent(ratio(report.lost_contributions, report.contributions))});
  }
  if (errors.empty()) return;
  section.fields["numerical_error"] = std::move(errors);
  section.text += table.text();
  if (non_finite > 0)
    section.text += fmt::format("# Not compared, since an input is infinite or NaN: {}\n",
                                counted(non_finite, "element"));
}

}  // namespace

std::string shown_algorithm(const CallRecord& record, const std::string& asked) {
  return asked == "sharp" && !record.tree.empty() ? asked : record.algorithm;
}

void add_call_fields(const CallRecord& record, const std::string& asked, json::object& row) {
  row["algorithm"] = shown_algorithm(record, asked);
  if (shown_algorithm(record, asked) != record.algorithm) row["variant"] = record.algorithm;
  if (record.algorithm == kPlainRdma) return;
  row["protocol"] = name_of(record.tuning.protocol);
  row["channels"] = record.tuning.channels;
  if (!record.tree.empty()) row["tree"] = record.tree;
  if (!record.fallback.empty()) row["fallback"] = record.fallback;
}

Section collectives_section(const Result& result) {
  const AllCalls calls(result);
  Section section;
  add_traffic(calls, result, section);
  add_aggregation(result.plan, result.last_statistics(), section);
  add_errors(calls, section);
  // Plain RDMA messages are checked, but have no part in the checksum.
  if (!result.scenario.payload || calls.score.checksum == 0) return section;
  const std::string checksum = fmt::format("{:08x}", calls.score.checksum);
  section.append({{{"checksum", checksum}}, "# Checksum of the results: " + checksum + "\n"});
  return section;
}

}  // namespace inflight
