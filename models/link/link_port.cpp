// LinkPort's packet path.

#include "models/link/link_port.h"

#include "models/base/errors.h"
#include "models/base/hints.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

std::string port_name(const PortConfig& config) { return "port" + std::to_string(config.number); }

int credit_bits(const PortConfig& config) {
  return config.link.credit_bits_for(config.lane_buffer + config.shared_buffer);
}

CreditReturn::Config return_config(const PortConfig& config) {
  const auto blocks = [&](Bytes bytes) {
    return static_cast<std::uint32_t>(bytes / config.link.credit_block);
  };
  return {static_cast<int>(config.link.lanes),
          {config.link.clock, credit_bits(config), blocks(config.lane_buffer)},
          blocks(config.shared_buffer),
          config.shared_alpha,
          config.link.credit_interval};
}

/// An Ethernet port's credit logic lies idle.
const TwinFactory& credit_twins(const PortConfig& config, const Runtime& runtime) {
  static const TwinFactory none;
  return config.link.is_ethernet() ? none : runtime.twins;
}

[[noreturn, gnu::noinline]] void refuse_peer(const std::string& path) {
  throw InternalError(path + ": the peer did not return TLM_COMPLETED");
}

}  // namespace

LinkPort::LinkPort(const std::string& device, int index, const PortConfig& config, Runtime& runtime,
                   Owner& owner)
    : LinkEnd(port_name(config)),
      path_(device + "." + port_name(config)),
      runtime_(runtime),
      lane_count_(static_cast<VirtualLane>(config.link.lanes)),
      rate_(config.link.rate),
      tick_(Clock(config.link.clock).period()),
      head_lifetime_(config.head_lifetime),
      arbiter_(config.tables ? config.tables : std::make_shared<LaneTables>(config.link)),
      head_timer_(*this, runtime.calendar),
      calendar_(runtime.calendar),
      serializer_(static_cast<double>(rate_)),
      owner_(owner),
      index_(static_cast<std::uint16_t>(index)),
      block_bits_(static_cast<std::uint8_t>(__builtin_ctzll(config.link.credit_block))),
      tells_departures_(config.tells_departures),
      latency_(config.transmit_latency + config.link.latency()),
      ledger_(path_, lane_count_, {config.link.clock, credit_bits(config)},
              credit_twins(config, runtime), *this),
      return_(path_, return_config(config), credit_twins(config, runtime), runtime.calendar,
              *this) {
  if (config.link.is_ethernet()) {
    pausing_ = std::make_unique<Pausing>(*this, config);
  } else if (runtime.statistics || runtime.occupancies) {
    meters_ = std::make_unique<PortMeters>(lane_count_, config.lane_buffer + config.shared_buffer);
  }
  attach_arbiter_twin(config);
  update_quick_lanes();
  set_bit_error_rate(config.link.bit_error_rate);
}

void LinkPort::initialise() {
  peer_ = tx.operator->();
  peer_port_ = dynamic_cast<LinkPort*>(peer_);
  for (VirtualLane lane = 0; !pausing_ && lane < lane_count_; ++lane) {
    Packet packet;
    packet.lane = lane;
    packet.fccl = return_.fccl(lane);
    LinkPhase phase = LinkPhase::Initialise;
    sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
    peer_->nb_transport_fw(packet, phase, delay);
  }
}

tlm::tlm_sync_enum LinkPort::nb_transport_fw(Packet& packet, LinkPhase& phase, sc_core::sc_time&) {
  if (packet.damage != Damage::None && !receive_damaged(packet, phase)) return tlm::TLM_COMPLETED;
  if (phase == LinkPhase::Head) {
    receive(packet);
  } else if (phase == LinkPhase::FlowControl) {
    on_credit(ledger_.hear_limit(packet.tail, packet));
    if (const Time at = return_.hear_fctbs(packet.tail, packet); at != kNever) {
      wake_at(at);
    }
  } else if (phase == LinkPhase::Pause) {
    hear_pause(packet);
  } else {
    if (packet.lane >= lane_count_) throw InputError(path_ + " has fewer lanes than its peer");
    peer_window_[packet.lane] = packet.fccl;
    ledger_.hear_limit(calendar_.now(), packet);
  }
  return tlm::TLM_COMPLETED;
}

