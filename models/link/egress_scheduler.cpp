#include "models/link/egress_scheduler.h"

#include <utility>

#include "models/link/runtime.h"

namespace inflight {
namespace {

VirtualLane first_of(unsigned lanes) { return static_cast<VirtualLane>(__builtin_ctz(lanes)); }

}  // namespace

EgressScheduler::EgressScheduler(const std::string& path, int index, const PortConfig& config,
                                 Wire& wire, PortMeters* meters, Runtime& runtime)
    : path_(path),
      runtime_(runtime),
      lane_count_(static_cast<VirtualLane>(config.link.lanes)),
      arbiter_(config.tables ? config.tables : std::make_shared<LaneTables>(config.link)),
      cycle_(Clock(config.link.clock).period()),
      head_lifetime_(config.head_lifetime),
      watchdog_restore_(config.watchdog_restore),
      head_timer_(*this, runtime.calendar),
      scheduler_(runtime.calendar),
      wire_(wire),
      index_(static_cast<std::uint16_t>(index)),
      meters_(meters),
      twin_(TwinClient<VlArbiterBlock>::make(runtime.twins, path,
                                             {config.link.clock, arbiter_.shared_tables()})) {
  if (!is_driven()) quick_lanes_ = static_cast<std::uint16_t>(tables().served);
}

void EgressScheduler::update_quick_lanes() {
  const bool is_plain = wire_.is_up() && !is_driven() && discards_until_.empty();
  quick_lanes_ = static_cast<std::uint16_t>(is_plain ? tables().served : 0);
  open_lanes_ = 0;
}

[[gnu::flatten]] void EgressScheduler::serve() {
  const Time now = scheduler_.now();
  if ((filled_lanes_ & open_lanes_) == 0 || (filled_lanes_ & (filled_lanes_ - 1)) != 0)
    return serve_any(now);
  const VirtualLane lane = first_of(filled_lanes_);
  if (usually(lanes_[lane].ready() <= now)) send_from(lane, lanes_[lane].next(now), now);
  // A packet that the client has queued in the meantime on another lane has asked for itself.
  wake_at(lanes_[lane].ready());
}

[[gnu::flatten, gnu::noinline]] void EgressScheduler::serve_any(Time now) {
  if (rarely(stalled_since_ != kNever)) end_stall(now);
  send_updates(now, now);
  if (filled_lanes_ != 0 && !send_without_arbiter(now) && !arbitrate(now)) return stall(now);
  Time next = flow_control_->next_update();
  for (unsigned rest = filled_lanes_; rest != 0; rest &= rest - 1)
    next = std::min(next, lanes_[first_of(rest)].ready());
  wake_at(next);
}

/// The usual case: only one lane has packets, and nothing holds it back.
bool EgressScheduler::send_without_arbiter(Time now) {
  const VirtualLane lane = first_of(filled_lanes_);
  const EgressQueues& queues = lanes_[lane];
  if ((bit_of(lane) & quick_lanes_) != filled_lanes_ || meters_ != nullptr || queues.ready() > now)
    return false;
  const Source source = queues.next(now);
  if (!flow_control_->may_send(queues.front(source), now)) return false;
  send_from(lane, source, now);
  return true;
}

/// Returns whether it has sent a packet.
[[gnu::noinline]] bool EgressScheduler::arbitrate(Time now) {
  for (VirtualLane lane = 0; !wire_.is_up() && lane < lane_count_; ++lane)
    discard_ready(lane, now, DropReason::LinkDown);
  for (VirtualLane lane = 0; lane < static_cast<VirtualLane>(discards_until_.size()); ++lane) {
    if (now < discards_until_[lane]) discard_ready(lane, now, DropReason::PauseWatchdog);
  }
  unsigned able = 0;
  unsigned blocked = 0;
  LaneArbiter::Sizes sizes{};
  for (unsigned rest = filled_lanes_ & tables().served; rest != 0; rest &= rest - 1) {
    const VirtualLane lane = first_of(rest);
    if (lanes_[lane].ready() > now) continue;
    const Packet& packet = lanes_[lane].front(lanes_[lane].next(now));
    sizes[lane] = packet.wire_bytes;
    (flow_control_->may_send(packet, now) ? able : blocked) |= bit_of(lane);
  }
  if (blocked != blocked_lanes_) note_blocked(blocked, now);
  if (able == 0) {
    if (meters_ != nullptr) meters_->note_arbitration(now, blocked, 0);
    return false;
  }
  const unsigned contenders = tables().finalists(able);
  if (twin_) {
    const EgressQueues& first = lanes_[first_of(contenders)];
    ask_twin(contenders, sizes, first.front(first.next(now)));
    if (is_driven()) return false;
  }
  const VirtualLane lane = arbiter_.grant(contenders, sizes);
  if (meters_ != nullptr) meters_->note_arbitration(now, blocked, able & ~bit_of(lane));
  send_from(lane, lanes_[lane].next(now), now);
  return true;
}

void EgressScheduler::send_from(VirtualLane lane, Source source, Time now) {
  Packet& packet = lanes_[lane].pop(source);
  if (lanes_[lane].empty()) filled_lanes_ ^= bit_of(lane);
  if (rarely(is_blocked(lane))) note_blocked(blocked_lanes_ & ~bit_of(lane), now);
  if (rarely(packet.has(Packet::kNotify))) {
    packet.clear(Packet::kNotify);
    client_->on_leave(packet);
  }
  if (source != Source::Transit) return send(packet, now);
  const Bytes wire_bytes = packet.wire_bytes;
  client_->on_depart(index_, packet, std::max(now, wire_.free()) + wire_.serialization(wire_bytes));
  send(packet, now);
  client_->on_room(index_, lane, wire_bytes);
}

void EgressScheduler::send(Packet& packet, Time now) {
  if (open_lanes_ == 0) {
    flow_control_->on_send(packet, now);
    if (rarely(twin_ != nullptr)) show_twin(packet);
  }
  wire_.send(packet, LinkPhase::Head, now);
}

[[gnu::flatten]] bool EgressScheduler::forward(Packet& packet, Time cycle_end) {
  const Time now = scheduler_.now();
  if (filled_lanes_ != 0 || wire_.free() >= cycle_end ||
      (bit_of(packet.lane) & quick_lanes_) == 0 || !flow_control_->may_send(packet, now)) {
    enqueue(packet, Source::Transit);
    return false;
  }
  send_updates(std::max(now, wire_.free()), now);
  send(packet, now);
  scheduler_.cancel(wake_);
  wake_at(flow_control_->next_update());
  return true;
}

/// Nothing can go now, so it plans to wake when something might.
[[gnu::noinline]] void EgressScheduler::stall(Time now) {
  Time next = flow_control_->next_update();
  for (unsigned rest = filled_lanes_; rest != 0; rest &= rest - 1) {
    const VirtualLane lane = first_of(rest);
    next = std::min(next, lanes_[lane].ready_after(now));
    if (!is_blocked(lane)) continue;
    stalled_since_ = std::max(now, wire_.free());
    next = std::min(next, flow_control_->next_chance(lane));
  }
  wake_at(next);
}

[[gnu::noinline]] void EgressScheduler::end_stall(Time now) {
  const Time stall = std::max<Time>(now - std::exchange(stalled_since_, kNever), 0);
  stalled_ += stall;
  for (unsigned rest = blocked_lanes_; rest != 0; rest &= rest - 1)
    stalled_by_lane_[first_of(rest)] += stall;
}

void EgressScheduler::prefetch(int depth) const {
  const VirtualLane lane = filled_lanes_ == 0 ? 0 : first_of(filled_lanes_);
  if (depth == 2) return prefetch_lines(lanes_[lane].likely_next());
  if (depth > 2) {
    flow_control_->prefetch(lane, depth - 2);
    for (unsigned rest = filled_lanes_ & (filled_lanes_ - 1); rest != 0; rest &= rest - 1) {
      prefetch_lines(&lanes_[first_of(rest)]);
      flow_control_->prefetch(first_of(rest), depth - 2);
    }
    return;
  }
  prefetch_lines(&lanes_[lane]);
  prefetch_lines(client_);
  if (open_lanes_ == 0) prefetch_lines(flow_control_, kFlowControlLines * kCacheLine);
  wire_.prefetch_socket();
}

void EgressScheduler::on_link_change() {
  update_quick_lanes();
  if (!wire_.is_up() && filled_lanes_ != 0) wake_at(scheduler_.now());
}

void EgressScheduler::discard(VirtualLane lane, Source source, DropReason reason) {
  Packet& packet = lanes_[lane].pop(source);
  if (lanes_[lane].empty()) filled_lanes_ ^= bit_of(lane);
  if (packet.has(Packet::kNotify)) client_->on_leave(packet);
  ++discards_;
  if (source != Source::Transit) return runtime_.drop(packet, reason, path_);
  const Bytes wire_bytes = packet.wire_bytes;
  client_->on_depart(index_, packet, std::max(scheduler_.now(), wire_.free()));
  runtime_.drop(packet, reason, path_);
  client_->on_room(index_, lane, wire_bytes);
}

void EgressScheduler::discard_ready(VirtualLane lane, Time until, DropReason reason) {
  while (!lanes_[lane].empty() && lanes_[lane].ready() <= until)
    discard(lane, lanes_[lane].next(until), reason);
}

[[gnu::noinline]] void EgressScheduler::note_blocked(unsigned lanes, Time now) {
  const unsigned newly = lanes & ~blocked_lanes_;
  blocked_lanes_ = static_cast<std::uint16_t>(lanes);
  if (head_lifetime_ == 0) return;
  blocked_since_.resize(lane_count_);
  for (unsigned rest = newly; rest != 0; rest &= rest - 1) blocked_since_[first_of(rest)] = now;
  watch_heads();
}

void EgressScheduler::watch_heads() {
  Time oldest = kNever;
  for (unsigned rest = blocked_lanes_; rest != 0; rest &= rest - 1) {
    const VirtualLane lane = first_of(rest);
    if (lanes_[lane].holds(Source::Transit)) oldest = std::min(oldest, blocked_since_[lane]);
  }
  if (oldest == kNever) return head_timer_.stop();
  head_timer_.start(std::max(oldest + head_lifetime_, scheduler_.now()));
}

void EgressScheduler::expire_heads() {
  const Time now = scheduler_.now();
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    if (!is_blocked(lane) || blocked_since_[lane] + head_lifetime_ > now) continue;
    if (watchdog_restore_) {
      ++storms_;
      discards_until_.resize(lane_count_);
      discards_until_[lane] = now + *watchdog_restore_;
      update_quick_lanes();
      discard_ready(lane, kNever, DropReason::PauseWatchdog);
    } else if (lanes_[lane].holds(Source::Transit)) {
      discard(lane, Source::Transit, DropReason::HeadLifetime);
    }
    blocked_lanes_ ^= bit_of(lane);
  }
  watch_heads();
  wake_at(now);
}

