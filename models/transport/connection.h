#pragma once

#include <algorithm>
#include <cstdint>

#include "models/link/packet.h"
#include "models/transport/sequence_check.h"
#include "models/transport/work_request.h"

namespace inflight {

/// Queue pairs 0 and 1 belong to management.
constexpr std::uint32_t kFirstQueuePair = 2;
/// Well under half of all PSNs may be outstanding, so that old and new are never confused.
constexpr std::int64_t kMaxOutstandingPsns = kPsnRange / 4;

/// One end of a reliable connection, for HCAs and aggregation nodes alike: the sequence numbers of
/// both directions, and go-back-N.
class Connection {
 public:
  /// `lane` is that of `service_level`. `framing` is as in Framing::extra_bytes.
  Connection(const Endpoint& local, std::uint8_t service_level, VirtualLane lane, Bytes framing = 0)
      : local_(local),
        service_level_(service_level),
        lane_(lane),
        framing_(static_cast<std::uint8_t>(framing)) {}

  void connect(const Endpoint& remote) {
    remote_ = remote;
    check_ = SequenceCheck(remote.first_psn);
  }
  const Endpoint& local() const { return local_; }
  const Endpoint& remote() const { return remote_; }
  VirtualLane lane() const { return lane_; }
  Bytes framing() const { return framing_; }

  /// Fills in who a packet is from and to.
  void address(Packet& packet) const {
    packet.destination = remote_.lid;
    packet.source = local_.lid;
    packet.lane = lane_;
    packet.service_level = service_level_;
    packet.queue_pair = remote_.queue_pair;
  }

  // Sending requests.

  std::int64_t next() const { return next_; }
  std::int64_t acknowledged() const { return acknowledged_; }
  std::int64_t retransmitted() const { return retransmitted_; }

  /// Makes `packet` the next request, which uses `psns` numbers. It asks for an acknowledgement if
  /// it is the `last` of a message, or if `ack_interval` packets have gone since one did.
  void number(Packet& packet, bool last, std::int64_t ack_interval, std::int64_t psns = 1) {
    address(packet);
    packet.psn = psn_at(local_.first_psn, next_);
    if (next_ < sent_) ++retransmitted_;
    next_ += psns;
    sent_ = std::max(sent_, next_);
    packet.ack_request = last || next_ - last_ack_request_ >= ack_interval;
    if (packet.ack_request) last_ack_request_ = next_;
  }

  /// Makes `packet` an earlier request again, without going back.
  void number_again(Packet& packet, std::int64_t sequence) {
    address(packet);
    packet.psn = psn_at(local_.first_psn, sequence);
    packet.ack_request = true;
    ++retransmitted_;
  }

  /// The sequence of one of our requests, or of the one that a reply is about.
  std::int64_t sequence_of(const Packet& packet) const {
    return acknowledged_ + psn_distance(packet.psn, psn_at(local_.first_psn, acknowledged_));
  }

  /// The peer has everything before `end`. Returns false if that was known already.
  bool advance(std::int64_t end);

  /// A request before `end` has really left and must be answered, so silence now means loss.
  /// Until then the sender may only be waiting for credit.
  void expect_reply(std::int64_t end) { awaited_ = std::max(awaited_, end); }
  bool awaits_reply() const { return awaited_ > acknowledged_; }

  /// Sends again from the first request that is not acknowledged.
  void go_back();
  /// Counts a retry. Returns false if there have been `limit` without progress.
  bool may_retry(std::int64_t limit) { return retries_++ < limit; }
  bool is_retrying() const { return retries_ > 0; }

  // Receiving requests.

  SequenceCheck& sequence_check() { return check_; }
  const SequenceCheck& sequence_check() const { return check_; }
  std::int64_t expected() const { return check_.expected(); }

  /// Makes `packet` a reply about request `sequence`, without payload.
  void reply(Packet& packet, Opcode opcode, std::int64_t sequence, std::uint8_t syndrome) const;

  /// Notes that a read or an atomic is answered, and counts a repeated answer as a retransmission.
  void count_response(std::int64_t sequence) {
    if (sequence < answered_) ++retransmitted_;
    answered_ = std::max(answered_, sequence + 1);
  }

 private:
  Endpoint local_;
  Endpoint remote_;
  std::uint8_t service_level_;
  VirtualLane lane_;
  std::uint8_t framing_;
  SequenceCheck check_;
  std::int64_t next_ = 0;
  std::int64_t sent_ = 0;  ///< The furthest that next_ has been.
  std::int64_t last_ack_request_ = 0;
  std::int64_t acknowledged_ = 0;
  std::int64_t awaited_ = 0;
  std::int64_t retries_ = 0;
  std::int64_t retransmitted_ = 0;
  std::int64_t answered_ = 0;
};

}  // namespace inflight