void LinkPort::receive(Packet& packet) {
  ++packets_received_;
  bytes_received_ += packet.wire_bytes;
  if (!pausing_) {
    const std::uint32_t count = blocks(packet);
    if (rarely(meters_ != nullptr)) meter_occupancy(packet.lane, packet.head, count);
    if (const Time at = return_.arrive(packet.head, packet, count); at != kNever) wake_at(at);
  }
  owner_.on_packet(index_, packet);
}

void LinkPort::on_credit(Time at) {
  if (stalled_since_ != kNever) wake_at(at);
}

[[gnu::noinline]] void LinkPort::end_stall(Time now) {
  const Time stall = std::max<Time>(now - std::exchange(stalled_since_, kNever), 0);
  waited_ += stall;
  for (unsigned rest = starved_lanes_; rest != 0; rest &= rest - 1)
    waited_by_lane_[__builtin_ctz(rest)] += stall;
}

[[gnu::flatten]] void LinkPort::serve() {
  prefetch_lines(likely_next_);
  const Time now = calendar_.now();
  if (usually((filled_lanes_ & open_lanes_) != 0 && (filled_lanes_ & (filled_lanes_ - 1)) == 0)) {
    const auto lane = static_cast<VirtualLane>(__builtin_ctz(filled_lanes_));
    if (usually(lanes_[lane].ready() <= now)) return send_frame(lane, now);
  }
  serve_any(now);
}

/// On Ethernet, from the only lane that has any, when nothing can hold it back.
void LinkPort::send_frame(VirtualLane lane, Time now) {
  if (!pausing_ || meters_ || starved_lanes_ != 0) __builtin_unreachable();
  send_from(lane, lanes_[lane].next(now), now);
  // A packet that the owner has queued in the meantime on another lane has asked for itself.
  wake_at(lanes_[lane].ready());
}

[[gnu::flatten, gnu::noinline]] void LinkPort::serve_any(Time now) {
  if (stalled_since_ != kNever) end_stall(now);
  if (return_.next_update() <= now) send_flow_control(now, now);
  if (filled_lanes_ != 0) {
    const auto lane = static_cast<VirtualLane>(__builtin_ctz(filled_lanes_));
    const EgressQueues& queues = lanes_[lane];
    const bool is_alone =
        (bit_of(lane) & quick_lanes_) == filled_lanes_ && !meters_ && queues.ready() <= now;
    const Source source = is_alone ? queues.next(now) : Source::Transit;
    if (is_alone && blocks(queues.front(source)) <= ledger_.available(now, lane)) {
      send_from(lane, source, now);
    } else if (!arbitrate(now)) {
      plan_while_stalled(now);
      return;
    }
  }
  if (pausing_) reopen_lanes(now);
  Time next = return_.next_update();
  for (unsigned rest = filled_lanes_; rest != 0; rest &= rest - 1) {
    next = std::min(next, lanes_[__builtin_ctz(rest)].ready());
  }
  wake_at(next);
}

[[gnu::noinline]] bool LinkPort::arbitrate(Time now) {
  if (!up_) discard_ready_packets(now);
  if (pausing_) discard_while_stormy(now);
  unsigned contenders = 0;
  unsigned starved = 0;
  LaneArbiter::Sizes sizes{};
  for (unsigned rest = filled_lanes_ & arbiter_.tables().served; rest != 0; rest &= rest - 1) {
    const auto lane = static_cast<VirtualLane>(__builtin_ctz(rest));
    if (lanes_[lane].ready() > now) continue;
    const Packet& packet = lanes_[lane].front(lanes_[lane].next(now));
    sizes[lane] = packet.wire_bytes;
    (may_send(packet, now) ? contenders : starved) |= bit_of(lane);
  }
  if (starved != starved_lanes_) note_starved(starved, now);
  if (contenders == 0) {
    if (meters_) meters_->note_arbitration(now, starved, 0);
    return false;
  }
  const unsigned able = std::exchange(contenders, arbiter_.tables().finalists(contenders));
  if (twin_) {
    const EgressQueues& first = lanes_[__builtin_ctz(contenders)];
    ask_twin(contenders, sizes, first.front(first.next(now)));

    if (is_driven()) return false;
  }
  const bool is_alone = (contenders & (contenders - 1)) == 0;
  const VirtualLane lane = is_alone ? static_cast<VirtualLane>(__builtin_ctz(contenders))
                                    : arbiter_.pick(contenders, sizes);
  if (meters_) meters_->note_arbitration(now, starved, able & ~bit_of(lane));
  send_from(lane, lanes_[lane].next(now), now);
  return true;
}

