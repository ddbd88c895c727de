#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "models/base/errors.h"
#include "models/base/random.h"
#include "models/kernel/calendar.h"
#include "models/kernel/timed_queue.h"
#include "models/nccl/timer_queue.h"
#include "tests/support/action.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

class CalendarTicks : public ::testing::TestWithParam<int> {};

TEST(Calendar, EventsThatCauseEachOtherInNoTimeAreALivelock) {
  Calendar calendar("calendar");
  Action again([&] { calendar.schedule(again, calendar.now()); });
  calendar.schedule(again, kMicrosecond);
  EXPECT_THAT(message_of<StallError>([&] { calendar.run(); }), Mentions("livelock at 1 us"));
}

// The reference is an ordered map of (time, arbitration, turn).
TEST_P(CalendarTicks, EventsFireInExactOrderWhateverTheTick) {
  Calendar calendar("calendar", GetParam());
  RandomStream random(GetParam(), "events");
  constexpr int kEvents = 200;
  using Key = std::tuple<Time, bool, int>;
  std::map<Key, int> reference;
  std::map<int, Key> pending;
  std::deque<Action> events;
  int turn = 0;
  int fired = 0;

  const auto forget = [&](int id) {
    if (pending.count(id) != 0) reference.erase(pending[id]);
    pending.erase(id);
  };
  const auto schedule = [&](int id) {
    const Time at = calendar.now() + Time{random.below(8)} * (Time{1} << random.below(28));
    calendar.schedule(events[id], at);
    if (pending.count(id) != 0 && std::get<0>(pending[id]) <= at) return;
    forget(id);
    reference[pending[id] = {at, id % 2 == 1, turn++}] = id;
  };
  for (int id = 0; id < kEvents; ++id) {
    const auto fire = [&, id] {
      ASSERT_EQ(reference.begin()->second, id);
      ASSERT_EQ(calendar.now(), std::get<0>(reference.begin()->first));
      const auto kernel = static_cast<Time>(sc_core::sc_time_stamp().value());
      ASSERT_LT(calendar.now() - kernel, Time{1} << GetParam());
      ASSERT_EQ(kernel + calendar.delay_until(calendar.now() + 7).value(), calendar.now() + 7);
      forget(id);
      if (++fired > 30000) return;
      for (int more = 0; more < 3; ++more) schedule(static_cast<int>(random.below(kEvents)));
      const int victim = static_cast<int>(random.below(kEvents));
      calendar.cancel(events[victim]);
      forget(victim);
    };
    events.emplace_back(fire, id % 2 == 1 ? Event::Kind::Arbitration : Event::Kind::Work);
    schedule(id);
  }
  calendar.run();
  EXPECT_GT(fired, 30000);
  EXPECT_TRUE(reference.empty());
}

INSTANTIATE_TEST_SUITE_P(Calendar, CalendarTicks, ::testing::Values(0, 10, 20));

class CrowdedTicks : public ::testing::TestWithParam<int> {};

// From a few events a tick, which are ranked, to so many that they are also fetched ahead.
TEST_P(CrowdedTicks, EqualsFireInTheOrderScheduledUnderAQuantum) {
  Calendar calendar("calendar");
  calendar.set_quantum(kMicrosecond);
  RandomStream random(GetParam(), "events");
  std::multimap<Time, int> reference;
  std::deque<Action> events;
  int fired = 0;
  const auto schedule = [&](int id) {
    const Time at = calendar.now() + Time{random.below(40)} * 100;
    calendar.schedule(events[id], at);
    reference.emplace(at, id);
  };
  for (int id = 0; id < GetParam(); ++id) {
    events.emplace_back([&, id] {
      ASSERT_EQ(reference.begin()->first, calendar.now());
      ASSERT_EQ(reference.begin()->second, id);
      ASSERT_LE(calendar.now() - static_cast<Time>(sc_core::sc_time_stamp().value()),
                kMicrosecond + 1024);
      reference.erase(reference.begin());
      if (++fired < 30000) schedule(id);
    });
    schedule(id);
  }
  calendar.run();
  EXPECT_GE(fired, 30000);
  EXPECT_TRUE(reference.empty());
}

INSTANTIATE_TEST_SUITE_P(Calendar, CrowdedTicks, ::testing::Values(10, 40, 80, 4000));

