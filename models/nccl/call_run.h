#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <list>

#include "models/nccl/running_call.h"
#include "models/nccl/strand.h"
#include "models/nccl/timer_queue.h"
#include "models/nccl/tree_port.h"
#include "models/nccl/worker_run.h"

namespace inflight {

/// The kernels of one call on all its members, and the pipes between them.
///
/// A kernel has a thread block for each channel, and ends with its last step. Its last slices may
/// still be on their way then, so the run lasts until every slot has come back.
class CallRun final : public RunningCall,
                      public std::enable_shared_from_this<CallRun>,
                      private PipeHost {
 public:
  CallRun(Communicator& communicator, const ScheduledCall& scheduled);
  ~CallRun() override { scheduler_.cancel(timer_); }

  void start(int member, CallInput input, std::function<void()> on_finish) override;
  double progress() const override;
  std::optional<std::vector<Strand*>> strands(Time quiet_since) override;
  CallData finish() override;

 private:
  friend class WorkerRun;

  struct Block {
    explicit Block(Scheduler& scheduler) : memory_port(scheduler) {}

    SharedResource memory_port;
    std::vector<Worker> later;     ///< The workers of the batches to come, the next one last.
    std::list<WorkerRun> workers;  ///< Those that have started, and may still be needed.
    int running = 0;
  };

  struct Kernel {
    std::vector<std::unique_ptr<Block>> blocks;  ///< By channel; null if it has no worker.
    std::optional<TreePort> tree;
    std::int64_t unfinished = 0;  ///< Counts workers, and operations on the tree.
    std::int64_t slots_out = 0;   ///< Slices sent whose slots have not come back.
    double fill = 0;              ///< That of its fullest pipe, as its workers left it.
    bool has_ended = false;
    std::function<void()> on_finish;
  };

  struct OpenPipe {
    Pipe* pipe = nullptr;
    std::unique_ptr<Pipe> owned;  ///< Null for a tree's.
    int closed_ends = 0;
  };

  struct Timer {
    const WorkerRun* worker;  ///< If the action is about one, so that it can be prefetched.
    std::function<void()> action;
  };

  Time now() const override { return scheduler_.now(); }
  void after(Time delay, std::function<void()> action) override;
  void count_unacknowledged(int member, int step) override;
  Time time_in_proxy(int member, Time work) override;
  GpuUse& use_of(int member) override { return data_.uses[member]; }
  void set_timer(Time at, Timer timer);
  void on_timer();

  /// For the mistakes that a user's own algorithm can make.
  void require(bool holds, const char* otherwise) const;
  Pipe& pipe(const WorkerRun& worker, const Peer& peer, bool sends);
  void close_pipe(const WorkerRun& worker, const Peer& peer, bool sends);
  /// Returns the first of the workers that it has opened.
  std::list<WorkerRun>::iterator open_next_batch(int member, Block& block);
  /// Null if the worker's rounds are not to be left out.
  Strand* strand_for(WorkerRun& worker, const Worker& steps, const Peer& peer, bool sends,
                     bool receives_from_fabric);
  void on_worker_done(const WorkerRun& worker, double fill);
  void on_slot_back(int member);
  void end_kernel(int member);
  void leave_if_drained();

  Communicator& communicator_;
  Gpus& gpus_;
  const ScheduledCall& scheduled_;
  const CollectiveCall& call_;
  const GroupLayout& layout_;
  const GpuConfig& config_;
  Scheduler& scheduler_;
  std::uint32_t id_;
  bool has_payload_;
  bool uses_nvlink_;
  bool reads_from_senders_;  ///< On Ampere, Simple leaves a slice in its sender's memory.
  bool is_finished_ = false;
  std::vector<Kernel> kernels_;
  boost::unordered_flat_map<Communicator::ConnectionKey, OpenPipe> pipes_;
  CallData data_;
  std::int64_t members_started_ = 0;
  std::int64_t members_drained_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t steps_done_ = 0;  ///< With those that were left out.
  std::int64_t steps_left_out_ = 0;
  Time last_step_ = 0;
  PaceWatcher* watcher_;
  bool uses_trees_;
  std::map<std::tuple<int, int, int>, Strand> strands_;
  std::int64_t loose_workers_ = 0;  ///< Those that are open, not done, and in no strand.
  Step step_;                       ///< The step that a worker described last.
  TimerQueue<Timer> timers_;
  MemberEvent<CallRun, &CallRun::on_timer> timer_{*this};
};

}  // namespace inflight
