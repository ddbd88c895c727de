// Findings of resources that are simply busy.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/link/drop_log.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

using namespace metric;

/// The mean busy time of the switch's ports that are up and of the same tier as `sender`.
Time mean_of_siblings(const Evidence& evidence, const CableEnd& sender) {
  const Topology& topology = evidence.topology();
  const Topology::Port& own = evidence.cable(sender);
  Time sum = 0;
  Time count = 0;
  for (int port = 0; port < static_cast<int>(topology.devices[sender.device].ports.size());
       ++port) {
    const Topology::Port& other = evidence.cable({sender.device, port});
    if (other.tier != own.tier || !other.up) continue;
    sum += evidence.busy({sender.device, port});
    ++count;
  }
  return sum / std::max<Time>(count, 1);
}

BitRate capacity_of(const Evidence& evidence, int device, Tier tier) {
  BitRate sum = 0;
  for (const Topology::Port& cable : evidence.topology().devices[device].ports)
    sum += cable.tier == tier ? evidence.config().link_at(cable).rate : 0;
  return sum;
}

/// A tree keeps its ratio by having fewer cables when they are faster, so their rate alone helps
/// only where the user has fixed their number.
Advice more_capacity(const Evidence& evidence, const CableEnd& sender) {
  const Topology::Port& cable = evidence.cable(sender);
  const BitRate rate = evidence.rate(sender);
  if (cable.tier == Tier::Host) return advise_raising("link.rate", rate, Unit::Rate);
  const TopologyConfig& shape = evidence.config().shape;
  const bool is_core = cable.tier == Tier::Core;
  if (shape.uses("fabric.oversubscription")) {
    if (const double ratio = is_core ? shape.spine_oversubscription : shape.oversubscription;
        ratio > 1) {
      const std::string key = is_core ? "fabric.spine_oversubscription" : "fabric.oversubscription";
      return {"lower " + key, key, fmt::format("{:g}", std::max(1.0, ratio / 2))};
    }
    const Tier below = is_core ? Tier::Uplink : Tier::Host;
    const int lower =
        capacity_of(evidence, sender.device, below) > 0 ? sender.device : cable.device;
    if (capacity_of(evidence, lower, cable.tier) >= capacity_of(evidence, lower, below))
      return advise_raising("link.rate", evidence.config().link.rate, Unit::Rate);
  }
  return advise_raising(is_core ? "link.core.rate" : "link.uplink.rate", rate, Unit::Rate);
}

Finding pcie_finding(const Evidence& evidence, const std::string& name, const Statistics& use) {
  const PcieConfig& pcie = evidence.config().hca.pcie;
  const bool writes = use[kPcieToHost] > use[kPcieFromHost];
  const double share =
      share_of(writes ? use[kPcieToHost] : use[kPcieFromHost], evidence.activity.of_one_rank);
  PcieConfig by_generation = pcie;
  by_generation.rate = kAuto;
  const Advice advice =
      pcie.rate != by_generation.coded_rate() ? advise_raising("pcie.rate", pcie.rate, Unit::Rate)
      : pcie.generation < 6
          ? Advice{"raise pcie.generation", "pcie.generation", std::to_string(pcie.generation + 1)}
          : advise_raising("pcie.lanes", pcie.lanes, Unit::Count);
  return {"pcie", name, share,
          fmt::format("{}'s PCIe link was busy {} of the time {} memory", name, percent(share),
                      writes ? "writing to" : "reading from"),
          advice};
}

}  // namespace

Finding link_finding(const Evidence& evidence, const CableEnd& sender) {
  const Topology::Port& cable = evidence.cable(sender);
  const std::string& name = evidence.topology().port_path(sender);
  const double share = evidence.load(sender);
  const BitRate rate = evidence.rate(sender);
  Finding finding{"link", name, share,
                  fmt::format("{}, toward {}, was busy {} of the time at {}", name,
                              evidence.topology().devices[cable.device].name, percent(share),
                              format_quantity(rate, Unit::Rate)),
                  more_capacity(evidence, sender)};
  if (rate < evidence.config().link_at(cable).rate) {
    finding.advice = {"a fault has slowed that cable; repair it", "fabric.faults", "none"};
  } else if (const double mean =
                 share_of(mean_of_siblings(evidence, sender), evidence.time_of(sender));
             cable.tier != Tier::Host && mean < 0.75 * share) {
    finding.evidence.push_back(
        fmt::format("that switch's cables of the same tier averaged {}", percent(mean)));
    if (evidence.config().routing != "adaptive" && !evidence.topology().steps_lanes)
      finding.advice = {"flows collide on it; route adaptively", "fabric.routing", "adaptive"};
  }
  return finding;
}