TEST(Calendar, BackgroundEventsDoNotKeepARunAlive) {
  Calendar calendar("calendar");
  int renewals = 0;
  Action renewal(
      [&] {
        ++renewals;
        calendar.schedule(renewal, calendar.now() + kMicrosecond);
      },
      Event::Kind::Background);
  Action work([] {});
  calendar.schedule(renewal, 0);
  calendar.schedule(work, 10 * kMicrosecond + 5000);
  calendar.run();
  EXPECT_EQ(renewals, 11);
  EXPECT_TRUE(calendar.idle());
}

TEST(Calendar, LivesInAnotherScMainAtAFinerResolution) {
  sc_core::sc_set_time_resolution(1, sc_core::SC_FS);
  Calendar calendar("calendar");
  std::vector<Time> times;
  Action note([&] { times.push_back(calendar.now()); });
  calendar.schedule(note, 5000);
  sc_core::sc_start(sc_core::sc_time(5, sc_core::SC_NS));
  // The tick from 4096 to 5119 ps has run, so a call from outside lands after it.
  calendar.schedule(note, calendar.now());
  sc_core::sc_start(sc_core::sc_time(1, sc_core::SC_MS));
  calendar.schedule(note, calendar.now());
  sc_core::sc_start(sc_core::sc_time(1, sc_core::SC_NS));
  EXPECT_THAT(times, ::testing::ElementsAre(5000, 5120, kMillisecond + 5000));
}

TEST(Calendar, RefusesACoarseResolution) {
  sc_core::sc_set_time_resolution(1, sc_core::SC_NS);
  EXPECT_THAT(message_of<InputError>([] { Calendar calendar("calendar"); }), Mentions("coarse"));
}

TEST(Calendar, AnEventInThePastFailsTheRunWithItsOwnError) {
  Calendar calendar("calendar");
  Action late([] {});
  Action culprit([&] { calendar.schedule(late, 10); });
  calendar.schedule(culprit, 5000);
  EXPECT_THAT(message_of<InternalError>([&] { calendar.run(); }), Mentions("10 ps at 5000 ps"));
}

TEST(TimedQueue, GivesItemsInTimeOrder) {
  RandomStream random(1, "times");
  TimedQueue<Time> queue;
  std::multiset<Time> reference;
  for (Time now = 0; now < 20000; ++now) {
    const Time at = now + Time{100} * random.below(4) + random.below(3);
    queue.push(at, at);
    reference.insert(at);
    while (queue.next_time() <= now) {
      ASSERT_EQ(queue.pop(), *reference.begin());
      reference.erase(reference.begin());
    }
    ASSERT_EQ(queue.next_time(), reference.empty() ? kNever : *reference.begin());
  }
}

TEST(TimedQueue, SettlesTiesByKeyWhoeverPushedFirst) {
  using Item = std::pair<Time, std::uint32_t>;
  RandomStream random(1, "times");
  TimedQueue<Item> queue;
  std::multiset<Item> reference;
  for (Time now = 0; now < 20000; ++now) {
    for (std::uint32_t pushes = random.below(4); pushes > 0; --pushes) {
      const Item item{now + 1 + random.below(now % 2000 < 1000 ? 2 : 9), random.below(64)};
      queue.push(item.first, item);
      reference.insert(item);
    }
    for (; queue.next_time() <= now; reference.erase(reference.begin())) {
      queue.settle_tie([](const Item& item) { return item.second; });
      ASSERT_EQ(queue.pop(), *reference.begin());
    }
  }
}

TEST(TimerQueue, GivesItemsInTimeOrderAndEqualsAsPushed) {
  RandomStream random(1, "times");
  TimerQueue<int> queue;
  std::multimap<Time, int> reference;
  Time now = 0;
  for (int item = 0; item < 50000; ++item) {
    const Time at = now + Time{random.below(4)} * (Time{1} << random.below(22));
    queue.push(at, item);
    reference.emplace(at, item);
    while (!reference.empty() && random.below(100) < (item / 1000 % 2 == 0 ? 30U : 70U)) {
      ASSERT_EQ(now = queue.next_time(), reference.begin()->first);
      ASSERT_EQ(queue.pop(), reference.begin()->second);
      reference.erase(reference.begin());
    }
    ASSERT_EQ(queue.next_time(), reference.empty() ? kNever : reference.begin()->first);
  }
}

}  // namespace
}  // namespace inflight::testing
