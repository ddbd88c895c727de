#pragma once

#include "models/base/hints.h"
#include "models/hca/icrc_twin.h"
#include "models/hca/responder.h"
#include "models/transport/responder_block.h"

namespace inflight {

class ReceiveBuffer;

/// Takes packets out of the port's input buffer, one at a time and only as fast as PCIe takes their
/// payload, so a slow host holds credits back. Requests go to the Responder. Replies acknowledge
/// the Requester's packets, or make it send them again.
class ReceiveEngine {
 public:
  ReceiveEngine(HcaCore& core, SendEngine& sender, Lid lid, const LinkConfig& link,
                const LaneTables& lanes);

  void on_packet(Packet& packet) {
    packet.ready = packet.tail + rx_latency_;
    if (rarely(checks_by_twin())) return check_by_twin(packet);
    add_to_queue(packet);
  }

  bool checks_by_twin() const { return icrc_twin_ != nullptr; }
  bool has_buffer() const { return buffer_ != nullptr; }
  /// On Ethernet, where the port keeps no accounts.
  void release_to(ReceiveBuffer& buffer) { buffer_ = &buffer; }

  /// Call it when the host may take writes again.
  void plan(Time now);
  /// For selective repeat: sends a NAK for each gap that has stood for hca.reorder_timeout.
  void ask_for_holes(QueuePair& queue_pair);

 private:
  void add_to_queue(Packet& packet) {
    const bool was_idle = waiting_.empty();
    waiting_.push(packet);
    if (was_idle) plan(core_.calendar.now());
  }

  void check_by_twin(Packet& packet);
  void step();
  void prefetch(int depth) const;
  void release(const Packet& packet, Time at, Time now);
  bool await_context(QueuePair& queue_pair, Time now);
  void take_request(QueuePair& queue_pair, Packet& packet, bool is_buffered, Time now);
  void respond_by_twin(QueuePair& queue_pair, Packet& packet, bool is_buffered);
  void finish_request(QueuePair& queue_pair, Packet& packet, bool is_buffered,
                      const Responder::Outcome& outcome, Time now);
  void start_atomic(QueuePair& queue_pair, Packet& packet, Time now);
  void resume();
  void look_for_early(QueuePair& queue_pair);
  void watch_holes(QueuePair& queue_pair);
  Time take_other(QueuePair* queue_pair, const Packet& packet, Time now);
  Time take_reply(QueuePair& queue_pair, const Packet& packet, Time now);
  Time take_response(QueuePair& queue_pair, const Packet& packet, Time now);
  void take_nak(QueuePair& queue_pair, std::uint8_t code, Time now);
  void notify_congestion(QueuePair& queue_pair, const Packet& marked, Time now);

  alignas(64) MemberEvent<ReceiveEngine, &ReceiveEngine::step, &ReceiveEngine::prefetch> step_{
      *this};
  HcaCore& core_;
  PacketQueue waiting_;
  Time rx_latency_;
  std::unique_ptr<IcrcTwin> icrc_twin_;                         ///< Null without RTL.
  std::unique_ptr<TwinClient<ResponderBlock>> responder_twin_;  ///< Null without RTL.
  QueuePair* draining_ = nullptr;  ///< Its next request came early, and goes before any other.
  ReceiveBuffer* buffer_ = nullptr;
  Lid lid_;
  bool keeps_latencies_;
  bool stalled_ = false;  ///< It waits for a context, an atomic's operand, or a twin.
  Responder responder_;
  SendEngine& sender_;
  const LaneTables& lanes_;
  bool is_selective_;
  bool is_ethernet_;
  Time notification_gap_;
  Time fetched_for_ = kNever;  ///< The tail of the packet that last waited for a context.
  QueuePair* atomic_owner_ = nullptr;
  Packet* atomic_ = nullptr;
  std::uint64_t atomic_operand_ = 0;
  MemberEvent<ReceiveEngine, &ReceiveEngine::resume> resume_{*this};
};

}  // namespace inflight
