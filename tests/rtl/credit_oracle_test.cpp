#include <gtest/gtest.h>

#include "models/base/random.h"
#include "tests/rtl/clocked_rtl.h"

namespace inflight::testing {
namespace {

constexpr Frequency kClock = 1'000'000'000;

/// Holds both the RTL and the model to the result that comes with each request.
template <class Block, class Stimulus>
void run_bench(const std::string& module, const typename Block::Config& config, Stimulus stimulus) {
  ClockedRtl<Block> rtl(module, config);
  Block model(config);
  const Layout layout = layout_of<typename Block::Result>({});
  const auto text = [&](const auto& result) { return describe(layout, pack(layout, {}, result)); };
  int refusals = 0;
  for (int count = 0; count < 20000; ++count) {
    const auto [request, expected] = stimulus();
    ASSERT_EQ(text(rtl.step(request)), text(expected));
    ASSERT_EQ(text(model.step(request)), text(expected));
    refusals += expected.refused;
  }
  EXPECT_GT(refusals, 100);
}

class CreditWidths : public ::testing::TestWithParam<int> {};

// The oracles count in 64 bits and know nothing of wrapping.
TEST_P(CreditWidths, TheSenderMatchesCountersThatNeverWrap) {
  const std::uint64_t range = std::uint64_t{1} << GetParam();
  const auto half = static_cast<std::uint32_t>(range / 2);
  RandomStream random(GetParam(), "sender");
  std::uint64_t sent[kMaxLanes] = {};
  std::uint64_t limit[kMaxLanes] = {};
  run_bench<CreditSender>("credit.sender", {kClock, GetParam()}, [&] {
    const auto lane = static_cast<VirtualLane>(random.below(kMaxLanes));
    CreditSender::Request request{CreditSender::Action::Send, lane, 1 + random.below(half / 2)};
    bool refused = false;
    if (random.below(3) == 0) {
      const std::uint32_t ahead = random.below(2) == 0 ? half : random.below(half);
      limit[lane] = std::max(limit[lane], sent[lane] + ahead);
      request = {CreditSender::Action::Limit, lane,
                 static_cast<std::uint32_t>(limit[lane] % range)};
    } else {
      refused = sent[lane] + request.value > limit[lane];
      if (!refused) sent[lane] += request.value;
    }
    return std::pair(
        request, CreditSender::Result{lane, refused, static_cast<std::uint32_t>(sent[lane] % range),
                                      static_cast<std::uint32_t>(limit[lane] - sent[lane])});
  });
}

TEST_P(CreditWidths, TheReceiverMatchesCountersThatNeverWrap) {
  using Action = CreditReceiver::Action;
  const std::uint64_t range = std::uint64_t{1} << GetParam();
  const auto capacity = static_cast<std::uint32_t>(range * 3 / 4);
  RandomStream random(GetParam(), "receiver");
  std::uint64_t received[kMaxLanes] = {};
  std::uint32_t used[kMaxLanes] = {};
  run_bench<CreditReceiver>("credit.receiver", {kClock, GetParam(), capacity}, [&] {
    const auto lane = static_cast<VirtualLane>(random.below(kMaxLanes));
    const std::uint32_t blocks = 1 + random.below(capacity / 3);
    CreditReceiver::Request request{static_cast<Action>(random.below(3)), lane, blocks};
    const bool refused = request.action == Action::Arrive
                             ? used[lane] + blocks > capacity
                             : request.action == Action::Release && blocks > used[lane];
    if (!refused && request.action != Action::Release) received[lane] += blocks;
    if (!refused && request.action == Action::Arrive) used[lane] += blocks;
    if (!refused && request.action == Action::Release) used[lane] -= blocks;
    if (request.action == Action::Sync)
      request.value = static_cast<std::uint32_t>(received[lane] % range);
    const std::uint64_t limit =
        received[lane] + std::min<std::uint64_t>(capacity - used[lane], range / 2);
    return std::pair(
        request, CreditReceiver::Result{lane, refused, static_cast<std::uint32_t>(limit % range),
                                        used[lane]});
  });
}

INSTANTIATE_TEST_SUITE_P(CreditRtl, CreditWidths, ::testing::Values(5, 12, 28));

}  // namespace
}  // namespace inflight::testing
