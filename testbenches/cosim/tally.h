#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace inflight {

enum class RtlMode {
  Shadow,  ///< The model decides, and the RTL gets the same stimulus.
  Drive,   ///< The RTL's outputs and cycles shape the simulation.
  Model,   ///< No RTL, which makes an exception to an earlier choice.
};

inline std::string_view name_of(RtlMode mode) {
  if (mode == RtlMode::Model) return "model";
  return mode == RtlMode::Shadow ? "shadow" : "drive";
}

/// Hits by cover point.
using CoverHits = std::map<std::string, std::int64_t>;

/// What the scoreboards of one build in one mode have seen, over all its instances.
struct Tally {
  std::string block;
  std::string rtl;  ///< The build.
  RtlMode mode = RtlMode::Shadow;
  std::int64_t instances = 0;
  std::int64_t compared = 0;
  std::int64_t mismatches = 0;
  std::int64_t cycles = 0;  ///< Only those that were clocked.
  /// An allocator had to answer each request before it got the next. See DrivingAllocator.
  bool answers_were_awaited = false;
  /// A histogram of how many cycles the RTL's results were off the model's, without the zeros.
  std::map<std::int64_t, std::int64_t> cycle_errors;
  CoverHits cover;
  std::int64_t tolerated =
      0;  ///< Results that differ from the model's within a declared tolerance.
  std::vector<std::string> reached;   ///< The instances that had work.
  std::vector<std::string> coverage;  ///< Coverage files to be added up: see note_coverage.

  /// Adds the counts of another run with the same instances.
  void add(const Tally& other) {
    instances = std::max(instances, other.instances);
    compared += other.compared;
    mismatches += other.mismatches;
    cycles += other.cycles;
    answers_were_awaited = answers_were_awaited || other.answers_were_awaited;
    for (const auto& [error, count] : other.cycle_errors) cycle_errors[error] += count;
    for (const auto& [point, hits] : other.cover) cover[point] += hits;
    tolerated += other.tolerated;
    reached.insert(reached.end(), other.reached.begin(), other.reached.end());
    coverage.insert(coverage.end(), other.coverage.begin(), other.coverage.end());
  }

  /// The smallest cycle error that `share` of the transactions stay within.
  std::int64_t cycle_error_within(double share) const {
    auto allowed_beyond = static_cast<std::int64_t>((1 - share) * static_cast<double>(compared));
    for (auto entry = cycle_errors.rbegin(); entry != cycle_errors.rend(); ++entry) {
      allowed_beyond -= entry->second;
      if (allowed_beyond < 0) return entry->first;
    }
    return 0;
  }
};

}  // namespace inflight
