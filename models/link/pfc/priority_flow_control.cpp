#include "models/link/pfc/priority_flow_control.h"

#include <fmt/core.h>

#include "models/link/runtime.h"

namespace inflight {

PriorityFlowControl::PriorityFlowControl(const LinkConfig& link, Wire& wire,
                                         EgressScheduler& egress, Runtime& runtime)
    : egress_(egress),
      wire_(wire),
      scheduler_(runtime.calendar),
      runtime_(runtime),
      quanta_(static_cast<std::uint32_t>(link.pfc.quanta)),
      reaction_(link.pause_reaction()) {}

void PriorityFlowControl::on_threshold(VirtualLane lane, bool is_over) {
  asked_ = is_over ? asked_ | 1U << lane : asked_ & ~(1U << lane);
  send_pause(lane);
  if (is_over) scheduler_.schedule(renewal_, scheduler_.now() + pause_time(quanta_) / 2);
}

/// It goes right behind the frame that is on the wire.
void PriorityFlowControl::send_pause(VirtualLane lane) {
  if (!wire_.is_up()) return;
  Packet packet;
  packet.lane = lane;
  packet.wire_bytes = kPauseFrameBytes;
  packet.quanta = is_pausing_peer(lane) ? quanta_ : 0;
  ++frames_sent_[lane];
  wire_.send(packet, LinkPhase::Pause, scheduler_.now());
}

void PriorityFlowControl::repeat_pauses() {
  for (VirtualLane lane = 0; lane < kPriorities; ++lane) {
    if (is_pausing_peer(lane)) send_pause(lane);
  }
}

void PriorityFlowControl::renew() {
  if (asked_ == 0) return;
  scheduler_.schedule(renewal_, scheduler_.now() + pause_time(quanta_) / 2);
  repeat_pauses();
  if (runtime_.on_standing_pause) runtime_.on_standing_pause();
}

/// Pauses do not outlast the link.
void PriorityFlowControl::on_link_change() {
  heard_.clear(scheduler_.now());
  repeat_pauses();
}

void PriorityFlowControl::hear(const Packet& packet, LinkPhase) {
  const Time from = packet.tail + reaction_;
  const bool resumes = packet.quanta == 0;
  egress_.set_unrestricted(false);
  if (packet.damage != Damage::None) {
    // The pause will run out by itself. The run must last until then.
    if (resumes) must_expire_ |= 1U << packet.lane;
  } else {
    ++frames_heard_[packet.lane];
    heard_.hear(from, packet.lane, pause_time(packet.quanta));
    must_expire_ &= ~(1U << packet.lane);
  }
  if (resumes && !egress_.queues(packet.lane).empty()) egress_.wake_at(from);
}

Time PriorityFlowControl::next_chance(VirtualLane lane) {
  const Time expiry = std::max(heard_.expiry(lane), scheduler_.now());
  scheduler_.schedule(expiry_, expiry);
  return std::min(heard_.next_resume(lane), (must_expire_ >> lane & 1) != 0 ? expiry : kNever);
}

void PriorityFlowControl::check_expiries() {
  const Time now = scheduler_.now();
  for (VirtualLane lane = 0; lane < kPriorities; ++lane) {
    if (egress_.is_blocked(lane))
      egress_.wake_at(heard_.is_paused(now, lane) ? next_chance(lane) : now);
  }
}

std::string PriorityFlowControl::describe_wait(const Packet& packet, const std::string& peer) {
  return may_send(packet, scheduler_.now())
             ? fmt::format("priority {} has packets to send", packet.lane)
             : fmt::format("priority {} is paused by {}", packet.lane, peer);
}

void PriorityFlowControl::report(Statistics& port) const {
  for (VirtualLane lane = 0; lane < kPriorities; ++lane) {
    if (frames_sent_[lane] + frames_heard_[lane] == 0) continue;
    Statistics& priority = port.child(lane_node(lane));
    priority.add(metric::kLanePausesSent, frames_sent_[lane]);
    priority.add(metric::kLanePausesReceived, frames_heard_[lane]);
    priority.add(metric::kPaused, heard_.time_paused(scheduler_.now(), lane));
  }
}

}  // namespace inflight
