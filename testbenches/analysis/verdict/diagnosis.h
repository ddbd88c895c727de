#pragma once

#include <string>
#include <vector>

#include "testbenches/analysis/verdict/verdict.h"
#include "testbenches/run/replayer.h"

namespace inflight {

class Statistics;
struct FabricPlan;

/// What the driver of a run knows.
struct Activity {
  Time communicating = 0;  ///< How long at least one rank was communicating.
  Time of_one_rank = 0;    ///< The longest that a single rank spent communicating.
  double offered_load = 1;
  std::vector<Finding> on_gpus = {};      ///< Ranked together with the fabric's findings.
  std::vector<Finding> of_the_step = {};  ///< Listed before any finding on communication.
};

/// `options` are those that each of `results` ran with.
Activity activity_of(const std::vector<ReplayResult>& results,
                     const std::vector<ReplayOptions>& options);
/// Throws InputError unless the run finished.
Activity activity_of(const Result& result);

/// The first finding is the verdict.
std::vector<Finding> diagnose(const FabricPlan& plan, const Statistics& statistics,
                              const Activity& activity);

}  // namespace inflight
