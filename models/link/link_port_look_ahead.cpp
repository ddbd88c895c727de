// What a LinkPort fetches before it is served: see Event::look_ahead.

#include "models/link/link_port.h"

namespace inflight {

void LinkPort::look_ahead(int depth) const {
  if (peer_port_ == nullptr) return;
  const auto lane = static_cast<VirtualLane>(filled_lanes_ == 0 ? 0 : __builtin_ctz(filled_lanes_));
  if (filled_lanes_ != 0) look_ahead_to_packet(lane, depth);
  if (pausing_) return;
  look_ahead_to_credits(lane, depth);
  if ((filled_lanes_ & (filled_lanes_ - 1)) != 0) look_ahead_to_rivals(depth);
}

/// The arbiter, and the lanes after the first.
void LinkPort::look_ahead_to_rivals(int depth) const {
  if (depth == 1) prefetch_lines(&arbiter_, sizeof arbiter_ + sizeof twin_);
  if (depth == 2) prefetch_lines(&arbiter_.tables(), sizeof(LaneTables));
  for (unsigned rest = filled_lanes_ & (filled_lanes_ - 1); rest != 0; rest &= rest - 1) {
    const auto lane = static_cast<VirtualLane>(__builtin_ctz(rest));
    look_ahead_to_packet(lane, depth);
    if (depth == 1) ledger_.expect_account(lane);
    if (depth == 2) peer_port_->return_.expect_account(lane);
    if (depth == 3) ledger_.expect_spending(lane);
  }
}

void LinkPort::look_ahead_to_packet(VirtualLane lane, int depth) const {
  if (depth == 1) {
    prefetch_lines(&lanes_[lane]);
    prefetch_lines(&owner_);
    prefetch_lines(&peer_port_->packets_received_);
  } else if (depth == 2) {
    prefetch_lines(lanes_[lane].likely_next());
    prefetch_lines(&peer_port_->owner_);
    owner_.expect_departure(index_, lane, 1);
  } else if (depth == 3) {
    owner_.expect_departure(index_, lane, 2);
    peer_port_->owner_.expect_arrival();
  } else if (!pausing_) {
    const Packet* const packet = lanes_[lane].likely_next();
    if (packet != nullptr && packet->has(Packet::kNotify))
      prefetch_lines(packet->body, 2 * kCacheLine);
    owner_.expect_departure(index_, lane, 3);
  }
}

void LinkPort::look_ahead_to_credits(VirtualLane lane, int depth) const {
  const LinkPort& peer = *peer_port_;
  if (depth == 1) {
    prefetch_lines(&return_, 2 * kCacheLine);
    return peer.expect_credits();
  }
  const bool has_update = return_.next_update() != kNever;
  const VirtualLane updated = return_.latest_lane();
  if (depth == 2 && has_update) {
    expect_release(updated);
    ledger_.expect_account(updated);
    peer.ledger_.expect_account(updated);
    peer.return_.expect_account(updated);
  }
  if (depth == 2 && filled_lanes_ != 0) {
    ledger_.expect_account(lane);
    peer.return_.expect_account(lane);
  }
  if (depth == 3 && has_update) peer.ledger_.expect_grant(updated);
  if (depth == 3 && filled_lanes_ != 0) ledger_.expect_spending(lane);
}

void LinkPort::expect_release(VirtualLane lane) const {
  return_.expect_account(lane);
  return_.expect_updates();
}

void LinkPort::expect_forward(VirtualLane lane) const {
  ledger_.expect_account(lane);
  if (peer_port_ != nullptr) peer_port_->expect_credits();
}

}  // namespace inflight
