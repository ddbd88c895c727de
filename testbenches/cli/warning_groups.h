#pragma once

#include <string>
#include <vector>

#include "testbenches/run/replayer.h"

// One warning for each cause. Texts have the same cause if they differ only in words with a digit,
// which are the counts and the names of ranks, ports and switches.

namespace inflight {

/// The first of each cause, with the count of the others.
std::vector<std::string> one_for_each_cause(const std::vector<std::string>& warnings);

/// Of the calls that did not run as they were asked to.
std::vector<std::string> fallback_warnings(const std::vector<CallRecord>& records);

}  // namespace inflight
