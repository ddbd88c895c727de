#pragma once

#include "models/cost/chip_area.h"
#include "testbenches/cli/json_output.h"

namespace inflight {

/// The "area" field of a result.
json::object area_json(const ChipArea& chip);

}  // namespace inflight
