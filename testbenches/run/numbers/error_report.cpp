#include "testbenches/run/numbers/error_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "models/base/containers.h"
#include "models/numeric/vector_loop.h"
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

constexpr int kRowLength = 256;

/// Padded, or one element's inputs would all fall in the same cache set.
template <class Value>
struct alignas(64) RowOf : std::array<Value, kRowLength + 8> {};
using Row = RowOf<double>;

/// Without a branch, which errors of 0, 1 and 2 at random would mislead.
std::size_t bucket_of(std::uint64_t ulp) {
  const std::size_t above_one = 65 - __builtin_clzll((ulp - 1) | 1);
  return std::min<std::uint64_t>(ulp, above_one);
}

std::string label_of(std::size_t bucket) {
  if (bucket < 3) return std::to_string(bucket);
  const std::uint64_t below = std::uint64_t{1} << (bucket - 2);
  if (bucket == 65) return fmt::format("{}+", below + 1);
  return fmt::format("{}-{}", below + 1, 2 * below);
}

/// Scores a batch of elements. Each pass but the last is a loop without branches, which vectorises.
class Scorer {
 public:
  Scorer(DataType type, int members, int divisor)
      : format_(FloatFormat::of(type)), size_(size_of(type)), divisor_(divisor), inputs_(members) {}

  void score(const std::vector<const std::byte*>& inputs, Bytes offset, int count,
             const std::byte* result, ErrorReport& report) {
    count_ = count;
    for (std::size_t member = 0; member < inputs.size(); ++member)
      format_.decode(inputs[member] + offset, size_, count, inputs_[member].data());
    format_.decode(result, size_, count, ours_.data());
    bool are_all_exact = false;
    run_on(unit_, [&] { are_all_exact = add_in_doubles(); });
    if (!are_all_exact) add_the_rest_exactly();
    run_on(unit_, [&] {
      compare(report);
      count_contributions(report);
    });
    add_errors(report);
  }

 private:
  /// Returns whether no addition has rounded.
  bool add_in_doubles() {
    // Up to here, a quotient is never so near a tie of the type that it is rounded to one.
    const bool is_divisor_safe = divisor_ <= (size_ == 8 ? 1 << 9 : 1 << 28);
    sums_.fill(0);
    errors_.fill(is_divisor_safe ? 0 : 1);
    const int count = count_;
    for (const Row& row : inputs_) {
      for (int i = 0; i < count; ++i) {
        // Knuth's two-sum gives the error of an addition exactly, or NaN if it is not finite.
        const double sum = sums_[i] + row[i];
        const double added = sum - sums_[i];
        errors_[i] += std::fabs((sums_[i] - (sum - added)) + (row[i] - added));
        sums_[i] = sum;
      }
    }
    const Rounding rounding = format_.plain_rounding();
    const double divisor = divisor_;
    std::int64_t inexact = 0;
    for (int i = 0; i < count; ++i) {
      best_[i] = rounding.result(divisor == 1 ? sums_[i] : sums_[i] / divisor);
      inexact += errors_[i] != 0 ? 1 : 0;
    }
    return inexact == 0;
  }

  void add_the_rest_exactly() {
    for (int i = 0; i < count_; ++i) {
      if (errors_[i] == 0) continue;
      best_[i] = std::numeric_limits<double>::quiet_NaN();
      if (!all_of(inputs_, [i](const Row& row) { return std::isfinite(row[i]); })) continue;
      ExactSum sum;
      for (const Row& row : inputs_) sum.add(row[i]);
      exact_[i] = sum.over(divisor_);
      best_[i] = format_.nearest(exact_[i]);
    }
  }

