#include "models/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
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

/// What may stand before the bits or bytes of a size or a rate.
constexpr std::array<Suffix, 9> kPrefixes{{{"ki", kKiB},
                                           {"mi", kMiB},
                                           {"gi", kGiB},
                                           {"ti", 1024 * kGiB},
                                           {"k", kKilo},
                                           {"m", kMega},
                                           {"g", kGiga},
                                           {"t", kTera},
                                           {"", 1}}};

UnitSpelling spelling_of(Unit unit) {
  switch (unit) {
    case Unit::Size:
      return {"128KiB",
              {{"TiB", 1024 * kGiB}, {"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}, {"B", 1}},
              {{"", 1}}};
    case Unit::Duration:
      return {"90ns",
              {{"s", kSecond},
               {"ms", kMillisecond},
               {"us", kMicrosecond},
               {"ns", kNanosecond},
               {"ps", 1}},
              {{"\u00b5s", kMicrosecond},
               {"\u03bcs", kMicrosecond},
               {"sec", kSecond},
               {"msec", kMillisecond},
               {"usec", kMicrosecond},
               {"nsec", kNanosecond},
               {"min", 60 * kSecond},
               {"h", 3600 * kSecond}}};
    case Unit::Rate:
      return {"400Gb/s", {{"Gb/s", kGiga}, {"Mb/s", kMega}, {"b/s", 1}}, {{"GbE", kGiga}}};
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

/// The suffix of a size or a rate, such as "GB/s", in its three parts.
struct DataSuffix {
  Suffix prefix;
  std::string_view noun;    ///< In lower case: "b", "bit" or "byte", perhaps in the plural.
  std::string_view period;  ///< Likewise: "/s" or "ps", and empty in a size.
};

std::optional<DataSuffix> split_data_suffix(std::string_view suffix) {
  const std::string lowered = lower_case(suffix);
  const Suffix& prefix = *std::find_if(kPrefixes.begin(), kPrefixes.end(), [&](const Suffix& each) {
    return starts_with(lowered, each.name);
  });
  const std::string_view rest = std::string_view(lowered).substr(prefix.name.size());
  for (const std::string_view noun : {"b", "bit", "bits", "byte", "bytes"}) {
    for (const std::string_view period : {"", "/s", "ps", "/sec"}) {
      if (starts_with(rest, noun) && rest.substr(noun.size()) == period)
        return DataSuffix{prefix, noun, period};
    }
  }
  return std::nullopt;
}

/// A lone b means bits and a lone B bytes, but only if the writer has been careful with letter
/// case. Sizes are so often miswritten as Kb for KB that a size in bits must spell the word out.
std::optional<bool> is_in_bytes(std::string_view written, const DataSuffix& suffix) {
  if (suffix.noun != "b") return starts_with(suffix.noun, "byte");
  const bool is_capital = written[suffix.prefix.name.size()] == 'B';
  const bool is_all_lower = written == lower_case(written);
  if (suffix.period.empty()) {
    if (is_capital || (is_all_lower && contains(written, "ib"))) return true;
    return std::nullopt;
  }
  if (is_capital) return std::isupper(written.back()) != 0 ? std::nullopt : std::optional(true);
  if (is_all_lower && suffix.prefix.scale > kKilo && suffix.period != "ps") return std::nullopt;
  return false;
}

[[noreturn]] void refuse_bits_or_bytes(std::string_view text, const Number& number,
                                       const Suffix& prefix, Unit unit) {
  std::string start(trim(trim(text).substr(0, trim(text).size() - number.suffix.size())));
  if (!prefix.name.empty())
    start += prefix.scale == kKilo ? 'k' : static_cast<char>(std::toupper(prefix.name[0]));
  if (prefix.name.size() == 2) start += 'i';
  const bool is_rate = unit == Unit::Rate;
  throw InputError(
      fmt::format("'{0}' could be bits or bytes; write {1}{2} for bits or {1}{3} for bytes{4}",
                  text, start, is_rate ? "b/s" : "bit", is_rate ? "B/s" : "B",
                  is_rate || prefix.name.size() != 1
                      ? ""
                      : fmt::format(", or {}{}iB for binary multiples of bytes",
                                    start.substr(0, start.size() - 1),
                                    static_cast<char>(std::toupper(prefix.name[0])))));
}

/// What one of the number's suffix is worth in the unit's base.
std::optional<long double> scale_of(std::string_view text, const Number& number, Unit unit,
                                    const UnitSpelling& spelling) {
  constexpr long double kBitsPerByte = 8;
  const std::optional<DataSuffix> data = split_data_suffix(number.suffix);
  if (data && unit == (data->period.empty() ? Unit::Size : Unit::Rate)) {
    const std::optional<bool> is_bytes = is_in_bytes(number.suffix, *data);
    if (!is_bytes) refuse_bits_or_bytes(text, number, data->prefix, unit);
    const long double bits = data->prefix.scale * (*is_bytes ? kBitsPerByte : 1);
    return unit == Unit::Rate ? bits : bits / kBitsPerByte;
  }
  for (const auto* suffixes : {&spelling.printed, &spelling.also_read}) {
    for (const Suffix& suffix : *suffixes) {
      if (lower_case(suffix.name) == lower_case(number.suffix)) return suffix.scale;
    }
  }
  for (const Suffix& prefix : kPrefixes) {
    if (unit == Unit::Rate && prefix.scale > 1 && prefix.name == lower_case(number.suffix))
      refuse_bits_or_bytes(text, number, prefix, unit);
  }
  return std::nullopt;
}

std::int64_t scale_number(std::string_view text, Unit unit, const UnitSpelling& spelling) {
  const Number number = split_number(text, spelling.example);
  if (number.value == 0 && number.suffix.empty()) return 0;
  const std::optional<long double> scale = scale_of(text, number, unit, spelling);
  if (!scale && unit != Unit::Count) {
    throw InputError(fmt::format("'{}' has {} unit; write it like {}", text,
                                 number.suffix.empty() ? "no" : "an unknown", spelling.example));
  }
  const long double value = number.value * scale.value_or(0);
  if (value > static_cast<long double>(kNever)) {
    throw InputError(fmt::format("'{}' is too large", text));
  }
  if (!scale || (*scale <= 1 && value != std::floor(value))) {
    throw InputError(
        fmt::format("'{}' is not a whole number; write it like {}", text, spelling.example));
  }
  return std::llround(value);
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
  if (unit == Unit::Rate) {
    std::string word = lower_case(trim(text));
    if (word == "hdr100" || word == "ndr200") word = "2x" + word.substr(0, 3);
    for (const Suffix& generation : kGenerations) {
      if (word == generation.name) return generation.scale;
      if (!contains(word, generation.name)) continue;
      for (const int lanes : {1, 2, 4, 8, 12}) {
        if (word == fmt::format("{}x{}", lanes, generation.name))
          return generation.scale * lanes / 4;
      }
    }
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
