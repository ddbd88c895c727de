#pragma once

#include <deque>
#include <map>
#include <vector>

#include "models/kernel/job_clock.h"
#include "testbenches/run/critical_path.h"
#include "testbenches/run/operation_timers.h"
#include "testbenches/run/time_split.h"
#include "traces/workload/workload.h"

namespace inflight {

/// Runs the ranks' graphs: their dependencies, compute and gaps. Its owner does the communication.
class ProgramRunner {
 public:
  class Owner {
   public:
    /// Nothing in the graph holds this communication back any more.
    virtual void on_ready(OperationId id) = 0;
    /// The time given to delay() has passed.
    virtual void on_delay_over(OperationId id) = 0;
    /// The last operation of all has finished.
    virtual void on_done() = 0;

   protected:
    ~Owner() = default;
  };

  /// `starts` has a time for each rank.
  ProgramRunner(const Workload& workload, const std::vector<Time>& starts, JobClock& clock,
                Owner& owner);

  const Operation& operation(OperationId id) const {
    return workload_.programs[id.rank][id.operation];
  }
  bool is_ready(OperationId id) const { return ranks_[id.rank].blockers[id.operation] == 0; }
  std::size_t left(int rank) const { return ranks_[rank].left; }

  bool awaits_timer() const { return timer_.is_set(); }

  void delay(OperationId id, Time time);
  /// Call start_ready() after this, and after any change that may have moved a timer.
  void finish(OperationId id);
  void start_ready();
  void set_speed(int rank, double speed) { timers_.set_speed(rank, clock_.now(), speed); }

  TimeSplitter& splitter(int rank) { return ranks_[rank].splitter; }
  OperationRecord& record(OperationId id) { return history_[id.rank][id.operation]; }
  const History& history() const { return history_; }
  /// Of the last operation to finish.
  Time end() const { return end_; }

 private:
  struct Rank {
    std::vector<int> blockers;         ///< For each operation, how many it still waits for.
    std::vector<int> first_successor;  ///< Into `successors`, for each operation and one more.
    std::vector<int> successors;
    std::vector<std::pair<int, std::size_t>> triggers;  ///< Each with its source, sorted.
    std::map<int, std::deque<int>> units;  ///< By unit: the running compute, then those that wait.
    std::size_t left = 0;
    TimeSplitter splitter;
  };

  void prepare_rank(int index, Time start);
  void release(OperationId id, OperationId cause);
  void start(OperationId id);
  void on_timer();

  const Workload& workload_;
  JobClock& clock_;
  Owner& owner_;
  std::vector<Rank> ranks_;
  History history_;
  OperationTimers timers_;
  std::multimap<Time, OperationId> first_operations_;

  std::vector<int> triggers_needed_;
  std::deque<OperationId> ready_;
  std::size_t left_ = 0;
  Time end_ = 0;
  JobClock::Alarm timer_{clock_, [this] { on_timer(); }};
};

}  // namespace inflight
