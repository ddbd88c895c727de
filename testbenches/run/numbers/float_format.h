#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "models/numeric/reduction_order.h"

namespace inflight {

/// The greatest power of two that is not above the magnitude of a normal `value`.
inline double binade_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits &= std::uint64_t{0x7ff} << 52;
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

/// Brings doubles to the values of a format. Small, so that a loop can keep a copy in registers.
struct Rounding {
  double least_normal;
  double largest;
  double scale;     ///< 2^(the fraction bits that double has more), or 0 if it has none.
  double least;     ///< Smaller magnitudes are flushed.
  double overflow;  ///< What a magnitude above `largest` becomes.

  double operand(double value) const {
    return std::copysign(std::fabs(value) < least ? 0.0 : value, value);
  }

  double result(double value) const {
    // Beside the shifter, double's last place is the format's, so the addition does the rounding.
    const double shifter = std::min(std::max(binade_of(value), least_normal), 0x1p200) * scale;
    const double nearest = (std::fabs(value) + shifter) - shifter;
    const double kept = nearest < least ? 0.0 : nearest;
    return std::copysign(nearest > largest ? overflow : kept, value);
  }
};

/// A float format as the checker sees it: as a subset of the doubles. The models work on bit
/// patterns instead, so the two are unlikely to share a mistake.
class FloatFormat {
 public:
  static const FloatFormat& of(DataType type);

  double largest() const { return largest_; }
  Rounding rounding(NumericRules rules) const;
  /// Rounds once, keeping subnormals. Infinite if out of range, even if the format has no infinity.
  double nearest(long double value) const;
  /// The gap from a finite value's magnitude to the next.
  double last_place(double value) const {
    return std::max(binade_of(value), least_normal_) * epsilon_;
  }
  /// How many of the format's values lie above zero, up to the magnitude of a finite one.
  std::uint64_t steps_from_zero(double value) const;

  /// Elements are `stride` bytes apart.
  void decode(const std::byte* data, Bytes stride, int count, double* values) const;
  /// Each value is one of the format's. Every NaN becomes the canonical one.
  void encode(const double* values, int count, std::byte* data, Bytes stride) const;

 private:
  FloatFormat(Bytes size, int fraction_bits, int least_exponent, double largest, std::uint64_t nan);

  template <class Word>
  void encode_as(const double* values, int count, std::byte* data, Bytes stride) const;

  Bytes size_;
  int fraction_bits_;
  double epsilon_;
  double least_normal_;
  double largest_;
  std::uint64_t nan_;
  std::uint64_t after_largest_;  ///< The code of infinity, or else of NaN.
  std::vector<float> values_;    ///< By code, for formats of up to 16 bits.
};

}  // namespace inflight
