#pragma once

#include <vector>

#include "models/base/ring_queue.h"
#include "models/base/units.h"

namespace inflight {

/// Items that fall due at given times, earliest first.
///
/// Packets are announced as they are sent, so their times rise for each cable length. One FIFO for
/// each such rising run is therefore enough, and is cheaper than a heap. Items of one source come
/// out in order as long as their times rise strictly.
template <class T>
class TimedQueue {
 public:
  /// When the first item is due, or kNever.
  Time next_time() const { return next_time_; }

  void push(Time at, T item) {
    if (at < latest_ && !first_.empty()) return push_to_later_run(at, std::move(item));
    latest_ = at;
    first_.push({at, std::move(item)});
    note_first(at, 0);
  }

  T pop() {
    if (in_later_runs_ != 0) return pop_any();
    T item = first_.pop().item;
    next_time_ = first_.empty() ? kNever : first_.front().at;
    return item;
  }

  /// Calls `visit(at, item)` for each, in no order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t number = 0; number <= later_.size(); ++number) {
      const Run& run = number == 0 ? first_ : later_[number - 1];
      for (std::uint32_t index = 0; index < run.size(); ++index)
        visit(run[index].at, run[index].item);
    }
  }

  /// For prefetching. Nearly all items are in the first run.
  struct Entry {
    Time at;
    T item;
  };
  const RingQueue<Entry>& first_run() const { return first_; }

 private:
  using Run = RingQueue<Entry>;

  void note_first(Time at, std::uint32_t run) {
    if (at >= next_time_) return;
    next_time_ = at;
    next_run_ = run;
  }

  [[gnu::noinline]] void push_to_later_run(Time at, T item) {
    std::uint32_t run = 0;
    while (run < later_.size() && !later_[run].empty() && later_[run].back().at > at) ++run;
    if (run == later_.size()) later_.emplace_back();
    later_[run].push({at, std::move(item)});
    ++in_later_runs_;
    note_first(at, run + 1);
  }

  [[gnu::noinline]] T pop_any() {
    T item = (next_run_ == 0 ? first_ : later_[next_run_ - 1]).pop().item;
    if (next_run_ != 0) --in_later_runs_;
    next_time_ = first_.empty() ? kNever : first_.front().at;
    next_run_ = 0;
    for (std::uint32_t run = 0; run < later_.size(); ++run) {
      if (!later_[run].empty()) note_first(later_[run].front().at, run + 1);
    }
    return item;
  }

  Time next_time_ = kNever;
  Time latest_ = 0;  ///< In the first run.
  std::uint32_t next_run_ = 0;
  std::uint32_t in_later_runs_ = 0;
  Run first_;
  std::vector<Run> later_;
};

}  // namespace inflight
