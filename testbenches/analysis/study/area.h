#pragma once

#include <string>
#include <vector>

#include "models/cost/chip_area.h"

namespace inflight {

class Scenario;

struct AreaEstimate {
  ChipArea chip;
  std::vector<std::string> warnings;
};

/// Fits the scenario, and estimates one of its switches without simulating. Throws InputError.
AreaEstimate estimate_area(Scenario& scenario);

}  // namespace inflight
