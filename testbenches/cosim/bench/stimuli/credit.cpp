#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Config = CreditReceiver::Config;

constexpr std::uint32_t kAnyValue = 1U << kCounterBits;

/// Each lane goes round its counter with limits at, and one past, half the range.
void directed_sender(Script<CreditSender>& script, const Shape&, RandomStream&) {
  using Action = CreditSender::Action;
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
}

/// Values are aimed at what the lane has available, where a comparison could be off by one.
void random_sender(Script<CreditSender>& script, const Shape&, RandomStream& random) {
  using Action = CreditSender::Action;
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
      CreditSender::Request request = pick(choices, random);
      request.value %= kAnyValue;
      lanes[lane] = model.step(request);
      script.add(request);
    }
  }
}

/// Each lane is filled and drained to the block, across a wrap, with buffers on either side of
/// half the counter's range.
void directed_receiver(Script<CreditReceiver>& script, const Shape&, RandomStream&) {
  using Action = CreditReceiver::Action;
  for (const Config& config : {Config{0, 12, 2047}, Config{0, 12, 2049}, Config{0, 12, 1},
                               Config{0, kCounterBits, kAnyValue - 2}}) {
    script.begin(config);
    for (VirtualLane lane = 0; lane < kMaxLanes; ++lane) {
      script.add({Action::Release, lane, 1});
      script.add({Action::Arrive, lane, config.capacity + 1});
      script.add({Action::Sync, lane, counter_mask(config.counter_bits)});
      script.add({Action::Arrive, lane, 1});
      script.add({Action::Arrive, lane, config.capacity - 1});
      script.add({Action::Arrive, lane, 1});
      script.add({Action::Release, lane, config.capacity + 1});
      script.add({Action::Release, lane, config.capacity});
    }
  }
}

/// Values are aimed at what the lane has free or in use, where a comparison could be off by one.
void random_receiver(Script<CreditReceiver>& script, const Shape&, RandomStream& random) {
  using Action = CreditReceiver::Action;
  const int any_bits = 1 + static_cast<int>(random.below(kCounterBits));
  for (const Config& config :
       {Config{0, kCounterBits, kAnyValue - 1}, Config{0, 5, 24}, Config{0, 12, 5000},
        Config{0, any_bits, 1 + random.below(counter_mask(any_bits))}}) {
    CreditReceiver model(config);
    std::array<std::uint32_t, kMaxLanes> lanes{};
    script.begin(config);
    VirtualLane lane = 0;
    for (int count = 0; count < 800; ++count) {
      if (random.below(2) == 0) lane = static_cast<VirtualLane>(random.below(kMaxLanes));
      const std::uint32_t used = lanes[lane];
      const std::uint32_t free = config.capacity - used;
      const CreditReceiver::Request choices[] = {
          {Action::Arrive, lane, random.below(free + 1)},
          {Action::Arrive, lane, free + random.below(2)},
          {Action::Release, lane, random.below(used + 1)},
          {Action::Release, lane, used + random.below(2)},
          {static_cast<Action>(random.below(3)), lane, random.below(kAnyValue)}};
      CreditReceiver::Request request = pick(choices, random);
      request.value %= kAnyValue;
      lanes[lane] = model.step(request).used;
      script.add(request);
    }
  }
}

}  // namespace

std::vector<Stimulus> credit_sender_stimuli() {
  return {{"directed", directed_sender}, {"random", random_sender}};
}

std::vector<Stimulus> credit_receiver_stimuli() {
  return {{"directed", directed_receiver}, {"random", random_receiver}};
}

}  // namespace inflight
