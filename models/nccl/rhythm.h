#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "models/base/units.h"

namespace inflight {

/// How a worker's steps repeat. A run may leave out rounds once it has measured their pace.
///
/// All rounds have the same peers and nearly the same bytes, and all workers that exchange slices
/// have the same number of rounds and the same `lap` and `turn`.
struct Rhythm {
  int steps = 0;  ///< Of one round. With 0, nothing is left out.
  /// A ring's rounds come in laps. The first and the last round of a lap are unlike the rest, and
  /// so is round `turn`, where an all-reduce begins to gather.
  int lap = 1;
  int turn = 0;
  Bytes largest = 0;  ///< No slice is larger than this, or than the largest of the first round.
  /// The rounds serve so many nodes' segments, one after another and each equally long.
  int segments = 1;

  /// Rounds of a lap that are alike.
  struct Phase {
    int begin;
    int end;
  };

  /// Some may be empty.
  std::array<Phase, 5> phases() const {
    const int last = lap - 1;
    const int first = std::min(1, last);
    const int middle = std::clamp(turn, first, last);
    const int after = turn > 0 ? std::min(middle + 1, last) : middle;
    return {{{0, first}, {first, middle}, {middle, after}, {after, last}, {last, lap}}};
  }

  Phase phase_of(std::int64_t round) const {
    const std::array<Phase, 5> all = phases();
    return *std::find_if(all.begin(), all.end(),
                         [&](const Phase& phase) { return round % lap < phase.end; });
  }

  /// Calls `visit` with one round of each phase, and how many of rounds `begin` to `end` it stands
  /// for.
  template <class Visit>
  void for_each_phase(std::int64_t begin, std::int64_t end, const Visit& visit) const {
    for (const Phase& phase : phases()) {
      const std::int64_t length = phase.end - phase.begin;
      const auto before = [&](std::int64_t round) {
        return round / lap * length +
               std::clamp<std::int64_t>(round % lap - phase.begin, 0, length);
      };
      if (const std::int64_t count = before(end) - before(begin); count > 0)
        visit(begin / lap * lap + phase.begin, count);
    }
  }
};

}  // namespace inflight
