#pragma once

#include <string>
#include <vector>

#include "testbenches/analysis/explore/sensitivity.h"
#include "testbenches/cli/json_output.h"

namespace inflight::explore {

json::object sensitivity_json(const std::vector<Swing>& swings, const SizingProblem& problem,
                              const Steps& best);
/// The answer's range, and the three settings that move it most.
std::string sensitivity_text(const std::vector<Swing>& swings, const SizingProblem& problem,
                             const Steps& best);

}  // namespace inflight::explore
