#pragma once

#include <string>
#include <vector>

#include "models/link/wire_observer.h"

namespace inflight {

class Statistics;

/// For prefetching: how far the state that every packet touches reaches into a FlowControl.
constexpr std::size_t kFlowControlLines = 4;

/// How the two ends of a link keep each other's input buffers from overflowing. One object is one
/// port's part in both directions, and sends its own packets on that port's wire.
class FlowControl {
 public:
  virtual ~FlowControl() = default;

  /// Called as the simulation starts, once the sockets are bound.
  virtual void start() {}
  /// The link has gone down or come up.
  virtual void on_link_change() = 0;
  /// A packet of the peer's flow control is on its way. It may be damaged.
  virtual void hear(const Packet& packet, LinkPhase phase) = 0;

  // What the egress scheduler asks. Times must not go back.

  virtual bool may_send(const Packet& packet, Time now) = 0;
  virtual void on_send(const Packet& /*packet*/, Time /*now*/) {}
  /// When a blocked lane may send again, or kNever if the scheduler will be woken for it.
  virtual Time next_chance(VirtualLane lane) = 0;
  /// When it next wants the wire, which it gets before any data.
  Time next_update() const { return next_update_; }
  /// Sends what it has for the peer up to `due`.
  virtual void send_updates(Time /*due*/, Time /*now*/) {}

  // What the input buffer tells it.

  /// It is called only if counts_arrivals().
  virtual void on_arrival(const Packet& /*packet*/) {}
  virtual bool counts_arrivals() const { return false; }
  /// The packet's tail leaves the buffer at `at`, now or later.
  virtual void on_release(const Packet& /*packet*/, Time /*at*/) {}
  /// The lane has passed its threshold (XOFF), or has fallen back under it (XON).
  virtual void on_threshold(VirtualLane /*lane*/, bool /*is_over*/) {}

  // For routing, statistics and messages.

  /// The bytes that the lane has sent, and that the peer is known to hold still.
  virtual Bytes held_by_peer(VirtualLane /*lane*/) { return 0; }
  /// The bytes that the lane may send while the peer's buffer is empty, if there is such a limit.
  virtual Bytes peer_window(VirtualLane /*lane*/) const { return 0; }
  /// The credit, in blocks, that the peer should have while the lane's buffer here is empty.
  virtual std::uint32_t window(VirtualLane /*lane*/) const { return 0; }
  virtual bool is_pausing_peer(VirtualLane /*lane*/) const { return false; }
  /// Whether the lane is paused, and no end of that is on its way.
  virtual bool stands_paused(VirtualLane /*lane*/) { return false; }
  virtual void report(Statistics& /*port*/) const {}
  /// Why `packet`, the first of its lane, has not gone, as the end of a sentence about the port.
  virtual std::string describe_wait(const Packet& packet, const std::string& peer) = 0;
  /// The same for credit that is missing while the lane is empty, or else nothing. `peer` is null
  /// for a port of another kind than ours.
  virtual std::string describe_shortfall(VirtualLane /*lane*/, const FlowControl* /*peer*/) const {
    return "";
  }
  /// The same for blocks of the input buffer that are in use.
  virtual std::string describe_holding(VirtualLane /*lane*/) const { return ""; }

  /// Fetches what the lane's packets will touch, at a `depth` of 1 and then 2: see Event::prefetch.
  virtual void prefetch(VirtualLane /*lane*/, int /*depth*/) const {}

 protected:
  Time next_update_ = kNever;
};

}  // namespace inflight
