#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "traces/workload/workload.h"

namespace inflight {

/// When the ranks' timed operations end. Compute runs at its rank's speed, which may change
/// meanwhile.
class OperationTimers {
 public:
  explicit OperationTimers(std::size_t ranks) : ranks_(ranks) {}

  void add(OperationId step, Time now, Time duration, bool is_compute) {
    Rank& rank = ranks_[step.rank];
    const Time end = now + (is_compute ? scaled(duration, 1 / rank.speed) : duration);
    if (is_compute) rank.computing[step.operation] = end;
    due_.emplace(end, step.rank, step.operation);
  }

  void set_speed(int index, Time now, double speed) {
    Rank& rank = ranks_[index];
    for (auto& [operation, end] : rank.computing) {
      due_.erase({end, index, operation});
      end = now + scaled(end - now, rank.speed / speed);
      due_.emplace(end, index, operation);
    }
    rank.speed = speed;
  }

  Time next() const { return due_.empty() ? kNever : std::get<0>(*due_.begin()); }

  std::optional<OperationId> pop(Time now) {
    if (next() > now) return {};
    const auto [end, rank, operation] = due_.extract(due_.begin()).value();
    ranks_[rank].computing.erase(operation);
    return OperationId{rank, operation};
  }

 private:
  struct Rank {
    double speed = 1;
    std::map<int, Time> computing;
  };

  static Time scaled(Time time, double factor) {
    return factor == 1 ? time
                       : std::llround(std::min(static_cast<double>(time) * factor,
                                               static_cast<double>(kNever)));
  }

  std::vector<Rank> ranks_;
  std::set<std::tuple<Time, int, int>> due_;
};

}  // namespace inflight
