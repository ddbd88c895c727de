#pragma once

#include <string>
#include <vector>

#include "testbenches/run/replayer.h"

// What limited a run. docs/why.md has the rules.

namespace inflight {

class Statistics;
struct FabricPlan;

struct Advice {
  std::string text;
  std::string key = {};  ///< The setting to change. Empty if no setting helps.
  std::string value = {};
};

struct Finding {
  std::string kind;
  std::string place;
  double share = 0;  ///< The share of the time that it accounts for.
  std::string text;
  Advice advice;
  std::vector<std::string> evidence = {};
};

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

/// The first finding is the verdict.
std::vector<Finding> diagnose(const FabricPlan& plan, const Statistics& statistics,
                              const Activity& activity);

}  // namespace inflight
