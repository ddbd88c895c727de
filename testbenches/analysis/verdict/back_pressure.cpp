// Follows a stalled port's packets to what held them up.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

/// Shares of the time in which a port had something to send.
constexpr double kNotableStall = 0.05;
constexpr double kSlightStall = 0.005;
constexpr std::size_t kMaxStarts = 32;

Bytes power_of_two_from(Bytes bytes) {
  Bytes size = kKiB;
  while (size < bytes) size *= 2;
  return size;
}

/// What a port did in its sending direction.
struct PortUse {
  Time busy;
  Time stalled;
  int stalled_lane = 0;  ///< The lane that waited longest.
  Bytes window = 0;      ///< The credit that this lane has when the far buffer is empty.
};

PortUse port_use(const Evidence& evidence, const CableEnd& sender) {
  const Statistics& port = evidence.port(sender);
  PortUse use{port[metric::kBusy], port[metric::kStalled]};
  const auto stalls_of = [&](int lane) { return port[lane_node(lane)][metric::kLaneEndedStalls]; };
  for (int lane = 1; use.stalled > 0 && lane < evidence.config().link.lanes; ++lane) {
    if (stalls_of(lane) > stalls_of(use.stalled_lane)) use.stalled_lane = lane;
  }
  use.window = port[lane_node(use.stalled_lane)][metric::kCreditWindow];
  return use;
}

class StallTracer {
 public:
  explicit StallTracer(const Evidence& evidence)
      : evidence_(evidence), topology_(evidence.topology()), config_(evidence.config()) {}

  std::optional<Finding> follow(const CableEnd& start) {
    if (!stalls(use_of(start))) return slightly_short(start);
    std::optional<Finding> source = source_behind(start);
    if (!source) return {};
    const PortUse use = use_of(start);
    // The source limited that port for as long as the port had anything to send.
    const double held = share_of(use.busy + use.stalled, evidence_.time_of(start));
    // But a cable that was mostly idle only passed on bursts, which something else had bunched.
    if (source->kind != "link" || source->share > held / 2)
      source->share = std::max(source->share, held);
    source->evidence.insert(source->evidence.begin(), steps_.begin(), steps_.end());
    return source;
  }

 private:
  PortUse use_of(const CableEnd& sender) const { return port_use(evidence_, sender); }

  static bool stalls(const PortUse& use) {
    return share_of(use.stalled, use.busy + use.stalled) >= kNotableStall;
  }

  std::string stall_text(const CableEnd& sender) const {
    const PortUse use = use_of(sender);
    const bool pauses = config_.link.is_ethernet();
    return fmt::format("{} {} {} {} {} of the time", topology_.port_path(sender),
                       pauses ? "priority" : "lane", use.stalled_lane,
                       pauses ? "was paused" : "waited for credit",
                       percent(share_of(use.stalled, evidence_.time_of(sender))));
  }

  /// What must be in flight for the cable to stay busy, if the far buffer passes every packet on at
  /// once.
  Bytes round_trip(const CableEnd& sender) const {
    const LinkConfig link = config_.link_at(evidence_.cable(sender));
    const Clock clock(config_.switches.clock);
    const Time inside = topology_.is_switch(topology_.far_end(sender).device)
                            ? clock.cycles(config_.switches.stages.total())
                            : config_.hca.rx_latency;
    const Time loop =
        2 * link.latency() + inside + link.credit_interval +
        (topology_.is_switch(sender.device) ? clock.cycles(config_.switches.stages.transmit) : 0);
    return static_cast<Bytes>(static_cast<double>(evidence_.rate(sender)) / 8 *
                              static_cast<double>(loop) / kSecond) +
           config_.largest_packet();
  }

