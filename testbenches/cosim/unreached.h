#pragma once

#include <string>
#include <vector>

#include "testbenches/cosim/tally.h"

namespace inflight {

/// For --require-compared: why a run with these selections and tallies fails, or nothing. Each
/// selection of RTL must name an instance that compared something.
std::string why_too_little_was_compared(const std::vector<std::string>& selections,
                                        const std::vector<Tally>& tallies);

}  // namespace inflight
