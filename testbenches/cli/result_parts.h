#pragma once

#include <string>

#include "models/fabric/fabric_statistics.h"
#include "models/stats/latency_histogram.h"
#include "testbenches/cli/json_output.h"

// The parts of a result that do not depend on the command, as JSON and for reading.

namespace inflight {

class Cosimulation;

/// This process's CPU time and peak memory so far.
json::object host_json();

json::object cosim_json(const Cosimulation& cosimulation);
/// Empty without RTL.
std::string cosim_text(const Cosimulation& cosimulation);

json::object latency_json(const LatencyHistogram& latencies);
std::string latency_text(const LatencyHistogram& latencies);

json::array counters_json(const Counters& counters);
/// A line for each instance that has counted anything.
std::string counters_text(const Counters& counters);

}  // namespace inflight
