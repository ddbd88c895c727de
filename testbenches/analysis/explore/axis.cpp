#include "testbenches/analysis/explore/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/analysis/explore/command_words.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kMaxPoints = 100000;

/// How a key's numbers are written.
struct Notation {
  std::optional<Unit> unit;                  ///< None for a plain number.
  bool is_message_size = false;              ///< After a flag, a bare K, M or G is binary.
  const Settings::Entry* setting = nullptr;  ///< It may have spellings of its own.

  double read(const std::string& written) const {
    const std::string text = setting == nullptr ? written : setting->plain(written);
    if (!unit) return parse_ratio(text);
    return static_cast<double>(is_message_size ? parse_message_size(text)
                                               : parse_quantity(text, *unit));
  }
  std::string write(double value) const {
    return unit ? format_quantity(std::llround(value), *unit) : fmt::format("{:.12g}", value);
  }
  bool reads(const std::string& text) const {
    try {
      read(text);
      return true;
    } catch (const InputError&) {
      return false;
    }
  }
};

/// LOW, HIGH and perhaps STEP; or just the item, if it is no range.
Strings parts_of(const std::string& item) {
  const std::size_t dots = item.find("..");
  if (dots == std::string::npos) return {item};
  std::size_t plus = item.rfind('+');
  if (plus != std::string::npos && (plus < dots || lower_case(item)[plus - 1] == 'e'))
    plus = std::string::npos;
  Strings parts{item.substr(0, dots), item.substr(dots + 2, plus - dots - 2)};
  if (plus != std::string::npos) parts.push_back(item.substr(plus + 1));
  return parts;
}

/// Flags declare no unit, so it is the first that reads every value.
std::optional<Notation> notation_of_flag(const std::string& key, const Strings& items) {
  // These take a range as one value.
  if (key == "steps" || key == "calls") return {};
  if (key == "window" && !Notation{Unit::Size, true}.reads(parts_of(items.front()).back()))
    return {};
  for (const Notation& notation :
       {Notation{}, Notation{Unit::Size, true}, Notation{Unit::Duration}}) {
    const auto reads = [&](const std::string& item) {
      return all_of(parts_of(item), [&](const std::string& part) { return notation.reads(part); });
    };
    if (all_of(items, reads)) return notation;
  }
  return {};
}

std::optional<Notation> notation_of(const Settings::Entry& entry) {
  if (!entry.unit && !entry.is_ratio) return {};
  return Notation{entry.unit, false, &entry};
}

void add_range(const Strings& parts, const Notation& notation, Axis& axis) {
  const double low = notation.read(parts[0]);
  const double high = notation.read(parts[1]);
  const bool doubles = parts.size() == 2;
  const double step = doubles ? 0 : notation.read(parts[2]);
  if (low > high) throw InputError("the range runs downwards; write LOW..HIGH");
  if (doubles && low <= 0)
    throw InputError("0 cannot be doubled; write 0,LOW..HIGH or LOW..HIGH+STEP");
  if (!doubles && step <= 0) throw InputError("the step must be above 0");
  constexpr double kRounding = 1e-12;
  const auto add = [&](double value) {
    axis.labels.push_back(notation.write(value));
    axis.values.emplace_back(notation.read(axis.labels.back()));
  };
  for (int index = 0; axis.labels.size() <= kMaxPoints; ++index) {
    const double value = doubles ? std::ldexp(low, index) : low + index * step;
    if (value >= high - std::abs(high) * kRounding) return add(high);
    add(value);
  }
  throw InputError(fmt::format("that is over {} values; take a larger step", kMaxPoints));
}

void require_distinct(const Axis& axis) {
  Strings seen;
  for (std::size_t index = 0; index < axis.labels.size(); ++index) {
    const std::optional<double>& value = axis.values[index];
    seen.push_back(value ? fmt::format("{}", *value) : axis.labels[index]);
  }
  Strings sorted = seen;
  std::sort(sorted.begin(), sorted.end());
  const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
  if (twice == sorted.end()) return;
  throw InputError(
      fmt::format("{} is there twice; give each value once",
                  axis.labels[std::find(seen.begin(), seen.end(), *twice) - seen.begin()]));
}

}  // namespace

Axis parse_axis(const std::string& text, const Settings& settings) {
  const std::size_t equals = text.find('=');
  const std::string list = equals == std::string::npos ? "" : text.substr(equals + 1);
  const Strings items = split(list, list.find(';') == std::string::npos ? "," : ";");
  Axis axis;
  axis.key = trim(text.substr(0, equals));
  axis.key.erase(0, axis.key.find_first_not_of('-'));
  if (items.empty() || axis.key.empty()) throw InputError("write KEY=A,B,C or KEY=LOW..HIGH");

  std::optional<Notation> notation;
  if (is_flag(axis.key)) {
    notation = notation_of_flag(axis.key, items);
  } else {
    const Settings::Entry& entry = settings.entry(axis.key);
    axis.key = entry.spec.key;
    notation = notation_of(entry);
  }
  if (notation) axis.unit = notation->unit;
  for (const std::string& item : items) {
    if (!notation || lower_case(item) == "auto") {
      axis.labels.push_back(item);
      axis.values.emplace_back();
    } else if (const Strings parts = parts_of(item); parts.size() > 1) {
      add_range(parts, *notation, axis);
    } else {
      axis.labels.push_back(item);
      axis.values.emplace_back(notation->read(item));
    }
  }
  require_distinct(axis);
  return axis;
}

std::vector<std::vector<int>> cross(const std::vector<Axis>& axes) {
  std::vector<std::vector<int>> places{{}};
  for (const Axis& axis : axes) {
    if (places.size() * axis.labels.size() > kMaxPoints) {
      throw InputError(fmt::format(
          "--vary: that is over {} points; take fewer values, or let 'inflight size' search",
          kMaxPoints));
    }
    std::vector<std::vector<int>> longer;
    for (const std::vector<int>& place : places) {
      for (std::size_t index = 0; index < axis.labels.size(); ++index)
        longer.emplace_back(place).push_back(static_cast<int>(index));
    }
    places = std::move(longer);
  }
  return places;
}

}  // namespace inflight::explore
