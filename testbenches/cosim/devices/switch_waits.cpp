#include "testbenches/cosim/devices/switch_waits.h"

#include "models/base/containers.h"
#include "models/link/packet_encoder.h"
#include "models/stats/metrics.h"
#include "testbenches/cosim/devices/clocked_switch.h"

namespace inflight {

SwitchWaits::SwitchWaits(std::vector<LinkConfig> links) {
  for (LinkConfig& link : links) {
    std::vector<Lane> lanes(link.lanes);
    ports_.push_back({std::move(link), std::move(lanes), 0, std::vector<double>(links.size())});
  }
}

void SwitchWaits::hear(int port, const Packet& packet, LinkPhase phase) {
  Lane& lane = ports_[port].lanes[packet.lane];
  if (phase == LinkPhase::Pause) {
    const Serializer serializer(static_cast<double>(ports_[port].link.rate));
    if (!lane.pauses.empty())
      lane.pauses.back().second = std::min(lane.pauses.back().second, packet.tail);
    lane.pauses.emplace_back(packet.tail,
                             packet.tail + serializer.time_for(kQuantumBytes) * packet.quanta);
    return;
  }
  if (phase == LinkPhase::Initialise) lane.window = packet.fccl;
  const std::int64_t last = lane.limits.empty() ? 0 : lane.limits.back().second;
  lane.limits.emplace_back(packet.tail, last + ((packet.fccl - last) & kCreditFieldMask));
}

Time SwitchWaits::allowed_since(Lane& lane, const Packet& packet, Time start) {
  Time since = 0;
  for (; !lane.pauses.empty() && lane.pauses.front().second <= start; lane.pauses.pop_front())
    since = lane.pauses.front().second;
  lane.sent += divide_up(packet.wire_bytes, ClockedSwitch::kBlockBytes);
  while (lane.limits.size() > 1 && lane.limits.front().second < lane.sent) lane.limits.pop_front();
  return lane.limits.empty() ? since : lane.limits.front().first;
}

void SwitchWaits::note_departure(const Packet& packet, int input, int output, Time wire_free,
                                 Time start) {
  Port& port = ports_[output];
  Lane& lane = port.lanes.at(packet.lane);
  const Time allowed = allowed_since(lane, packet, start);
  if (input >= 0) {
    after_head_ = std::min(after_head_, start - packet.head);
    after_tail_ = std::min(after_tail_, start - packet.tail);
  }
  // A clock edge, more or less, is part of the pipeline.
  const Time ready =
      input < 0 ? packet.ready
                : std::max(packet.head + after_head_, packet.tail + after_tail_) + kNanosecond;
  const Time idle_from = std::min(std::max(wire_free, ready), start);
  const Time stall = std::clamp(allowed, idle_from, start) - idle_from;
  lane.stalled += stall;
  if (input < 0) return;
  port.starved += start - idle_from - stall;
  ports_[input].waits[output] += static_cast<double>(std::max<Time>(start - ready, 0));
}

bool SwitchWaits::may_all_send(Time now, Bytes bytes) const {
  const auto may_send = [&](const Lane& lane) {
    return (lane.pauses.empty() || lane.pauses.back().second <= now) &&
           (lane.limits.empty() ||
            lane.limits.back().second - lane.sent >= divide_up(bytes, ClockedSwitch::kBlockBytes));
  };
  return all_of(ports_, [&](const Port& port) { return all_of(port.lanes, may_send); });
}

void SwitchWaits::report(int port, Statistics& node) const {
  const Port& own = ports_[port];
  node.add(metric::kStarved, own.starved);
  node.add_array(metric::kWaitBehindOutput, own.waits);
  for (std::size_t number = 0; number < own.lanes.size(); ++number) {
    const Lane& lane = own.lanes[number];
    if (lane.stalled == 0) continue;
    node.add(metric::kStalled, lane.stalled);
    node.add(metric::kEndedStalls, lane.stalled);
    Statistics& of_lane = node.child(lane_node(static_cast<int>(number)));
    of_lane.add(metric::kLaneEndedStalls, lane.stalled);
    of_lane.add(metric::kCreditWindow, lane.window * ClockedSwitch::kBlockBytes);
  }
}

}  // namespace inflight
