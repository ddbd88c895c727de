#include "testbenches/run/numbers/exact_sum.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace inflight {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

__extension__ using Wide = unsigned __int128;

constexpr std::int64_t kDigitMask = 0xffffffff;

}  // namespace

void ExactSum::add(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const std::int64_t sign = std::signbit(value) ? -1 : 1;
  const std::uint64_t magnitude = bits << 1 >> 1;
  const std::uint64_t binade = std::max<std::uint64_t>(magnitude >> 52, 1) - 1;
  const std::uint64_t position = binade - 1074 - kMinExponent;
  Wide significand = Wide{magnitude - (binade << 52)} << (position % kDigitBits);
  for (int digit = 0; digit < 3; ++digit, significand >>= kDigitBits) {
    digits_[position / kDigitBits + digit] +=
        sign * static_cast<std::int64_t>(significand & kDigitMask);
  }
}

long double ExactSum::over(int divisor) const {
  const auto used = [](std::int64_t digit) { return digit != 0; };
  const auto low = std::find_if(digits_.begin(), digits_.end(), used) - digits_.begin();
  const auto high = digits_.rend() - std::find_if(digits_.rbegin(), digits_.rend(), used);
  if (high == 0) return 0;

  auto digits = digits_;
  const auto carry_through = [&](std::int64_t sign) {
    std::int64_t carry = 0;
    for (auto at = low; at <= high; ++at) {
      carry += sign * digits_[at];
      digits[at] = carry & kDigitMask;
      carry >>= kDigitBits;
    }
    return carry;
  };
  const bool negative = carry_through(1) < 0;
  if (negative) carry_through(-1);

  // Long division, until the quotient has 64 bits.
  Wide quotient = 0;
  std::int64_t remainder = 0;
  auto at = high + 1;
  while (at > 0 && quotient >> 63 == 0) {
    const std::int64_t dividend = (remainder << kDigitBits) + digits[--at];
    quotient = (quotient << kDigitBits) + dividend / divisor;
    remainder = dividend % divisor;
  }
  const auto excess = static_cast<std::uint64_t>(quotient >> 64);
  const int dropped = excess == 0 ? 0 : 64 - __builtin_clzll(excess);
  const bool inexact = remainder != 0 || (quotient >> dropped << dropped) != quotient ||
                       std::any_of(digits.begin() + std::min(low, at), digits.begin() + at, used);
  const std::uint64_t kept = static_cast<std::uint64_t>(quotient >> dropped) | (inexact ? 1 : 0);
  const long double magnitude = std::ldexp(
      static_cast<long double>(kept), static_cast<int>(at) * kDigitBits + dropped + kMinExponent);
  return negative ? -magnitude : magnitude;
}

}  // namespace inflight
