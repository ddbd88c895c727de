#pragma once

#include <algorithm>
#include <array>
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
    const std::uint32_t number = at < near_[0].latest ? 1 : 0;
    if (rarely(at < near_[number].latest)) return push_to_far_run(at, std::move(item));
    near_[number].push(at, std::move(item));
    note_first(at, number);
  }

  T pop() {
    if (rarely(in_far_runs_ != 0)) return pop_any();
    T item = near_[next_run_].pop();
    choose_near_run();
    return item;
  }

  /// Puts the items that are due first in the order of `key(item)`, so that it does not matter
  /// which source pushed first.
  template <class Key>
  void settle_tie(Key key) {
    if (next_time_ == settled_) return;
    const Run& run = near_[next_run_ % kNearRuns];
    if (usually(in_far_runs_ == 0 && near_[0].earliest != near_[1].earliest &&
                (run.entries.size() == 1 || run.entries[1].at != next_time_)))
      return;
    sort_tie(key);
  }

  /// Calls `visit(at, item)` for each, in no order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Run& run : near_) run.visit_until(kNever, visit);
    for (const Run& run : far_) run.visit_until(kNever, visit);
  }

  /// For prefetching: the same for nearly all that are due before `end`.
  template <class Visit>
  void for_most_before(Time end, Visit visit) const {
    for (const Run& run : near_) run.visit_until(end, visit);
  }
  void prefetch_pop() const {
    for (const Run& run : near_) prefetch_lines(run.entries.next_out(), 2 * kCacheLine);
  }

 private:
  static constexpr std::uint32_t kNearRuns = 2;

  struct Entry {
    Time at;
    T item;
  };

  struct Run {
    void push(Time at, T item) {
      earliest = std::min(earliest, at);
      latest = at;
      entries.push({at, std::move(item)});
    }

    T pop() {
      T item = entries.pop().item;
      earliest = entries.empty() ? kNever : entries.front().at;
      latest = entries.empty() ? -kNever : latest;
      return item;
    }

    template <class Visit>
    void visit_until(Time end, Visit& visit) const {
      if (earliest >= end) return;
      for (std::uint32_t index = 0; index < entries.size() && entries[index].at < end; ++index)
        visit(entries[index].at, entries[index].item);
    }

    Time earliest = kNever;
    Time latest = -kNever;
    RingQueue<Entry> entries;
  };

  void note_first(Time at, std::uint32_t run) {
    next_run_ = at < next_time_ ? run : next_run_;
    next_time_ = std::min(at, next_time_);
  }

  void choose_near_run() {
    next_run_ = near_[1].earliest < near_[0].earliest ? 1 : 0;
    next_time_ = std::min(near_[0].earliest, near_[1].earliest);
  }

  [[gnu::noinline]] void push_to_far_run(Time at, T item) {
    std::uint32_t run = 0;
    while (run < far_.size() && at < far_[run].latest) ++run;
    if (run == far_.size()) far_.emplace_back();
    far_[run].push(at, std::move(item));
    ++in_far_runs_;
    note_first(at, kNearRuns + run);
  }

  template <class Key>
  [[gnu::noinline]] void sort_tie(Key key) {
    settled_ = next_time_;
    tied_.clear();
    const auto insert_from = [&](Run& run) {
      for (std::uint32_t index = 0; index < run.entries.size() && run.entries[index].at == settled_;
           ++index) {
        tied_.push_back(&run.entries[index].item);
        for (std::size_t place = tied_.size() - 1;
             place > 0 && key(*tied_[place]) < key(*tied_[place - 1]); --place)
          std::swap(*tied_[place], *tied_[place - 1]);
      }
    };
    // In the order in which pop() will take them.
    for (Run& run : near_) insert_from(run);
    for (Run& run : far_) insert_from(run);
    choose_any_run();
  }

  void choose_any_run() {
    choose_near_run();
    for (std::uint32_t run = 0; run < far_.size(); ++run)
      note_first(far_[run].earliest, kNearRuns + run);
  }

  [[gnu::noinline]] T pop_any() {
    if (next_run_ >= kNearRuns) --in_far_runs_;
    T item = (next_run_ < kNearRuns ? near_[next_run_] : far_[next_run_ - kNearRuns]).pop();
    choose_any_run();
    return item;
  }

  Time next_time_ = kNever;
  std::uint32_t next_run_ = 0;
  std::uint32_t in_far_runs_ = 0;
  Time settled_ = -kNever;
  std::array<Run, kNearRuns> near_;  ///< Nearly always enough.
  std::vector<Run> far_;
  std::vector<T*> tied_;
};

}  // namespace inflight
