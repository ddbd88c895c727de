#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/base/settings.h"

namespace inflight::explore {

/// A setting or a flag, and the values that it is to take.
struct Axis {
  std::string key;
  std::vector<std::string> labels;            ///< As they are given to the command.
  std::vector<std::optional<double>> values;  ///< In base units, where they are numbers.
  std::optional<Unit> unit = {};              ///< None for plain numbers and for text.
};

/// Reads KEY=A,B,C, or KEY=A;B;C for values with commas. Each may be a range: LOW..HIGH doubles,
/// and LOW..HIGH+STEP adds. Throws InputError.
Axis parse_axis(const std::string& text, const Settings& settings);

/// Every combination, as an index into each axis. The last axis changes fastest.
std::vector<std::vector<int>> cross(const std::vector<Axis>& axes);

}  // namespace inflight::explore
