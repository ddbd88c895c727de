#include "traces/workload/clock_alignment.h"

#include <algorithm>

namespace inflight {

Time median(std::vector<Time>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

void ClockAlignment::add(int rank, const Call& call, int other_rank, const Call& other_call) {
  if (rank == other_rank || !call.measured || !other_call.measured) return;
  differences_[rank][other_rank].push_back(call.end - other_call.end);
  differences_[other_rank][rank].push_back(other_call.end - call.end);
}

std::vector<Time> ClockAlignment::starts(AssumptionLog& assumptions) {
  std::vector<Time> starts(differences_.size());
  std::vector<bool> placed(differences_.size());
  const bool has_times = std::any_of(differences_.begin(), differences_.end(),
                                     [](const auto& each) { return !each.empty(); });
  for (int anchor = 0; anchor < static_cast<int>(differences_.size()); ++anchor) {
    if (placed[anchor]) continue;
    if (anchor > 0 && has_times) {
      assumptions.note("a set of ranks that shares no call with rank 0 starts at time zero");
    }
    placed[anchor] = true;
    std::vector<int> connected{anchor};
    Time earliest = 0;
    for (std::size_t next = 0; next < connected.size(); ++next) {
      const int rank = connected[next];
      for (auto& [other, differences] : differences_[rank]) {
        if (placed[other]) continue;
        placed[other] = true;
        connected.push_back(other);
        starts[other] = std::clamp(starts[rank] + median(differences), -kNever, kNever);
        earliest = std::min(earliest, starts[other]);
      }
    }
    for (const int rank : connected) starts[rank] -= earliest;
  }
  return starts;
}

}  // namespace inflight
