#include "models/link/credit/credit_flow_control.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

int credit_bits(const PortConfig& config) {
  return config.link.credit_bits_for(config.lane_buffer + config.shared_buffer);
}

CreditReturn::Config return_config(const PortConfig& config, int index) {
  const auto blocks = [&](Bytes bytes) {
    return static_cast<std::uint32_t>(bytes / config.link.credit_block);
  };
  return {{config.link.clock, credit_bits(config), blocks(config.lane_buffer)},
          {static_cast<int>(config.link.lanes), blocks(config.shared_buffer), config.shared_alpha,
           config.buffer_policy, index, config.link.credit_block},
          config.link.credit_interval};
}

}  // namespace

CreditFlowControl::CreditFlowControl(const std::string& path, int index, const PortConfig& config,
                                     Wire& wire, EgressScheduler& egress, PortMeters* meters,
                                     Runtime& runtime)
    : block_bits_(__builtin_ctzll(config.link.credit_block)),
      lanes_(static_cast<VirtualLane>(config.link.lanes)),
      egress_(egress),
      wire_(wire),
      meters_(meters),
      ledger_(path, lanes_, {config.link.clock, credit_bits(config)}, runtime.twins, *this),
      return_(path, return_config(config, index), runtime.twins, runtime.calendar, *this),
      path_(path),
      scheduler_(runtime.calendar) {
  wire.on_loss([this](const Packet& packet, LinkPhase phase, Time start) {
    if (phase != LinkPhase::LoadReport) on_loss(packet.lane, start);
  });
}

void CreditFlowControl::start() {
  for (VirtualLane lane = 0; lane < lanes_; ++lane) {
    Packet packet;
    packet.lane = lane;
    packet.fccl = return_.fccl(lane);
    wire_.initialise(packet);
  }
}

void CreditFlowControl::on_link_change() {
  for (VirtualLane lane = 0; wire_.is_up() && lane < lanes_; ++lane)
    on_update(return_.refresh(scheduler_.now(), lane));
}

[[gnu::flatten]] void CreditFlowControl::hear(const Packet& packet, LinkPhase phase) {
  if (rarely(packet.damage != Damage::None)) return;
  if (rarely(packet.lane >= lanes_)) throw InputError(path_ + " has fewer lanes than its peer");
  if (rarely(phase == LinkPhase::Initialise)) {
    peer_window_[packet.lane] = packet.fccl;
    ledger_.hear_limit(scheduler_.now(), packet);
    return;
  }
  on_credit(ledger_.hear_limit(packet.tail, packet));
  on_update(return_.hear_fctbs(packet.tail, packet));
}

[[gnu::flatten]] void CreditFlowControl::send_updates(Time due, Time now) {
  unsigned lanes = return_.take_updates(due);
  next_update_ = return_.next_update();
  for (; lanes != 0 && wire_.is_up(); lanes &= lanes - 1) {
    Packet packet;
    packet.lane = static_cast<VirtualLane>(__builtin_ctz(lanes));
    packet.wire_bytes = kFlowControlBytes;
    packet.fctbs = ledger_.fctbs(packet.lane);
    packet.fccl = return_.fccl(packet.lane);
    wire_.send(packet, LinkPhase::FlowControl, now);
  }
}

[[gnu::flatten]] void CreditFlowControl::on_arrival(const Packet& packet) {
  if (meters_ != nullptr) meter_occupancy(packet, packet.head, 1);
  on_update(return_.arrive(packet.head, packet, blocks(packet)));
}

[[gnu::flatten]] void CreditFlowControl::on_release(const Packet& packet, Time at) {
  if (meters_ != nullptr) meter_occupancy(packet, at, -1);
  on_update(return_.release(at, packet, blocks(packet)));
}

[[gnu::noinline]] void CreditFlowControl::meter_occupancy(const Packet& packet, Time at, int sign) {
  (*meters_)[packet.lane].occupancy.change(scheduler_.now(), at,
                                           sign * (Bytes{blocks(packet)} << block_bits_));
}

/// The periodic refresh matters only after a loss, so only then is it simulated.
void CreditFlowControl::on_loss(VirtualLane lane, Time start) {
  refreshes_.push({start + wire_.serialization(kRefreshBytes), lane});
  scheduler_.schedule(refresh_, refreshes_.front().at);
}

void CreditFlowControl::refresh() {
  const Time now = scheduler_.now();
  on_update(return_.refresh(now, refreshes_.pop().lane));
  if (!refreshes_.empty()) scheduler_.schedule(refresh_, std::max(now, refreshes_.front().at));
}

Bytes CreditFlowControl::held_by_peer(VirtualLane lane) {
  const Bytes blocks = Bytes{peer_window_[lane]} - ledger_.available(scheduler_.now(), lane);
  return std::max<Bytes>(blocks, 0) << block_bits_;
}

std::string CreditFlowControl::describe_wait(const Packet& packet, const std::string&) {
  return fmt::format("lane {} needs {} credits for a packet to LID {}, and has {}", packet.lane,
                     blocks(packet), packet.destination, ledger_.balance(packet.lane));
}

std::string CreditFlowControl::describe_shortfall(VirtualLane lane, const FlowControl* peer) const {
  const std::uint32_t balance = ledger_.balance(lane);
  const std::uint32_t due = peer ? peer->window(lane) : std::max(balance, peer_window_[lane]);
  if (!wire_.is_up() || balance == due) return "";
  return fmt::format("lane {} has {} of its {} credits", lane, balance, due);
}

std::string CreditFlowControl::describe_holding(VirtualLane lane) const {
  const std::uint32_t held = return_.held(lane);
  return held == 0 ? "" : fmt::format("lane {} holds {} blocks in its input buffer", lane, held);
}

}  // namespace inflight
