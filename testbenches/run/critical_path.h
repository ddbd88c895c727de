#pragma once

#include <vector>

#include "traces/workload/workload.h"

namespace inflight {

/// When an operation ran. For communication, the start and cause are those of its last rank.
struct OperationRecord {
  static constexpr OperationId kNoCause{-1, -1};

  OperationId cause = kNoCause;  ///< The last to finish of all that it waited for.
  int last_rank = -1;            ///< Only for communication.
  Time reached = 0;              ///< By its own rank.
  Time start = 0;
  Time end = 0;
};

using History = std::vector<std::vector<OperationRecord>>;  ///< By rank and operation.

/// The chain of operations, each held back by the one before, that ends with the job.
struct CriticalPath {
  /// Neighbouring compute, or gaps, of one rank are one.
  struct Segment {
    Operation::Kind kind;  ///< Gap also for a rank that was made late.
    int rank;
    int index;  ///< Of communication, as in Operation.
    Time start;
    Time end;
  };

  std::vector<Segment> segments;  ///< With no time between them.
  Time compute = 0;
  Time gaps = 0;
  Time communication = 0;
  Time unsimulated = 0;  ///< The part of `communication` that kept its captured time.
};

/// `start` is the job's.
CriticalPath find_critical_path(const Workload& workload, const History& history, Time start);

}  // namespace inflight
