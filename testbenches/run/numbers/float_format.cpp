#include "testbenches/run/numbers/float_format.h"

#include <array>
#include <limits>

namespace inflight {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <class Stored, class Decode>
void decode_each(const std::byte* data, Bytes stride, int count, double* values, Decode decode) {
  for (int i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, data + i * stride, sizeof stored);
    values[i] = decode(stored);
  }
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
      fraction_bits_(fraction_bits),
      epsilon_(std::ldexp(1.0, -fraction_bits)),
      least_normal_(std::ldexp(1.0, least_exponent)),
      largest_(largest),
      nan_(nan),
      after_largest_(steps_from_zero(largest) + 1) {
  if (size > 2) return;
  const std::size_t positive = std::size_t{1} << (8 * size - 1);
  for (double value = 0; value <= largest;) {
    values_.push_back(static_cast<float>(value));
    value += last_place(value);
  }
  if (after_largest_ != nan) values_.push_back(static_cast<float>(kInfinity));
  values_.resize(positive, static_cast<float>(kNan));
  for (std::size_t code = 0; code < positive; ++code) values_.push_back(-values_[code]);
}

Rounding FloatFormat::rounding(NumericRules rules) const {
  double overflow = after_largest_ == nan_ ? kNan : kInfinity;
  if (size_ == 1 && rules.saturate_fp8) overflow = largest_;
  return {least_normal_, largest_, size_ == 8 ? 0 : 0x1p52 * epsilon_,
          rules.flush_subnormals ? least_normal_ : 0, overflow};
}

double FloatFormat::nearest(long double value) const {
  auto near = static_cast<double>(value);
  if (size_ == 8) return near;
  // An inexact value goes to its odd neighbour, which the second rounding cannot take for a tie.
  if (near != value && bits_of(near) % 2 == 0) near = std::nexttoward(near, value);
  return Rounding{least_normal_, largest_, 0x1p52 * epsilon_, 0, kInfinity}.result(near);
}

std::uint64_t FloatFormat::steps_from_zero(double value) const {
  const double binade = std::max(binade_of(value), least_normal_);
  const std::uint64_t binades_below = (bits_of(binade) - bits_of(least_normal_)) >> 52;
  return (binades_below << fraction_bits_) +
         static_cast<std::int64_t>(std::fabs(value) / (binade * epsilon_));
}

void FloatFormat::decode(const std::byte* data, Bytes stride, int count, double* values) const {
  const auto same = [](double value) { return value; };
  const auto listed = [table = values_.data()](std::size_t code) { return table[code]; };
  if (size_ == 8) return decode_each<double>(data, stride, count, values, same);
  if (size_ == 4) return decode_each<float>(data, stride, count, values, same);
  if (size_ == 2) return decode_each<std::uint16_t>(data, stride, count, values, listed);
  decode_each<std::uint8_t>(data, stride, count, values, listed);
}

template <class Word>
void FloatFormat::encode_as(const double* values, int count, std::byte* data, Bytes stride) const {
  for (int i = 0; i < count; ++i) {
    const double value = values[i];
    const std::uint64_t sign = bits_of(value) >> 63 << (8 * sizeof(Word) - 1);
    const std::uint64_t magnitude = std::isfinite(value) ? steps_from_zero(value) : after_largest_;
    const auto code = static_cast<Word>(std::isnan(value) ? nan_ : sign | magnitude);
    std::memcpy(data + i * stride, &code, sizeof code);
  }
}

void FloatFormat::encode(const double* values, int count, std::byte* data, Bytes stride) const {
  if (size_ == 8) return encode_as<std::uint64_t>(values, count, data, stride);
  if (size_ == 4) return encode_as<std::uint32_t>(values, count, data, stride);
  if (size_ == 2) return encode_as<std::uint16_t>(values, count, data, stride);
  encode_as<std::uint8_t>(values, count, data, stride);
}

}  // namespace inflight
