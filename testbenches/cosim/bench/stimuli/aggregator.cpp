#include <algorithm>

#include "testbenches/cosim/bench/stimulus.h"

namespace inflight {
namespace {

using Config = AggregatorBlock::Config;
using Request = AggregatorBlock::Request;

constexpr std::uint32_t kWidestMask = (1U << 24) - 1;

/// Every child of the build offers to the same slot, whether or not it is in the tree.
Request from_all(const Shape& shape, std::uint32_t sequence, std::uint32_t frees) {
  Request request{{}, std::vector<std::uint32_t>(shape.children, sequence), frees};
  for (int child = 0; child < shape.children; ++child) request.offers.set(child);
  return request;
}

/// The narrowest sequence that is legal with that many slots.
std::uint32_t tightest_mask(std::uint32_t slots) { return (1U << index_bits(2 * slots)) - 1; }

/// The table is filled from its last slot backwards, so that completions come in a burst. It is
/// then freed at once, and reused until the sequence has wrapped.
void directed(Script<AggregatorBlock>& script, const Shape& shape, RandomStream&) {
  const auto slots = static_cast<std::uint32_t>(shape.slots);
  const std::uint32_t mask = tightest_mask(slots);
  script.begin({0, shape.children, slots, mask});
  script.add(from_all(shape, slots, 1));
  for (std::uint32_t slot = slots; slot-- > 0;) script.add(from_all(shape, slot, 0));
  for (std::uint32_t slot = 1; slot < slots; ++slot) script.add(from_all(shape, slot, 0));
  script.add(from_all(shape, slots, slots + 1));
  script.add(from_all(shape, slots, slots));
  for (std::uint32_t slot = slots; slot < 2 * slots + 4; ++slot) {
    script.add(from_all(shape, slot & mask, 1));
  }
}

/// Children that mostly send their next part, at paces that keep changing.
class Tree {
 public:
  Tree(const Shape& shape, const Config& config, RandomStream& random)
      : shape_(shape), config_(config), random_(random), model_(config), next_(shape.children) {}

  Request next_request() {
    if (random_.below(30) == 0) {
      offer_odds_ = 1 + random_.below(3);
      free_odds_ = random_.below(2) == 0 ? 2 : 20;
    }
    Request request{{}, {}, random_.below(free_odds_) == 0 ? draw_frees() : 0};
    for (int child = 0; child < shape_.children; ++child) {
      request.offers[child] = random_.below(offer_odds_) == 0;
      const std::uint32_t unused_bits = random_.below(kWidestMask) & ~config_.sequence_mask;
      request.sequences.push_back((draw_sequence(child) & config_.sequence_mask) | unused_bits);
    }
    follow(request, model_.step(request));
    return request;
  }

 private:
  std::uint32_t draw_frees() {
    const auto most = static_cast<std::uint32_t>(shape_.slots);
    const std::uint32_t frees[] = {kept_, kept_ + 1, random_.below(kept_ + 1),
                                   random_.below(2 * most)};
    return pick(frees, random_);
  }

  std::uint32_t draw_sequence(int child) {
    if (random_.below(3) != 0) return next_[child];
    const std::uint32_t room = config_.slots - kept_;
    const std::uint32_t leads[] = {0,
                                   kWidestMask,
                                   random_.below(config_.slots),
                                   room - random_.below(2),
                                   config_.sequence_mask / 2 + random_.below(2),
                                   1U << random_.below(24),
                                   random_.below(kWidestMask)};
    return oldest_ + pick(leads, random_);
  }

  void follow(const Request& request, const AggregatorBlock::Result& result) {
    for (int child = 0; child < shape_.children; ++child) {
      const bool is_next = ((request.sequences[child] ^ next_[child]) & config_.sequence_mask) == 0;
      if (is_next && (result.accepted[child] || result.duplicate[child])) ++next_[child];
      if (result.completed && (next_[child] & config_.sequence_mask) == oldest_) ++next_[child];
    }
    oldest_ = result.oldest;
    if (result.completed) ++kept_;
    if (!result.free_refused) kept_ -= request.frees;
  }

  Shape shape_;
  Config config_;
  RandomStream& random_;
  AggregatorBlock model_;
  std::vector<std::uint32_t> next_;
  std::uint32_t oldest_ = 0;
  std::uint32_t kept_ = 0;
  std::uint32_t offer_odds_ = 1;
  std::uint32_t free_odds_ = 2;
};

void constrained(Script<AggregatorBlock>& script, const Shape& shape, RandomStream& random) {
  const auto slots = static_cast<std::uint32_t>(shape.slots);
  const std::uint32_t any_slots = 1 + random.below(slots);
  const int any_children = 1 + static_cast<int>(random.below(shape.children));
  for (const Config& config :
       {Config{0, shape.children, slots, kWidestMask}, Config{0, 1, 1, 1},
        Config{0, std::min(2, shape.children), 3, 7}, Config{0, shape.children, 4, 255},
        Config{0, any_children, any_slots, tightest_mask(any_slots)}}) {
    Tree tree(shape, config, random);
    script.begin(config);
    for (int count = 0; count < 500; ++count) script.add(tree.next_request());
  }
}

/// The sequence cannot be preset, so only a long stream carries into its higher bits.
void stream(Script<AggregatorBlock>& script, const Shape& shape, RandomStream&) {
  script.begin({0, 1, 1, kWidestMask});
  for (std::uint32_t slot = 0; slot < 4100; ++slot) script.add(from_all(shape, slot, 1));
}

}  // namespace

std::vector<Stimulus> aggregator_stimuli() {
  return {{"directed", directed}, {"random", constrained}, {"stream", stream}};
}

}  // namespace inflight
