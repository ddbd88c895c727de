#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <stdexcept>
#include <vector>

#include "traces/workload/workload.h"

namespace inflight::testing {

using Network = std::function<Time(const Collective&)>;

inline Time as_captured(const Collective& collective) { return collective.captured.value_or(0); }

inline Network each_takes(Time time) {
  return [time](const Collective&) { return time; };
}

/// When the workload ends if a collective takes `network` once its last member is ready, and a
/// message no time. Naive on purpose: it sweeps the programs until none advances, so it needs
/// operations to follow only earlier ones.
inline Time evaluate(const Workload& workload, const Network& network) {
  using Kind = Operation::Kind;
  constexpr Time kUnknown = -1;
  struct Meeting {
    std::map<std::size_t, Time> arrivals;
    Time end = kUnknown;
  };
  std::vector<Meeting> collectives(workload.collectives.size());
  std::vector<Meeting> messages(workload.messages.size());
  std::vector<std::vector<Time>> ends;
  ends.reserve(workload.programs.size());
  for (const Program& program : workload.programs) ends.emplace_back(program.size(), kUnknown);

  const auto end_of = [&](std::size_t rank, const Operation& operation, Time ready) {
    if (!operation.communicates()) return ready + operation.duration;
    const bool is_collective = operation.kind == Kind::Collective;
    const Collective* collective = is_collective ? &workload.collectives[operation.index] : nullptr;
    Meeting& meeting = (is_collective ? collectives : messages)[operation.index];
    meeting.arrivals[rank] = ready;
    if (meeting.arrivals.size() ==
        (is_collective ? workload.groups[collective->group].ranks.size() : 2)) {
      for (const auto& arrival : meeting.arrivals) ready = std::max(ready, arrival.second);
      meeting.end = ready + (is_collective ? network(*collective) : 0);
    }
    return meeting.end;
  };

  Time last = 0;
  std::vector<std::size_t> first_open(workload.programs.size());
  for (bool advanced = true; advanced;) {
    advanced = false;
    for (std::size_t rank = 0; rank < ends.size(); ++rank) {
      std::vector<Time>& end = ends[rank];
      for (std::size_t position = first_open[rank]; position < end.size(); ++position) {
        if (end[position] != kUnknown) continue;
        const Operation& operation = workload.programs[rank][position];
        Time ready = 0;
        for (const int earlier : operation.after) {
          ready = ready == kUnknown || end[earlier] == kUnknown ? kUnknown
                                                                : std::max(ready, end[earlier]);
        }
        if (ready != kUnknown) end[position] = end_of(rank, operation, ready);
        advanced |= end[position] != kUnknown;
        last = std::max(last, end[position]);
      }
      while (first_open[rank] < end.size() && end[first_open[rank]] != kUnknown) ++first_open[rank];
    }
  }
  for (std::size_t rank = 0; rank < ends.size(); ++rank) {
    if (first_open[rank] < ends[rank].size()) throw std::runtime_error("the workload is stuck");
  }
  return last;
}

}  // namespace inflight::testing
