#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "models/numeric/reduction_order.h"

namespace inflight {

inline std::uint64_t bits_of_double(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline double double_of_bits(std::uint64_t bits) {
  double value = 0;
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

/// The greatest power of two that is not above the magnitude of a normal `value`.
inline double binade_of(double value) {
  return double_of_bits(bits_of_double(value) & std::uint64_t{0x7ff} << 52);
}

/// Where a format's values lie. Small, and without branches, so that loops over it vectorise.
struct Spacing {
  double least_normal;
  double epsilon;
  std::int64_t fraction_bits;

  /// The gap from a finite value's magnitude to the next.
  double last_place(double value) const {
    return std::max(binade_of(value), least_normal) * epsilon;
  }

  /// How many of the format's values lie above zero, up to the magnitude of a finite one.
  std::uint64_t steps_from_zero(double value) const {
    // Subnormals are spaced like the lowest binade, so they are counted there.
    const double magnitude = std::fabs(value);
    const bool is_normal = magnitude >= least_normal;
    const std::uint64_t above = bits_of_double(is_normal ? magnitude : magnitude + least_normal) -
                                bits_of_double(least_normal);
    return (above + (is_normal ? std::uint64_t{1} << 52 : 0)) >> (52 - fraction_bits);
  }

  /// The reverse.
  double magnitude_at(std::uint64_t steps) const {
    const std::uint64_t bits = (steps << (52 - fraction_bits)) + bits_of_double(least_normal);
    const double raised = double_of_bits(bits);
    // That is a binade too high, unless it lies in the lowest.
    return raised < 2 * least_normal ? raised - least_normal : raised / 2;
  }
};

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
  /// It keeps subnormals, and gives infinity out of range even if the format has none.
  Rounding plain_rounding() const;
  /// By that, and only once.
  double nearest(long double value) const;
  const Spacing& spacing() const { return spacing_; }

  /// Elements are `stride` bytes apart.
  void decode(const std::byte* data, Bytes stride, int count, double* values) const;
  /// Each value is one of the format's. Every NaN becomes the canonical one.
  void encode(const double* values, int count, std::byte* data, Bytes stride) const;

 private:
  FloatFormat(Bytes size, int fraction_bits, int least_exponent, double largest, std::uint64_t nan);

  template <class Word>
  void decode_as(const std::byte* data, Bytes stride, int count, double* values) const;
  template <class Word>
  void encode_as(const double* values, int count, std::byte* data, Bytes stride) const;

  Bytes size_;
  Spacing spacing_;
  double largest_;
  std::uint64_t nan_;
  std::uint64_t after_largest_;  ///< The code of infinity, or else of NaN.
};

}  // namespace inflight