/// A twin that drives is asked so early that its answer is there when the wire comes free.
Time EgressScheduler::earliest_question() const { return wire_.free() - twin_->lag() - cycle_; }

void EgressScheduler::ask_twin(unsigned contenders, const LaneArbiter::Sizes& sizes,
                               const Packet& about) {
  const Time now = scheduler_.now();
  if (is_driven() && now < earliest_question())
    return scheduler_.schedule(ahead_, earliest_question());
  if (std::exchange(has_asked_twin_, true)) return;
  twin_->ask(now, {contenders, sizes}, label_of(about),
             [this, contenders](Time, const VlArbiterBlock::Result& result) {
               if (is_driven()) take_grant(result.lane, contenders);
             });
}

/// A twin is asked about every packet, even one that needed no arbiter.
[[gnu::noinline]] void EgressScheduler::show_twin(const Packet& packet) {
  LaneArbiter::Sizes sizes{};
  sizes[packet.lane] = packet.wire_bytes;
  if (!has_asked_twin_) ask_twin(bit_of(packet.lane), sizes, packet);
  has_asked_twin_ = false;
}

void EgressScheduler::take_grant(VirtualLane lane, unsigned contenders) {
  const Time now = scheduler_.now();
  const EgressQueues& queues = lanes_[lane];
  send_updates(std::max(now, wire_.free()), now);
  // Meanwhile the packet may have been discarded, or overtaken by one that needs more credit.
  if (wire_.is_up() && queues.ready() <= now &&
      flow_control_->may_send(queues.front(queues.next(now)), now)) {
    if (meters_ != nullptr)
      meters_->note_arbitration(now, blocked_lanes_, contenders & ~bit_of(lane));
    send_from(lane, queues.next(now), now);
  }
  has_asked_twin_ = false;
  scheduler_.schedule(ahead_, std::max(now, earliest_question()));
  wake_at(now);
}

void EgressScheduler::arbitrate_ahead() {
  arbitrate(scheduler_.now());
  // A pause may have begun since the port last looked, and only serve() plans for its end.
  if (blocked_lanes_ != 0 && !has_asked_twin_) wake_at(scheduler_.now());
}

void EgressScheduler::report(Statistics& port) const {
  port.add(metric::kEndedStalls, stalled_);
  port.add(metric::kDiscards, discards_);
  port.add(metric::kPauseStorms, storms_);
  // Only the verdict reads a lane's stalls and window, and only of a port that stalled.
  for (VirtualLane lane = 0; stalled() > 0 && lane < lane_count_; ++lane) {
    if (lane > 0 && stalled_by_lane_[lane] == 0) continue;
    Statistics& node = port.child(lane_node(lane));
    node.add(metric::kLaneEndedStalls, stalled_by_lane_[lane]);
    node.add(metric::kCreditWindow, flow_control_->peer_window(lane));
  }
}

}  // namespace inflight
