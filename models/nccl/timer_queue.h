#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "models/base/units.h"

namespace inflight {

/// Items that fall due at any times, earliest first and equals in the order pushed.
///
/// Thousands of GPUs in step keep more timers than a heap could hold in the cache. So they are
/// filed by spans of time, and a span is sorted when it begins. That also shows what comes next.
template <class T>
class TimerQueue {
 public:
  /// When the first item is due, or kNever.
  Time next_time() const {
    const Time late = late_.empty() ? kNever : late_.front().at;
    if (next_ < current_.size()) return std::min(late, current_[next_].at);
    return std::min(late, later_.empty() ? kNever : later_.begin()->second.earliest);
  }

  void push(Time at, T item) {
    if (at >> kSpanBits <= span_) {
      late_.push_back({at, next_sequence_++, std::move(item)});
      return std::push_heap(late_.begin(), late_.end());
    }
    Span& span = span_for(at >> kSpanBits);
    span.earliest = std::min(span.earliest, at);
    span.entries.push_back({at, std::move(item)});
  }

  T pop() {
    if (next_ == current_.size() && late_.empty()) begin_span();
    if (late_.empty() || (next_ < current_.size() && current_[next_].at <= late_.front().at))
      return std::move(current_[next_++].item);
    std::pop_heap(late_.begin(), late_.end());
    T item = std::move(late_.back().item);
    late_.pop_back();
    return item;
  }

  /// For prefetching: the item that will come about `turns` pops from now, if it is known.
  const T* peek(std::size_t turns) const {
    const std::size_t index = next_ + turns;
    if (index < current_.size()) return &current_[index].item;
    if (later_.empty()) return nullptr;
    const std::vector<Entry>& following = later_.begin()->second.entries;
    const std::size_t beyond = index - current_.size();
    return beyond < following.size() ? &following[beyond].item : nullptr;
  }

 private:
  static constexpr int kSpanBits = 14;
  /// A span that held more gives its memory back.
  static constexpr std::size_t kMaxKept = 64;

  struct Entry {
    Time at;
    T item;
  };

  struct Span {
    Time earliest = kNever;
    std::vector<Entry> entries;
  };

  /// An item that was pushed into a span that had already begun.
  struct LateEntry {
    Time at;
    std::uint64_t sequence;
    T item;

    bool operator<(const LateEntry& other) const {
      return std::tie(other.at, other.sequence) < std::tie(at, sequence);
    }
  };

  using Spans = std::map<std::int64_t, Span>;

  Span& span_for(std::int64_t number) {
    const auto place = later_.lower_bound(number);
    if (place != later_.end() && place->first == number) return place->second;
    if (spare_.empty()) return later_.emplace_hint(place, number, Span())->second;
    spare_.back().key() = number;
    Span& span = later_.insert(place, std::move(spare_.back()))->second;
    spare_.pop_back();
    return span;
  }

  void begin_span() {
    typename Spans::node_type& node = spare_.emplace_back(later_.extract(later_.begin()));
    span_ = node.key();
    next_ = 0;
    current_.clear();
    if (current_.capacity() > kMaxKept) current_.shrink_to_fit();
    current_.swap(node.mapped().entries);
    node.mapped().earliest = kNever;
    const auto is_earlier = [](const Entry& a, const Entry& b) { return a.at < b.at; };
    if (!std::is_sorted(current_.begin(), current_.end(), is_earlier))
      std::stable_sort(current_.begin(), current_.end(), is_earlier);
  }

  std::int64_t span_ = -1;
  std::vector<Entry> current_;
  std::size_t next_ = 0;
  std::vector<LateEntry> late_;  ///< A heap.
  std::uint64_t next_sequence_ = 0;
  Spans later_;
  std::vector<typename Spans::node_type> spare_;
};

}  // namespace inflight
