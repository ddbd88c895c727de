#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <type_traits>
#include <vector>

#include "models/base/hints.h"
#include "models/base/units.h"

namespace inflight {

/// Something that happens at one time. A component keeps its events as members, so scheduling
/// allocates nothing. A pending event must outlive the simulation, or be cancelled.
class Event {
 public:
  enum class Kind : std::uint8_t {
    Work,
    /// Fires after all Work of the same instant, so that it sees every contender.
    Arbitration,
    /// May recur for ever, like a pause renewal, so it does not keep a stalled run alive.
    Background,
  };

  explicit Event(Kind kind)
      : arbitrates_(kind == Kind::Arbitration ? 1 : 0), work_(kind == Kind::Background ? 0 : 1) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  bool pending() const { return order_ != kIdle; }

 protected:
  ~Event() = default;

 private:
  friend class Scheduler;
  static constexpr std::int64_t kIdle = 2 * kNever;

  virtual void fire() = 0;
  /// A fabric does not fit the cache. So a few events before this one fires, the scheduler fetches
  /// it and the lines behind it. It then calls this with a `depth` of 1, and in larger fabrics up
  /// to 4, each time to fetch what the lines of the last depth point to. It must change nothing.
  virtual void prefetch(int /*depth*/) const {}

  std::int64_t order_ = kIdle;  ///< Twice the time, plus one for Arbitration.
  std::uint32_t entry_ = 0;     ///< While it is pending: its entry, or 0 in the overflow.
  std::uint8_t arbitrates_;     ///< 1 for Arbitration, and otherwise 0.
  std::uint8_t work_;           ///< 0 for Background, and otherwise 1.
};

template <class Owner, void (Owner::*Method)(), void (Owner::*Prefetch)(int) const = nullptr>
class MemberEvent final : public Event {
 public:
  explicit MemberEvent(Owner& owner, Kind kind = Kind::Work) : Event(kind), owner_(owner) {}

 private:
  void fire() override { (owner_.*Method)(); }
  void prefetch([[maybe_unused]] int depth) const override {
    if constexpr (!std::is_same_v<MemberEvent, MemberEvent<Owner, Method>>)
      (owner_.*Prefetch)(depth);
  }

  Owner& owner_;
};

/// A timing wheel with an overflow level. Events fire in the order of their exact times, equals
/// in the order scheduled, so the length of a tick changes no result. It holds no SystemC, which
/// keeps components light; Calendar drives it from the kernel.
class Scheduler {
 public:
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// The firing event's exact time. For a caller outside any event, the earliest time at which its
  /// call can take effect.
  Time now() const { return usually(dispatching_) ? now_ : time_outside(); }
  /// That moment by the JobClock, which is what a user is told.
  Time job_time() const { return now() + job_offset_; }

  /// Makes `event` fire no later than `at`, which is not in the past. An earlier date stands, and
  /// kNever asks for nothing.
  void schedule(Event& event, Time at) {
    const std::int64_t order = 2 * at + event.arbitrates_;
    if (order >= event.order_) return;
    const std::int64_t slot = at >> slot_bits_;
    if (rarely(event.pending()) || rarely(spare_ == 0) ||
        rarely(static_cast<std::uint64_t>(slot - first_open_slot_) >= kSlots - 1))
      return insert(event, order);
    work_ += event.work_;
    event.order_ = order;
    add_to_wheel(event, slot);
  }

  void cancel(Event& event);

  /// While held, the run is not stalled: something outside the calendar will act.
  void hold() { ++work_; }
  void release();

  /// True when only Background events are left. With work unfinished, that is a stall.
  bool idle() const { return work_ == 0; }

  /// Whether so many events are pending that their owners are taken to be out of the cache.
  bool is_large() const { return entries_.size() > kMaxCachedEvents; }

  std::int64_t events_fired() const { return events_fired_; }

 protected:
  /// A tick lasts 2^tick_bits picoseconds.
  explicit Scheduler(int tick_bits);
  ~Scheduler() = default;

