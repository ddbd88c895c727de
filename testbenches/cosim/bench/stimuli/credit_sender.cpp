#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Action = CreditSender::Action;

constexpr std::uint32_t kAnyValue = 1U << kCounterBits;

/// Each lane goes round its counter with limits at, and one past, half the range.
std::vector<Episode> directed(const Shape& shape, RandomStream&) {
  Script<CreditSender> script(shape);
  for (const int bits : {12, kCounterBits, 2}) {
    const std::uint32_t mask = counter_mask(bits);
    const std::uint32_t half = half_range(mask);
    script.begin({0, bits});
    for (VirtualLane lane = 0; lane < kMaxLanes; ++lane) {
      script.add({Action::Send, lane, 1});
      script.add({Action::Send, lane, 0});
      for (std::uint32_t sent = 0; sent < 3 * half; sent += half) {
        script.add({Action::Limit, lane, (sent + half + 1) & mask});
        script.add({Action::Send, lane, 1});
        script.add({Action::Limit, lane, (sent + half) & mask});
        script.add({Action::Send, lane, half + 1});
        script.add({Action::Send, lane, half - 1});
        script.add({Action::Send, lane, 2});
        script.add({Action::Send, lane, 1});
      }
    }
  }
  return script.finish();
}

/// Values are aimed at what the lane has available, where a comparison could be off by one.
std::vector<Episode> constrained(const Shape& shape, RandomStream& random) {
  Script<CreditSender> script(shape);
  for (const int bits : {kCounterBits, 5, 12, 1 + static_cast<int>(random.below(kCounterBits))}) {
    const CreditSender::Config config{0, bits};
    const std::uint32_t half = half_range(counter_mask(bits));
    CreditSender model(config);
    std::array<CreditSender::Result, kMaxLanes> lanes{};
    script.begin(config);
    VirtualLane lane = 0;
    for (int count = 0; count < 800; ++count) {
      if (random.below(2) == 0) lane = static_cast<VirtualLane>(random.below(kMaxLanes));
      const std::uint32_t sent = lanes[lane].fctbs;
      const std::uint32_t available = lanes[lane].available;
      const CreditSender::Request choices[] = {
          {Action::Limit, lane, sent + random.below(half)},
          {Action::Limit, lane, sent + half - 1 + random.below(3)},
          {Action::Limit, lane, random.below(kAnyValue)},
          {Action::Send, lane, random.below(available + 1)},
          {Action::Send, lane, random.below(available + 1)},
          {Action::Send, lane, available + random.below(2)},
          {Action::Send, lane, random.below(kAnyValue)}};
      CreditSender::Request request = choices[random.below(std::size(choices))];
      request.value %= kAnyValue;
      lanes[lane] = model.step(request);
      script.add(request);
    }
  }
  return script.finish();
}

}  // namespace

std::vector<Stimulus> credit_sender_stimuli() {
  return {{"directed", directed}, {"random", constrained}};
}

}  // namespace inflight