  void compare(ErrorReport& report) {
    const Spacing spacing = format_.spacing();
    const double largest = format_.largest();
    const double saturated = size_ == 1 ? largest : std::numeric_limits<double>::infinity();
    const double divisor = divisor_;
    std::int64_t with_inputs = 0;
    std::int64_t in_range = 0;
    std::int64_t compared = 0;
    std::int64_t lost = 0;
    std::uint64_t max_ulp = report.max_ulp;
    const auto count_if = [](bool holds) -> std::int64_t { return holds ? 1 : 0; };
    for (int i = 0, count = count_; i < count; ++i) {
      const double ours = ours_[i];
      const double best = best_[i];
      const std::int64_t fits = count_if(std::fabs(best) <= largest);
      const std::int64_t counts = fits & count_if(std::fabs(ours) <= largest) &
                                  (count_if(ours == best) | count_if(std::fabs(ours) != saturated));
      const std::uint64_t to_ours = spacing.steps_from_zero(ours);
      const std::uint64_t to_best = spacing.steps_from_zero(best);
      const bool signs_differ = (bits_of_double(ours) ^ bits_of_double(best)) >> 63 != 0;
      const std::uint64_t ulp = signs_differ
                                    ? to_ours + to_best
                                    : std::max(to_ours, to_best) - std::min(to_ours, to_best);
      ulps_[i] = ulp;
      max_ulp = std::max(max_ulp, ulp & -counts);
      const double last_place = spacing.last_place(ours) * divisor;
      last_places_[i] = counts != 0 ? last_place : 0;
      with_inputs += count_if(!std::isnan(best));
      in_range += fits;
      compared += counts;
      lost += counts & count_if(ours == 0) & count_if(best != 0);
    }
    report.elements += count_;
    report.non_finite_inputs += count_ - with_inputs;
    report.exact_overflows += with_inputs - in_range;
    report.overflows += in_range - compared;
    report.lost_results += lost;
    report.max_ulp = max_ulp;
  }

  void count_contributions(ErrorReport& report) const {
    std::int64_t present = 0;
    std::int64_t lost = 0;
    for (const Row& row : inputs_) {
      for (int i = 0, count = count_; i < count; ++i) {
        const std::int64_t is_present = row[i] != 0 ? 1 : 0;
        present += last_places_[i] != 0 ? is_present : 0;
        lost += 2 * std::fabs(row[i]) < last_places_[i] ? is_present : 0;
      }
    }
    report.contributions += present;
    report.lost_contributions += lost;
  }

  void add_errors(ErrorReport& report) const {
    long double squared_error = report.squared_error;
    long double squared_exact = report.squared_exact;
    double total_ulp = report.total_ulp;
    for (int i = 0; i < count_; ++i) {
      if (last_places_[i] == 0) continue;
      ++report.ulp_counts[bucket_of(ulps_[i])];
      total_ulp += static_cast<double>(ulps_[i]);
      long double exact = sums_[i];
      if (divisor_ != 1) exact /= divisor_;
      if (errors_[i] != 0) exact = exact_[i];
      squared_error += (ours_[i] - exact) * (ours_[i] - exact);
      squared_exact += exact * exact;
    }
    report.squared_error = squared_error;
    report.squared_exact = squared_exact;
    report.total_ulp = total_ulp;
  }

  Row ours_;
  Row sums_;
  Row errors_;                ///< Zero where `sums_` is exact.
  RowOf<long double> exact_;  ///< Only where it is not. Close enough to round as the exact result.
  Row best_;                  ///< The exact result, rounded. NaN if an input is not finite.
  RowOf<std::uint64_t> ulps_;
  Row last_places_;  ///< In the scale of the inputs. Zero for elements outside the histogram.
  const FloatFormat& format_;
  Bytes size_;
  int divisor_;
  int count_ = 0;
  VectorUnit unit_ = best_vector_unit();
  std::vector<Row> inputs_;
};

}  // namespace

void ErrorReport::measure(ReduceOp op, DataType type, const std::vector<const std::byte*>& inputs,
                          Bytes offset, Bytes bytes, const std::byte* result_at_offset) {
  if (!is_float(type) || (op != ReduceOp::Sum && op != ReduceOp::Avg)) return;
  const Bytes size = size_of(type);
  const auto members = static_cast<int>(inputs.size());
  Scorer scorer(type, members, op == ReduceOp::Avg ? members : 1);
  for (Bytes done = 0; done < bytes; done += kRowLength * size) {
    const auto count = static_cast<int>(std::min<Bytes>(kRowLength, (bytes - done) / size));
    scorer.score(inputs, offset + done, count, result_at_offset + done, *this);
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
