// How a LinkPort loses packets: bit errors, a link that is down, and the head-of-queue lifetime.

#include "models/link/link_port.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

/// InfiniBand repeats flow control at least every 65,536 symbol times, a byte on each of four
/// lanes.
constexpr Bytes kRefreshBytes = 4 * 65536;

}  // namespace

void LinkPort::set_up(bool up) {
  if (up == up_) return;
  up_ = up;
  update_quick_lanes();
  if (pausing_) restart_pauses();
  if (up) {
    for (VirtualLane lane = 0; !pausing_ && lane < lane_count_; ++lane)
      wake_at(return_.refresh(calendar_.now(), lane));
  } else {
    ++times_down_;
    if (filled_lanes_ != 0) wake_at(calendar_.now());
  }
}

void LinkPort::set_rate(BitRate rate) {
  rate_ = rate;
  serializer_ = Serializer(static_cast<double>(rate));
}

void LinkPort::set_bit_error_rate(double rate) {
  errors_.reset();
  if (rate > 0) {
    errors_.emplace(rate, RandomStream(runtime_.seed, path_ + " " + std::to_string(packets_sent_),
                                       Chance::BitErrors));
  }
  is_watched_ = errors_ || twin_ || !observers_.empty();
}

void LinkPort::observe(WireObserver& observer) {
  observers_.push_back(&observer);
  is_watched_ = true;
}

void LinkPort::watch_wire(Packet& packet, LinkPhase phase, Time now) {
  if (twin_ && phase == LinkPhase::Head) show_twin(packet);
  if (errors_) add_errors(packet, phase, now);
  for (WireObserver* observer : observers_) observer->on_wire(packet, phase != LinkPhase::Head);
}

void LinkPort::add_errors(Packet& packet, LinkPhase phase, Time now) {
  const Damage damage = errors_->pass(packet.wire_bytes);
  if (damage == Damage::None) return;
  packet.damage = damage;
  // The periodic refresh matters only after such a loss, so only then is it simulated.
  if (!pausing_ && (phase == LinkPhase::FlowControl || damage == Damage::Header)) {
    refreshes_.push({now + serialization(kRefreshBytes), packet.lane});
    calendar_.schedule(refresh_, refreshes_.front().at);
  }
}

void LinkPort::refresh_credits() {
  const Time now = calendar_.now();
  wake_at(return_.refresh(now, refreshes_.pop().lane));
  if (!refreshes_.empty()) calendar_.schedule(refresh_, std::max(now, refreshes_.front().at));
}

bool LinkPort::receive_damaged(Packet& packet, LinkPhase phase) {
  ++(packet.damage == Damage::Marked ? remote_errors_ : receive_errors_);
  if (phase != LinkPhase::Head) return phase == LinkPhase::Pause;
  if (packet.damage == Damage::Header) {
    runtime_.drop(packet, DropReason::BitError, path_);
    return false;
  }
  packet.damage = Damage::Marked;
  return true;
}

void LinkPort::discard(VirtualLane lane, Source source, DropReason reason) {
  Packet& packet = lanes_[lane].pop(source);
  if (lanes_[lane].empty()) filled_lanes_ ^= bit_of(lane);
  if (packet.has(Packet::kNotify)) owner_.on_leave(packet);
  const Bytes wire_bytes = packet.wire_bytes;
  ++discards_;
  const bool departs = source == Source::Transit && tells_departures_;
  if (departs) owner_.on_depart(index_, packet, std::max(calendar_.now(), wire_free_));
  runtime_.drop(packet, reason, path_);
  if (source == Source::Transit && !departs) owner_.on_room(index_, lane, wire_bytes);
}

void LinkPort::discard_ready_packets(Time now) {
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    while (lanes_[lane].ready() <= now) discard(lane, lanes_[lane].next(now), DropReason::LinkDown);
  }
}

void LinkPort::note_starved(unsigned lanes, Time now) {
  const unsigned newly = lanes & ~starved_lanes_;
  starved_lanes_ = static_cast<std::uint16_t>(lanes);
  if (head_lifetime_ == 0) return;
  starved_since_.resize(lane_count_);
  for (unsigned rest = newly; rest != 0; rest &= rest - 1)
    starved_since_[__builtin_ctz(rest)] = now;
  watch_heads();
}

void LinkPort::watch_heads() {
  Time oldest = kNever;
  for (unsigned rest = starved_lanes_; rest != 0; rest &= rest - 1) {
    const auto lane = static_cast<VirtualLane>(__builtin_ctz(rest));
    if (lanes_[lane].holds(Source::Transit)) oldest = std::min(oldest, starved_since_[lane]);
  }
  if (oldest == kNever) {
    head_timer_.stop();
  } else {
    head_timer_.start(std::max(oldest + head_lifetime_, calendar_.now()));
  }
}

void LinkPort::expire_heads() {
  const Time now = calendar_.now();
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    if (!waits_for_credit(lane) || starved_since_[lane] + head_lifetime_ > now) continue;
    if (pausing_) {
      bark(lane);
    } else if (lanes_[lane].holds(Source::Transit)) {
      ++expired_;
      discard(lane, Source::Transit, DropReason::HeadLifetime);
    }
    starved_lanes_ ^= bit_of(lane);
  }
  watch_heads();
  wake_at(now);
}

}  // namespace inflight