  std::optional<Finding> short_of_credit(const CableEnd& sender) const {
    const PortUse use = use_of(sender);
    const Bytes needed = round_trip(sender);
    const Bytes packet =
        divide_up(config_.largest_packet(), config_.link.credit_block) * config_.link.credit_block;
    const Bytes usable = use.window / packet * packet;
    const double allowed = static_cast<double>(usable) / static_cast<double>(needed);
    if (config_.link.is_ethernet() || use.window == 0 || allowed >= 1 ||
        share_of(use.busy, use.busy + use.stalled) < 0.8 * allowed)
      return {};
    const bool is_switchs =
        topology_.is_switch(topology_.far_end(sender).device) ||
        (config_.has_switches() &&
         config_.hca.rx_buffer == std::max(config_.switches.vl_buffer, kDefaultRxBuffer));
    const Bytes buffer = is_switchs ? config_.switches.vl_buffer : config_.hca.rx_buffer;
    const bool is_capped =
        use.window < buffer && use.window + packet > config_.link.credit_block
                                                         << (config_.link.credit_bits - 1);
    // Only whole packets get credit.
    return Finding{
        "credit", topology_.port_path(sender), 0,
        fmt::format("{}; its round trip needs {} KiB and it has {}", stall_text(sender),
                    divide_up(divide_up(needed, packet) * packet, kKiB), use.window / kKiB),
        is_capped ? Advice{"raise link.credit_bits", "link.credit_bits",
                           std::to_string(config_.link.credit_bits + 1)}
                  : advise_raising(is_switchs ? "switch.vl_buffer" : "hca.rx_buffer", buffer,
                                   Unit::Size, power_of_two_from(needed + packet))};
  }

  /// The cable is the limit, but a buffer just under its round trip costs the last few percent.
  std::optional<Finding> slightly_short(const CableEnd& sender) const {
    std::optional<Finding> credit = short_of_credit(sender);
    if (credit) credit->share = kSaturated * evidence_.load(sender);
    return credit;
  }

  Finding no_room_for_bursts(const CableEnd& sender, const CableEnd& output) const {
    return {
        "credit",
        topology_.port_path(sender),
        0,
        fmt::format("{}; its round trip needs {} KiB of its {}, which leaves too little for bursts",
                    stall_text(sender), divide_up(round_trip(sender), kKiB),
                    use_of(sender).window / kKiB),
        advise_raising("switch.vl_buffer", config_.switches.vl_buffer, Unit::Size),
        {fmt::format("{}, which its packets waited for, was busy only {}",
                     topology_.port_path(output), percent(evidence_.load(output)))}};
  }

  Finding crossbar(const CableEnd& input) const {
    const SwitchConfig& chip = config_.switches;
    const std::string& name = topology_.devices[input.device].name;
    if (chip.queueing == "fifo") {
      return {"crossbar",
              name,
              0,
              fmt::format(
                  "in {}, packets for idle outputs waited behind the heads of their input queues",
                  name),
              {"queue by output", "switch.queueing", "voq"}};
    }
    return {
        "crossbar",
        name,
        0,
        fmt::format("in {}, packets waited for the crossbar while their outputs were idle", name),
        {"raise switch.speedup", "switch.speedup", fmt::format("{:g}", 2 * chip.speedup)}};
  }

  /// For a pause that lasted longer than the queue that caused it.
  Finding needless_pause(const CableEnd& sender, const CableEnd& output) const {
    return {"pfc",
            topology_.port_path(sender),
            0,
            fmt::format("{}, though {}, which its packets waited for, was busy only {}",
                        stall_text(sender), topology_.port_path(output),
                        percent(evidence_.load(output))),
            advise_raising("switch.buffer.size", config_.switches.buffer.size, Unit::Size),
            {"the queue ran empty before the sender could resume"}};
  }

