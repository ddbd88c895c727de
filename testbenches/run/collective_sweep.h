#pragma once

#include <optional>

#include "testbenches/run/benchmarks.h"
#include "testbenches/run/replayer.h"

namespace inflight {

struct TimedCollective {
  SweepRow row;
  Workload workload;
  ReplayResult replay;
};

/// Times `collective`, whose size and group are left to it, over all GPUs of a fresh simulation.
/// They start it together at `options.start`, on a fabric that has only the `background`, but for
/// skew and stragglers, which count in its time.
TimedCollective time_collective(Simulation& simulation, Collective collective, Bytes size,
                                ReplayOptions options,
                                const std::optional<TrafficOptions>& background = {});

}  // namespace inflight
