#pragma once

#include "testbenches/analysis/study/study.h"

// A preset brings a kind of GPU with it, and a topology or a count of HCAs brings a number of GPUs
// in a node. Neither belongs in a comparison of fabrics. What the user has set is never changed.

namespace inflight::explore {

/// Gives all of a sweep's trials the same GPUs, and returns the settings that it had to hold. The
/// kind is that of the study's command if any trial has that, and otherwise the first trial's; the
/// number is the most that any has.
Assignment hold_gpus(std::vector<Trial>& trials, const Study& study, Experiment& experiment);

/// For a search over node.hcas: keeps each workload's GPUs as they are in the command as given.
Assignment hold_gpus_as_given(std::vector<Strings>& workloads, const Study& study,
                              Experiment& experiment);

}  // namespace inflight::explore
