#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/explore/sizer.h"
#include "testbenches/analysis/explore/trace_window.h"

namespace inflight::explore {

struct SizingOptions {
  Assignment as_given;  ///< The keys' values in the command.
  bool uses_windows = true;
  std::function<void(const std::string&)> say;
};

struct Sizing {
  std::unique_ptr<Sizer> whole;
  std::optional<Steps> best;                        ///< None if the target cannot be met.
  std::vector<std::optional<TraceWindow>> windows;  ///< For each workload.
  /// The search on the windows, if it came to the same answer, and so can stand for the whole.
  std::unique_ptr<Sizer> window_search;
  std::vector<std::string> warnings;
};

/// Throws Error if there is no reference to compare the points with.
Sizing find_sizes(Experiment& experiment, SizingProblem problem, const SizingOptions& options);

}  // namespace inflight::explore
