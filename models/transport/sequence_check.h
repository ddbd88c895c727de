#pragma once

#include <cstdint>
#include <utility>

#include "models/link/wire_format.h"

namespace inflight {

/// Packet sequence numbers have 24 bits. A "sequence" is the same number counted from 0, without
/// wrapping.
constexpr std::uint32_t kPsnRange = 1U << 24;

constexpr std::uint32_t psn_at(std::uint32_t first_psn, std::int64_t sequence) {
  return static_cast<std::uint32_t>(first_psn + sequence) % kPsnRange;
}

/// How far `psn` is ahead of `base`. It is negative for one that is behind.
constexpr std::int64_t psn_distance(std::uint32_t psn, std::uint32_t base) {
  return std::int64_t{(psn - base + kPsnRange / 2) % kPsnRange} - kPsnRange / 2;
}

/// The responder's check of one connection's PSNs: what to do with each request, and what to reply.
/// HCAs and aggregation nodes run it, and ResponderBlock gives it the ports of the RTL.
class SequenceCheck {
 public:
  struct Request {
    std::uint32_t psn = 0;
    std::uint32_t psns = 0;  ///< How many the packet uses up: more than 1 only for a read.
    bool ack_request = false;
    bool ends_message = false;
    bool fetches = false;    ///< A read or an atomic, which its response acknowledges.
    bool not_ready = false;  ///< It needs a receive request, and none is posted.
    bool adaptive = false;
  };

  enum class Verdict : std::uint8_t {
    Accept,
    Duplicate,
    Early,  ///< To be kept, and offered again in its turn.
    Gap,
    NotReady,
  };

  enum class Reply : std::uint8_t { None, Ack, SequenceNak, NotReadyNak };

  struct Decision {
    std::int64_t sequence;  ///< The request's own.
    Verdict verdict;
    Reply reply;
    std::int64_t reply_sequence;  ///< The one that the reply names.

    /// For the reply. An RNR NAK still needs its timer's code added.
    std::uint8_t syndrome() const {
      if (reply == Reply::Ack) return syndrome::kAck;
      return reply == Reply::SequenceNak ? syndrome::kSequenceError : syndrome::kReceiverNotReady;
    }
  };

  explicit SequenceCheck(std::uint32_t first_psn = 0) : first_psn_(first_psn) {}

  std::int64_t expected() const { return expected_; }
  std::uint32_t msn() const { return messages_ % kPsnRange; }
  std::uint32_t psn_of(std::int64_t sequence) const { return psn_at(first_psn_, sequence); }
  /// 0 for the request that is due, less for a duplicate, more after a gap.
  std::int64_t lead_of(std::uint32_t psn) const { return psn_distance(psn, psn_of(expected_)); }

  /// An adaptively routed request may be up to `reorder_window` ahead. After the verdict Accept,
  /// call accept(), unless the request fails another check such as that of its key.
  Decision judge(const Request& request, std::int64_t reorder_window) {
    const std::int64_t lead = lead_of(request.psn);
    const std::int64_t sequence = expected_ + lead;
    const Reply ack = request.ack_request && !request.fetches ? Reply::Ack : Reply::None;
    // After a read, the ACK names the duplicate, or it would seem to answer that later read.
    if (lead < 0)
      return {sequence, Verdict::Duplicate, ack, has_fetched_ ? sequence : expected_ - 1};
    if (lead > 0) {
      if (request.adaptive && lead <= reorder_window)
        return {sequence, Verdict::Early, Reply::None, 0};
      const bool is_silent = std::exchange(has_refused_, true);
      return {sequence, Verdict::Gap, is_silent ? Reply::None : Reply::SequenceNak, expected_};
    }
    if (!request.not_ready) return {sequence, Verdict::Accept, ack, sequence + request.psns - 1};
    has_refused_ = true;
    return {sequence, Verdict::NotReady, Reply::NotReadyNak, expected_};
  }

  void accept(const Request& request) {
    expected_ += request.psns;
    has_refused_ = false;
    if (request.ends_message) ++messages_;
    if (request.fetches) has_fetched_ = true;
  }

  /// In place of accept(), where RTL keeps the state: takes the PSN that is due and the MSN from
  /// it.
  void follow(std::uint32_t expected_psn, std::uint32_t msn) {
    expected_ += (expected_psn - psn_of(expected_)) % kPsnRange;
    messages_ = msn;
  }

 private:
  std::int64_t expected_ = 0;
  std::uint32_t first_psn_;
  std::uint32_t messages_ = 0;
  bool has_refused_ = false;  ///< A gap gets one NAK, and then silence.
  bool has_fetched_ = false;
};

}  // namespace inflight