void LinkPort::send_from(VirtualLane lane, Source source, Time now) {
  Packet& packet = lanes_[lane].pop(source);
  likely_next_ = packet.next;
  if (lanes_[lane].empty()) filled_lanes_ ^= bit_of(lane);
  if (rarely(waits_for_credit(lane))) note_starved(starved_lanes_ & ~bit_of(lane), now);
  if (rarely(packet.has(Packet::kNotify))) {
    packet.clear(Packet::kNotify);
    owner_.on_leave(packet);
  }
  const Bytes wire_bytes = packet.wire_bytes;
  const bool departs = source == Source::Transit && tells_departures_;
  if (departs)
    owner_.on_depart(index_, packet, std::max(now, wire_free_) + serialization(wire_bytes));
  transmit(packet, blocks(packet), now);
  if (source == Source::Transit && !departs) owner_.on_room(index_, lane, wire_bytes);
}

[[gnu::noinline]] void LinkPort::plan_while_stalled(Time now) {
  Time next = return_.next_update();
  for (unsigned rest = filled_lanes_; rest != 0; rest &= rest - 1) {
    const auto lane = static_cast<VirtualLane>(__builtin_ctz(rest));
    next = std::min(next, lanes_[lane].ready_after(now));
    if (!waits_for_credit(lane)) continue;
    stalled_since_ = std::max(now, wire_free_);
    next = std::min(next, pausing_ ? await_resume(lane) : ledger_.next_credit(lane));
  }
  wake_at(next);
}

[[gnu::flatten]] bool LinkPort::forward(Packet& packet, Time cycle_end) {
  const Time now = calendar_.now();
  const std::uint32_t needed = blocks(packet);

  if (filled_lanes_ != 0 || wire_free_ >= cycle_end || (bit_of(packet.lane) & quick_lanes_) == 0 ||
      needed > ledger_.available(now, packet.lane)) {
    enqueue(packet, Source::Transit);
    return false;
  }
  const Time start = std::max(now, wire_free_);
  if (return_.next_update() <= start) send_flow_control(start, now);
  transmit(packet, needed, now);
  calendar_.cancel(wake_);
  wake_at(return_.next_update());
  return true;
}

void LinkPort::send_flow_control(Time due, Time now) {
  for (unsigned lanes = return_.take_updates(due); lanes != 0 && up_; lanes &= lanes - 1) {
    Packet packet;
    packet.lane = static_cast<VirtualLane>(__builtin_ctz(lanes));
    packet.wire_bytes = kFlowControlBytes;
    packet.fctbs = ledger_.fctbs(packet.lane);
    packet.fccl = return_.fccl(packet.lane);
    ++flow_control_sent_;
    put_on_wire(packet, LinkPhase::FlowControl, now);
  }
}

void LinkPort::transmit(Packet& packet, std::uint32_t credit, Time now) {
  if (pausing_) {
    if (rarely(packet.lane != counted_lane_)) count_frames_on(packet.lane);
  } else {
    ledger_.spend(now, packet, credit);
  }
  ++packets_sent_;
  bytes_sent_ += packet.wire_bytes;
  signals_sent_ += is_signal(packet.opcode) ? 1 : 0;
  if (rarely(meters_ != nullptr)) (*meters_)[packet.lane].bytes_sent += packet.wire_bytes;
  put_on_wire(packet, LinkPhase::Head, now);
}

void LinkPort::put_on_wire(Packet& packet, LinkPhase phase, Time now) {
  const Time start = std::max(now, wire_free_);
  wire_free_ = start + serializer_.time_for(packet.wire_bytes);
  packet.head = start + latency_;
  packet.tail = wire_free_ + latency_;
  busy_ += wire_free_ - start;
  if (rarely(is_watched_)) watch_wire(packet, phase, start);
  if (rarely(peer_port_ == nullptr || packet.damage != Damage::None))
    return call_socket(packet, phase);
  // A LinkPort goes by the packet's own times, and needs no annotation.
  sc_core::sc_time unused;
  peer_port_->nb_transport_fw(packet, phase, unused);
}

[[gnu::noinline]] void LinkPort::call_socket(Packet& packet, LinkPhase phase) {
  sc_core::sc_time delay = calendar_.delay_until(packet.head);
  if (peer_->nb_transport_fw(packet, phase, delay) != tlm::TLM_COMPLETED) refuse_peer(path_);
}

}  // namespace inflight
