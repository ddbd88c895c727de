#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "models/base/hints.h"
#include "models/link/buffer_policy.h"
#include "models/link/pfc/headroom.h"

namespace inflight {

/// The accounts of a shared buffer, in cells: dynamic thresholds, XOFF and XON, and ECN. A block
/// with an RTL twin (see Twin): rtl/switch/ifl_admission.sv.
///
/// A lossless packet is charged to its input's priority, and a lossy one to its output queue.
/// Either account fills its reserve, and then takes from its pool while it has no more of that than
/// alpha times what is free. Beyond that a lossy packet is dropped, and a lossless one takes
/// headroom.
class AdmissionBlock {
 public:
  /// Alpha is 2^(code - kAlphaOne), and the code after that of 64 has no limit.
  static constexpr int kAlphaOne = 7;
  static constexpr int kEndlessAlpha = kAlphaOne + 7;
  static constexpr std::uint32_t kCertain = 1 << 16;

  struct Pool {
    std::uint32_t cells;
    int alpha;
  };

  struct Config {
    Frequency clock;
    int queues;  ///< And as many inputs: ports times priorities.
    Pool lossless;
    Pool lossy;
    std::uint32_t reserve;
    std::uint32_t xon_offset;  ///< How far under its threshold a paused input must fall.
    std::uint32_t mark_from;
    std::uint32_t mark_all_above;
    std::uint32_t mark_chance;  ///< At the latter, out of kCertain.
  };

  struct Request {
    bool releases;  ///< Otherwise the packet arrives. Only what was admitted may be released.
    bool lossless;
    std::uint32_t input;
    std::uint32_t queue;
    std::uint32_t cells;
    std::uint32_t headroom;  ///< Of that input.
    bool markable;
    std::uint32_t random;  ///< Under kCertain.
  };

  struct Result {
    bool dropped;
    bool marked;
    bool xoff;                ///< A pause begins.
    bool xon;                 ///< A pause ends.
    std::uint32_t queued;     ///< The output queue's cells afterwards.
    std::uint32_t pool_used;  ///< The pool's cells afterwards.
  };

  static int latency(const Config&) { return 2; }

  explicit AdmissionBlock(const Config& config)
      : config_(config),
        stride_((config.queues + kPriorities - 1) / kPriorities),
        accounts_(std::size_t{stride_} * kPriorities) {}

  /// Lets `policy` take the place of alpha, which the RTL cannot do. A cell has `cell` bytes.
  void follow(BufferPolicy& policy, Bytes cell, std::function<Time()> now);

  /// Throws std::out_of_range for an input or a queue that does not exist.
  Result step(const Request& request);

  /// Where the accounts of a port's priority are kept. Those of one priority lie together, since
  /// most traffic has one.
  std::uint32_t place_of(std::uint32_t port, std::uint32_t priority) const {
    return priority * stride_ + port;
  }

  /// The two halves of step(), unchecked, for the packet path. Their input and queue are places.
  Result admit(const Request& request);
  Result release(const Request& request);

  bool is_paused(std::uint32_t place) const { return accounts_[place].input.is_paused; }
  /// Whether a request's random number can matter.
  bool may_mark(std::uint32_t place) const { return accounts_[place].queued > config_.mark_from; }
  /// Whether no input is paused, nor will be by taking `each` more cells while the lossless pool
  /// gives out `all` more.
  bool can_take(unsigned priorities, std::uint64_t each, std::uint64_t all) const;
  /// What a lossless input holds.
  std::uint32_t held(std::uint32_t place) const { return accounts_[place].input.held(); }

 private:
  /// Of an input, and of the queue of the same number.
  struct Account {
    PriorityGroup input;
    std::uint32_t queued = 0;
  };

  std::uint32_t shared_part(std::uint32_t cells) const {
    return cells > config_.reserve ? cells - config_.reserve : 0;
  }
  /// Whether the account at `place`, which has `used` of its pool, may have `more`.
  bool is_within_threshold(bool lossless, std::uint32_t place, std::uint32_t used,
                           std::uint64_t more) const;
  bool take(bool lossless, std::uint32_t place, std::uint32_t held, std::uint32_t cells);
  bool marks(std::uint32_t queued, std::uint32_t random) const;
  BufferAccount account_at(bool lossless, std::uint32_t place, std::uint32_t used) const;

