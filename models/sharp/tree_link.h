#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/base/ring_queue.h"
#include "models/kernel/watchdog.h"
#include "models/sharp/aggregation_core.h"
#include "models/transport/connection.h"

namespace inflight {

/// One call into a tree, as its first packet describes it.
struct TreeMessage {
  AggregationHeader header;
  MemoryAddress address;  ///< Of the result.
};

/// An aggregation node's reliable connection to one neighbour. It sends packets from a tree's
/// slots, again after a loss, and lets each of the neighbour's packets in exactly once.
class TreeLink {
 public:
  class Owner {
   public:
    /// The neighbour has one packet of that slot.
    virtual void on_delivered(std::int64_t slot) = 0;

   protected:
    ~Owner() = default;
  };

  /// One packet of an RDMA write.
  struct Outgoing {
    std::int64_t slot;
    Time ready;
    Bytes offset;  ///< Within the write.
    Bytes bytes;
    Bytes length;                            ///< Of the whole write.
    std::optional<std::uint32_t> immediate;  ///< Only for the write that ends a message.
    std::shared_ptr<const TreeMessage> message;
    std::shared_ptr<const std::vector<std::byte>> data;  ///< In payload runs.
    Bytes data_offset;
    Bytes start = 0;  ///< Of the write, from the message's address.
  };

  TreeLink(const Connection& connection, int port, VirtualLane send_lane, AggregationCore& core,
           Owner& owner)
      : connection_(connection),
        port_(port),
        send_lane_(send_lane),
        core_(core),
        owner_(owner),
        timer_(*this, core.scheduler) {}

  Connection& connection() { return connection_; }
  const Connection& connection() const { return connection_; }
  int port() const { return port_; }
  bool is_backed_up() const { return core_.ports.is_backed_up(port_, send_lane_); }

  /// Fetch what sending or an acknowledgement touches beyond the link: see Event::prefetch.
  void prefetch_send() const {
    prefetch_lines(unacknowledged_.next_in(), 2 * kCacheLine);
    core_.ports.prefetch_send(port_, send_lane_);
  }

  /// `slots` is how many slots of this packet's kind the tree can hold, which sets how often to ask
  /// for an acknowledgement. Returns the sequence number after the packet's.
  std::int64_t send(Outgoing packet, std::int64_t slots);

  /// Checks a request's PSN, and answers it. Returns whether it is the one that was due.
  bool accept(const Packet& packet);

  /// One of its packets that asks for an acknowledgement has left the port.
  void on_leave(const Packet& packet);
  void on_acknowledgement(const Packet& acknowledgement);
  /// The neighbour has everything before `end`.
  void advance(std::int64_t end);

 private:
  void send_what_is_ready();
  void on_timeout();
  void retry();

  Connection connection_;
  int port_;
  VirtualLane send_lane_;
  AggregationCore& core_;
  Owner& owner_;
  std::int64_t ack_interval_ = 1;
  RingQueue<Outgoing> unacknowledged_;
  Watchdog<TreeLink, &TreeLink::on_timeout> timer_;
};

}  // namespace inflight
