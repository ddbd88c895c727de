#pragma once

#include <string>

#include "testbenches/cli/json_output.h"
#include "testbenches/cli/run_totals.h"

// What a result says of lost packets and of an Ethernet switch's queues.

namespace inflight {

class Fabric;

json::array drops_json(const Drops& counts, const Fabric& fabric);
/// A line for each reason.
std::string drops_text(const Drops& drops);

/// The deepest first.
json::array queues_json(const Fabric& fabric);
/// The pauses, and the deepest queue.
std::string queues_text(const Fabric& fabric, std::int64_t pauses);

}  // namespace inflight