  std::optional<Finding> source_behind(const CableEnd& sender) {
    if (!visited_.insert({sender.device, sender.port}).second) return {};
    if (std::optional<Finding> credit = short_of_credit(sender)) return credit;
    const CableEnd input = topology_.far_end(sender);
    if (!topology_.is_switch(input.device)) {
      steps_.push_back(stall_text(sender));
      return host_finding(evidence_, input.device);
    }
    const Statistics::Array& by_output = evidence_.port(input).array(metric::kWaitBehindOutput);
    std::vector<double> waits(by_output.begin(), by_output.end());
    waits.resize(topology_.devices[input.device].ports.size());
    const double behind_outputs = std::accumulate(waits.begin(), waits.end(), 0.0);
    const double for_crossbar = evidence_.port(input).real(metric::kWaitForCrossbar);
    const PortUse use = use_of(sender);
    // The packets in a full buffer wait for longer in all than their sender stalls. If the waits
    // for outputs are much shorter, the packets waited for a lookup or a reduction.
    if (!config_.link.is_ethernet() &&
        behind_outputs + for_crossbar < static_cast<double>(use.stalled) / 2) {
      steps_.push_back(stall_text(sender));
      const Finding lookups = lookup_finding(evidence_, input.device);
      std::optional<Finding> inside =
          lookups.share >= kSaturated ? lookups : aggregation_finding(evidence_, input.device);
      return inside && inside->kind != "aggregation_buffer" && inside->share >= kSaturated
                 ? inside
                 : std::nullopt;
    }
    if (behind_outputs + for_crossbar == 0) return {};
    // A packet that was blocked by the head of its FIFO did not wait for its own output. If most
    // waits are of that kind, the switch's busiest output is followed.
    const auto most_awaited = std::max_element(waits.begin(), waits.end()) - waits.begin();
    const CableEnd output{input.device, behind_outputs >= for_crossbar
                                            ? static_cast<int>(most_awaited)
                                            : busiest_output(input.device)};
    const PortUse onward = use_of(output);
    const bool is_full = share_of(onward.busy + onward.stalled, evidence_.time_of(output)) >=
                         kSaturated * share_of(use.busy + use.stalled, evidence_.time_of(sender));
    if (config_.link.is_ethernet() && !is_full) return needless_pause(sender, output);
    steps_.push_back(stall_text(sender));
    if (for_crossbar > behind_outputs && !is_full) return crossbar(input);
    if (stalls(onward)) return source_behind(output);
    if (config_.switches.queueing == "fifo" &&
        share_of(onward.busy, evidence_.time_of(output)) < kSaturated)
      return crossbar(input);
    // With little more than its round trip, a buffer has no room to ride out a burst.
    if (!is_full && use.window < 2 * round_trip(sender)) {
      steps_.pop_back();
      return no_room_for_bursts(sender, output);
    }
    Finding link = link_finding(evidence_, output);
    if (!is_full) link.evidence.emplace_back("packets queued for it in bursts");
    return link;
  }

  int busiest_output(int device) const {
    const auto demand = [&](const CableEnd& output) {
      const PortUse use = use_of(output);
      return use.busy + use.stalled;
    };
    const std::vector<CableEnd> outputs = topology_.ports_of(device);
    return max_by(outputs, demand)->port;
  }

  const Evidence& evidence_;
  const Topology& topology_;
  const FabricConfig& config_;
  std::set<std::pair<int, int>> visited_;
  std::vector<std::string> steps_;
};

}  // namespace

std::vector<Finding> back_pressure_findings(const Evidence& evidence) {
  std::vector<std::pair<Time, CableEnd>> stalled;
  for (const CableEnd& end : evidence.topology().all_ports()) {
    const PortUse use = port_use(evidence, end);
    if (share_of(use.stalled, use.busy + use.stalled) >= kSlightStall)
      stalled.emplace_back(use.stalled, end);
  }
  std::stable_sort(stalled.begin(), stalled.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  stalled.resize(std::min(stalled.size(), kMaxStarts));
  std::vector<Finding> found;
  for (const auto& [time, port] : stalled) {
    std::optional<Finding> source = StallTracer(evidence).follow(port);
    if (!source) continue;
    const auto same = find_if(found, [&](const Finding& earlier) {
      return earlier.kind == source->kind && earlier.place == source->place;
    });
    if (same == found.end()) {
      found.push_back(std::move(*source));
      continue;
    }
    // The longest trail shows best how far the pressure reached.
    same->share = std::max(same->share, source->share);
    if (source->evidence.size() > same->evidence.size()) same->evidence = source->evidence;
  }
  return found;
}

}  // namespace inflight
