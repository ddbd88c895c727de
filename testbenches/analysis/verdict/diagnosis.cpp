#include "testbenches/analysis/verdict/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight {
namespace {

/// A server with this share of another's time would take over as the limit before that one,
/// doubled, had given most of its gain.
constexpr double kNearlyAsBusy = 0.6;
/// Likewise a holder, whose need doubles with the rate, and which needs room for bursts beyond it.
constexpr double kNearlyFull = 0.5;
/// Doubling a resource with less than this share saves under 5%.
constexpr double kWorthRaising = 0.1;
constexpr double kLeastNamed = 0.15;
constexpr double kAsFull = 0.02;
constexpr double kSaturated = 0.85;

bool must_follow(const Limit& other, const Limit& first) {
  const double share = first.finding.share;
  if (first.kind == Resource::Kind::Holder) return other.need >= kSaturated * share;
  return other.need
             ? other.need >= kNearlyFull * share
             : other.kind == Resource::Kind::Server && other.finding.share >= kNearlyAsBusy * share;
}

/// NCCL plans by these, and may choose worse for a faster HCA.
bool changes_the_plan(const std::pair<std::string, std::string>& setting) {
  return is_among(setting.first,
                  std::vector<std::string>{"link.rate", "pcie.generation", "pcie.lanes"});
}

/// PFC's headroom grows with the rate, and would then take most of a switch's buffer.
bool lacks_headroom(const Advice& advice, const Evidence& evidence) {
  const auto is_a_rate = [](const auto& setting) {
    return starts_with(setting.first, "link.") && contains(setting.first, ".rate");
  };
  return any_of(advice.set, is_a_rate) &&
         any_of(evidence.statistics[kDevicesNode].children(), [&](const auto& device) {
           return 3 * device.second[metric::kSetAside] > evidence.config().switches.buffer.size;
         });
}

Advice completed_advice(const Limit& first, const std::vector<Limit>& all,
                        const Evidence& evidence) {
  Advice advice = first.finding.advice;
  if (advice.set.empty()) return advice;
  std::vector<std::string> keys;
  for (const Limit& other : all) {
    // At auto, that buffer grows with the link.
    if (other.part == "send buffer" && !evidence.adviser.is_users("hca.tx_buffer") &&
        any_of(advice.set, [](const auto& setting) { return setting.first == "link.rate"; }))
      continue;
    if (must_follow(other, first)) append(keys, add_settings(other.finding.advice, advice));
  }
  if (!keys.empty())
    advice.text += fmt::format(", together with {}, which would be the next limit", join(keys));
  if (lacks_headroom(advice, evidence) &&
      !add_settings(evidence.adviser.raise("switch.buffer.size"), advice).empty())
    advice.text += ", with a larger buffer for the headroom";
  const BitRate planned = evidence.activity.planned_rate;
  if (planned > 0 && any_of(advice.set, changes_the_plan) &&
      !evidence.adviser.is_users("collective.planned_rate")) {
    advice.text += ", and keep NCCL's present plan";
    advice.set.emplace_back("collective.planned_rate", format_quantity(planned, Unit::Rate));
  }
  return advice;
}

/// A cable that is as full as the one that is named, and before it, is where senders are held up.
void show_cables_on_the_way(std::vector<Limit>& limits) {
  if (limits.size() < 2) return;
  Finding& first = limits[0].finding;
  const auto before = std::find_if(limits.begin() + 1, limits.end(), [&](const Limit& each) {
    return each.finding.kind == "link" && each.finding.share >= first.share - kAsFull;
  });
  if (first.kind != "link" || before == limits.end() || before->finding.evidence.empty()) return;
  append(first.evidence, before->finding.evidence);
  first.evidence.push_back(before->finding.text);
}

Finding offered_load_finding(double load) {
  return {"offered_load",
          "",
          1,
          fmt::format("the sources offered {} of their links, and no resource was saturated",
                      percent(load)),
          {"no one change helps; raise --load to find a limit"}};
}

Finding latency_finding(const Finding& nearest) {
  Finding finding{
      "latency",
      "",
      1 - nearest.share,
      "no one resource was busy for half of the time, which went to launches, round "
      "trips and cables that took turns",
      {"send more at once, in larger or overlapping transfers or fewer steps; among the "
       "settings, no one change helps"}};
  if (nearest.share > 0) finding.evidence = {"the nearest to a limit: " + nearest.text};
  if (nearest.share >= kWorthRaising && !nearest.advice.set.empty())
    finding.advice = {"send more at once, or " + nearest.advice.text, nearest.advice.set};
  return finding;
}

}  // namespace

double share_of(Time part, Time whole) {
  return whole <= 0 ? 0 : std::min(static_cast<double>(part) / static_cast<double>(whole), 1.0);
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::vector<Limit> diagnose(const Evidence& evidence) {
  Resources resources;
  Waypoints waypoints(evidence.topology());
  add_rtl(evidence, resources, waypoints);
  add_lookups(evidence, resources, waypoints);
  const auto stalled = add_ports(evidence, resources, waypoints);
  add_aggregation(evidence, resources, waypoints);
  add_hcas(evidence, resources, waypoints);
  add_back_pressure(evidence, stalled, resources, waypoints);
  for (const int rtl : waypoints.late_rtl)
    resources[rtl].next = {resources.most_taken(Resource::Kind::Server)};
  add_transport(evidence, resources);
  add_gpus(evidence, resources);

  std::vector<Limit> limits = resources.limits(busiest_cable(evidence));
  show_cables_on_the_way(limits);
  // Advice leaves out the settings of those ahead of it, or it would take the credit for their
  // gain.
  std::vector<Limit> behind = limits;
  for (Limit& limit : limits) {
    const std::string key = limit.finding.advice.key();
    erase_if(behind, [&](const Limit& other) { return other.part == limit.part; });
    limit.finding.advice = completed_advice(limit, behind, evidence);
    erase_if(behind, [&](const Limit& other) { return other.finding.advice.key() == key; });
  }
  return limits;
}

std::vector<Finding> findings_of(const std::vector<Limit>& limits, double offered_load) {
  std::vector<Finding> findings = transformed(limits, &Limit::finding);
  const Limit first = limits.empty() ? Limit{} : limits.front();
  if (offered_load < 1 && first.finding.share < std::max(kSaturated, (1 + offered_load) / 2)) {
    findings.insert(findings.begin(), offered_load_finding(offered_load));
  } else if (first.rank < kLeastNamed || first.is_part_of_latency) {
    findings.insert(findings.begin(), latency_finding(first.finding));
  } else if (first.finding.share < kMostOfTheTime) {
    findings.front().evidence.emplace_back(
        "the rest of the time went to launches, round trips and other resources in turn");
  }
  return findings;
}

}  // namespace inflight
