#pragma once

#include "models/link/egress_scheduler.h"
#include "models/link/pfc/pause_state.h"

namespace inflight {

/// Ethernet's priority flow control. A port sends freely until its peer pauses a priority.
///
/// A pause that stands is renewed, and awaited, by background events, so that it keeps no stalled
/// run alive.
class PriorityFlowControl final : public FlowControl {
 public:
  PriorityFlowControl(const LinkConfig& link, Wire& wire, EgressScheduler& egress,
                      Runtime& runtime);

  void on_link_change() override;
  void hear(const Packet& packet, LinkPhase phase) override;

  bool may_send(const Packet& packet, Time now) override {
    egress_.set_unrestricted(heard_.is_clear(now));
    return !heard_.is_paused(now, packet.lane);
  }
  Time next_chance(VirtualLane lane) override;

  void on_threshold(VirtualLane lane, bool is_over) override;

  bool is_pausing_peer(VirtualLane lane) const override { return (asked_ >> lane & 1) != 0; }
  bool stands_paused(VirtualLane lane) override {
    return heard_.is_paused(scheduler_.now(), lane) && heard_.next_resume(lane) == kNever;
  }
  void report(Statistics& port) const override;
  std::string describe_wait(const Packet& packet, const std::string& peer) override;

 private:
  Time pause_time(std::uint32_t quanta) const {
    return wire_.serialization(kQuantumBytes) * quanta;
  }
  void send_pause(VirtualLane lane);
  void repeat_pauses();
  void renew();
  void check_expiries();

  EgressScheduler& egress_;
  mutable PauseState heard_;  ///< Looking at it brings it up to date.
  Wire& wire_;
  Scheduler& scheduler_;
  Runtime& runtime_;
  std::uint32_t quanta_;
  Time reaction_;
  unsigned asked_ = 0;        ///< The lanes that the peer should hold back.
  unsigned must_expire_ = 0;  ///< The lanes whose resuming frame was lost.
  std::array<std::int64_t, kPriorities> frames_sent_{};
  std::array<std::int64_t, kPriorities> frames_heard_{};
  MemberEvent<PriorityFlowControl, &PriorityFlowControl::renew> renewal_{*this,
                                                                         Event::Kind::Background};
  MemberEvent<PriorityFlowControl, &PriorityFlowControl::check_expiries> expiry_{
      *this, Event::Kind::Background};
};

}  // namespace inflight