Finding host_finding(const Evidence& evidence, int hca) {
  const HcaConfig& config = evidence.config().hca;
  const std::string& name = evidence.topology().devices[hca].name;
  const Statistics& use = evidence.device(hca);
  Finding finding = pcie_finding(evidence, name, use);
  const auto consider = [&](Time busy, const char* doing, const auto& advice) {
    const double share = share_of(busy, evidence.activity.of_one_rank);
    if (share > finding.share)
      finding = {"hca", name, share,
                 fmt::format("{} spent {} of the time {}", name, percent(share), doing), advice()};
  };
  consider(use[kPosting], "posting work from its CPU", [&] {
    return Advice{"post work in lists, or lower host.post_time", "host.post_time",
                  format_quantity(config.post_time / 2, Unit::Duration)};
  });
  consider(use[kStartingMessages], "starting messages, at its message rate",
           [&] { return advise_raising("hca.message_rate", config.message_rate, Unit::Pace); });
  // By Little's law, a window is full for this long to carry what was read from memory.
  const double packets_read = static_cast<double>(use[kPcieFromHost]) / kSecond *
                              config.pcie.tlp_rate() / 8 /
                              static_cast<double>(evidence.config().link.mtu);
  const auto full_for = [&](std::int64_t packets) {
    return static_cast<Time>(packets_read *
                             static_cast<double>(2 * config.pcie.latency + config.memory_latency) /
                             static_cast<double>(std::max<std::int64_t>(packets, 1)));
  };
  consider(full_for(config.tx_buffer / evidence.config().largest_packet() - 1),
           "waiting for memory, with its send buffer spoken for",
           [&] { return advise_raising("hca.tx_buffer", 2 * config.tx_buffer, Unit::Size); });
  consider(full_for(config.pcie.outstanding_reads),
           "waiting for memory, with every PCIe tag in use", [&] {
             return advise_raising("pcie.outstanding_reads", config.pcie.outstanding_reads,
                                   Unit::Count);
           });
  consider(use[kCountersNode][kContextMisses] * (2 * config.pcie.latency + config.memory_latency),
           "fetching contexts that its cache had lost", [&] {
             return advise_raising("hca.cached_contexts", config.cached_contexts, Unit::Count);
           });
  return finding;
}

std::optional<Finding> aggregation_finding(const Evidence& evidence, int device) {
  const Statistics& use = evidence.device(device)[kAggregationNode];
  if (use[kSlotsFilled] == 0) return {};
  const std::string name = aggregation_name(evidence.topology(), device);
  const SharpConfig& sharp = evidence.config().sharp;
  const double active = share_of(use[kActive], evidence.activity.communicating);
  const double alus = share_of(use[kAluBusy], use[kActive] * use[kAlus]);
  const double banks = share_of(use[kMemoryBusy], use[kActive] * use[kBanks]);
  const auto each = [&](Time lost) { return readable_time(lost / use[kSlotsFilled]); };
  const std::string waits = fmt::format(
      "a slot was held for {}, and waited {} for an ALU, {} for memory, {} to open and {} for its "
      "slowest child",
      each(use[kSlotTime]), each(use[kLostToAlu]), each(use[kLostToMemory]),
      each(use[kLostToBuffer] + use[kLostToLink]), each(use[kLostToSlowestChild]));
  const bool is_pooled = sharp.alu.placement == "pooled";
  // An ALU on a port works only if the tree has a child there. The mean use is then low, so the
  // wait for an ALU is judged.
  const bool alus_queue = !is_pooled && use[kLostToAlu] > use[kSlotTime] / 2;
  const bool lacks_slots =
      use[kLostToBuffer] >
      std::max({use[kLostToLink], use[kLostToSlowestChild] / 2, use[kSlotTime] / 10});
  // ALUs have no gaps between packets, so only nearly all of their time makes them full.
  constexpr double kFullAlus = 0.95;
  if (alus_queue || (alus >= banks && (alus >= kFullAlus || !lacks_slots))) {
    return Finding{"alu",
                   name,
                   active * (alus_queue ? 1 : alus),
                   fmt::format("{} kept its {} busy {} of the time that it reduced", name,
                               counted(use[kAlus], "ALU"), percent(alus)),
                   is_pooled ? advise_raising("sharp.alu.count", sharp.alu.count, Unit::Count)
                             : advise_raising("sharp.alu.width", sharp.alu.width, Unit::Size),
                   {waits}};
  }
  if (banks >= kSaturated || !lacks_slots) {
    return Finding{"aggregation_memory",
                   name,
                   active * banks,
                   fmt::format("the memory of {}, in {}, was busy {} of the time that it reduced",
                               name, counted(use[kBanks], "bank"), percent(banks)),
                   advise_raising("sharp.memory.banks", sharp.memory.banks, Unit::Count),
                   {waits}};
  }
  const bool is_counted_out =
      sharp.slots < sharp.buffer / evidence.config().link.mtu &&
      (use[kPeakSlots] >= sharp.slots || use[kPeakBytes] <= sharp.buffer / 2);
  // Below the root, slots also run out when the switch above is slow. The share is capped so that
  // the cause in that switch ranks first.
  return Finding{
      "aggregation_buffer",
      name,
      std::min(active, kSaturated - 0.001),
      fmt::format("contributions to {} waited for a slot: it had {} open at most, holding {}", name,
                  use[kPeakSlots], readable_bytes(use[kPeakBytes])),
      sharp.job_quota < 1 ? Advice{"raise sharp.job_quota", "sharp.job_quota", "1"}
      : is_counted_out    ? advise_raising("sharp.slots", sharp.slots, Unit::Count)
                          : advise_raising("sharp.buffer", sharp.buffer, Unit::Size),
      {waits}};
}

