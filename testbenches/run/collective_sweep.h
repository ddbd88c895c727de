#pragma once

#include <optional>

#include "testbenches/run/replayer.h"
#include "testbenches/run/traffic.h"

namespace inflight {

/// One size of a sweep, in nccl-tests' terms.
struct SweepRow {
  /// The whole buffer: an all-gather's output, a reduce-scatter's or an all-to-all's input. It is
  /// the size asked for, rounded down to whole elements in equal shares.
  Bytes bytes = 0;
  std::int64_t count = 0;  ///< Elements, of one share where there are shares.
  Time time = 0;
  double algorithm_gbytes = 0;  ///< 10^9 bytes a second.
  double bus_gbytes = 0;
  CallRecord record;
  Time end = 0;  ///< Of its run, with the background's lead.
  Bytes nvlink_bytes = 0;
  std::int64_t background_flows = 0;
  double background_gbits = 0;  ///< The mean of those flows.
  PayloadScore background_payload;
};

struct TimedCollective {
  SweepRow row;
  Workload workload;
  ReplayResult replay;
};

/// Times `collective`, whose size and group are left to it, over all GPUs of a fresh simulation.
/// They start it together on a fabric that has only the `background`, but for skew and stragglers,
/// which count in its time.
TimedCollective time_collective(Simulation& simulation, Collective collective, Bytes size,
                                ReplayOptions options,
                                const std::optional<TrafficOptions>& background = {});

}  // namespace inflight
