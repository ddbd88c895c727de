#include "models/kernel/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/errors.h"
#include "models/base/hints.h"

namespace inflight {
namespace {

constexpr int kTurnBits = 32;
constexpr std::size_t kLinesBehindEvent = 3;

[[noreturn]] void refuse_past(Time at, Time now) {
  throw InternalError(fmt::format("an event was scheduled for {} ps at {} ps", at, now));
}

/// Far more than the largest fabric has to do in a nanosecond.
constexpr std::uint32_t kMaxTurns = 1U << 25;

[[noreturn]] void refuse_endless_instant(Time now) {
  throw StallError(fmt::format(
      "the run is in a livelock at {}: {} events have caused each other, and no time has passed",
      readable_time(now), kMaxTurns));
}

int checked_tick_bits(int bits) {
  if (bits < 0 || bits > 30) throw InputError("a tick lasts 2^0 to 2^30 picoseconds");
  return bits;
}

/// An instant and a turn fit a key together.
constexpr int kTurnBitsOfKey = 5;
constexpr std::size_t kFew = 1 << kTurnBitsOfKey;
using Keys = std::array<std::int16_t, kFew>;

/// For each of the first `Width` keys, how many of the first `count` are less. It has no branch
/// that depends on them, and vectorises.
template <std::size_t Width>
std::array<std::int16_t, Width> ranks_of(const Keys& keys, std::size_t count) {
  std::array<std::int16_t, Width> ranks{};
  for (std::size_t other = 0; other < count; ++other) {
    for (std::size_t each = 0; each < Width; ++each)
      ranks[each] = static_cast<std::int16_t>(ranks[each] + (keys[other] < keys[each] ? 1 : 0));
  }
  return ranks;
}

}  // namespace

Scheduler::Scheduler(int tick_bits)
    : slot_bits_(std::min(checked_tick_bits(tick_bits), kMaxSlotBits)),
      instant_mask_((2U << slot_bits_) - 1),
      tick_bits_(tick_bits) {}

void Scheduler::insert(Event& event, std::int64_t order) {
  if (order / 2 < now()) refuse_past(order / 2, now());
  if (event.pending()) {
    remove(event);
  } else {
    work_ += event.work_;
  }
  event.order_ = order;
  reserve_entry();
  const std::int64_t slot = slot_of(event);
  if (slot == slot_) {
    if (turns_ == kMaxTurns) refuse_endless_instant(now_ + job_offset_);
    const std::uint32_t entry = take_entry(event, 0);
    latecomers_.push_back({std::uint64_t{entries_[entry].instant} << kTurnBits | turns_++, entry});
    std::push_heap(latecomers_.begin(), latecomers_.end());
  } else if (slot - slot_ < kSlots) {
    add_to_wheel(event, slot);
  } else {
    event.entry_ = 0;
    overflow_.emplace(order, &event);
    first_overflow_ = std::min(first_overflow_, slot);
  }
  if (!dispatching_) on_change_outside();
}

void Scheduler::cancel(Event& event) {
  if (!event.pending()) return;
  remove(event);
  event.order_ = Event::kIdle;
  if (event.work_ != 0) release();
}

void Scheduler::release() {
  --work_;
  if (!dispatching_) on_change_outside();
}

void Scheduler::remove(Event& event) {
  if (event.entry_ == 0) {
    auto found = overflow_.lower_bound(event.order_);
    while (found->second != &event) ++found;
    overflow_.erase(found);
    first_overflow_ = overflow_.empty() ? kNever : overflow_.begin()->first >> (slot_bits_ + 1);
    return;
  }
  entries_[event.entry_].event = nullptr;
  const auto place = static_cast<std::size_t>(slot_of(event)) % kSlots;
  std::uint32_t& latest = slots_[place];
  while (latest != 0 && entries_[latest].event == nullptr)
    give_back(std::exchange(latest, entries_[latest].next));
  if (latest == 0) occupied_[place / 64] &= ~(std::uint64_t{1} << (place % 64));
}

void Scheduler::reserve_entry() {
  if (spare_ != 0) return;
  spare_ = static_cast<std::uint32_t>(entries_.size());
  entries_.emplace_back();
  due_.push_back(0);
}

void Scheduler::give_back(std::uint32_t entry) {
  entries_[entry].next = std::exchange(spare_, entry);
}

std::int64_t Scheduler::next_slot() const {
  for (std::int64_t slot = slot_ + 1; slot < std::min(first_overflow_, slot_ + kSlots);) {
    const auto place = static_cast<std::size_t>(slot) % kSlots;
    if (const std::uint64_t later = occupied_[place / 64] >> (place % 64); later != 0)
      return std::min(first_overflow_, slot + __builtin_ctzll(later));
    slot += static_cast<std::int64_t>(64 - place % 64);
  }
  return first_overflow_;
}

Time Scheduler::next_tick_start() const {
  const std::int64_t slot = next_slot();
  return slot == kNever ? kNever : (slot << slot_bits_) >> tick_bits_ << tick_bits_;
}

/// Whatever is in the overflow was scheduled before any of the slot's own entries.
[[gnu::noinline]] std::uint32_t Scheduler::add_overflow(std::uint32_t latest) {
  std::uint32_t earlier = 0;
  while (first_overflow_ == slot_) {
    Event& event = *overflow_.begin()->second;
    remove(event);
    reserve_entry();
    earlier = take_entry(event, earlier);
  }
  std::uint32_t* end = &latest;
  while (*end != 0) end = &entries_[*end].next;
  *end = earlier;
  return latest;
}

/// Fills due_, and returns how many entries it has. An ordinary sort would compare random times,
/// and so mislead the branch predictor.
std::size_t Scheduler::sort_slot() {
  const auto place = static_cast<std::size_t>(slot_) % kSlots;
  std::uint32_t latest = std::exchange(slots_[place], 0);
  occupied_[place / 64] &= ~(std::uint64_t{1} << (place % 64));
  if (rarely(first_overflow_ == slot_)) latest = add_overflow(latest);

  static_assert(kInstants * kFew == 1 << 16);
  Keys keys{};
  std::array<std::uint32_t, kFew> few;
  std::size_t count = 0;
  for (std::uint32_t index = latest; index != 0; index = entries_[index].next) {
    if (count == kFew) return sort_many(latest);
    keys[count] =
        static_cast<std::int16_t>(entries_[index].instant * kFew + (kFew - 1 - count) + INT16_MIN);
    few[count++] = index;
  }
  const auto place_by = [&](const auto& ranks) {
    for (std::size_t each = 0; each < count; ++each) due_[ranks[each]] = few[each];
  };
  if (count <= kFew / 2) {
    place_by(ranks_of<kFew / 2>(keys, count));
  } else {
    place_by(ranks_of<kFew>(keys, count));
  }
  return count;
}

/// With a bucket for each instant.
[[gnu::noinline]] std::size_t Scheduler::sort_many(std::uint32_t latest) {
  std::size_t count = 0;
  std::uint32_t used_words = 0;
  for (std::uint32_t index = latest; index != 0; ++count) {
    Entry& entry = entries_[index];
    // To fetch them all is now quicker than to wait for each in turn.
    if (rarely(count == entries_.size() / 64 + 4 * kFew))
      prefetch_lines(entries_.data(), entries_.size() * sizeof(Entry));
    used_instants_[entry.instant / 64] |= std::uint64_t{1} << (entry.instant % 64);
    used_words |= 1U << (entry.instant / 64);
    index = std::exchange(entry.next, std::exchange(instants_[entry.instant], index));
  }
  for (std::size_t turn = 0; turn < count; ++turn) {
    const unsigned word = __builtin_ctz(used_words);
    std::uint64_t& used = used_instants_[word];
    std::uint32_t& first = instants_[word * 64 + __builtin_ctzll(used)];
    due_[turn] = first;
    first = entries_[first].next;
    used &= used - (first == 0 ? 1 : 0);
    used_words &= used_words - (used == 0 ? 1 : 0);
  }

  return count;
}

[[gnu::always_inline]] inline void Scheduler::fire(std::uint32_t entry) {
  Event* const event = entries_[entry].event;
  now_ = (slot_ << slot_bits_) + entries_[entry].instant / 2;
  give_back(entry);
  if (rarely(event == nullptr)) return;
  event->order_ = Event::kIdle;
  work_ -= event->work_;
  ++events_fired_;
  event->fire();
}

[[gnu::noinline]] void Scheduler::fire_latecomers(std::uint32_t before_instant) {
  while (!latecomers_.empty() && latecomers_.front().rank >> kTurnBits < before_instant) {
    const std::uint32_t entry = latecomers_.front().entry;
    std::pop_heap(latecomers_.begin(), latecomers_.end());
    latecomers_.pop_back();
    fire(entry);
  }
}

/// Each depth is fetched `Stride` events before the next, and the last as long before its event.
template <int Depths, int Stride>
void Scheduler::prefetch(std::ptrdiff_t turn, std::ptrdiff_t count) const {
#pragma GCC unroll 5
  for (int depth = 0; depth < Depths; ++depth) {
    const std::ptrdiff_t later = turn + (Depths - depth) * Stride;
    if (later < 0 || later >= count) continue;
    const Event* const event = entries_[due_[later]].event;
    if (event == nullptr) continue;
    if (depth == 0) {
      prefetch_lines(event, (1 + kLinesBehindEvent) * kCacheLine);
    } else {
      event->prefetch(depth);
    }
  }
}

template <int Depths, int Stride>
void Scheduler::fire_slot(std::ptrdiff_t count) {
  turns_ = 0;
  for (int turn = -Depths * Stride; turn < 0; ++turn) prefetch<Depths, Stride>(turn, count);
  for (std::ptrdiff_t turn = 0; turn < count; ++turn) {
    if (rarely(!latecomers_.empty())) fire_latecomers(entries_[due_[turn]].instant);
    prefetch<Depths, Stride>(turn, count);
    fire(due_[turn]);
  }
  if (!latecomers_.empty()) fire_latecomers(kInstants);
}

[[gnu::flatten]] void Scheduler::dispatch(Time start, Time limit, std::int64_t max_fired) {
  const Time tick = Time{1} << tick_bits_;
  horizon_ = start + tick;
  dispatching_ = true;
  for (std::int64_t slot = next_slot(); slot != kNever; slot = next_slot()) {
    if (const Time at = slot << slot_bits_; at >= horizon_) {
      if (at >= limit || idle() || events_fired_ >= max_fired) break;
      horizon_ = (at & -tick) + tick;
    }
    slot_ = slot;
    first_open_slot_ = slot + 1;
    const auto count = static_cast<std::ptrdiff_t>(sort_slot());
    // The further from the processor the fabric's state lies, the deeper and earlier it is fetched.
    if (entries_.size() > kMaxEventsInLastCache) {
      fire_slot<5, 3>(count);
    } else if (is_large()) {
      fire_slot<3, 2>(count);
    } else {
      fire_slot<2, 1>(count);
    }
  }
  first_open_slot_ = kNever;
  dispatching_ = false;
}

}  // namespace inflight
