#pragma once

#include <cstdint>
#include <vector>

#include "models/link/packet.h"

namespace inflight {

/// The queues of one switch input, which share a pool of cells. A packet takes one cell.
/// The Crossbar keeps its packets here, and VoqBlock gives the same queues the ports of the RTL.
class InputQueues {
 public:
  /// In a fabric, credits bound what an input holds, so the pool needs no limit of its own.
  static constexpr std::uint32_t kUnlimited = ~0U;

  explicit InputQueues(std::uint32_t capacity = kUnlimited) : capacity_(capacity) {}

  std::uint32_t used() const { return used_; }
  /// Null if the queue is empty.
  const Packet* first(std::size_t queue) const {
    return queue < queues_.size() ? queues_[queue].first() : nullptr;
  }

  /// Returns false, and changes nothing, if no cell is free.
  bool push(std::size_t queue, Packet& packet) {
    if (used_ >= capacity_) return false;
    if (queue >= queues_.size()) queues_.resize(queue + 1);
    queues_[queue].push(packet);
    ++used_;
    return true;
  }

  /// The queue must not be empty.
  Packet& pop(std::size_t queue) {
    --used_;
    return queues_[queue].pop();
  }

 private:
  std::vector<PacketQueue> queues_;  ///< Up to the highest that has been used.
  std::uint32_t capacity_;
  std::uint32_t used_ = 0;
};

}  // namespace inflight
