#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace inflight {

using Time = std::int64_t;  ///< Picoseconds.
using Bytes = std::int64_t;
using BitRate = std::int64_t;    ///< Bits a second.
using Frequency = std::int64_t;  ///< Hertz.
using Length = std::int64_t;     ///< Millimetres.

constexpr Time kNanosecond = 1000;
constexpr Time kMicrosecond = 1000 * kNanosecond;
constexpr Time kMillisecond = 1000 * kMicrosecond;
constexpr Time kSecond = 1000 * kMillisecond;
/// Later than any event (about 26 days), yet safe to add a delay to.
constexpr Time kNever = std::numeric_limits<Time>::max() / 4;

constexpr Bytes kKiB = 1024;
constexpr Bytes kMiB = 1024 * kKiB;
constexpr Bytes kGiB = 1024 * kMiB;

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr double to_nanoseconds(Time time) { return static_cast<double>(time) / kNanosecond; }

enum class Unit { Count, Size, Duration, Rate, Clock, Distance, Pace };

/// A Rate may also be an InfiniBand generation, SDR to XDR, which stands for a 4x link. A Pace is
/// in events a second.
///
/// Reads a value such as "400Gb/s" or "1.5 KiB" into the unit's base. Throws InputError with the
/// cause and the remedy; the caller adds the place.
std::int64_t parse_quantity(std::string_view text, Unit unit);

/// A size as nccl-tests takes it: like Unit::Size, and a bare K, M or G is binary.
Bytes parse_message_size(std::string_view text);

/// A plain finite number, or a percentage.
double parse_ratio(std::string_view text);

/// The shortest text that parse_quantity reads back exactly.
std::string format_quantity(std::int64_t value, Unit unit);

/// Rounded for reading: "12.35 ms", "1.5 GiB".
std::string readable_time(Time time);
std::string readable_bytes(Bytes bytes);

/// The time that bytes take at a fixed rate, without a division on the packet path.
class Serializer {
 public:
  explicit Serializer(double bits_per_second)
      : scaled_byte_time_(static_cast<std::int64_t>(8.0 * kSecond * kScale / bits_per_second)) {}

  /// Good for up to 1 MiB at 1 Mb/s.
  Time time_for(Bytes bytes) const { return (bytes * scaled_byte_time_ + kScale / 2) >> kBits; }

 private:
  static constexpr int kBits = 20;
  static constexpr std::int64_t kScale = std::int64_t{1} << kBits;
  std::int64_t scaled_byte_time_;
};

/// A clock with an edge at time zero. Its period is rounded to a picosecond.
class Clock {
 public:
  explicit Clock(Frequency frequency)
      : period_((kSecond + frequency / 2) / frequency),
        reciprocal_(std::numeric_limits<std::uint64_t>::max() / period_) {}

  Time period() const { return period_; }
  Time cycles(std::int64_t count) const { return count * period_; }

  /// The first edge at or after `time`, which is not negative.
  Time edge_from(Time time) const {
    // Every packet asks several times, so a multiplication stands in for the division.
    __extension__ using Wide = unsigned __int128;
    const Wide scaled = Wide{static_cast<std::uint64_t>(time + period_ - 1)} * reciprocal_;
    // The quotient is at most one too small.
    const Time edge = static_cast<Time>(scaled >> 64) * period_;
    return edge < time ? edge + period_ : edge;
  }

 private:
  Time period_;
  std::uint64_t reciprocal_;
};

inline std::string size_text(Bytes bytes) { return format_quantity(bytes, Unit::Size); }

}  // namespace inflight
