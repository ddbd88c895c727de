#pragma once

#include "models/hca/send_engine.h"

namespace inflight {

/// What an HCA does with a request: checks its sequence, its keys and bounds, places its payload,
/// completes a receive request, and answers.
class Responder {
 public:
  Responder(HcaCore& core, SendEngine& sender) : core_(core), sender_(sender) {}

  /// How far a request has got.
  struct Outcome {
    Time read;          ///< When it has left the input buffer.
    bool kept = false;  ///< It came early, and the queue pair now holds the packet.
    /// Fetch the operand from the queue pair's target, then call finish_atomic.
    bool needs_atomic = false;
  };

  Outcome take_request(QueuePair& queue_pair, Packet& packet, Time now) {
    // Nearly every packet is the next in the middle of a write, and needs only its DMA.
    if (rarely(packet.opcode != Opcode::WriteMiddle || packet.ack_request ||
               packet.has(Packet::kPlaced) || queue_pair.connection.lead_of(packet) != 0 ||
               queue_pair.room <= packet.payload_bytes)) {
      return take_any_request(queue_pair, packet, now);
    }
    queue_pair.connection.accept();
    return {place(queue_pair, packet, now)};
  }

  void finish_atomic(QueuePair& queue_pair, const Packet& packet, std::uint64_t original, Time now);
  /// Returns when the datagram has left the input buffer.
  Time take_datagram(QueuePair& queue_pair, const Packet& packet, Time now);

  static bool takes_receive(const Packet& packet) {
    return is_send(packet.opcode) || has_immediate(packet.opcode);
  }
  static bool lacks_receive(const QueuePair& queue_pair, const Packet& packet) {
    return takes_receive(packet) && queue_pair.receives.empty();
  }
  void say_not_ready(QueuePair& queue_pair, Time now);
  /// A selective NAK, which acknowledges nothing.
  void ask_again(QueuePair& queue_pair, std::int64_t first, std::int64_t end, Time now);

  /// The latest ACK or NAK, for a twin to compare with its own.
  struct Reply {
    std::uint8_t code;
    std::int64_t sequence;
  };
  const std::optional<Reply>& last_reply() const { return last_reply_; }
  void forget_reply() { last_reply_.reset(); }

 private:
  Outcome take_any_request(QueuePair& queue_pair, Packet& packet, Time now);
  void take_duplicate(QueuePair& queue_pair, const Packet& packet, std::int64_t sequence, Time now);
  Outcome take_early(QueuePair& queue_pair, Packet& packet, std::int64_t lead, Time now);
  Time take_data(QueuePair& queue_pair, const Packet& packet, Time now);
  bool open_message(QueuePair& queue_pair, const Packet& packet, Time now);
  bool answer_read(QueuePair& queue_pair, const Packet& packet, std::int64_t sequence, Time now);
  void complete_receive(QueuePair& queue_pair, const Packet& packet, Bytes bytes, Status status,
                        Time now);
  void acknowledge(QueuePair& queue_pair, std::uint8_t code, Time now, Time ready,
                   std::optional<std::int64_t> named = {});
  void refuse(QueuePair& queue_pair, std::uint8_t code, Time now,
              std::optional<std::int64_t> named = {});
  void respond(QueuePair& queue_pair, const QueuePair::Response& response, Time now);

  const std::byte* data_of(const Packet& packet) const {
    return core_.runtime.payload ? packet.body->data.data() : nullptr;
  }

  Time place(QueuePair& queue_pair, const Packet& packet, Time now) {
    const DmaTarget target = queue_pair.target;
    queue_pair.target.address += packet.payload_bytes;
    queue_pair.room -= packet.payload_bytes;
    if (packet.has(Packet::kPlaced)) return now;
    if (usually(core_.dma.is_direct(target)))
      return core_.dma.bus().write(now, packet.payload_bytes);
    return write_by_transaction(target, packet, now);
  }

  [[gnu::noinline]] Time write_by_transaction(DmaTarget target, const Packet& packet, Time now) {
    return core_.dma.write(now, target, packet.payload_bytes, data_of(packet));
  }

  HcaCore& core_;
  SendEngine& sender_;
  std::optional<Reply> last_reply_;
};

}  // namespace inflight
