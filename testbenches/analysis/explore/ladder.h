#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/base/settings.h"

namespace inflight::explore {

/// The values that `size` tries for a setting, from the smallest up. A step is an index into them.
/// A search goes by the coarse steps first, and then by the fine ones between two of those.
struct Ladder {
  std::string key;
  Unit unit;
  std::vector<std::int64_t> values;
  std::vector<int> coarse = {};             ///< These steps include the first and the last.
  bool is_bounded = false;                  ///< By the user, and not by what the setting takes.
  std::vector<std::int64_t> ceilings = {};  ///< The coarse values over all that the setting takes.
  std::optional<int> given = {};            ///< The step of the command's own value.

  std::string label(int step) const { return format_quantity(values.at(step), unit); }
  int top() const { return static_cast<int>(values.size()) - 1; }
  /// Drops the steps above `most`, but for the first and those up to the command's own.
  void cut_above(std::int64_t most);
};

/// Reads KEY, KEY=LOW..HIGH or KEY=A,B,C. The first two have four coarse steps to a doubling, as in
/// 64, 80, 96, 112, 128, and the value in `settings`. Their fine steps are round values, each at
/// most 5% or 1 above the one before. A list or a power of two has none. Throws InputError.
Ladder parse_ladder(const std::string& text, const Settings& settings);

}  // namespace inflight::explore
