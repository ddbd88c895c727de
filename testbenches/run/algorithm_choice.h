#pragma once

#include "testbenches/run/collective_plan.h"

namespace inflight {

/// Gives one of the plan's calls its algorithm, tuning and kind of tree, and the reason if it is
/// not the algorithm `wanted`. Until `trees_are_granted`, it expects to get any tree that it needs.
void choose_algorithm(CollectivePlan& plan, PlannedCall& planned, const std::string& wanted,
                      bool trees_are_granted);

}  // namespace inflight
