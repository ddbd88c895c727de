#pragma once

#include <utility>
#include <vector>

#include "testbenches/run/replayer.h"

namespace inflight {

/// What a job had finished when its run was stopped or failed. The rest could not have changed it.
struct FinishedWork {
  std::vector<Time> step_ends;  ///< Of the first steps, which every rank had finished.
  /// Each with its place among the workload's collectives, which its messages follow.
  std::vector<std::pair<std::size_t, CallRecord>> calls;
};

}  // namespace inflight
