#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

namespace inflight {

/// Which children have contributed to which slots of one tree in one switch. Slots are numbered
/// from 0. They are completed and freed in that order, but may be contributed to in any.
/// A TreeNode keeps its slots by this table, and AggregatorBlock gives it the ports of the RTL.
class SlotTable {
 public:
  enum class Verdict : std::uint8_t { Accepted, Duplicate, Held };

  /// At most `slots` are in use at once.
  explicit SlotTable(std::int64_t slots) : slots_(slots) {}

  void add_child() {
    next_.push_back(completed_);
    ++missing_;
  }

  std::int64_t completed() const { return completed_; }
  std::int64_t freed() const { return freed_; }
  /// The first slot that the child has not contributed to.
  std::int64_t next_of(std::size_t child) const { return next_[child]; }
  bool has_room_for(std::int64_t slot) const { return slot - freed_ < slots_; }

  /// Records a contribution, unless it is a duplicate or must be held until a slot is freed.
  Verdict offer(std::size_t child, std::int64_t slot) {
    std::int64_t& next = next_[child];
    if (slot < next) return Verdict::Duplicate;
    if (!has_room_for(slot)) return Verdict::Held;
    if (slot > next)
      return early_.emplace(child, slot).second ? Verdict::Accepted : Verdict::Duplicate;
    if (slot == completed_) --missing_;
    ++next;
    while (!early_.empty() && early_.erase({child, next}) > 0) ++next;
    return Verdict::Accepted;
  }

  /// Completes the oldest incomplete slot if every child has contributed. Returns whether it did.
  bool complete_oldest() {
    if (missing_ > 0 || next_.empty()) return false;
    missing_ = std::count(next_.begin(), next_.end(), ++completed_);
    return true;
  }

  /// Returns false, and frees none, if fewer than `count` slots are completed and still kept.
  bool free(std::int64_t count) {
    if (count > completed_ - freed_) return false;
    freed_ += count;
    return true;
  }

 private:
  std::int64_t slots_;
  std::int64_t completed_ = 0;
  std::int64_t freed_ = 0;
  std::int64_t missing_ = 0;  ///< How many children the oldest incomplete slot waits for.
  std::vector<std::int64_t> next_;
  /// Contributions to slots beyond a child's next, as pairs of child and slot.
  std::set<std::pair<std::size_t, std::int64_t>> early_;
};

}  // namespace inflight
