#pragma once

#include <map>
#include <memory>

#include "models/hca/verbs.h"
#include "models/kernel/watchdog.h"
#include "models/transport/congestion_control.h"
#include "models/transport/requester.h"

namespace inflight {

class ReceiveEngine;
class SendEngine;

/// One queue pair's state. The engines act on it.
struct alignas(64) QueuePair {
  /// What the responder owes its peer, in order: read data, an atomic's value or an
  /// acknowledgement.
  struct Response {
    Opcode opcode;  ///< For any read, ReadResponseOnly.
    std::uint8_t syndrome;
    std::int64_t first;
    std::int64_t next;
    DmaTarget source;
    Bytes bytes;
    std::uint64_t value;
    std::uint32_t msn = 0;
  };

  /// Why it may not send for now.
  enum Hold : std::uint8_t {
    kPeerNotReady = 1,  ///< Holds only requests.
    kRateControl = 2,
    kWindowFull = 4,  ///< Holds only requests.
  };

  struct Departure {
    std::int64_t sequence;
    Time sent;
  };

  struct SavedAtomic {
    std::int64_t sequence;
    std::uint64_t value;
  };

  QueuePair(const Connection& its_connection, const Requester::Config& config,
            SendEngine& its_engine, Scheduler& scheduler)
      : connection(its_connection),
        requester(config, connection),
        engine(its_engine),
        timer(*this, scheduler) {}

  std::uint32_t number() const { return connection.local().queue_pair; }
  void on_timeout();
  void on_peer_ready();
  void on_paced();

  /// For selective repeat: which of the gaps before the early requests have been asked for.
  struct Holes {
    Holes(QueuePair& its_owner, ReceiveEngine& its_engine) : owner(its_owner), engine(its_engine) {}
    void on_overdue();

    QueuePair& owner;
    ReceiveEngine& engine;
    std::int64_t asked_to = 0;    ///< Gaps before this sequence have had their NAK.
    std::int64_t overdue_to = 0;  ///< Gaps before this one get theirs when the timer runs out.
    MemberEvent<Holes, &Holes::on_overdue> timer{*this};
  };

  bool cached = true;
  bool is_paced = false;  ///< By congestion control, or its tenant's limit.
  bool listed = false;    ///< Whether it waits for a turn at the send engine.
  std::uint8_t holds = 0;
  bool responds_next = false;
  Status failure = Status::Success;
  VirtualLane send_lane = 0;
  // What it is counted as waiting for.
  bool awaits_reads = false;
  bool awaits_window = false;
  std::uint32_t responses_unsent = 0;  ///< In `responses`, or fetched and not yet on the wire.
  DmaTarget target;  ///< Where the next packet of the message being received goes.
  Bytes room = 0;    ///< How many more bytes that message may have.
  std::unique_ptr<CongestionControl> congestion;
  std::unique_ptr<std::map<std::int64_t, Packet*>> early;  ///< Requests that came out of order.
  Connection connection;
  Requester requester;

  RingQueue<Response> responses;
  RingQueue<SavedAtomic> atomics;
  RingQueue<ReceiveRequest> receives;
  Bytes message_room = 0;            ///< `room` at the start of the message.
  Time message_began = kNever;       ///< kNever once a completion has reported it.
  bool is_open_in_twin = false;      ///< The responder RTL has had its first PSN.
  bool failed_as_responder = false;  ///< Then `failure` is what it told its peer.
  CompletionHandler* send_handler = nullptr;
  CompletionHandler* receive_handler = nullptr;
  std::uint32_t unfetched = 0;  ///< WQEs whose doorbell has rung.
  RingQueue<Bytes> unrung;      ///< The sizes of those whose doorbell has not.
  RingQueue<Departure> timed;   ///< Requests whose round trips congestion control wants.
  std::int64_t last_timed = 0;
  Time next_notification = 0;
  bool is_measured = true;
  std::unique_ptr<Holes> holes;
  std::int64_t rnr_retries = 0;
  Time not_ready_since = 0;
  Time peer_ready_at = 0;
  SendEngine& engine;
  Watchdog<QueuePair, &QueuePair::on_timeout> timer;
  MemberEvent<QueuePair, &QueuePair::on_peer_ready> peer_ready{*this};
  MemberEvent<QueuePair, &QueuePair::on_paced> paced{*this};
};

}  // namespace inflight
