#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "models/base/reduce_op.h"

namespace inflight {

struct UlpBucket {
  std::string label;  ///< "0", "1", "2", "3-4", "5-8", ...
  std::int64_t count = 0;
};

/// How far sums and averages of floats are from the exact ones. See docs/numbers.md.
///
/// Every element is in exactly one of the histogram, `overflows`, `exact_overflows` and
/// `non_finite_inputs`. The errors and losses are of those in the histogram.
struct ErrorReport {
  std::int64_t elements = 0;
  /// The exact result fits the type, but ours is infinite, NaN or saturated.
  std::int64_t overflows = 0;
  /// Even the exact result is too large for the type.
  std::int64_t exact_overflows = 0;
  /// Some member's input was infinite or NaN, so there is no exact result.
  std::int64_t non_finite_inputs = 0;

  /// Results that are zero although the exact one rounds to something else.
  std::int64_t lost_results = 0;
  /// Input values other than zero.
  std::int64_t contributions = 0;
  /// Those whose share of the result is less than half of its last place.
  std::int64_t lost_contributions = 0;

  /// Distances from the correctly rounded exact result, in representable values.
  std::array<std::int64_t, 66> ulp_counts{};
  std::uint64_t max_ulp = 0;
  double total_ulp = 0;
  /// Wider than double, since the square of an fp64 value may not fit one.
  long double squared_error = 0;
  long double squared_exact = 0;

  /// Adds `bytes` from `offset` of a result. `inputs` point at each member's whole input. Does
  /// nothing unless it is a Sum or Avg of floats.
  void measure(ReduceOp op, DataType type, const std::vector<const std::byte*>& inputs,
               Bytes offset, Bytes bytes, const std::byte* result_at_offset);
  void add(const ErrorReport& other);

  /// Up to the last bucket that is not empty.
  std::vector<UlpBucket> histogram() const;
  /// The elements in the histogram. Without any, the errors mean nothing.
  std::int64_t compared() const {
    return elements - overflows - exact_overflows - non_finite_inputs;
  }
  double mean_ulp() const;
  /// |result - exact| / |exact| in the L2 norm. Infinite if only the exact result is all zeros.
  double relative_l2() const;
};

}  // namespace inflight
