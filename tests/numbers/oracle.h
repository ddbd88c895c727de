#pragma once

#include <mpfr.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "models/numeric/reduction_order.h"

namespace inflight::testing {

using Codes = std::vector<std::uint64_t>;
using Buffer = std::vector<std::byte>;

inline Buffer pack(const Codes& codes, Bytes size) {
  Buffer buffer(codes.size() * size);
  for (std::size_t i = 0; i < codes.size(); ++i) std::memcpy(&buffer[i * size], &codes[i], size);
  return buffer;
}

inline Codes unpack(const Buffer& buffer, Bytes size) {
  Codes codes(buffer.size() / size);
  for (std::size_t i = 0; i < codes.size(); ++i) std::memcpy(&codes[i], &buffer[i * size], size);
  return codes;
}

inline std::vector<const std::byte*> pointers_to(const std::vector<Buffer>& buffers) {
  std::vector<const std::byte*> pointers;
  pointers.reserve(buffers.size());
  for (const Buffer& buffer : buffers) pointers.push_back(buffer.data());
  return pointers;
}

inline ReductionStep input(int member) { return {ReductionStep::Kind::Input, member}; }

inline ReductionStep combine(NumericRules rules = {}) {
  return {ReductionStep::Kind::Combine, 0, DataType::Fp32, rules};
}

inline ReductionStep convert_to(DataType type, NumericRules rules = {}) {
  return {ReductionStep::Kind::Convert, 0, type, rules};
}

inline ReductionStep average() { return {ReductionStep::Kind::Divide}; }

inline ReductionStep scaling(NumericRules rules = {}) {
  return {ReductionStep::Kind::Scale, 0, DataType::Fp32, rules};
}

/// An MPFR number.
class Real {
 public:
  explicit Real(double value, int precision = 53) {
    mpfr_init2(number_, precision);
    mpfr_set_d(number_, value, MPFR_RNDN);
  }
  ~Real() { mpfr_clear(number_); }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;

  operator mpfr_ptr() { return number_; }

 private:
  mpfr_t number_;
};

/// A float format from its published definition, with rounding done by MPFR.
struct Oracle {
  DataType type;
  int exponent_bits;
  int fraction_bits;
  std::uint64_t largest;
  std::uint64_t nan;

  Bytes size() const { return (1 + exponent_bits + fraction_bits) / 8; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  std::uint64_t unit() const { return std::uint64_t{1} << fraction_bits; }
  std::uint64_t sign() const { return unit() << exponent_bits; }

  double value(std::uint64_t code, NumericRules rules = {}) const {
    const std::uint64_t magnitude = code & (sign() - 1);
    const int exponent = static_cast<int>(magnitude / unit());
    double result = std::ldexp(magnitude % unit() + unit(), exponent - bias() - fraction_bits);
    if (exponent == 0) result = std::ldexp(magnitude, 1 - bias() - fraction_bits);
    if (exponent == 0 && rules.flush_subnormals) result = 0;
    if (magnitude > largest) result = magnitude % unit() == 0 ? INFINITY : NAN;
    return (code & sign()) != 0 ? -result : result;
  }

  /// The code of what `operation` leaves in its argument; it returns MPFR's ternary value.
  template <class Operation>
  std::uint64_t round(NumericRules rules, Operation operation) const {
    Real real(0, fraction_bits + 1);
    const int ternary = operation(real);
    const mpfr_exp_t usual = mpfr_get_emin();
    mpfr_set_emin(2 - bias() - fraction_bits);
    mpfr_subnormalize(real, mpfr_check_range(real, ternary, MPFR_RNDN), MPFR_RNDN);
    mpfr_set_emin(usual);
    const double result = mpfr_get_d(real, MPFR_RNDN);
    if (std::isnan(result)) return nan;
    const std::uint64_t negative = std::signbit(result) ? sign() : 0;
    if (std::fabs(result) > value(largest)) {
      if (size() == 1 && rules.saturate_fp8) return negative | largest;
      return type == DataType::Fp8E4m3 ? nan : negative | (largest + 1);
    }
    const int exponent = std::max(std::ilogb(result), 1 - bias());
    const std::uint64_t magnitude =
        (exponent + bias() - 1) * unit() +
        static_cast<std::uint64_t>(std::ldexp(std::fabs(result), fraction_bits - exponent));
    return negative | (rules.flush_subnormals && magnitude < unit() ? 0 : magnitude);
  }

  std::uint64_t code(double exact, NumericRules rules = {}) const {
    return round(rules, [&](mpfr_ptr to) { return mpfr_set_d(to, exact, MPFR_RNDN); });
  }

  std::uint64_t reduce(ReduceOp op, NumericRules rules, std::uint64_t a, std::uint64_t b) const {
    const auto function = op == ReduceOp::Min   ? mpfr_min
                          : op == ReduceOp::Max ? mpfr_max
                                                : mpfr_add;
    return round(rules, [&](mpfr_ptr to) {
      return function(to, Real(value(a, rules)), Real(value(b, rules)), MPFR_RNDN);
    });
  }

  /// NCCL's host code makes the factor: a double, then a float unless it is for fp64, then the
  /// type.
  std::uint64_t scale(NumericRules rules, std::uint64_t a, int members) const {
    const double reciprocal = 1.0 / members;
    const double factor =
        value(code(size() == 8 ? reciprocal : static_cast<float>(reciprocal), rules));
    return round(rules, [&](mpfr_ptr to) {
      return mpfr_mul(to, Real(value(a, rules)), Real(factor), MPFR_RNDN);
    });
  }
};

inline constexpr Oracle kFp64{DataType::Fp64, 11, 52, 0x7fefffffffffffff, 0x7ff8000000000000};
inline constexpr Oracle kFp32{DataType::Fp32, 8, 23, 0x7f7fffff, 0x7fc00000};
inline constexpr Oracle kBf16{DataType::Bf16, 8, 7, 0x7f7f, 0x7fc0};
inline constexpr Oracle kFp16{DataType::Fp16, 5, 10, 0x7bff, 0x7e00};
inline constexpr Oracle kE4m3{DataType::Fp8E4m3, 4, 3, 0x7e, 0x7f};
inline constexpr Oracle kE5m2{DataType::Fp8E5m2, 5, 2, 0x7b, 0x7e};
inline constexpr std::array<Oracle, 6> kFormats{kFp64, kFp32, kBf16, kFp16, kE4m3, kE5m2};

}  // namespace inflight::testing
