#include "models/link/drop_log.h"

#include <fmt/core.h>

#include <utility>

#include "models/kernel/calendar.h"
#include "models/kernel/report.h"
#include "models/link/runtime.h"
#include "models/stats/statistics.h"

namespace inflight {
namespace {

struct Wording {
  std::string_view name;
  std::string_view explanation;
};

constexpr std::array<Wording, kDropReasons> kWordings{{
    {"bit_error", "a bit error damaged them"},
    {"link_down", "the link was down"},
    {"no_route", "the switch had no route"},
    {"head_lifetime", "they outlived switch.head_lifetime"},
    {"no_queue_pair", "no working queue pair took them"},
    {"no_receive_request", "no receive request was posted"},
    {"headroom_full",
     "the headroom was full before the pause took effect; raise switch.buffer.headroom"},
    {"over_threshold",
     "their priority is lossy, and its queue was at its limit; add it to link.pfc.priorities, or "
     "raise the buffer"},
    {"pause_watchdog", "the queue was paused for all of switch.pfc.watchdog"},
    {"in_rtl", "they went into the RTL switch, and never came out"},
}};

constexpr Metric kReason{"reason", Metric::Level};
constexpr Metric kSource{"source", Metric::Level};
constexpr Metric kDestination{"destination", Metric::Level};
constexpr Metric kQueuePair{"queue_pair", Metric::Level};
constexpr Metric kLane{"lane", Metric::Level};
constexpr Metric kDropped{"dropped_packets"};
constexpr Metric kFirst{"first", Metric::Minimum};
constexpr Metric kLast{"last", Metric::Peak};

}  // namespace

DropLog::DropLog(const Statistics& node) {
  for (const auto& [place, flows] : node.children()) {
    for (const auto& [name, flow] : flows.children()) {
      if (flow[kDropped] == 0) continue;
      counts_[{static_cast<DropReason>(flow[kReason]), place, static_cast<Lid>(flow[kSource]),
               static_cast<Lid>(flow[kDestination]), static_cast<std::uint32_t>(flow[kQueuePair]),
               static_cast<VirtualLane>(flow[kLane])}] = {flow[kDropped], flow[kFirst],
                                                          flow[kLast]};
    }
  }
}

void DropLog::report(Statistics& node) const {
  for (const auto& [key, count] : counts_) {
    Statistics& flow = node.child(key.place).child(
        fmt::format("{} from {} to {} qp{} vl{}", name_of(key.reason), key.source, key.destination,
                    key.queue_pair, key.lane));
    flow.add(kReason, static_cast<int>(key.reason));
    flow.add(kSource, key.source);
    flow.add(kDestination, key.destination);
    flow.add(kQueuePair, key.queue_pair);
    flow.add(kLane, key.lane);
    flow.add(kDropped, count.packets);
    flow.add(kFirst, count.first);
    flow.add(kLast, count.last);
  }
}

std::int64_t DropLog::packets() const {
  std::int64_t packets = 0;
  for (const auto& [key, count] : counts_) packets += count.packets;
  return packets;
}

std::string_view name_of(DropReason reason) { return kWordings[static_cast<int>(reason)].name; }
std::string_view explain(DropReason reason) {
  return kWordings[static_cast<int>(reason)].explanation;
}

void Runtime::note_drop(const Packet& packet, DropReason reason, const std::string& place) {
  ++dropped_packets;
  drops.add(reason, place, packet, calendar.job_time());
  if (!std::exchange(has_dropped_[static_cast<int>(reason)], true)) {
    const std::string text = fmt::format("{} began to lose packets at {}: {}", place,
                                         readable_time(calendar.job_time()), explain(reason));
    SC_REPORT_WARNING(report_type::kDrop, text.c_str());
  }
  SC_REPORT_INFO_VERB(report_type::kDrop,
                      fmt::format("{} lost PSN {} for LID {}: {}", place, packet.psn,
                                  packet.destination, name_of(reason))
                          .c_str(),
                      sc_core::SC_DEBUG);
}

}  // namespace inflight
