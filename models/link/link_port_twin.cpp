// How a LinkPort works with a twin of its lane arbiter, which is asked about every packet.

#include <utility>

#include "models/link/link_port.h"
#include "models/link/runtime.h"

namespace inflight {

void LinkPort::attach_arbiter_twin(const PortConfig& config) {
  auto client = TwinClient<VlArbiterBlock>::make(runtime_.twins, path_,
                                                 {config.link.clock, arbiter_.shared_tables()});
  if (!client) return;
  latency_ -= std::min(client->lag(), config.transmit_latency);
  twin_ = std::make_unique<ArbiterTwin>(std::move(client), *this);
}

/// So that its answer is there when the wire comes free.
Time LinkPort::earliest_question() const { return wire_free_ - twin_->client->lag() - tick_; }

void LinkPort::ask_twin(unsigned contenders, const LaneArbiter::Sizes& sizes, const Packet& about) {
  const Time now = calendar_.now();
  if (is_driven() && now < earliest_question())
    return calendar_.schedule(twin_->ahead, earliest_question());
  if (std::exchange(twin_->has_asked, true)) return;
  twin_->client->ask(now, {contenders, sizes}, label_of(about),
                     [this, contenders](Time, const VlArbiterBlock::Result& result) {
                       if (is_driven()) take_grant(result.lane, contenders);
                     });
}

/// The model sends a packet whose lane is alone without asking any arbiter.
void LinkPort::show_twin(const Packet& packet) {
  LaneArbiter::Sizes sizes{};
  sizes[packet.lane] = packet.wire_bytes;
  if (!twin_->has_asked) ask_twin(bit_of(packet.lane), sizes, packet);
  twin_->has_asked = false;
}

void LinkPort::take_grant(VirtualLane lane, unsigned contenders) {
  const Time now = calendar_.now();
  const EgressQueues& queues = lanes_[lane];
  const Time start = std::max(now, wire_free_);
  if (return_.next_update() <= start) send_flow_control(start, now);
  // Meanwhile the packet may have been discarded, or overtaken by one that needs more credit.
  if (up_ && queues.ready() <= now && may_send(queues.front(queues.next(now)), now)) {
    if (meters_) meters_->note_arbitration(now, starved_lanes_, contenders & ~bit_of(lane));
    send_from(lane, queues.next(now), now);
  }
  twin_->has_asked = false;
  calendar_.schedule(twin_->ahead, std::max(now, earliest_question()));
  wake_at(now);
}

void LinkPort::arbitrate_ahead() {
  arbitrate(calendar_.now());
  // A pause may have begun since the port last looked, and only serve() plans for its end.
  if (starved_lanes_ != 0 && !twin_->has_asked) wake_at(calendar_.now());
}

}  // namespace inflight
