// Why a cable was full, and what would relieve it.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

/// Of a cable's load, and of its time. Spreading flows pays only where one is this far from even.
constexpr double kUneven = 0.75;

/// The mean load of the switch's ports that are up and of the same tier as `sender`.
double mean_of_siblings(const Evidence& evidence, const CableEnd& sender) {
  Time sum = 0;
  Time count = 0;
  for (const CableEnd& other : evidence.topology().ports_of(sender.device)) {
    if (evidence.cable(other).tier != evidence.cable(sender).tier || !evidence.cable(other).up)
      continue;
    sum += evidence.port(other)[metric::kBusy];
    ++count;
  }
  return evidence.share_at(sender, sum / std::max<Time>(count, 1));
}

BitRate capacity_of(const Evidence& evidence, int device, Tier tier) {
  BitRate sum = 0;
  for (const Topology::Port& cable : evidence.topology().devices[device].ports)
    sum += cable.tier == tier ? evidence.config().link_at(cable).rate : 0;
  return sum;
}

Advice faster_cable(const Evidence& evidence, const CableEnd& sender) {
  const Tier tier = evidence.cable(sender).tier;
  const auto twice = 2 * static_cast<double>(evidence.rate(sender));
  if (tier == Tier::Host) return evidence.adviser.raise("link.rate", twice);
  return evidence.adviser.raise(tier == Tier::Core ? "link.core.rate" : "link.uplink.rate", twice);
}

/// A tree keeps its ratio by having fewer cables when they are faster, so their rate alone helps
/// only where the user has fixed their number.
Advice more_capacity(const Evidence& evidence, const CableEnd& sender) {
  const Topology::Port& cable = evidence.cable(sender);
  const TopologyConfig& shape = evidence.config().shape;
  if (cable.tier == Tier::Host || !shape.uses("fabric.oversubscription"))
    return faster_cable(evidence, sender);
  const bool is_core = cable.tier == Tier::Core;
  if (const double ratio = is_core ? shape.spine_oversubscription : shape.oversubscription;
      ratio > 1) {
    return evidence.adviser.lower(
        is_core ? "fabric.spine_oversubscription" : "fabric.oversubscription",
        std::max(0.5, 1 / ratio));
  }
  const Tier below = is_core ? Tier::Uplink : Tier::Host;
  const int lower = capacity_of(evidence, sender.device, below) > 0 ? sender.device : cable.device;
  if (capacity_of(evidence, lower, cable.tier) < capacity_of(evidence, lower, below))
    return faster_cable(evidence, sender);
  const Advice all = evidence.adviser.raise("link.rate");
  return evidence.adviser.is_users(is_core ? "link.core.rate" : "link.uplink.rate")
             ? together(all, faster_cable(evidence, sender))
             : all;
}

/// Less than its last rate, if a fault has ended. Flow control takes time too, but has no bytes
/// here.
BitRate mean_rate(const Evidence& evidence, const CableEnd& sender) {
  constexpr double kWithoutFlowControl = 0.9;
  constexpr double kGigabit = 1e9;
  const Statistics& port = evidence.port(sender);
  const double mean = port.real(metric::kBytesSent) * 8 * kSecond / port.real(metric::kBusy);
  const BitRate last = evidence.rate(sender);
  if (evidence.plan.faults.empty() || mean >= kWithoutFlowControl * static_cast<double>(last))
    return last;
  return static_cast<BitRate>(std::ceil(mean / kGigabit) * kGigabit);
}

/// Whether most of what it carries is a reduction tree's partial sums, or their results.
bool is_of_a_tree(const Evidence& evidence, const CableEnd& sender) {
  const auto sent_up = [&](int device) {
    return evidence.device(device)[kAggregationNode][metric::kBytesSentUp];
  };
  return 2 * std::max(sent_up(sender.device), sent_up(evidence.cable(sender).device)) >
         evidence.port(sender)[metric::kBytesSent];
}

}  // namespace

double busiest_cable(const Evidence& evidence) {
  double most = 0;
  for (const CableEnd& end : evidence.topology().all_ports()) {
    most = std::max(most, evidence.share_at(end, evidence.port(end)[metric::kBusy]));
  }
  return most;
}

Finding link_finding(const Evidence& evidence, const CableEnd& sender) {
  const Adviser& adviser = evidence.adviser;
  const Topology::Port& cable = evidence.cable(sender);
  const std::string name = evidence.topology().port_path(sender);
  const double load = evidence.share_at(sender, evidence.port(sender)[metric::kBusy]);
  const BitRate rate = mean_rate(evidence, sender);
  Finding finding{
      "link", name, 0,
      fmt::format("{}, toward {}, was busy {} of the time at {}", name, evidence.name(cable.device),
                  percent(load), format_quantity(rate, Unit::Rate)),
      more_capacity(evidence, sender)};
  if (rate < evidence.config().link_at(cable).rate) {
    finding.advice =
        adviser.choose("a fault has slowed that cable; repair it", "fabric.faults", "none");
  } else if (cable.tier == Tier::Host) {
    return finding;
  } else if (is_of_a_tree(evidence, sender)) {
    finding.text += "; it is a reduction tree's one uplink";
    const bool is_wide = evidence.config().sharp.accumulator != "element";
    finding.advice = because("no routing spreads a tree",
                             first_of({is_wide ? adviser.choose("send narrow partial sums",
                                                                "sharp.partial_sums", "element")
                                               : Advice{},
                                       faster_cable(evidence, sender)}));
  } else if (const double mean = mean_of_siblings(evidence, sender); mean < kUneven * load) {
    finding.evidence.push_back(
        fmt::format("that switch's cables of the same tier averaged {}", percent(mean)));
    finding.advice = first_of({evidence.topology().steps_lanes || load < kUneven
                                   ? Advice{}
                                   : adviser.choose("flows collide on it; route adaptively",
                                                    "fabric.routing", "adaptive"),
                               finding.advice});
  }
  return finding;
}

}  // namespace inflight
