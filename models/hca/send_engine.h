#pragma once

#include "models/base/hints.h"
#include "models/hca/pacer.h"

namespace inflight {

/// From a doorbell to the port's queues: fetches WQEs, lets queue pairs take turns packet by
/// packet, reads each payload, and retransmits after a NAK or a timeout.
class SendEngine {
 public:
  SendEngine(HcaCore& core, int lanes);

  void post(QueuePair& queue_pair, const WorkRequest* requests, std::size_t count, Poster poster);
  /// The CPU starts to write the doorbell at `at`, for every WQE posted so far.
  void ring(QueuePair& queue_pair, Time at);

  /// The queue pair may have something new to send.
  void offer(QueuePair& queue_pair, Time now);
  /// After an RNR NAK: goes back, and sends no request before `until`.
  void wait_for_peer(QueuePair& queue_pair, Time until);
  /// Goes back to the first request not acknowledged, or fails if that was done too often.
  void retry(QueuePair& queue_pair, Time now);
  /// Starts the timer afresh if an answer is due, and stops it otherwise.
  void restart_timer(QueuePair& queue_pair, Time now) const;

  void on_room(VirtualLane lane, Bytes wire_bytes);
  void on_leave(Packet& packet);
  void on_timeout(QueuePair& queue_pair);
  void lift(QueuePair& queue_pair, QueuePair::Hold hold);
  /// Sends the requests from `first` to before `end` again, after a selective NAK.
  void repeat(QueuePair& queue_pair, std::int64_t first, std::int64_t end, Time now);

  Pacer& pacer() { return pacer_; }

 private:
  /// WQEs on their way to the engine.
  struct Batch {
    Time at;
    QueuePair* queue_pair;
    std::uint32_t count;
    Bytes bytes;
    bool has_wqe;  ///< It came by BlueFlame.
  };

  struct alignas(64) SendLane {
    Bytes staged = 0;           ///< Bytes of packets that are being fetched, or wait in the port.
    QueuePair* turn = nullptr;  ///< The queue pair that sends next.
    bool is_full = false;       ///< That queue pair waits for room.
    RingQueue<QueuePair*> later_turns;  ///< The others that have work.
    PacketQueue fetching;  ///< Packets held in order behind a payload that is still being read.
  };

  void on_doorbell();
  void on_wqes();
  void take_wqes(QueuePair& queue_pair, std::uint32_t count, Time now);
  /// Call it when the queue pair has left the turns, and when it may join them again.
  void note_windows(QueuePair& queue_pair, Time now);
  void fill(SendLane& lane, Time now);
  void take_turn(SendLane& lane, Time now);
  void await_context(QueuePair& queue_pair, Time now);
  void on_context();
  void send_request(SendLane& lane, QueuePair& queue_pair, Time now);
  void send_response(SendLane& lane, QueuePair& queue_pair, Time now);

  void stage(SendLane& lane, Packet& packet, const Requester::Payload& fetch, Time now);
  void stage_by_transaction(SendLane& lane, Packet& packet, const Requester::Payload& fetch,
                            Time now);
  Time ready_time(Time fetched, bool starts_message);

  static bool has_request(const QueuePair& queue_pair) {
    return queue_pair.holds == 0 && queue_pair.requester.has_packet();
  }
  static bool has_response(const QueuePair& queue_pair) {
    return rarely(queue_pair.responses_unsent > 0) && !queue_pair.responses.empty() &&
           (queue_pair.holds & QueuePair::kRateControl) == 0;
  }
  static bool has_work(const QueuePair& queue_pair) {
    return has_request(queue_pair) || has_response(queue_pair);
  }

  alignas(64) HcaCore& core_;
  Bytes buffer_;
  Time tx_latency_;
  bool notes_every_packet_;
  const QueuePair* awaits_context_ = nullptr;
  Time message_time_;
  Time next_message_ = 0;
  Time cpu_free_ = 0;
  std::array<SendLane, kMaxLanes> lanes_;
  std::size_t lane_count_;
  Pacer pacer_;
  RingQueue<Batch> doorbells_;
  RingQueue<Batch> fetched_;
  MemberEvent<SendEngine, &SendEngine::on_doorbell> doorbell_{*this};
  MemberEvent<SendEngine, &SendEngine::on_wqes> wqes_{*this};
  MemberEvent<SendEngine, &SendEngine::on_context> context_{*this};
};

}  // namespace inflight
