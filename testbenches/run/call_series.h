#pragma once

#include "testbenches/run/critical_path.h"

namespace inflight {

/// One collective, called several times as nccl-tests does: warm-up calls, a barrier, and then the
/// timed calls, which each rank queues back to back.
struct CallSeries {
  int warm_ups = 0;
  int timed = 1;
  /// The timed calls that the figure is for. Those that are not simulated keep the others' pace.
  int iterations = 1;

  /// As few calls as give nearly the figure of nccl-tests' defaults. `size` is the whole buffer.
  static CallSeries shortest_for(CollectiveKind kind, Bytes size, int ranks, int nodes);

  int calls() const { return warm_ups + timed; }
  Workload workload(const Collective& collective, int ranks) const;
  /// Each rank's time for a call, averaged over the ranks. `history` is of a replay of workload()
  /// that began at `start`.
  Time time_of_a_call(const History& history, Time start) const;
};

}  // namespace inflight
