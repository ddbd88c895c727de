#include "models/switch/shared_buffer/admission_block.h"

#include <stdexcept>

namespace inflight {

AdmissionBlock::Result AdmissionBlock::step(const Request& request) {
  if (std::max(request.input, request.queue) >= static_cast<std::uint32_t>(config_.queues))
    throw std::out_of_range("the admission block has no such input or queue");
  Request placed = request;
  placed.input = place_of(request.input / kPriorities, request.input % kPriorities);
  placed.queue = place_of(request.queue / kPriorities, request.queue % kPriorities);
  return request.releases ? release(placed) : admit(placed);
}

void AdmissionBlock::follow(BufferPolicy& policy, Bytes cell, std::function<Time()> now) {
  policy_ = &policy;
  cell_ = cell;
  now_ = std::move(now);
}

BufferAccount AdmissionBlock::account_at(bool lossless, std::uint32_t place,
                                         std::uint32_t used) const {
  const Bytes pool = (lossless ? config_.lossless : config_.lossy).cells * cell_;
  return {static_cast<int>(place % stride_),
          static_cast<VirtualLane>(place / stride_),
          lossless,
          used * cell_,
          pool - pool_used_[lossless] * cell_,
          pool,
          static_cast<int>(stride_),
          now_()};
}

bool AdmissionBlock::can_take(unsigned priorities, std::uint64_t each, std::uint64_t all) const {
  const Pool& pool = config_.lossless;
  if (policy_ != nullptr || pool_used_[1] + all > pool.cells) return false;
  std::uint32_t fullest = 0;
  for (unsigned rest = priorities; rest != 0; rest &= rest - 1) {
    for (std::uint32_t port = 0; port < stride_; ++port) {
      const PriorityGroup& input = accounts_[place_of(port, __builtin_ctz(rest))].input;
      if (input.is_paused) return false;
      fullest = std::max(fullest, input.cells);
    }
  }
  const std::uint64_t least_free = pool.cells - pool_used_[1] - all;
  return pool.alpha >= kEndlessAlpha || (fullest + each) << kAlphaOne <= least_free << pool.alpha;
}

}  // namespace inflight
