#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace inflight {

/// What a stream's numbers decide, as a bit. None is for numbers that cannot change any time, such
/// as payload bytes.
enum class Chance : unsigned {
  None = 0,
  Routing = 1U << 0,
  Marking = 1U << 1,
  BitErrors = 1U << 2,
  ContextCache = 1U << 3,
  Skew = 1U << 4,
  Placement = 1U << 5,
  Traffic = 1U << 6,
  Experts = 1U << 7,
  Other = 1U << 8,
};

/// The bits of every Chance that this process has drawn a number for. While there is none, any
/// other seed would have given the same times.
inline unsigned drawn_chances = 0;

inline void note_draw(Chance chance) {
  if (chance != Chance::None) drawn_chances |= static_cast<unsigned>(chance);
}

/// The chances in drawn_chances, in words.
std::vector<std::string> seed_dependence();

/// One component's random numbers (SplitMix64). The stream depends on the seed and the component's
/// name alone, so adding a component changes no other's numbers. The standard library's
/// distributions differ between implementations, so none is used.
class RandomStream {
 public:
  /// Each number that is drawn notes `chance` in drawn_chances.
  RandomStream(std::uint64_t seed, std::string_view component, Chance chance);
  /// With Chance::Other, so that a stream which does not say is taken to change times.
  RandomStream(std::uint64_t seed, std::string_view component);
  /// The same as with an empty name and Chance::None, for use as a hash.
  explicit RandomStream(std::uint64_t seed) : state_(seed) { state_ = next(); }

  /// Passes over that many numbers.
  void skip(std::uint64_t count = 1) { state_ += count * 0x9e3779b97f4a7c15U; }

  std::uint64_t next() {
    note_draw(chance_);
    skip();
    std::uint64_t mixed = state_;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
  }

  /// Uniform in [0, bound). With only one outcome, nothing is left to chance.
  std::uint32_t below(std::uint32_t bound) {
    if (bound > 1) return static_cast<std::uint32_t>(((next() >> 32) * bound) >> 32);
    skip();
    return 0;
  }

  /// The same on every platform, unlike std::shuffle.
  template <class Items>
  void shuffle(Items& items) {
    for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t state_;
  Chance chance_ = Chance::None;
};

}  // namespace inflight
