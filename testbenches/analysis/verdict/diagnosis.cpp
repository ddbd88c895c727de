#include "testbenches/analysis/verdict/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

/// A resource that was busy for less than this share did not set the pace.
constexpr double kMinShare = 0.5;
constexpr std::size_t kMaxFindings = 4;
constexpr double kTie = 0.02;

/// The first of the ports with the highest load. Only its finding is put into words.
std::optional<CableEnd> busiest(const Evidence& evidence, const std::vector<CableEnd>& ports) {
  std::optional<CableEnd> found;
  double highest = -1;
  for (const CableEnd& end : ports) {
    const double load = evidence.load(end);
    if (load > highest) std::tie(found, highest) = std::pair(end, load);
  }
  return found;
}

/// Several cables may be equally full. If one of them held senders up, their flows meet there, so
/// that one is named and the busiest is not added.
void add_busiest_link(Finding link, std::vector<Finding>& found) {
  if (none_of(found, [&](const Finding& source) {
        return source.kind == "link" && source.share > link.share - kTie;
      }))
    found.push_back(std::move(link));
}

/// One of the ports toward the hosts, if all of them that carry data are full.
std::optional<CableEnd> full_receiver(const Evidence& evidence,
                                      const std::vector<CableEnd>& ports) {
  constexpr double kOnlyAcknowledgements = 0.03;
  std::optional<CableEnd> full;
  for (const CableEnd& end : ports) {
    if (evidence.topology().is_switch(evidence.cable(end).device)) continue;
    const double share = evidence.load(end);
    if (share > kOnlyAcknowledgements && share < kSaturated) return {};
    if (share >= kSaturated && (!full || evidence.busy(end) > evidence.busy(*full))) full = end;
  }
  return full;
}

/// Cables on the way to full receivers may be full too, but relieving them would gain nothing.
void blame_receiver(const Finding& receiver, std::vector<Finding>& found) {
  for (Finding& finding : found) {
    if (finding.kind != "link" || finding.place == receiver.place ||
        finding.advice.key == receiver.advice.key)
      continue;
    finding.evidence.push_back(finding.text);
    finding.place = receiver.place;
    finding.text = receiver.text;
    finding.advice = receiver.advice;
  }
}

std::vector<Finding> candidates(const Evidence& evidence) {
  std::vector<Finding> found = back_pressure_findings(evidence);
  const std::vector<CableEnd> ports = evidence.topology().all_ports();
  if (const std::optional<CableEnd> port = busiest(evidence, ports))
    add_busiest_link(link_finding(evidence, *port), found);
  if (const std::optional<CableEnd> last = full_receiver(evidence, ports))
    blame_receiver(link_finding(evidence, *last), found);
  for (int device = 0; device < evidence.topology().size(); ++device) {
    if (!evidence.topology().is_switch(device)) {
      found.push_back(host_finding(evidence, device));
      continue;
    }
    found.push_back(lookup_finding(evidence, device));
    if (std::optional<Finding> finding = aggregation_finding(evidence, device))
      found.push_back(std::move(*finding));
  }
  for (const std::vector<Finding>& more : {transport_findings(evidence), evidence.activity.on_gpus})
    found.insert(found.end(), more.begin(), more.end());
  std::stable_sort(found.begin(), found.end(),
                   [](const Finding& a, const Finding& b) { return a.share > b.share; });
  return found;
}

Finding nothing_saturated(const Activity& activity, const Finding& busiest_one) {
  Finding finding{
      "latency",
      "",
      1 - busiest_one.share,
      "no one resource was busy for half of the time, which went to launches, round trips and "
      "cables that took turns",
      {"send more at once: larger or overlapping transfers, fewer steps, or a wider window "
       "(congestion control, hca.outstanding_reads); for large transfers, a faster link too"},
      {"the nearest to a limit: " + busiest_one.text}};
  if (activity.offered_load < 1) {
    finding.kind = "offered_load";
    finding.share = 1;
    finding.text =
        fmt::format("the sources offered {} of their links, and no resource was saturated",
                    percent(activity.offered_load));
    finding.advice = {"raise --load to find a limit"};
  }
  return finding;
}

}  // namespace

double share_of(Time part, Time whole) {
  return whole <= 0 ? 0 : std::min(static_cast<double>(part) / static_cast<double>(whole), 1.0);
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

Advice advise_raising(const std::string& key, std::int64_t now, Unit unit, std::int64_t to) {
  return {"raise " + key, key, format_quantity(std::max(2 * now, to), unit)};
}

std::vector<Finding> diagnose(const FabricPlan& plan, const Statistics& statistics,
                              const Activity& activity) {
  if (activity.communicating == 0 && !activity.of_the_step.empty()) return activity.of_the_step;
  const std::vector<Finding> found = candidates({plan, statistics, activity});
  std::vector<Finding> findings = activity.of_the_step;
  const double least =
      activity.offered_load < 1 ? std::max(kSaturated, (1 + activity.offered_load) / 2) : kMinShare;
  if (found.front().share < least) {
    // A rate limit starts late and holds back only some senders, so a smaller share counts.
    const auto limit = find_if(found, [&](const Finding& finding) {
      return finding.kind == "rate_control" && finding.share >= least / 4;
    });
    findings.push_back(limit == found.end() ? nothing_saturated(activity, found.front()) : *limit);
  }
  std::set<std::string> kinds;
  for (const Finding& finding : found) {
    // A finding that is far behind the first would only distract.
    if (finding.share >= std::max(least, 0.8 * found.front().share) &&
        findings.size() < kMaxFindings && kinds.insert(finding.kind).second)
      findings.push_back(finding);
  }
  for (Finding& finding : findings) {
    if (finding.advice.key == "link.rate" && kinds.count("pcie") > 0)
      finding.advice.text += ", and pcie.generation with it, since PCIe is nearly as busy";
  }
  return findings;
}

}  // namespace inflight
