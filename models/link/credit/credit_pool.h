#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "models/base/twin.h"
#include "models/link/buffer_policy.h"
#include "models/link/credit/credit_blocks.h"

namespace inflight {

/// A pool of input buffer that a port's lanes borrow from, beyond their own reserves. It stands
/// before a credit receiver whose capacity is a reserve plus the pool, and must see requests in
/// time order.
///
/// A lane borrows as its packets arrive, while its loan is under alpha times what is free, and
/// repays as they leave while it is over. Credit cannot be taken back, so a lane that falls idle
/// keeps its loan.
class CreditPool final : public Twin<CreditReceiver> {
 public:
  using Action = CreditReceiver::Action;

  struct Config {
    int lanes;
    std::uint32_t blocks;
    double alpha;
    BufferPolicy* policy;  ///< If set, it limits the loans in place of alpha.
    int port;
    Bytes block;
  };

  CreditPool(const Config& config, std::uint32_t mask,
             std::unique_ptr<Twin<CreditReceiver>> receiver)
      : config_(config),
        receiver_(std::move(receiver)),
        loans_(config.lanes),
        free_(config.blocks) {
    // To the receiver, what a lane has not borrowed is in use. This leaves ABR at zero.
    for (VirtualLane lane = 0; lane < static_cast<VirtualLane>(config.lanes); ++lane) {
      receiver_->offer(0, {Action::Sync, lane, (0 - free_) & mask}, {});
      receiver_->offer(0, {Action::Arrive, lane, free_}, {});
    }
  }

  std::uint32_t loan(VirtualLane lane) const { return loans_[lane]; }

  void offer(Time at, const CreditReceiver::Request& request, const PacketLabel& about) override {
    const std::int64_t room = room_of(request.lane, at);
    if (request.action == Action::Release) {
      const auto repaid =
          static_cast<std::uint32_t>(std::clamp<std::int64_t>(-room, 0, request.value));
      lend(request.lane, -std::int64_t{repaid}, at);
      receiver_->offer(at, {Action::Release, request.lane, request.value - repaid}, about);
      return;
    }
    receiver_->offer(at, request, about);
    if (request.action == Action::Arrive && room > 0) {
      const auto borrowed = static_cast<std::uint32_t>(std::min<std::int64_t>(room, request.value));
      lend(request.lane, borrowed, at);
      receiver_->offer(at, {Action::Release, request.lane, borrowed}, about);
    }
  }

 private:
  /// The change that would bring the lane's loan to its limit.
  std::int64_t room_of(VirtualLane lane, Time now) const {
    const std::uint32_t loan = loans_[lane];
    if (config_.policy == nullptr)
      return static_cast<std::int64_t>((config_.alpha * free_ - loan) / (1 + config_.alpha));
    const Bytes limit = config_.policy->limit(account_of(lane, now));
    return std::clamp<std::int64_t>(limit / config_.block, 0, loan + free_) - loan;
  }

  void lend(VirtualLane lane, std::int64_t blocks, Time now) {
    loans_[lane] += static_cast<std::uint32_t>(blocks);
    free_ -= static_cast<std::uint32_t>(blocks);
    if (config_.policy != nullptr && blocks != 0) config_.policy->on_change(account_of(lane, now));
  }

  BufferAccount account_of(VirtualLane lane, Time now) const {
    const Bytes block = config_.block;
    return {config_.port,           lane,          true, loans_[lane] * block, free_ * block,
            config_.blocks * block, config_.lanes, now};
  }

  Config config_;
  std::unique_ptr<Twin<CreditReceiver>> receiver_;
  std::vector<std::uint32_t> loans_;
  std::uint32_t free_;
};

}  // namespace inflight
