#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// One rank's calls in a group, or to or from one peer, in order.
struct CallList {
  const RankTrace* rank = nullptr;
  std::vector<const Call*> calls;

  int size() const { return static_cast<int>(calls.size()); }
};

/// Trims the lists where the ranks' captures show that they began or ended in mid-flight, so that
/// the k-th entries are one operation. `where` names the lists in messages: "group 'a'".
/// Throws InputError if the entries disagree, and StallError if a rank lacks one.
void align_calls(std::vector<CallList>& lists, const std::string& where,
                 AssumptionLog& assumptions);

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

/// Two ranks' recorders have overwritten different numbers of the messages from one to the other.
/// Counts the messages before the first that both still have, and returns the sender's count less
/// the receiver's.
int find_message_shift(const CallList& sends, const CallList& receives, AssumptionLog& assumptions);

}  // namespace inflight
