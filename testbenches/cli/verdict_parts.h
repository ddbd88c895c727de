#pragma once

#include "testbenches/cli/session.h"

namespace inflight {

/// Adds `bottleneck` to the fields, and returns the same for reading.
std::string add_verdict(const Fabric& fabric, Outcome& outcome);

}  // namespace inflight
