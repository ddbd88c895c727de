#include "testbenches/cli/collective_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "testbenches/cli/table.h"
#include "testbenches/run/simulation.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxSwitchesShown = 4;

double ratio(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

void add_traffic(const ReplayResult& result, const Fabric& fabric, const RunTotals& earlier,
                 Outcome& outcome) {
  double all = 0;
  double offloaded = 0;
  for (const CallRecord& record : result.collectives) {
    all += static_cast<double>(record.bytes);
    if (!record.tree.empty()) offloaded += static_cast<double>(record.bytes);
  }
  const double share = all > 0 ? offloaded / all : 0;
  const auto bytes_on = [&](Tier tier) {
    return earlier.tier_bytes[static_cast<std::size_t>(tier)] + fabric.bytes_on(tier);
  };
  json::object tiers;
  std::vector<std::string> texts;
  for (const auto& [name, bytes] :
       std::vector<std::pair<std::string, Bytes>>{{"nvlink", result.nvlink_bytes},
                                                  {"host", bytes_on(Tier::Host)},
                                                  {"uplink", bytes_on(Tier::Uplink)},
                                                  {"core", bytes_on(Tier::Core)}}) {
    tiers[name] = bytes;
    if (bytes > 0 || name == "nvlink" || name == "host")
      texts.push_back(fmt::format("{} {}", name, readable_bytes(bytes)));
  }
  outcome.fields["tier_bytes"] = std::move(tiers);
  outcome.fields["offloaded_share"] = share;
  outcome.text += fmt::format("# Bytes by tier: {}\n", join(texts));
  if (offloaded > 0)
    outcome.text += fmt::format("# Offloaded to SHARP: {} of the bytes that the collectives move\n",
                                percent(share));
}

void add_aggregation(std::vector<AggregationUse> uses, Outcome& outcome) {
  if (uses.empty()) return;
  std::stable_sort(uses.begin(), uses.end(), [](const AggregationUse& a, const AggregationUse& b) {
    return a.alu_busy > b.alu_busy;
  });
  Table table("lrrrrrrrrr");
  table.add_heading({"while active", "ALU", "memory", "slots", "peak",
                     "a slot waits for:", "buffer", "link", "ALU", "memory"});
  table.add_heading({"", "use", "use", "mean", "slots", "slowest child"});
  json::array switches;
  for (const AggregationUse& use : uses) {
    const auto each = [&](Time lost) { return lost / use.slots_filled; };
    const double alus = ratio(use.alu_busy, use.active) / static_cast<double>(use.alus);
    const double memory = ratio(use.memory_busy, use.active) / static_cast<double>(use.banks);
    if (switches.size() < kMaxSwitchesShown) {
      table.add_heading(
          {use.name, percent(alus), percent(memory),
           fmt::format("{:.1f}", ratio(use.slot_time, use.active)), std::to_string(use.peak_slots),
           readable_time(each(use.lost_to_slowest_child)), readable_time(each(use.lost_to_buffer)),
           readable_time(each(use.lost_to_link)), readable_time(each(use.lost_to_alu)),
           readable_time(each(use.lost_to_memory))});
    }
    switches.push_back(
        {{"instance", use.name},
         {"active_ns", to_nanoseconds(use.active)},
         {"slots_filled", use.slots_filled},
         {"alu_use", alus},
         {"memory_use", memory},
         {"mean_slots", ratio(use.slot_time, use.active)},
         {"peak_slots", use.peak_slots},
         {"peak_bytes", use.peak_bytes},
         {"holding_ns", to_nanoseconds(each(use.slot_time))},
         {"lost_to_slowest_child_ns", to_nanoseconds(each(use.lost_to_slowest_child))},
         {"lost_to_buffer_ns", to_nanoseconds(each(use.lost_to_buffer))},
         {"lost_to_link_ns", to_nanoseconds(each(use.lost_to_link))},
         {"lost_to_alu_ns", to_nanoseconds(each(use.lost_to_alu))},
         {"lost_to_memory_ns", to_nanoseconds(each(use.lost_to_memory))}});
  }
  outcome.fields["aggregation"] = std::move(switches);
  outcome.text += table.text();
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

void add_errors(const ReplayResult& result, Outcome& outcome) {
  std::vector<std::pair<std::string, ErrorReport>> reports{
      {"host", {}}, {"sharp", {}}, {"ring", {}}};
  for (const CallRecord& record : result.collectives) {
    reports[record.tree.empty() ? 0 : 1].second.add(record.score.error);
    reports[2].second.add(record.score.ring_error);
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
  outcome.fields["numerical_error"] = std::move(errors);
  outcome.text += table.text();
  if (non_finite > 0)
    outcome.text += fmt::format("# Not compared, since an input is infinite or NaN: {}\n",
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

void add_replay_summary(const ReplayResult& result, Simulation& simulation, Outcome& outcome,
                        const RunTotals& earlier) {
  add_traffic(result, simulation.fabric(), earlier, outcome);
  add_aggregation(simulation.fabric().aggregation_use(), outcome);
  add_errors(result, outcome);
  // Plain RDMA messages are checked, but have no part in it.
  if (!simulation.runtime().payload || result.score.checksum == 0) return;
  outcome.fields["checksum"] = fmt::format("{:08x}", result.score.checksum);
  outcome.text += fmt::format("# Checksum of the results: {:08x}\n", result.score.checksum);
}

}  // namespace inflight
