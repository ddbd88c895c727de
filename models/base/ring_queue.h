#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "models/base/hints.h"

namespace inflight {

/// A small, growing FIFO that takes no memory until first used and, once grown, allocates no more.
/// std::deque does neither, and boost::circular_buffer does not grow.
template <class T>
class RingQueue {
 public:
  bool empty() const { return first_ == end_; }
  std::uint32_t size() const { return end_ - first_; }

  T& operator[](std::uint32_t index) { return items_[(first_ + index) & mask_]; }
  const T& operator[](std::uint32_t index) const { return items_[(first_ + index) & mask_]; }
  T& front() { return items_[first_ & mask_]; }
  const T& front() const { return items_[first_ & mask_]; }
  T& back() { return items_[(end_ - 1) & mask_]; }
  const T& back() const { return items_[(end_ - 1) & mask_]; }

  /// Where the next push and pop will be, for prefetching.
  const T* next_in() const { return items_.get() + (end_ & mask_); }
  const T* next_out() const { return items_.get() + (first_ & mask_); }

  void push(T item) {
    if (rarely(size() == mask_ + 1)) grow();
    items_[end_++ & mask_] = std::move(item);
  }

  T pop() {
    T& item = items_[first_++ & mask_];
    // Starting over keeps a queue that often empties within one cache line.
    if (empty()) first_ = end_ = 0;
    return std::move(item);
  }

  /// Keeps the queue ordered by each item's `at`, equals in the order pushed. Quick when items
  /// come nearly in order.
  void push_in_time_order(T item) {
    if (rarely(size() == mask_ + 1)) grow();
    std::uint32_t place = end_++;
    for (; place != first_ && item.at < items_[(place - 1) & mask_].at; --place) {
      items_[place & mask_] = std::move(items_[(place - 1) & mask_]);
    }
    items_[place & mask_] = std::move(item);
  }

 private:
  [[gnu::noinline]] void grow() {
    const std::uint32_t count = size();
    const std::uint32_t capacity = count == 0 ? 4 : 2 * count;
    auto larger = std::make_unique<T[]>(capacity);
    for (std::uint32_t index = 0; index < count; ++index) larger[index] = std::move((*this)[index]);
    items_ = std::move(larger);
    mask_ = capacity - 1;
    first_ = 0;
    end_ = count;
  }

  std::unique_ptr<T[]> items_;
  std::uint32_t first_ = 0;
  std::uint32_t end_ = 0;
  std::uint32_t mask_ = ~0U;  ///< Capacity less one.
};

}  // namespace inflight
