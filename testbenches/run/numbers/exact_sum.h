#pragma once

#include <array>
#include <cstdint>

namespace inflight {

/// A sum of up to 2^28 finite doubles, in fixed point wide enough never to round.
class ExactSum {
 public:
  void add(double value);

  /// The sum over `divisor`, cut to 64 bits of which the last is set if any later one was. So
  /// rounding it to double, or to less, gives what rounding the exact quotient would.
  long double over(int divisor) const;

 private:
  static constexpr int kDigitBits = 32;
  /// Three digits below double's least bit, 2^-1074, hold the fraction of a quotient.
  static constexpr int kMinExponent = -1074 - 3 * kDigitBits;

  /// Least first, and signed. Carries are left for the end.
  std::array<std::int64_t, 72> digits_{};
};

}  // namespace inflight
