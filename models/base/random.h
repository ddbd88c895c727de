#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace inflight {

/// One component's random numbers (SplitMix64). The stream depends on the seed and the component's
/// name alone, so adding a component changes no other's numbers. The standard library's
/// distributions differ between implementations, so none is used.
class RandomStream {
 public:
  RandomStream(std::uint64_t seed, std::string_view component);
  /// The same as with an empty name.
  explicit RandomStream(std::uint64_t seed) : state_(seed) { state_ = next(); }

  /// Passes over one number.
  void skip() { state_ += 0x9e3779b97f4a7c15U; }

  std::uint64_t next() {
    skip();
    std::uint64_t mixed = state_;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
  }

  /// Uniform in [0, bound).
  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>(((next() >> 32) * bound) >> 32);
  }

  /// The same on every platform, unlike std::shuffle.
  template <class Items>
  void shuffle(Items& items) {
    for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace inflight
