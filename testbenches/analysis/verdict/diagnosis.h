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
  std::string key = {};  ///< This and the next are empty where no setting helps.
  std::string value = {};
};

struct Finding {
  std::string kind;
  std::string place;
  double share = 0;  ///< Of the time, how much it accounts for.
  std::string text;
  Advice advice;
  std::vector<std::string> evidence = {};
};

/// What the driver of a run knows.
struct Activity {
  Time communicating = 0;  ///< By any rank.
  Time of_one_rank = 0;    ///< The most that one spent so.
  double offered_load = 1;
  std::vector<Finding> on_gpus = {};      ///< Candidates beside the fabric's.
  std::vector<Finding> of_the_step = {};  ///< Which go before all that limits communication.
};

/// `options` are those that each of `results` ran with.
Activity activity_of(const std::vector<ReplayResult>& results,
                     const std::vector<ReplayOptions>& options);

/// The first finding is the verdict.
std::vector<Finding> diagnose(const FabricPlan& plan, const Statistics& statistics,
                              const Activity& activity);

}  // namespace inflight
