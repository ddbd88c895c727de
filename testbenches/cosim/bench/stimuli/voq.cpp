#include <algorithm>
#include <array>

#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Request = VoqBlock::Request;

Request push(std::uint32_t queue, std::uint32_t data) { return {true, queue, data, false, 0}; }
Request pop(std::uint32_t queue) { return {false, 0, 0, true, queue}; }
Request both(std::uint32_t to, std::uint32_t data, std::uint32_t from) {
  return {true, to, data, true, from};
}

std::uint32_t word(RandomStream& random) { return static_cast<std::uint32_t>(random.next()); }

/// A push beside a pop, for each pair of lengths of their queues, in pools of up to four cells.
void directed(Script<VoqBlock>& script, const Shape& shape, RandomStream& random) {
  const auto last = static_cast<std::uint32_t>(shape.queues - 1);
  for (std::uint32_t capacity = 0; capacity <= 4; ++capacity) {
    script.begin({0, shape.queues, capacity});
    for (const std::uint32_t other : {0U, last}) {
      for (int lengths = 0; lengths < 9; ++lengths) {
        for (int cell = 0; cell < lengths % 3; ++cell) script.add(push(0, word(random)));
        for (int cell = 0; cell < lengths / 3; ++cell) script.add(push(other, word(random)));
        script.add(both(0, word(random), other));
        for (const std::uint32_t queue : {0U, other}) {
          for (int cell = 0; cell < 4; ++cell) script.add(pop(queue));
        }
      }
    }
  }
}

/// Fills the whole pool and empties it in another order. It does so twice, so that every cell
/// comes off the free list.
void fill(Script<VoqBlock>& script, const Shape& shape, RandomStream& random) {
  script.begin({0, shape.queues, static_cast<std::uint32_t>(shape.cells)});
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<std::uint32_t> queues(shape.cells + 1);
    for (std::uint32_t& queue : queues) {
      queue = random.below(shape.queues);
      script.add(push(queue, word(random)));
    }
    std::sort(queues.begin(), queues.end());
    for (const std::uint32_t queue : queues) script.add(pop(queue));
  }
}

/// A few queues at a time, so that they collide, under a load that swings from empty to full.
void random_load(Script<VoqBlock>& script, const Shape& shape, RandomStream& random) {
  for (int episode = 0; episode < 8; ++episode) {
    const std::uint32_t most = std::min(shape.cells, 48);
    script.begin({0, shape.queues, episode % 2 == 0 ? most : 1 + random.below(most)});
    std::array<std::uint32_t, 6> queues{};
    for (std::uint32_t& queue : queues) queue = random.below(shape.queues);
    const auto in_use = static_cast<std::uint32_t>(1 + episode % queues.size());
    const auto any_queue = [&] { return queues[random.below(in_use)]; };
    for (int swing = 0; swing < 6; ++swing) {
      const std::uint32_t pushes_in_ten = 1 + random.below(9);
      for (int count = 0; count < 100; ++count) {
        script.add({random.below(10) < pushes_in_ten, any_queue(), word(random),
                    random.below(10) >= pushes_in_ten - 1, any_queue()});
      }
    }
  }
}

}  // namespace

std::vector<Stimulus> voq_stimuli() {
  return {{"directed", directed}, {"fill", fill}, {"random", random_load}};
}

}  // namespace inflight
