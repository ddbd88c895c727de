#pragma once

#include "models/hca/send_engine.h"
#include "models/transport/responder_block.h"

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
    SequenceCheck& check = queue_pair.connection.sequence_check();
    // Nearly every packet is the next in the middle of a write, and needs only its DMA.
    if (rarely(packet.opcode != Opcode::WriteMiddle || packet.ack_request ||
               packet.has(Packet::kPlaced) || check.lead_of(packet.psn) != 0 ||
               queue_pair.room <= packet.payload_bytes)) {
      return take_any_request(queue_pair, packet, describe(queue_pair, packet), now);
    }
    check.accept({packet.psn, 1});
    return {place(queue_pair, packet, now)};
  }

  /// The packet as the sequence check sees it.
  SequenceCheck::Request describe(const QueuePair& queue_pair, const Packet& packet) const;
  Outcome take_any_request(QueuePair& queue_pair, Packet& packet,
                           const SequenceCheck::Request& request, Time now);
  /// Does as a twin has decided. From then on this responder has no say in any sequence.
  Outcome take_judged(QueuePair& queue_pair, Packet& packet, const ResponderBlock::Result& judged,
                      Time now);
  void finish_atomic(QueuePair& queue_pair, const Packet& packet, std::uint64_t original, Time now);
  /// Returns when the datagram has left the input buffer.
  Time take_datagram(QueuePair& queue_pair, const Packet& packet, Time now);

  /// A selective NAK, which acknowledges nothing.
  void ask_again(QueuePair& queue_pair, std::int64_t first, std::int64_t end, Time now);

 private:
  using Decision = SequenceCheck::Decision;

  Outcome carry_out(QueuePair& queue_pair, Packet& packet, const SequenceCheck::Request& request,
                    const Decision& decision, Time now);
  void advance(QueuePair& queue_pair, const SequenceCheck::Request& request) const;
  void take_duplicate(QueuePair& queue_pair, const Packet& packet, std::int64_t sequence, Time now);
  Outcome take_early(QueuePair& queue_pair, Packet& packet, std::int64_t sequence, Time now);
  Outcome take_atomic(QueuePair& queue_pair, const Packet& packet, Time now);
  Time take_data(QueuePair& queue_pair, const Packet& packet, const SequenceCheck::Request& request,
                 const Decision& decision, Time now);
  bool open_message(QueuePair& queue_pair, const Packet& packet, Time now);
  void answer_read(QueuePair& queue_pair, const Packet& packet, std::int64_t sequence, Time now);
  void complete_receive(QueuePair& queue_pair, const Packet& packet, Bytes bytes, Status status,
                        Time now);
  void send_reply(QueuePair& queue_pair, const Decision& decision, Time now, Time ready);
  void acknowledge(QueuePair& queue_pair, std::uint8_t code, std::int64_t sequence, Time now,
                   Time ready);
  /// Fails the queue pair. The NAK names `sequence`, or else the request that is due.
  void refuse(QueuePair& queue_pair, std::uint8_t code, Time now,
              std::optional<std::int64_t> sequence = {});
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
  std::optional<ResponderBlock::Result> judged_;  ///< Of the request in hand, if a twin drives.
};

}  // namespace inflight
