#include "models/link/protocol_checker.h"

#include <fmt/core.h>

#include <cmath>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/kernel/calendar.h"

namespace inflight {

ProtocolChecker::ProtocolChecker(const sc_core::sc_module_name& name, std::string label,
                                 const LinkConfig& link, Bytes extension_bytes, Calendar& calendar)
    : sc_module(name),
      label_(std::move(label)),
      link_(link),
      extension_bytes_(extension_bytes),
      reaction_(link.pause_reaction()),
      calendar_(calendar) {}

void ProtocolChecker::forget_pauses() {
  for (Side* side : {&a_, &b_}) side->forget_pauses();
}

void ProtocolChecker::connect(LinkEnd& a, LinkEnd& b) {
  a.connect(a_);
  b.connect(b_);
  a_.is_called_at_tail = a.calls_at_tail();
  b_.is_called_at_tail = b.calls_at_tail();
}

void ProtocolChecker::Side::forget_pauses() { pauses_.clear(checker_.calendar_.now()); }

Time ProtocolChecker::Side::busy_time() const {
  const Time unsent = wire_free_ - checker_.link_.latency() - checker_.calendar_.now();
  return monitor.busy() - std::max<Time>(unsent, 0);
}

tlm::tlm_sync_enum ProtocolChecker::Side::nb_transport_fw(Packet& packet, LinkPhase& phase,
                                                          sc_core::sc_time& delay) {
  require(packet.lane < checker_.link_.lanes, packet, "the lane does not exist");
  Account& account = accounts_[packet.lane];
  require(checker_.link_.is_ethernet()
              ? phase != LinkPhase::Initialise && phase != LinkPhase::FlowControl
              : phase != LinkPhase::Pause,
          packet, "the link layer has no such phase");
  require(checker_.link_.is_ethernet() || account.initialised != (phase == LinkPhase::Initialise),
          packet, "a lane starts with exactly one Initialise");
  account.initialised = true;
  if (phase != LinkPhase::Initialise) {
    check_timing(packet, delay);
    monitor.note(packet, phase);
  }
  if (phase == LinkPhase::Head) {
    check_data(packet);
  } else if (phase == LinkPhase::Pause) {
    note_pause(packet);
  } else if (phase != LinkPhase::LoadReport) {
    check_flow_control(packet);
  }
  // The receiver may return the packet to the pool, so a message must not read it afterwards.
  const Packet sent = packet;
  require(opposite_.tx->nb_transport_fw(packet, phase, delay) == tlm::TLM_COMPLETED, sent,
          "the receiver did not return TLM_COMPLETED");
  return tlm::TLM_COMPLETED;
}

void ProtocolChecker::Side::check_timing(const Packet& packet, const sc_core::sc_time& delay) {
  const LinkConfig& link = checker_.link_;
  require(checker_.calendar_.time_after(delay) == packet.head, packet,
          "the annotated delay is not the head's time");
  require(packet.head >= checker_.calendar_.now() + (is_called_at_tail ? 0 : link.latency()),
          packet, "the head arrives sooner than the cable allows");
  require(packet.head >= wire_free_, packet, "it overlaps the packet before it");
  const double exact = 8e12 * packet.wire_bytes / static_cast<double>(link.rate);
  require(std::abs(static_cast<double>(packet.tail - packet.head) - exact) < 1, packet,
          "its tail does not follow its head by the serialization time");
  wire_free_ = packet.tail;
}

void ProtocolChecker::Side::check_data(const Packet& packet) {
  const LinkConfig& link = checker_.link_;
  require(packet.payload_bytes <= link.mtu, packet, "its payload is over the MTU");
  const Bytes extra = packet.wire_bytes - wire_size(packet.opcode, packet.payload_bytes) -
                      (packet.has(Packet::kGlobal) ? kGrhBytes : 0) - link.framing().extra_bytes();
  require(extra == 0 || extra == checker_.extension_bytes_, packet,
          "its length is not that of its headers and payload");

  Account& account = accounts_[packet.lane];
  const Time start = packet.head - link.latency();
  for (; !account.coming.empty() && account.coming.front().at <= start;
       account.coming.pop_front()) {
    account.limit = account.coming.front().blocks;
  }
  if (link.is_ethernet()) {
    return require(!is_paused(packet.lane, start), packet,
                   "it started while its priority was paused");
  }
  account.sent += divide_up(packet.wire_bytes, link.credit_block);
  require(account.sent <= account.limit, packet, "it started without credit for all of it");
}

bool ProtocolChecker::Side::is_paused(VirtualLane lane, Time start) {
  if (!is_called_at_tail) return pauses_.is_paused(checker_.calendar_.now(), lane);
  erase_if(binding_pauses_, [&](const BindingPause& pause) { return pause.until <= start; });
  return any_of(binding_pauses_, [&](const BindingPause& pause) {
    return pause.lane == lane && pause.from <= start;
  });
}

void ProtocolChecker::Side::note_pause(const Packet& packet) {
  const LinkConfig& link = checker_.link_;
  require((parse_lane_set(link.pfc.priorities) >> packet.lane & 1) != 0, packet,
          "its priority is lossy");
  if (packet.damage != Damage::None) return;
  const Time length =
      Serializer(static_cast<double>(link.rate)).time_for(kQuantumBytes) * packet.quanta;
  const Time reacted = packet.tail + checker_.reaction_;
  if (!opposite_.is_called_at_tail) return opposite_.pauses_.hear(reacted, packet.lane, length);
  for (BindingPause& pause : opposite_.binding_pauses_) {
    if (pause.lane == packet.lane) pause.until = std::min(pause.until, packet.head + length);
  }
  if (length > 0) opposite_.binding_pauses_.push_back({packet.lane, reacted, packet.head + length});
}

void ProtocolChecker::Side::check_flow_control(const Packet& packet) {
  const std::int64_t range = std::int64_t{1} << checker_.link_.credit_bits;
  require(packet.fctbs == accounts_[packet.lane].sent % range, packet,
          "its FCTBS is not the count of blocks sent");
  Account& granted = opposite_.accounts_[packet.lane];
  granted.latest_limit += (packet.fccl - granted.latest_limit) & (range - 1);
  require(packet.fccl < range && granted.latest_limit - granted.sent <= range / 2, packet,
          "its FCCL goes back, or more than half the counter's range ahead");
  if (packet.damage == Damage::None) granted.coming.push_back({packet.tail, granted.latest_limit});
}

void ProtocolChecker::Side::require(bool holds, const Packet& packet, const char* rule) const {
  if (holds) return;
  throw InternalError(fmt::format(
      "link protocol broken on {} by its {} end, in a packet of {} B on lane {} at {} ps: {}",
      checker_.label_, this == &checker_.a_ ? "first" : "second", packet.wire_bytes, packet.lane,
      packet.head, rule));
}

}  // namespace inflight
