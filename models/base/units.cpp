#include "models/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

struct Suffix {
  std::string_view name;
  std::int64_t scale;
};

struct UnitSpelling {
  std::string_view example;
  std::vector<Suffix> printed;  ///< Largest first.
  std::vector<Suffix> also_read;
};

constexpr std::int64_t kKilo = 1000;
constexpr std::int64_t kMega = 1000 * kKilo;
constexpr std::int64_t kGiga = 1000 * kMega;
constexpr std::int64_t kTera = 1000 * kGiga;

/// The data rate of four lanes, net of line coding.
constexpr std::array<Suffix, 9> kGenerations{{{"sdr", 8 * kGiga},
                                              {"ddr", 16 * kGiga},
                                              {"qdr", 32 * kGiga},
                                              {"fdr10", 40 * kGiga},
                                              {"fdr", 54545 * kMega},
                                              {"edr", 100 * kGiga},
                                              {"hdr", 200 * kGiga},
                                              {"ndr", 400 * kGiga},
                                              {"xdr", 800 * kGiga}}};

UnitSpelling spelling_of(Unit unit) {
  switch (unit) {
    case Unit::Size:
      return {"128KiB",
              {{"TiB", 1024 * kGiB}, {"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}, {"B", 1}},
              {{"", 1}, {"bytes", 1}, {"kB", kKilo}, {"MB", kMega}, {"GB", kGiga}, {"TB", kTera}}};
    case Unit::Duration:
      return {"90ns",
              {{"s", kSecond},
               {"ms", kMillisecond},
               {"us", kMicrosecond},
               {"ns", kNanosecond},
               {"ps", 1}},
              {{"\u00b5s", kMicrosecond},
               {"\u03bcs", kMicrosecond},
               {"min", 60 * kSecond},
               {"h", 3600 * kSecond}}};
    case Unit::Rate:
      return {"400Gb/s",
              {{"Gb/s", kGiga}, {"Mb/s", kMega}, {"b/s", 1}},
              {{"Tb/s", kTera},
               {"Tbps", kTera},
               {"Gbps", kGiga},
               {"Mbps", kMega},
               {"Gbit/s", kGiga},
               {"Mbit/s", kMega}}};
    case Unit::Clock:
      return {"1GHz", {{"GHz", kGiga}, {"MHz", kMega}, {"kHz", kKilo}, {"Hz", 1}}, {}};
    case Unit::Distance:
      return {"30m", {{"km", kMega}, {"m", kKilo}, {"mm", 1}}, {{"cm", 10}}};
    case Unit::Pace:
      return {"330M/s",
              {{"G/s", kGiga}, {"M/s", kMega}, {"k/s", kKilo}, {"/s", 1}},
              {{"Gpps", kGiga}, {"Mpps", kMega}}};
    case Unit::Count:
      break;
  }
  return {"8", {{"", 1}}, {}};
}

struct Number {
  long double value;
  std::string_view suffix;
};

Number split_number(std::string_view text, std::string_view example) {
  if (text.find(',') != std::string_view::npos) {
    throw InputError(fmt::format(
        "the comma in '{}' could mark decimals or thousands; write a decimal point, or no mark",
        text));
  }
  std::string_view rest = trim(text);
  if (!rest.empty() && rest.front() == '+') rest.remove_prefix(1);
  long double value = 0;
  const auto [end, failure] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
  if (failure != std::errc{} || !std::isfinite(value)) {
    throw InputError(fmt::format("'{}' is not a number; write it like {}", text, example));
  }
  if (value < 0) throw InputError(fmt::format("'{}' is negative; write 0 or more", text));
  return {value, trim(rest.substr(end - rest.data()))};
}

/// Only in a rate does the letter's case carry meaning: b is bits and B is bytes.
int bits_per_rate_unit(std::string_view text, std::string_view suffix) {
  const std::size_t capital = suffix.find('B');
  if (capital == std::string_view::npos || lower_case(suffix.substr(capital, 3)) == "bit") return 1;
  if (suffix.back() == 'S') {
    throw InputError(
        fmt::format("'{}' could be bits or bytes; write Gb/s for bits or GB/s for bytes", text));
  }
  return 8;
}

std::int64_t scale_number(std::string_view text, Unit unit, const UnitSpelling& spelling) {
  const Number number = split_number(text, spelling.example);
  if (number.value == 0 && number.suffix.empty()) return 0;
  for (const auto* suffixes : {&spelling.printed, &spelling.also_read}) {
    for (const Suffix& suffix : *suffixes) {
      if (lower_case(suffix.name) != lower_case(number.suffix)) continue;
      long double value = number.value * static_cast<long double>(suffix.scale);
      if (unit == Unit::Rate) value *= bits_per_rate_unit(text, number.suffix);
      if (value > static_cast<long double>(kNever)) {
        throw InputError(fmt::format("'{}' is too large", text));
      }
      if (suffix.scale == 1 && value != std::floor(value)) {
        throw InputError(fmt::format("'{}' is not a whole number", text));
      }
      return std::llround(value);
    }
  }
  if (unit == Unit::Count) throw InputError(fmt::format("'{}' is not a whole number", text));
  throw InputError(fmt::format("'{}' has {} unit; write it like {}", text,
                               number.suffix.empty() ? "no" : "an unknown", spelling.example));
}

std::string readable(std::int64_t value, Unit unit) {
  const std::vector<Suffix> suffixes = spelling_of(unit).printed;
  const Suffix& suffix = *std::find_if(suffixes.begin(), suffixes.end() - 1,
                                       [&](const Suffix& each) { return value >= each.scale; });
  if (value == 0) return "0";
  return fmt::format("{:.5g} {}", static_cast<double>(value) / static_cast<double>(suffix.scale),
                     suffix.name);
}

}  // namespace

std::int64_t parse_quantity(std::string_view text, Unit unit) {
  for (const Suffix& generation : kGenerations) {
    if (unit == Unit::Rate && lower_case(trim(text)) == generation.name) return generation.scale;
  }
  return scale_number(text, unit, spelling_of(unit));
}

Bytes parse_message_size(std::string_view text) {
  UnitSpelling spelling = spelling_of(Unit::Size);
  spelling.example = "64M";
  spelling.also_read.insert(spelling.also_read.end(), {{"K", kKiB}, {"M", kMiB}, {"G", kGiB}});
  return scale_number(text, Unit::Size, spelling);
}

double parse_ratio(std::string_view text) {
  const Number number = split_number(text, "1.5");
  if (number.suffix == "%") return static_cast<double>(number.value / 100);
  if (!number.suffix.empty()) {
    throw InputError(fmt::format("'{}' takes no unit; write it like 1.5", text));
  }
  return static_cast<double>(number.value);
}

std::string format_quantity(std::int64_t value, Unit unit) {
  const std::vector<Suffix> suffixes = spelling_of(unit).printed;
  const Suffix& suffix = *std::find_if(suffixes.begin(), suffixes.end() - 1, [&](const Suffix& s) {
    return value != 0 && value % s.scale == 0;
  });
  return fmt::format("{}{}", value / suffix.scale, suffix.name);
}

std::string readable_time(Time time) { return readable(time, Unit::Duration); }

std::string readable_bytes(Bytes bytes) { return readable(bytes, Unit::Size); }

}  // namespace inflight
