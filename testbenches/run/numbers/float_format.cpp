#include "testbenches/run/numbers/float_format.h"

#include <array>
#include <limits>

#include "models/numeric/vector_loop.h"

namespace inflight {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Calls `visit` with each element's index and offset. Mostly they are side by side, and a loop
/// that knows so vectorises.
template <class Element, class Visit>
void for_each_element(Bytes stride, int count, Visit visit) {
  if (stride != sizeof(Element)) {
    for (Bytes i = 0; i < count; ++i) visit(i, i * stride);
    return;
  }
  run_on(best_vector_unit(), [=] {
    for (Bytes i = 0; i < count; ++i) visit(i, i * Bytes{sizeof(Element)});
  });
}

template <class Stored, class Decode>
void decode_each(const std::byte* data, Bytes stride, int count, double* values, Decode decode) {
  for_each_element<Stored>(stride, count, [=](Bytes i, Bytes offset) {
    Stored stored;
    std::memcpy(&stored, data + offset, sizeof stored);
    values[i] = decode(stored);
  });
}

}  // namespace

const FloatFormat& FloatFormat::of(DataType type) {
  static const std::array<FloatFormat, 6> formats{{
      {8, 52, -1022, 0x1.fffffffffffffp1023, 0x7ff8000000000000},
      {4, 23, -126, 0x1.fffffep127, 0x7fc00000},
      {2, 7, -126, 0x1.fep127, 0x7fc0},
      {2, 10, -14, 65504, 0x7e00},
      {1, 3, -6, 448, 0x7f},
      {1, 2, -14, 57344, 0x7e},
  }};
  return formats.at(static_cast<std::size_t>(type));
}

FloatFormat::FloatFormat(Bytes size, int fraction_bits, int least_exponent, double largest,
                         std::uint64_t nan)
    : size_(size),
      spacing_{std::ldexp(1.0, least_exponent), std::ldexp(1.0, -fraction_bits), fraction_bits},
      largest_(largest),
      nan_(nan),
      after_largest_(spacing_.steps_from_zero(largest) + 1) {}

Rounding FloatFormat::plain_rounding() const {
  return {spacing_.least_normal, largest_, size_ == 8 ? 0 : 0x1p52 * spacing_.epsilon, 0,
          kInfinity};
}

Rounding FloatFormat::rounding(NumericRules rules) const {
  Rounding rounding = plain_rounding();
  if (rules.flush_subnormals) rounding.least = spacing_.least_normal;
  if (after_largest_ == nan_) rounding.overflow = kNan;
  if (size_ == 1 && rules.saturate_fp8) rounding.overflow = largest_;
  return rounding;
}

double FloatFormat::nearest(long double value) const {
  auto near = static_cast<double>(value);
  if (size_ == 8) return near;
  // An inexact value goes to its odd neighbour, which the second rounding cannot take for a tie.
  if (near != value && bits_of_double(near) % 2 == 0) near = std::nexttoward(near, value);
  return plain_rounding().result(near);
}

template <class Word>
void FloatFormat::decode_as(const std::byte* data, Bytes stride, int count, double* values) const {
  constexpr std::uint64_t kSign = std::uint64_t{1} << (8 * sizeof(Word) - 1);
  const double infinity = after_largest_ == nan_ ? kNan : kInfinity;
  decode_each<Word>(
      data, stride, count, values,
      [infinity, spacing = spacing_, largest = largest_,
       after_largest = after_largest_](std::uint64_t code) {
        const std::uint64_t steps = code & (kSign - 1);
        const double finite = spacing.magnitude_at(steps);
        const double beyond = steps == after_largest ? infinity : kNan;
        const std::uint64_t sign = (code & kSign) << (64 - 8 * sizeof(Word));
        return double_of_bits(bits_of_double(finite > largest ? beyond : finite) | sign);
      });
}

void FloatFormat::decode(const std::byte* data, Bytes stride, int count, double* values) const {
  const auto same = [](double value) { return value; };
  if (size_ == 8) return decode_each<double>(data, stride, count, values, same);
  if (size_ == 4) return decode_each<float>(data, stride, count, values, same);
  if (size_ == 2) return decode_as<std::uint16_t>(data, stride, count, values);
  decode_as<std::uint8_t>(data, stride, count, values);
}

template <class Word>
void FloatFormat::encode_as(const double* values, int count, std::byte* data, Bytes stride) const {
  for_each_element<Word>(
      stride, count,
      [=, spacing = spacing_, largest = largest_, nan = nan_, after_largest = after_largest_](
          Bytes i, Bytes offset) {
        const double value = values[i];
        const std::uint64_t sign = bits_of_double(value) >> 63 << (8 * sizeof(Word) - 1);
        const std::uint64_t magnitude =
            std::fabs(value) <= largest ? spacing.steps_from_zero(value) : after_largest;
        const auto code = static_cast<Word>(std::isnan(value) ? nan : sign | magnitude);
        std::memcpy(data + offset, &code, sizeof code);
      });
}

void FloatFormat::encode(const double* values, int count, std::byte* data, Bytes stride) const {
  if (size_ == 8) return encode_as<std::uint64_t>(values, count, data, stride);
  if (size_ == 4) return encode_as<std::uint32_t>(values, count, data, stride);
  if (size_ == 2) return encode_as<std::uint16_t>(values, count, data, stride);
  encode_as<std::uint8_t>(values, count, data, stride);
}

}  // namespace inflight
