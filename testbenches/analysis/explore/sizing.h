#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/explore/sizer.h"

namespace inflight::explore {

struct SizingOptions {
  Assignment as_given;  ///< The keys' values in the command.
  std::function<void(const std::string&)> say;
};

struct Sizing {
  std::unique_ptr<Sizer> sizer;
  std::optional<Steps> best;  ///< None if the target cannot be met.
  std::vector<std::string> warnings;
};

/// Throws Error if there is no reference to compare the points with.
Sizing find_sizes(Experiment& experiment, SizingProblem problem, const SizingOptions& options);

}  // namespace inflight::explore
