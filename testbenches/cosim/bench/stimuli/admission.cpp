#include <algorithm>

#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Config = AdmissionBlock::Config;
using Request = AdmissionBlock::Request;

/// Only what was admitted may be released, so it asks a model.
class Traffic {
 public:
  Traffic(Script<AdmissionBlock>& script, const Config& config) : script_(script), model_(config) {
    script.begin(config);
  }

  void arrive(const Request& request) {
    script_.add(request);
    if (!model_.step(request).dropped) held_.push_back(request);
  }

  void release(std::size_t index) {
    Request request = held_[index];
    held_.erase(held_.begin() + static_cast<std::ptrdiff_t>(index));
    request.releases = true;
    script_.add(request);
    model_.step(request);
  }

  std::uint32_t held() const { return static_cast<std::uint32_t>(held_.size()); }

 private:
  Script<AdmissionBlock>& script_;
  AdmissionBlock model_;
  std::vector<Request> held_;
};

/// A cell at a time through every boundary and back, with chances on both sides of the ramp.
void directed(Script<AdmissionBlock>& script, const Shape& shape, RandomStream&) {
  constexpr std::uint32_t kStep = AdmissionBlock::kCertain / 16;
  for (const int alpha : {0, 5, 7, 8, 13, AdmissionBlock::kEndlessAlpha}) {
    for (const bool lossless : {false, true}) {
      Traffic traffic(script, {0, shape.queues, {24, alpha}, {20, alpha}, 3, 2, 4, 12, 8 * kStep});
      for (std::uint32_t count = 0; count < 40; ++count) {
        const std::uint32_t random = (count - std::min(count, 4U)) % 16 * kStep;
        traffic.arrive({false, lossless, 1, 0, 1, 6, true, random - (random > 0 ? count % 2 : 0)});
      }
      while (traffic.held() > 0) traffic.release(0);
    }
  }
}

/// A pool and a headroom of real size, filled to their last cells and drained.
void deep(Script<AdmissionBlock>& script, const Shape& shape, RandomStream&) {
  constexpr std::uint32_t kPool = (1 << 21) + 1000;
  constexpr AdmissionBlock::Pool kEndless{kPool, AdmissionBlock::kEndlessAlpha};
  for (const bool lossless : {false, true}) {
    Traffic traffic(script, {0, shape.queues, kEndless, kEndless, 0, 0, kPool / 8, kPool / 4, 0});
    for (std::uint32_t count = 0; count < (lossless ? 2 : 1) * kPool / 250; ++count) {
      const std::uint32_t queue = count % 4 % shape.queues;
      traffic.arrive({false, lossless, queue, queue, 255, kPool / 4, true, 0});
    }
    while (traffic.held() > 0) traffic.release(traffic.held() - 1);
  }
}

void random_traffic(Script<AdmissionBlock>& script, const Shape& shape, RandomStream& random) {
  for (int episode = 0; episode < 24; ++episode) {
    // From buffers of a few packets to ones that no episode fills.
    const std::uint32_t largest = episode % 3 == 0 ? 255 : 6;
    const auto some = [&](std::uint32_t packets) {
      return random.below(episode % 8 == 7 ? 1 << 23 : packets * largest);
    };
    const auto pool = [&] {
      return AdmissionBlock::Pool{
          some(30), static_cast<int>(random.below(episode % 2 == 0 ? 16 : 5) + (episode % 2) * 5)};
    };
    const std::uint32_t mark_from = some(4);
    Traffic traffic(
        script, {0, shape.queues, pool(), pool(), episode % 4 == 1 ? 0 : some(2), some(3),
                 mark_from, mark_from + some(8),
                 episode == 0 ? AdmissionBlock::kCertain : random.below(AdmissionBlock::kCertain)});
    const std::uint32_t headroom = episode % 4 == 1 ? 0 : some(5);
    const std::uint32_t first = random.below(shape.queues);
    for (int count = 0; count < 400; ++count) {
      if (traffic.held() > 0 && random.below(10) < (count / 100 % 2 == 0 ? 3U : 7U)) {
        traffic.release(random.below(traffic.held()));
        continue;
      }
      // A queue has one priority, and so one kind of packet.
      const std::uint32_t queue = (first + random.below(4)) % shape.queues;
      traffic.arrive({false, queue % 2 == 0, (first + random.below(3)) % shape.queues, queue,
                      1 + random.below(largest), headroom, random.below(4) != 0,
                      random.below(AdmissionBlock::kCertain)});
    }
  }
}

}  // namespace

std::vector<Stimulus> admission_stimuli() {
  return {{"directed", directed}, {"deep", deep}, {"random", random_traffic}};
}

}  // namespace inflight
