#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "models/base/twin.h"
#include "models/link/credit/credit_blocks.h"

namespace inflight {

/// A pool of input buffer that a port's lanes borrow from, beyond their own reserves. It stands
/// before a credit receiver whose capacity is a reserve plus the pool, and must see requests in
/// time order.
///
/// A lane borrows as its packets arrive, while its loan is under alpha times what is free, and
/// repays as they leave while it is over. Credit cannot be taken back, so a lane that falls idle
/// keeps its loan.
class SharedBuffer final : public Twin<CreditReceiver> {
 public:
  using Action = CreditReceiver::Action;

  SharedBuffer(int lanes, std::uint32_t blocks, double alpha, std::uint32_t mask,
               std::unique_ptr<Twin<CreditReceiver>> receiver)
      : receiver_(std::move(receiver)), loans_(lanes, 0), free_(blocks), alpha_(alpha) {
    // To the receiver, what a lane has not borrowed is in use. This leaves ABR at zero.
    for (VirtualLane lane = 0; lane < static_cast<VirtualLane>(lanes); ++lane) {
      receiver_->offer(0, {Action::Sync, lane, (0 - blocks) & mask}, {});
      receiver_->offer(0, {Action::Arrive, lane, blocks}, {});
    }
  }

  std::uint32_t loan(VirtualLane lane) const { return loans_[lane]; }

  void offer(Time at, const CreditReceiver::Request& request, const PacketLabel& about) override {
    std::uint32_t& loan = loans_[request.lane];
    // The change that would bring the loan to alpha times what is then free.
    const auto room = static_cast<std::int64_t>((alpha_ * free_ - loan) / (1 + alpha_));
    if (request.action == Action::Release) {
      const auto repaid =
          static_cast<std::uint32_t>(std::clamp<std::int64_t>(-room, 0, request.value));
      loan -= repaid;
      free_ += repaid;
      receiver_->offer(at, {Action::Release, request.lane, request.value - repaid}, about);
      return;
    }
    receiver_->offer(at, request, about);
    if (request.action == Action::Arrive && room > 0) {
      const auto borrowed = static_cast<std::uint32_t>(std::min<std::int64_t>(room, request.value));
      loan += borrowed;
      free_ -= borrowed;
      receiver_->offer(at, {Action::Release, request.lane, borrowed}, about);
    }
  }

 private:
  std::unique_ptr<Twin<CreditReceiver>> receiver_;
  std::vector<std::uint32_t> loans_;
  std::uint32_t free_;
  double alpha_;
};

}  // namespace inflight
