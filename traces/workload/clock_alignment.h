#pragma once

#include <map>
#include <vector>

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// The lower median of `values`, which must not be empty. It reorders them.
Time median(std::vector<Time>& values);

/// Finds when each rank started. Hosts' clocks can differ by seconds, so it trusts only that the
/// members of a collective finish it together.
class ClockAlignment {
 public:
  explicit ClockAlignment(int ranks) : differences_(ranks) {}

  /// Notes that two ranks' calls are the same operation.
  void add(int rank, const Call& call, int other_rank, const Call& other_call);

  /// Each rank's start. The earliest is zero.
  std::vector<Time> starts(AssumptionLog& assumptions);

 private:
  /// By rank and other rank: how much later the other seems to have started.
  std::vector<std::map<int, std::vector<Time>>> differences_;
};

}  // namespace inflight
