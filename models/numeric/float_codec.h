#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "models/numeric/reduce.h"

// Float formats as bit patterns. Nothing here branches, so that loops over it vectorise.

namespace inflight::codec {

template <class Value>
Value load(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Value>
void store(void* to, Value value) {
  std::memcpy(to, &value, sizeof value);
}

template <class Word, int ExponentBits, bool HasInfinity = true>
struct Layout {
  using Bits = Word;
  /// A machine type that holds every value, and has its own layout.
  using Native = std::conditional_t<sizeof(Word) == 8, double, float>;
  static constexpr int kSignBit = 8 * sizeof(Word) - 1;
  static constexpr int kFractionBits = kSignBit - ExponentBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr Word kSign = Word{1} << kSignBit;
  static constexpr Word kMagnitude = kSign - 1;
  static constexpr Word kMinNormal = Word{1} << kFractionBits;
  /// Follows the largest finite value: infinity, or NaN in a format without one.
  static constexpr Word kOverflow = HasInfinity ? kSign - kMinNormal : kMagnitude;
  static constexpr Word kLastNumber = HasInfinity ? kOverflow : kOverflow - 1;
  static constexpr Word kNan = kOverflow | kMinNormal / 2;
};

using Fp64 = Layout<std::uint64_t, 11>;
using Fp32 = Layout<std::uint32_t, 8>;
using Bf16 = Layout<std::uint16_t, 8>;
using Fp16 = Layout<std::uint16_t, 5>;
using Fp8E4m3 = Layout<std::uint8_t, 4, false>;
using Fp8E5m2 = Layout<std::uint8_t, 5>;

template <class Native>
using LayoutOf = std::conditional_t<sizeof(Native) == 8, Fp64, Fp32>;

/// A format under a set of rules.
template <class Format>
class Floats {
 public:
  using Bits = typename Format::Bits;
  using Native = typename Format::Native;
  /// Vector units compare signed integers more cheaply than unsigned ones.
  using Signed = std::make_signed_t<Bits>;

  explicit Floats(NumericRules rules)
      : least_kept_(rules.flush_subnormals ? Format::kMinNormal : 0),
        ceiling_(Format::kOverflow - (sizeof(Bits) == 1 && rules.saturate_fp8 ? 1 : 0)) {}

  static bool is_nan(Bits bits) { return magnitude_of(bits) > Signed{Format::kLastNumber}; }

  /// Grows with the value, and puts -0 below +0.
  Signed rank(Bits bits) const {
    const auto kept = static_cast<Signed>(flushed(bits));
    return static_cast<Signed>(kept < 0 ? kept ^ Signed{Format::kMagnitude} : kept);
  }

  /// The result when min or max picks this operand.
  Bits selected(Bits bits) const {
    const Signed limited = std::min(magnitude_of(bits), ceiling_);
    return finished(bits & Format::kSign, is_nan(bits) ? Signed{Format::kNan} : limited);
  }

  Native widen(Bits bits) const {
    using Wide = LayoutOf<Native>;
    using Word = typename Wide::Bits;
    constexpr int kShift = Wide::kFractionBits - Format::kFractionBits;
    const Bits kept = flushed(bits);
    Word word = Word{kept} << kShift;
    if constexpr (Format::kBias != Wide::kBias) {
      constexpr Word kRebias = Word{Wide::kBias - Format::kBias} << Wide::kFractionBits;
      constexpr float kMinSubnormal = 1.0F / (1 << (Format::kBias - 1 + Format::kFractionBits));
      const std::int32_t magnitude = kept & Format::kMagnitude;
      const float subnormal = static_cast<float>(magnitude) * kMinSubnormal;
      word = (static_cast<Word>(magnitude) << kShift) + kRebias;
      word |= magnitude >= Format::kOverflow ? Wide::kOverflow : 0;
      word = magnitude < Format::kMinNormal ? load<Word>(&subnormal) : word;
      word |= static_cast<Word>(kept & Format::kSign) << (Wide::kSignBit - Format::kSignBit);
    }
    return load<Native>(&word);
  }

  /// Rounds a float or a double, which is at least as wide as Native.
  template <class Value>
  Bits narrow(Value value) const {
    using Wide = LayoutOf<Value>;
    using Word = std::make_signed_t<typename Wide::Bits>;
    const auto word = load<typename Wide::Bits>(&value);
    const auto exact = static_cast<Word>(word & Wide::kMagnitude);
    auto magnitude = static_cast<Word>(rounded<Value>(exact));
    if constexpr (Format::kBias != Wide::kBias) magnitude = std::min<Word>(magnitude, ceiling_);
    const auto sign = (word >> (Wide::kSignBit - Format::kSignBit)) & Format::kSign;
    magnitude = exact > Word{Wide::kOverflow} ? Word{Format::kNan} : magnitude;
    return finished(static_cast<Bits>(sign), static_cast<Signed>(magnitude));
  }

 private:
  static Bits mask(bool set) { return static_cast<Bits>(-static_cast<Signed>(set)); }
  static Signed magnitude_of(Bits bits) { return static_cast<Signed>(bits & Format::kMagnitude); }

  Bits flushed(Bits bits) const {
    return static_cast<Bits>(bits & (mask(magnitude_of(bits) >= least_kept_) | Format::kSign));
  }

  /// Flushes a subnormal, and takes the sign off a NaN.
  Bits finished(Bits sign, Signed magnitude) const {
    return static_cast<Bits>((sign & mask(magnitude != Signed{Format::kNan})) |
                             (magnitude & mask(magnitude >= least_kept_)));
  }

  /// From a Value's magnitude to ours, as if our exponent had no upper limit.
  template <class Value, class Wide = LayoutOf<Value>, class Word = typename Wide::Bits>
  static Word rounded(typename Wide::Bits magnitude) {
    constexpr int kDropped = Wide::kFractionBits - Format::kFractionBits;
    if constexpr (kDropped == 0) {
      return magnitude;
    } else {
      constexpr Word kRebias = Word{Wide::kBias - Format::kBias} << Wide::kFractionBits;
      constexpr Word kNearlyHalf = (Word{1} << (kDropped - 1)) - 1;
      const Word odd = (magnitude >> kDropped) & 1;
      const Word normal = (magnitude - kRebias + kNearlyHalf + odd) >> kDropped;
      if constexpr (kRebias == 0) return normal;
      // The last place of this power of two is our least subnormal, so adding it does the rounding.
      const Word anchor = kRebias + (kDropped + 1) * Wide::kMinNormal;
      const Value anchored = load<Value>(&magnitude) + load<Value>(&anchor);
      return magnitude < kRebias + Wide::kMinNormal ? load<Word>(&anchored) - anchor : normal;
    }
  }

  Signed least_kept_;
  Signed ceiling_;
};

}  // namespace inflight::codec
