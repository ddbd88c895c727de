#include "testbenches/run/numbers/error_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include "testbenches/run/numbers/float_format.h"

namespace inflight {
namespace {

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

static_assert(std::numeric_limits<long double>::digits >= 64);

__extension__ using Wide = unsigned __int128;

constexpr std::int64_t kDigitMask = 0xffffffff;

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

/// Not a power of two, or one element's inputs would all fall in the same cache set.
constexpr int kRowLength = 248;

using Row = std::array<double, kRowLength>;

/// The exact results of a batch. Plain doubles give most, and the rest take ExactSum.
class ExactResults {
 public:
  ExactResults(const std::vector<Row>& rows, int count, DataType type, int divisor)
      : rows_(rows), divisor_(divisor), safe_divisor_(type == DataType::Fp64 ? 1 << 9 : 1 << 28) {
    for (const Row& row : rows) {
      for (int i = 0; i < count; ++i) {
        // Knuth's two-sum gives the error of an addition exactly, or NaN if it is not finite.
        const double sum = sums_[i] + row[i];
        const double added = sum - sums_[i];
        errors_[i] += std::fabs((sums_[i] - (sum - added)) + (row[i] - added));
        sums_[i] = sum;
      }
    }
  }

  /// Close enough to round as the exact result does. Empty if an input is not finite.
  std::optional<long double> at(int i) const {
    if (errors_[i] == 0 && divisor_ <= safe_divisor_) {
      return static_cast<long double>(sums_[i]) / divisor_;
    }
    ExactSum sum;
    for (const Row& row : rows_) {
      if (!std::isfinite(row[i])) return std::nullopt;
      sum.add(row[i]);
    }
    return sum.over(divisor_);
  }

 private:
  const std::vector<Row>& rows_;
  int divisor_;
  /// Up to here, a quotient is never so near a tie of the type that long double rounds it to one.
  int safe_divisor_;
  Row sums_{};
  Row errors_{};
};

std::size_t bucket_of(std::uint64_t ulp) { return ulp < 2 ? ulp : 65 - __builtin_clzll(ulp - 1); }

std::string label_of(std::size_t bucket) {
  if (bucket < 3) return std::to_string(bucket);
  const std::uint64_t below = std::uint64_t{1} << (bucket - 2);
  if (bucket == 65) return fmt::format("{}+", below + 1);
  return fmt::format("{}-{}", below + 1, 2 * below);
}

std::uint64_t distance(const FloatFormat& format, double a, double b) {
  const std::uint64_t to_a = format.steps_from_zero(a);
  const std::uint64_t to_b = format.steps_from_zero(b);
  if (std::signbit(a) != std::signbit(b)) return to_a + to_b;
  return std::max(to_a, to_b) - std::min(to_a, to_b);
}

/// Counts one element. Returns whether it went into the histogram.
bool score(ErrorReport& report, const FloatFormat& format, bool can_saturate,
           std::optional<long double> exact, double ours) {
  ++report.elements;
  if (!exact) {
    ++report.non_finite_inputs;
    return false;
  }
  const double best = format.nearest(*exact);
  if (std::isinf(best)) {
    ++report.exact_overflows;
    return false;
  }
  if (!std::isfinite(ours) ||
      (can_saturate && ours != best && std::fabs(ours) == format.largest())) {
    ++report.overflows;
    return false;
  }
  const std::uint64_t ulp = distance(format, ours, best);
  ++report.ulp_counts[bucket_of(ulp)];
  report.max_ulp = std::max(report.max_ulp, ulp);
  report.total_ulp += static_cast<double>(ulp);
  report.squared_error += (ours - *exact) * (ours - *exact);
  report.squared_exact += *exact * *exact;
  report.lost_results += ours == 0 && best != 0 ? 1 : 0;
  return true;
}

/// `last_places` are in the scale of the inputs, and zero for elements that do not count.
void count_contributions(ErrorReport& report, const std::vector<Row>& rows, int count,
                         const Row& last_places) {
  // Counting in doubles keeps the loop to one vector type.
  Row present{};
  Row lost{};
  for (const Row& row : rows) {
    for (int i = 0; i < count; ++i) {
      const double one = row[i] != 0 ? 1 : 0;
      present[i] += one;
      lost[i] += 2 * std::fabs(row[i]) < last_places[i] ? one : 0;
    }
  }
  for (int i = 0; i < count; ++i) {
    if (last_places[i] == 0) continue;
    report.contributions += static_cast<std::int64_t>(present[i]);
    report.lost_contributions += static_cast<std::int64_t>(lost[i]);
  }
}

}  // namespace

void ErrorReport::measure(ReduceOp op, DataType type, const std::vector<const std::byte*>& inputs,
                          Bytes offset, Bytes bytes, const std::byte* result_at_offset) {
  if (!is_float(type) || (op != ReduceOp::Sum && op != ReduceOp::Avg)) return;
  const FloatFormat& format = FloatFormat::of(type);
  const Bytes size = size_of(type);
  const int divisor = op == ReduceOp::Avg ? static_cast<int>(inputs.size()) : 1;
  std::vector<Row> rows(inputs.size());
  Row ours{};
  Row last_places{};
  for (Bytes done = 0; done < bytes; done += kRowLength * size) {
    const auto count = static_cast<int>(std::min<Bytes>(kRowLength, (bytes - done) / size));
    for (std::size_t member = 0; member < inputs.size(); ++member) {
      format.decode(inputs[member] + offset + done, size, count, rows[member].data());
    }
    format.decode(result_at_offset + done, size, count, ours.data());
    const ExactResults exact(rows, count, type, divisor);
    for (int i = 0; i < count; ++i) {
      const bool counts = score(*this, format, size == 1, exact.at(i), ours[i]);
      last_places[i] = counts ? format.last_place(ours[i]) * divisor : 0;
    }
    count_contributions(*this, rows, count, last_places);
  }
}

void ErrorReport::add(const ErrorReport& other) {
  elements += other.elements;
  overflows += other.overflows;
  exact_overflows += other.exact_overflows;
  non_finite_inputs += other.non_finite_inputs;
  lost_results += other.lost_results;
  contributions += other.contributions;
  lost_contributions += other.lost_contributions;
  for (std::size_t i = 0; i < ulp_counts.size(); ++i) ulp_counts[i] += other.ulp_counts[i];
  max_ulp = std::max(max_ulp, other.max_ulp);
  total_ulp += other.total_ulp;
  squared_error += other.squared_error;
  squared_exact += other.squared_exact;
}

std::vector<UlpBucket> ErrorReport::histogram() const {
  std::size_t used = ulp_counts.size();
  while (used > 0 && ulp_counts[used - 1] == 0) --used;
  std::vector<UlpBucket> buckets(used);
  for (std::size_t i = 0; i < used; ++i) buckets[i] = {label_of(i), ulp_counts[i]};
  return buckets;
}

double ErrorReport::mean_ulp() const {
  return compared() == 0 ? 0 : total_ulp / static_cast<double>(compared());
}

double ErrorReport::relative_l2() const {
  if (squared_error == 0) return 0;
  if (squared_exact == 0) return std::numeric_limits<double>::infinity();
  return static_cast<double>(std::sqrt(squared_error / squared_exact));
}

}  // namespace inflight
