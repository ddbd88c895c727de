#pragma once

#include "testbenches/analysis/explore/launcher.h"
#include "testbenches/analysis/verdict/verdict.h"

namespace inflight::explore {

/// Runs `command` again with each piece of the verdict's advice, side by side, and ranks the
/// findings by the time that they saved on `result`. One that has no setting to try keeps its
/// place. After an interrupt, the advice that was not tried says so.
Verdict confirmed(Verdict verdict, const Strings& command, const json::object& result,
                  const LaunchOptions& options);

}  // namespace inflight::explore
