#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/base/settings.h"

namespace inflight::explore {

/// The values that `size` tries for a setting, from the smallest up.
struct Ladder {
  std::string key;
  Unit unit;
  std::vector<std::int64_t> values;
  bool is_bounded = false;                  ///< By the user, and not by what the setting takes.
  std::vector<std::int64_t> ceilings = {};  ///< The steps over all that the setting takes.
  std::optional<int> given = {};            ///< The step of the command's own value.

  std::string label(int step) const { return format_quantity(values.at(step), unit); }
  int top() const { return static_cast<int>(values.size()) - 1; }
};

/// Reads KEY, KEY=LOW..HIGH or KEY=A,B,C. The first two have four steps to a doubling, as in 64,
/// 80, 96, 112, 128, and the value in `settings`. Throws InputError.
Ladder parse_ladder(const std::string& text, const Settings& settings);

}  // namespace inflight::explore