  Config config_;
  std::uint32_t stride_;
  std::vector<Account> accounts_;
  std::array<std::uint32_t, 2> pool_used_{};  ///< The lossy pool's, and the lossless one's.
  BufferPolicy* policy_ = nullptr;
  Bytes cell_ = 0;
  std::function<Time()> now_;
};

inline bool AdmissionBlock::is_within_threshold(bool lossless, std::uint32_t place,
                                                std::uint32_t used, std::uint64_t more) const {
  const Pool& pool = lossless ? config_.lossless : config_.lossy;
  const std::uint32_t free = pool.cells - pool_used_[lossless];
  if (rarely(policy_ != nullptr))
    return static_cast<Bytes>(used + more) <=
           std::max<Bytes>(policy_->limit(account_at(lossless, place, used)), 0) / cell_;
  return pool.alpha >= kEndlessAlpha || (used + more) << kAlphaOne <= std::uint64_t{free}
                                                                          << pool.alpha;
}

inline bool AdmissionBlock::take(bool lossless, std::uint32_t place, std::uint32_t held,
                                 std::uint32_t cells) {
  const std::uint32_t needed = shared_part(held + cells) - shared_part(held);
  const std::uint32_t free =
      (lossless ? config_.lossless : config_.lossy).cells - pool_used_[lossless];
  if (rarely(needed > free || !is_within_threshold(lossless, place, shared_part(held), needed)))
    return false;
  pool_used_[lossless] += needed;
  if (rarely(policy_ != nullptr) && needed > 0)
    policy_->on_change(account_at(lossless, place, shared_part(held + cells)));
  return true;
}

inline AdmissionBlock::Result AdmissionBlock::admit(const Request& request) {
  Result result{};
  std::uint32_t& queued = accounts_[request.queue].queued;
  PriorityGroup& input = accounts_[request.input].input;
  if (rarely(!request.lossless)) {
    result.dropped = !take(false, request.queue, queued, request.cells);
  } else if (usually(!input.is_paused && take(true, request.input, input.cells, request.cells))) {
    input.cells += request.cells;
  } else {
    const PriorityGroup::Overflow overflow = input.take_headroom(request.cells, request.headroom);
    result.dropped = overflow.dropped;
    result.xoff = overflow.xoff;
  }
  if (usually(!result.dropped)) {
    result.marked = request.markable && marks(queued, request.random);
    queued += request.cells;
  }
  result.queued = queued;
  result.pool_used = pool_used_[request.lossless];
  return result;
}

inline AdmissionBlock::Result AdmissionBlock::release(const Request& request) {
  Result result{};
  std::uint32_t& queued = accounts_[request.queue].queued;
  PriorityGroup& input = accounts_[request.input].input;
  const std::uint32_t& charged = request.lossless ? input.cells : queued;
  const std::uint32_t before = shared_part(charged);
  queued -= request.cells;
  if (request.lossless) input.release(request.cells);
  const std::uint32_t left = shared_part(charged);
  result.queued = queued;
  result.pool_used = pool_used_[request.lossless] -= before - left;
  if (rarely(policy_ != nullptr) && left != before) {
    policy_->on_change(
        account_at(request.lossless, request.lossless ? request.input : request.queue, left));
  }
  result.xon = request.lossless && input.resume_if([&] {
    return left == 0 || (pool_used_[1] + config_.xon_offset <= config_.lossless.cells &&
                         is_within_threshold(true, request.input, left, config_.xon_offset));
  });
  return result;
}

inline bool AdmissionBlock::marks(std::uint32_t queued, std::uint32_t random) const {
  if (queued > config_.mark_all_above) return true;
  return queued > config_.mark_from &&
         std::uint64_t{random} * (config_.mark_all_above - config_.mark_from) <
             std::uint64_t{config_.mark_chance} * (queued - config_.mark_from);
}

}  // namespace inflight
