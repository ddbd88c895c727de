// Priority flow control, which an Ethernet LinkPort has in the place of credits.
//
// A pause that stands is renewed, and awaited, in the background, so that it keeps no stalled run
// alive.

#include <fmt/core.h>

#include "models/link/link_port.h"
#include "models/link/runtime.h"

namespace inflight {

LinkPort::Pausing::Pausing(LinkPort& port, const PortConfig& config)
    : quanta(static_cast<std::uint32_t>(config.link.pfc.quanta)),
      reaction(config.link.pause_reaction()),
      restore(config.watchdog_restore),
      renewal(port, Event::Kind::Background),
      expiry(port, Event::Kind::Background) {}

Time LinkPort::pause_time(std::uint32_t quanta) const {
  return serialization(kQuantumBytes) * quanta;
}

void LinkPort::pause_peer(VirtualLane lane, bool pauses) {
  pausing_->asked = pauses ? pausing_->asked | bit_of(lane) : pausing_->asked & ~bit_of(lane);
  send_pause(lane);
  if (pauses)
    calendar_.schedule(pausing_->renewal, calendar_.now() + pause_time(pausing_->quanta) / 2);
}

/// It goes right behind the frame that is on the wire.
void LinkPort::send_pause(VirtualLane lane) {
  if (!up_) return;
  Packet packet;
  packet.lane = lane;
  packet.wire_bytes = kPauseFrameBytes;
  packet.quanta = is_pausing_peer(lane) ? pausing_->quanta : 0;
  ++flow_control_sent_;
  ++pausing_->counts[lane].sent;
  put_on_wire(packet, LinkPhase::Pause, calendar_.now());
}

void LinkPort::renew_pauses() {
  if (pausing_->asked == 0) return;
  calendar_.schedule(pausing_->renewal, calendar_.now() + pause_time(pausing_->quanta) / 2);
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    if (is_pausing_peer(lane)) send_pause(lane);
  }
  if (runtime_.on_standing_pause) runtime_.on_standing_pause();
}

void LinkPort::hear_pause(const Packet& packet) {
  const Time from = packet.tail + pausing_->reaction;
  const bool resumes = packet.quanta == 0;
  open_lanes_ = 0;
  if (packet.damage != Damage::None) {
    // The pause will run out by itself. The run must last until then.
    if (resumes) pausing_->must_expire |= bit_of(packet.lane);
  } else {
    ++pausing_->counts[packet.lane].heard;
    pausing_->heard.hear(from, packet.lane, pause_time(packet.quanta));
    pausing_->must_expire &= ~bit_of(packet.lane);
  }
  if (resumes && !lanes_[packet.lane].empty()) wake_at(from);
}

Time LinkPort::await_resume(VirtualLane lane) {
  const Time expiry = std::max(pausing_->heard.expiry(lane), calendar_.now());
  calendar_.schedule(pausing_->expiry, expiry);
  return std::min(pausing_->heard.next_resume(lane),
                  (pausing_->must_expire >> lane & 1) != 0 ? expiry : kNever);
}

void LinkPort::check_expiries() {
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    if (!waits_for_credit(lane)) continue;
    wake_at(pausing_->heard.is_paused(calendar_.now(), lane) ? await_resume(lane)
                                                             : calendar_.now());
  }
}

void LinkPort::reopen_lanes(Time now) {
  if (up_ && !twin_ && starved_lanes_ == 0 && pausing_->storms == 0 &&
      pausing_->heard.is_clear(now))
    open_lanes_ = static_cast<std::uint16_t>(arbiter_.tables().served);
}

/// Nearly all of a port's frames are on one lane, so its own totals do for that one.
void LinkPort::count_frames_on(VirtualLane lane) {
  Pausing::Counts& counts = pausing_->counts[std::exchange(counted_lane_, lane)];
  counts.frames += packets_sent_ - std::exchange(pausing_->counted_frames, packets_sent_);
  counts.bytes += bytes_sent_ - std::exchange(pausing_->counted_bytes, bytes_sent_);
}

/// Pauses do not outlast the link.
void LinkPort::restart_pauses() {
  pausing_->heard.clear(calendar_.now());
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    if (is_pausing_peer(lane)) send_pause(lane);
  }
}

void LinkPort::bark(VirtualLane lane) {
  ++pausing_->storms;
  pausing_->discards_until[lane] = calendar_.now() + pausing_->restore;
  while (!lanes_[lane].empty()) discard(lane, lanes_[lane].next(kNever), DropReason::PauseWatchdog);
}

void LinkPort::discard_while_stormy(Time now) {
  for (VirtualLane lane = 0; pausing_->storms > 0 && lane < lane_count_; ++lane) {
    while (now < pausing_->discards_until[lane] && lanes_[lane].ready() <= now) {
      discard(lane, lanes_[lane].next(now), DropReason::PauseWatchdog);
    }
  }
}

void LinkPort::report_pauses(Statistics& node) const {
  node.add(metric::kPauseStorms, pausing_->storms);
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    Pausing::Counts counts = pausing_->counts[lane];
    if (lane == counted_lane_) {
      counts.frames += packets_sent_ - pausing_->counted_frames;
      counts.bytes += bytes_sent_ - pausing_->counted_bytes;
    }
    if (counts.sent + counts.heard + counts.frames + counts.discards == 0) continue;
    Statistics& priority = node.child(lane_node(lane));
    priority.add(metric::kLanePacketsSent, counts.frames);
    priority.add(metric::kLaneBytesSent, counts.bytes);
    priority.add(metric::kLaneDiscards, counts.discards);
    priority.add(metric::kLanePausesSent, counts.sent);
    priority.add(metric::kLanePausesReceived, counts.heard);
    priority.add(metric::kPaused, pausing_->heard.time_paused(calendar_.now(), lane));
  }
}

}  // namespace inflight
