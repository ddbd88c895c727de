#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Action = CreditReceiver::Action;
using Config = CreditReceiver::Config;

constexpr std::uint32_t kAnyValue = 1U << kCounterBits;

/// Each lane is filled and drained to the block, across a wrap, with buffers on either side of
/// half the counter's range.
std::vector<Episode> directed(const Shape& shape, RandomStream&) {
  Script<CreditReceiver> script(shape);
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
  return script.finish();
}

/// Values are aimed at what the lane has free or in use, where a comparison could be off by one.
std::vector<Episode> constrained(const Shape& shape, RandomStream& random) {
  Script<CreditReceiver> script(shape);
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
      CreditReceiver::Request request = choices[random.below(std::size(choices))];
      request.value %= kAnyValue;
      lanes[lane] = model.step(request).used;
      script.add(request);
    }
  }
  return script.finish();
}

}  // namespace

std::vector<Stimulus> credit_receiver_stimuli() {
  return {{"directed", directed}, {"random", constrained}};
}

}  // namespace inflight
