#pragma once

#include <optional>

#include "models/base/ring_queue.h"
#include "models/transport/connection.h"

namespace inflight {

/// A send queue. It segments work requests into packets, starting over where its connection has
/// gone back, and retires them in order once they are answered. It does not model time.
class Requester {
 public:
  struct Config {
    Bytes mtu = 0;
    std::int64_t ack_interval = 1;
    std::int64_t outstanding_reads = 1;
    Bytes extension_bytes = 0;  ///< Extra headers in every packet, Ethernet's included.
    bool adaptive = false;      ///< Whether the peer takes packets out of order.
    bool datagrams = false;
  };

  struct Entry {
    WorkRequest request;
    DmaTarget local;
    bool is_inline = false;          ///< Its payload comes with its WQE.
    Status fault = Status::Success;  ///< With a fault it is not sent, and fails in its turn.
    std::int64_t first = 0;          ///< The sequence of its first packet.
    std::int64_t end = 0;            ///< The sequence after its last.
  };

  /// Where a packet's payload comes from.
  struct Payload {
    DmaTarget source;
    bool is_inline;
    bool starts_message;
  };

  Requester(const Config& config, Connection& connection)
      : connection_(connection), config_(config) {}

  const Config& config() const { return config_; }

  /// The HCA sees a posted request only once release() has counted it.
  void post(Entry entry);
  void release(std::uint32_t count) { released_ += count; }
  /// Whether every released request has been segmented.
  bool is_caught_up() const { return cursor_ == released_; }

  bool has_packet() const { return usually(middles_left_ > 0) || can_start(); }
  /// Whether the next request is a read or an atomic, and too many of those are in flight.
  bool awaits_reads() const {
    return fetches_in_flight_ >= config_.outstanding_reads && cursor_ != released_ &&
           fetches(queue_[cursor_].request.verb);
  }

  /// Fills in the next packet, except for its data.
  Payload segment(Packet& packet) {
    if (rarely(middles_left_ == 0)) return segment_any(packet);
    --middles_left_;
    packet.opcode = middle_;
    packet.payload_bytes = static_cast<std::uint16_t>(config_.mtu);
    packet.wire_bytes = middle_wire_bytes_;
    connection_.number(packet, false, config_.ack_interval);
    return {{middle_source_.address += config_.mtu, middle_source_.latency}, false, false};
  }

  /// The peer has executed every request before `end`. If that includes a read or an atomic
  /// whose answer has not come, it advances only up to that request, and returns false.
  bool acknowledge(std::int64_t end);

  /// The entry that the next response packet belongs to, after retiring all before it.
  const Entry& oldest() const { return queue_.front(); }
  void accept_response() { advance(connection_.acknowledged() + 1); }

  void go_back();
  /// Sends just those requests again, before any new one.
  void repeat(std::int64_t first, std::int64_t end);
  bool has_repeats() const { return !repeats_.empty(); }

  /// Takes the oldest request out, if the peer has answered all of it.
  std::optional<WorkRequest> retire();
  /// The fault of the oldest released request, or Success.
  Status fault() const { return released_ > 0 ? queue_.front().fault : Status::Success; }
  /// Takes the oldest request out, whatever its state.
  WorkRequest flush();

  std::size_t outstanding() const { return queue_.size(); }

 private:
  struct Range {
    std::int64_t first;
    std::int64_t end;
  };

  bool can_start() const;
  Payload segment_again(Packet& packet);
  Payload fill(Packet& packet, const Entry& entry, std::int64_t sequence) const;
  const Entry& entry_of(std::int64_t sequence) const;
  void trim_repeats();
  Payload segment_any(Packet& packet);
  void advance(std::int64_t end);
  void find_cursor();

  // A long message's middle packets are all alike, and need no look at the queue.
  std::int64_t middles_left_ = 0;
  DmaTarget middle_source_;  ///< The last packet's.
  Opcode middle_ = Opcode::WriteMiddle;
  std::uint16_t middle_wire_bytes_ = 0;
  Connection& connection_;
  Config config_;
  RingQueue<Entry> queue_;
  std::uint32_t released_ = 0;
  std::uint32_t cursor_ = 0;  ///< The entry that the connection's next packet belongs to.
  std::int64_t fetches_queued_ = 0;
  std::int64_t fetches_in_flight_ = 0;  ///< Reads and atomics before the cursor.
  std::int64_t posted_psns_ = 0;
  RingQueue<Range> repeats_;  ///< Sequences to send again, after selective NAKs.
};

}  // namespace inflight
