#pragma once

#include <cstdint>

#include "models/base/data_type.h"

namespace inflight {

/// The fields of a float type, and the codes that mark its ranges.
struct FloatLayout {
  using Code = std::uint64_t;

  DataType type;
  int exponent_bits;
  int fraction_bits;

  static constexpr FloatLayout of(DataType type) {
    if (type == DataType::Fp64) return {type, 11, 52};
    if (type == DataType::Fp32) return {type, 8, 23};
    if (type == DataType::Bf16) return {type, 8, 7};
    if (type == DataType::Fp16) return {type, 5, 10};
    return type == DataType::Fp8E4m3 ? FloatLayout{type, 4, 3} : FloatLayout{type, 5, 2};
  }

  Code min_normal() const { return Code{1} << fraction_bits; }
  Code sign() const { return min_normal() << exponent_bits; }
  Code one() const { return sign() / 2 - min_normal(); }
  /// Follows the largest finite value.
  Code overflow() const { return sign() - (type == DataType::Fp8E4m3 ? 1 : min_normal()); }
  Code magnitude(Code code) const { return code & (sign() - 1); }
  bool is_finite(Code code) const { return magnitude(code) < overflow(); }
};

}  // namespace inflight
