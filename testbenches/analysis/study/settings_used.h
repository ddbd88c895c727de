#pragma once

#include <vector>

#include "testbenches/analysis/explore/command_words.h"
#include "testbenches/analysis/explore/json_reading.h"

namespace inflight::explore {

/// The settings that a point's runs came to, and the algorithms and protocols that the tuner chose.
/// `results` has one for each workload. Left out are the `varied` keys, and the GPUs' settings if
/// the command has no GPUs.
Assignment settings_used(const std::vector<json::object>& results, const Strings& varied);

}  // namespace inflight::explore
