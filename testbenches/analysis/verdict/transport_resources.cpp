// What holds a queue pair back from end to end: loss, rate limits and windows.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/link/drop_log.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

using namespace metric;
using Kind = Resource::Kind;

/// The HCA that waited longest, and the share of the time.
std::pair<int, double> longest(const Evidence& evidence, const Metric& wait) {
  int found = 0;
  for (int hca = 1; hca < evidence.topology().hcas; ++hca) {
    if (evidence.device(hca)[wait] > evidence.device(found)[wait]) found = hca;
  }
  return {found, evidence.of_a_rank(evidence.device(found)[wait])};
}

/// The share of the packets that were sent again: of all, or of those of a sender as busy as the
/// busiest resource, if that is more.
double repeated_share(const Evidence& evidence, double busiest) {
  std::int64_t sent = 0;
  double worst = 0;
  for (int hca = 0; hca < evidence.topology().hcas; ++hca) {
    const Statistics& use = evidence.device(hca);
    sent += use.total(kDataPacketsSent);
    worst = std::max(worst, share_of(use.total(kRetransmitted), use.total(kDataPacketsSent)) *
                                evidence.of_a_rank(use.total(kBusy)) / busiest);
  }
  return std::max(std::min(worst, 1.0), share_of(evidence.statistics.total(kRetransmitted), sent));
}

/// The longer of the two waits that a loss begins with.
struct Recovery {
  double share;
  const char* key;
  Time timeout;
};

Recovery recovery_of(const Evidence& evidence) {
  const TransportConfig& transport = evidence.config().hca.transport;
  double silence = longest(evidence, kAwaitingTimeout).second;
  for (const auto& [name, device] : evidence.statistics[kDevicesNode].children())
    silence = std::max(silence, evidence.of_all(device[kAggregationNode][kAwaitingTimeout]));
  const double holes = longest(evidence, kAwaitingHoles).second;
  return holes > silence ? Recovery{holes, "hca.reorder_timeout", transport.reorder_timeout}
                         : Recovery{silence, "hca.timeout", transport.timeout};
}

Finding loss_finding(const Evidence& evidence, double repeated, const Recovery& recovery) {
  const double waiting = recovery.share;
  const Adviser& adviser = evidence.adviser;
  const DropLog log(evidence.drops);
  Finding finding{
      "loss",
      "",
      0,
      fmt::format("{} of the packets were sent again, and a device waited {} of the time "
                  "for timeouts of {}",
                  percent(repeated), percent(waiting), readable_time(recovery.timeout)),
      {}};
  if (const auto worst = max_by(log.counts(), [](const auto& each) { return each.second.packets; });
      worst != log.counts().end()) {
    finding.place = worst->first.place;
    finding.evidence = {
        fmt::format("{} dropped packets, since {}", finding.place, explain(worst->first.reason))};
  } else {
    finding.advice =
        because("none was lost: they came late or out of order",
                waiting > 0 ? adviser.raise(recovery.key) : Advice{"raise hca.reorder_window"});
    return finding;
  }
  finding.advice =
      first_of({waiting > repeated ? because("remove the loss", adviser.lower(recovery.key, 0.125))
                                   : Advice{},
                adviser.choose("remove the loss, or repeat only what was lost",
                               "hca.retransmission", "selective"),
                adviser.choose("remove the loss", "link.bit_error_rate", "0"),
                {"remove the loss; no one change helps"}});
  return finding;
}

/// Packets that are sent again keep resources busy too. That time is the loss's, and not theirs.
/// Returns the share that is left.
double add_loss(const Evidence& evidence, Resources& resources) {
  if (evidence.statistics.total(kRetransmitted) == 0) return 1;
  const double busiest = resources[resources.most_taken(Kind::Server)].taken;
  const double repeated = repeated_share(evidence, busiest);
  const Recovery recovery = recovery_of(evidence);
  resources.scale(1 - repeated);
  resources.add(
      {"loss",
       Kind::Holder,
       std::min(busiest + recovery.share, 1.0),
       [&evidence, repeated, recovery] { return loss_finding(evidence, repeated, recovery); },
       {resources.most_taken(Kind::Server)}});
  return 1 - repeated;
}

}  // namespace

void add_transport(const Evidence& evidence, Resources& resources) {
  const double useful = add_loss(evidence, resources);
  // `what` completes "node3's queue pairs waited 40% of the time". Their packets may wait for any
  // resource of the fabric, or for a window that lies within this one.
  const auto window = [&](const Metric& wait, const char* kind, const char* what, Advice advice) {
    const auto [hca, taken] = longest(evidence, wait);
    const Finding finding{kind, evidence.name(hca), 0,
                          fmt::format("{}'s queue pairs waited {} of the time {}",
                                      evidence.name(hca), percent(taken), what),
                          std::move(advice)};
    return Resource{
        wait.name, Kind::Holder, useful * taken, saying(finding), {resources.most_taken()}};
  };
  const Adviser& adviser = evidence.adviser;
  resources.add(window(kTenantLimited, "rate_control", "for their tenant's rate limit",
                       adviser.choose("lift the tenants' limits", "hca.tenant_rates", "none")));
  const Advice without_control =
      adviser.choose(fmt::format("tune hca.{}.*, or see what it costs by turning it off",
                                 evidence.config().hca.transport.congestion_control),
                     "hca.congestion_control", "none");
  for (Resource control :
       {window(kPaced, "rate_control", "for a rate limit, while nothing else was as busy",
               without_control),
        window(kCongestionWindowFull, "rate_control",
               "for their congestion window, while nothing else was as busy", without_control)}) {
    // Congestion control slows senders only for a queue, and then leaves it room on purpose.
    control.explained_from = 2.0 / 3;
    resources.add(std::move(control));
  }
  resources.add(window(
      kReadWindowFull, "window", "with as many reads in flight as hca.outstanding_reads allows",
      first_of({adviser.raise("hca.outstanding_reads"),
                {"hca.outstanding_reads is at its limit, so use more queue pairs"}})));
  resources.add(window(kSendQueueFull, "window",
                       "with as many messages posted as the benchmark allows",
                       {"raise --tx-depth, or for traffic --window"}));
}

}  // namespace inflight
