#pragma once

#include "testbenches/run/benchmarks.h"

namespace inflight {

class Simulation;

struct TimedPerftest {
  PerftestRow row;
  Time end = 0;
  PayloadScore payload = {};
};

/// Runs the test at one size, on a fresh simulation.
TimedPerftest run_perftest(Simulation& simulation, const PerftestOptions& options, Bytes size);

}  // namespace inflight
