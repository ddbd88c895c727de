#pragma once

#include <optional>
#include <string>
#include <vector>

#include "traces/formats/pytorch/call_maker.h"

namespace inflight::pytorch {

/// A call or a wait, in a format that gives their order and no times.
struct HostAction {
  CallRecord record;  ///< Named "wait" for a wait.
  /// What a wait knows its call by. A wait without one is for all calls.
  std::optional<std::string> request;
  std::optional<Time> duration;
  bool joins_previous = false;  ///< As in Call, like `is_unfinished`.
  bool is_unfinished = false;
};

/// Gives the rank its calls, and a program in which each follows those that were waited for.
void build_untimed_program(const std::vector<HostAction>& actions, CallMaker& maker,
                           RankTrace& rank, AssumptionLog& assumptions);

}  // namespace inflight::pytorch
