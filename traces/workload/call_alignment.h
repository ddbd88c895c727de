#pragma once

#include <string>
#include <vector>

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// One rank's calls in a group, or to or from one peer, in order.
struct CallList {
  const RankTrace* rank = nullptr;
  std::vector<const Call*> calls;
};

/// Trims the lists where the ranks' captures show that they began or ended in mid-flight, so that
/// the k-th entries are one operation. `where` names the lists in messages: "group 'a'".
/// Throws InputError if the entries disagree, and StallError if a rank lacks one.
void align_calls(std::vector<CallList>& lists, const std::string& where,
                 AssumptionLog& assumptions);

}  // namespace inflight
