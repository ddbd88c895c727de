#pragma once

#include <array>
#include <vector>

#include "testbenches/analysis/explore/json_reading.h"
#include "testbenches/output/html/result_folder.h"

namespace inflight::html {

/// Two sweeps or searches over the same keys, A and B, set against each other.
struct MatchedPoints {
  /// - `vary`: the keys in A's order, with the values of both.
  /// - `places`: for each study, each point's index into each of those.
  /// - `pairs`: the points `a` and `b` that have the same values, and the `finding` about B.
  /// - `unlike`: each other `key` that differs in some `pairs`, with its values in `a` and `b`.
  json::object fields;
  /// The results whose settings were compared, which the folders own. They are those of the pairs,
  /// or if no pair ran, those of each study's first point that did.
  std::vector<std::array<const json::value*, 2>> runs;
};

/// Throws InputError if a file lacks what inflight writes.
MatchedPoints match_points(const ResultFolder& first, const ResultFolder& second);

/// Of a run's result or of a point.
bool depends_on_seed(const json::value& result);

}  // namespace inflight::html
