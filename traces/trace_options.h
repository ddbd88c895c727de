#pragma once

#include <functional>
#include <optional>
#include <string>

#include "models/base/data_type.h"

namespace inflight {

/// A range that includes both its ends.
struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;

  bool holds(std::int64_t value) const { return first <= value && value <= last; }
};

/// What the user says of a trace. An option that the trace's format does not use is refused.
struct TraceOptions {
  /// One rank's capture stands for this many ranks. For a format that describes all ranks at once
  /// and does not say how many there are, their number.
  std::optional<int> mirror;
  /// Called now and then with the share of the input read, from 0 to 1.
  std::function<void(double)> on_progress;

  std::optional<std::string> format = {};  ///< In place of what the content suggests.
  std::optional<Range> steps = {};         ///< By the numbers that the trace gives them.
  /// Which of each rank's calls to keep, counted from 1. It is applied after reading.
  std::optional<Range> calls = {};
  std::optional<std::string> groups = {};  ///< A JSON file: each group's name, and its ranks.
  std::optional<DataType> type = {};       ///< Of calls whose type is not recorded.
  std::optional<double> size_scale = {};   ///< For a writer that recorded elements as bytes.
  std::optional<Time> time_unit = {};      ///< Of times whose unit the format leaves open.
};

}  // namespace inflight