  /// When the next non-empty tick starts, or kNever.
  Time next_tick_start() const;
  /// Fires every event of the tick that starts at `start`, and then of those that start before
  /// `limit`, unless it falls idle first or has fired `max_fired` in all.
  void dispatch(Time start, Time limit, std::int64_t max_fired);
  /// When the last dispatched tick ends.
  Time horizon() const { return horizon_; }

  virtual Time time_outside() const = 0;
  /// Something changed outside any event, so the next wake-up may have moved.
  virtual void on_change_outside() = 0;

 private:
  friend class JobClock;

  static constexpr std::int64_t kSlots = 4096;
  static constexpr std::size_t kMaxCachedEvents = 1500;
  static constexpr std::size_t kMaxEventsInLastCache = 12000;
  /// A slot lasts a tick, or 2^this picoseconds if that is less.
  static constexpr int kMaxSlotBits = 10;
  /// The orders that one slot can hold.
  static constexpr std::uint32_t kInstants = 2 << kMaxSlotBits;

  /// The wheel links these and not the events, which in a large fabric are out of the cache.
  struct Entry {
    Event* event;  ///< Null once cancelled.
    std::uint32_t next;
    std::uint32_t instant;  ///< Its order, counted from the start of its slot.
  };

  /// An entry that was added to the slot while that was being fired.
  struct Latecomer {
    std::uint64_t rank;  ///< Its instant, above its turn among equals.
    std::uint32_t entry;

    bool operator<(const Latecomer& other) const { return rank > other.rank; }
  };

  std::uint32_t take_entry(Event& event, std::uint32_t next) {
    const std::uint32_t index = event.entry_ = spare_;
    spare_ = entries_[index].next;
    entries_[index] = {&event, next, static_cast<std::uint32_t>(event.order_) & instant_mask_};
    return index;
  }

  void add_to_wheel(Event& event, std::int64_t slot) {
    const auto place = static_cast<std::size_t>(slot) % kSlots;
    slots_[place] = take_entry(event, slots_[place]);
    occupied_[place / 64] |= std::uint64_t{1} << (place % 64);
  }

  void insert(Event& event, std::int64_t order);
  void remove(Event& event);
  void reserve_entry();
  void give_back(std::uint32_t entry);
  std::int64_t next_slot() const;
  std::uint32_t add_overflow(std::uint32_t latest);
  std::size_t sort_slot();
  std::size_t sort_many(std::uint32_t latest);
  template <int Depths, int Stride>
  void fire_slot(std::ptrdiff_t count);
  template <int Depths, int Stride>
  void prefetch(std::ptrdiff_t turn, std::ptrdiff_t count) const;
  void fire_latecomers(std::uint32_t before_instant);
  void fire(std::uint32_t entry);
  std::int64_t slot_of(const Event& event) const { return event.order_ >> (slot_bits_ + 1); }

  bool dispatching_ = false;
  int slot_bits_;
  std::uint32_t instant_mask_;
  std::uint32_t spare_ = 0;  ///< The first unused entry. Entry 0 ends every list.
  Time now_ = 0;
  std::int64_t slot_ = -1;
  /// While events fire, the slot after the current one. Otherwise kNever, which makes schedule()
  /// take its slow path.
  std::int64_t first_open_slot_ = kNever;
  std::int64_t work_ = 0;
  std::vector<Entry> entries_{Entry{}};
  /// It is kept apart from work_, or the compiler would update both with one slow vector load.
  std::int64_t events_fired_ = 0;
  int tick_bits_;
  std::uint32_t turns_ = 0;
  Time horizon_ = 0;
  std::int64_t first_overflow_ = kNever;  ///< The slot of the overflow's first event.
  std::vector<std::uint32_t> due_;        ///< The current slot's entries, in order.
  std::vector<Latecomer> latecomers_;     ///< A heap.
  std::multimap<std::int64_t, Event*> overflow_;
  std::array<std::uint64_t, kSlots / 64> occupied_{};
  /// Each slot's latest entry, which is never a cancelled one.
  std::array<std::uint32_t, kSlots> slots_{};
  // For sort_many, which leaves them zero.
  std::array<std::uint64_t, kInstants / 64> used_instants_{};
  std::array<std::uint32_t, kInstants> instants_{};
  Time job_offset_ = 0;
};

}  // namespace inflight
