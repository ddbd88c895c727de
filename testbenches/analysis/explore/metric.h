#pragma once

#include <optional>
#include <string>

#include "testbenches/analysis/explore/json_reading.h"

namespace inflight::explore {

/// What runs are compared by. Each is a time, so less is better.
enum class Metric { Transfer, Exposed, Step, P99 };

/// Throws InputError.
Metric parse_metric(const std::string& name);
std::string name_of(Metric metric);

struct Reading {
  double ns;
  std::string label;  ///< What the metric means for that command.
};

/// The rate that a command's own table shows.
struct Rate {
  const char* field;
  const char* heading;
  double value = 0;
};

/// None unless the result has just one.
std::optional<Rate> read_rate(const json::object& result);

/// The finding about its communication. One about compute or a straggler may rank above it.
const json::value& limit_of_transfer(const json::object& result);

/// Throws InputError if the result does not have it.
Reading read_metric(Metric metric, const json::object& result);

}  // namespace inflight::explore