Finding lookup_finding(const Evidence& evidence, int device) {
  const Topology::Device& own = evidence.topology().devices[device];
  double packets = 0;
  for (const Topology::Port& cable : own.ports)
    packets += static_cast<double>(evidence.port({cable.device, cable.port})[kPacketsSent]);
  const std::int64_t rate = evidence.config().switches.packet_rate;
  const double share = share_of(static_cast<Time>(packets * kSecond / static_cast<double>(rate)),
                                evidence.activity.communicating);
  return {"crossbar", own.name, share,
          fmt::format("{} routed packets at {} of its packet rate", own.name, percent(share)),
          advise_raising("switch.packet_rate", rate, Unit::Pace)};
}

std::vector<Finding> transport_findings(const Evidence& evidence) {
  const TransportConfig& transport = evidence.config().hca.transport;
  int slowest = 0;
  std::int64_t sent = 0;
  std::int64_t timeouts = 0;
  for (int hca = 0; hca < evidence.topology().hcas; ++hca) {
    const Statistics& use = evidence.device(hca);
    if (use[kPaced] > evidence.device(slowest)[kPaced]) slowest = hca;
    timeouts = std::max(timeouts, use[kCountersNode][kTimeouts]);
    sent += use.total(kPacketsSent);
  }
  std::vector<Finding> found;
  const std::string& name = evidence.topology().devices[slowest].name;
  // The share is capped so that a full link, to which the senders were slowed, ranks first.
  const double paced = (kSaturated - 0.01) *
                       share_of(evidence.device(slowest)[kPaced], evidence.activity.of_one_rank);
  found.push_back(
      {"rate_control", name, paced,
       fmt::format("a rate limit held {}'s queue pairs back, while no link was full", name),
       lower_case(transport.tenant_rates) != "none"
           ? Advice{"raise hca.tenant_rates", "hca.tenant_rates", "none"}
           : Advice{fmt::format("tune hca.{}.*, or see what it costs by turning it off",
                                transport.congestion_control),
                    "hca.congestion_control", "none"}});

  const DropLog drop_log(evidence.statistics[kDropsNode]);
  const std::map<DropLog::Key, DropLog::Count>& drops = drop_log.counts();
  const std::int64_t repeats = evidence.statistics.total(kRetransmitted);
  if (repeats == 0) return found;
  const double waiting = share_of(timeouts * transport.timeout, evidence.activity.communicating);
  constexpr double kWasteful = 0.2;
  // Retransmissions fill a cable too, so even a few are named beside a full link.
  constexpr double kNoticeable = 0.02;
  const double repeated = share_of(repeats, sent);
  const double waste = repeated >= kWasteful ? 1 : repeated >= kNoticeable ? kSaturated : 0;
  Finding& loss = found.emplace_back(Finding{
      "loss", "", std::max(waste, waiting),
      fmt::format("{} of the packets were sent again, and an HCA waited out {} of {}",
                  percent(repeated), counted(timeouts, "timeout"),
                  readable_time(transport.timeout)),
      drops.empty() ? Advice{"none was lost: they came late or out of order; raise hca.timeout or "
                             "hca.reorder_window"}
      : waiting >= kWasteful ? Advice{"remove the loss, or lower hca.timeout", "hca.timeout",
                                      format_quantity(transport.timeout / 8, Unit::Duration)}
      : transport.retransmission != "selective"
          ? Advice{"remove the loss, or repeat only what was lost", "hca.retransmission",
                   "selective"}
          : Advice{"remove the loss"}});
  const auto worst = max_by(drops, [](const auto& each) { return each.second.packets; });
  if (worst == drops.end()) return found;
  loss.place = worst->first.place;
  loss.evidence.push_back(
      fmt::format("{} dropped packets, since {}", loss.place, explain(worst->first.reason)));
  return found;
}

}  // namespace inflight
