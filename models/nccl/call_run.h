#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "models/nccl/communicator.h"
#include "models/nccl/network_pipe.h"
#include "models/nccl/timer_queue.h"
#include "models/nccl/tree_port.h"

namespace inflight {

/// The kernels of one call on all its members.
///
/// A channel is a thread block. It does one step at a time, of whichever of its workers has its
/// slices and room for the result. A step takes its loads and stores at the block's rate, or longer
/// if NVLink is busy, and then the protocol's barrier. A worker with few warps and many operands
/// may go on adding after that, while the block serves the others.
class CallRun final : public std::enable_shared_from_this<CallRun>, private PipeHost {
 public:
  CallRun(Communicator& communicator, const ScheduledCall& scheduled);
  ~CallRun() { scheduler_.cancel(timer_); }

  void start(int member, std::vector<std::byte> input, std::function<void()> on_finish);
  double progress() const;
  CallData take_data() { return std::move(data_); }

 private:
  struct Task;

  struct alignas(32) Block {
    bool is_busy = false;
    Time idle_since = 0;
    Task* first_ready = nullptr;
    Task* last_ready = nullptr;
  };

  struct End {
    Peer peer;
    Pipe* pipe;
  };
  using Ends = boost::container::small_vector<End, 1>;

  /// A worker, and the step that it has come to.
  struct alignas(64) Task : PipeUser {
    Task(int its_member, Worker its_worker, Block& its_block)
        : member(its_member), block(&its_block), worker(std::move(its_worker)) {}

    bool is_waiting = false;  ///< For a pipe.
    // These three, `bytes` and `request` describe the current step.
    bool has_input = false;
    bool has_output = false;
    bool synchronises = false;
    int member;
    Block* block;
    Ends sources;
    Ends targets;
    Time waiting_since = 0;
    Task* next_ready = nullptr;
    Bytes bytes = 0;
    Step::Request request;
    std::int64_t next = 0;
    Worker worker;
  };

  struct Kernel {
    std::vector<Block> blocks;
    std::deque<Task> tasks;
    std::optional<TreePort> tree;
    std::int64_t unfinished = 0;  ///< Counts tasks, and slices not yet acknowledged.
    std::function<void()> on_finish;
  };

  struct Timer {
    const Pipe* pipe;  ///< This and the next, if any: what the action is about.
    const Task* task;
    std::function<void()> action;
  };

  Time now() const override { return scheduler_.now(); }
  void after(Time delay, std::function<void()> action) override;
  void after_on(const Pipe& pipe, const PipeUser* user, Time delay,
                std::function<void()> action) override;
  void count_unacknowledged(int member, int step) override;
  Time time_to_scan(int member, Bytes bytes) override;
  void set_timer(Time delay, Timer timer);
  void on_timer();
  void prefetch() const;

  /// For the mistakes that a user's own algorithm can make.
  void require(bool holds, const char* otherwise) const;
  Pipe& pipe(const Task& task, const Peer& peer, bool sends);
  void open_pipes(Task& task);
  const Step& describe(const Task& task, std::int64_t index);
  void find_pipes(const Task& task, const Peers& peers, bool sends, Ends& ends);
  void go_to_next_step(Task& task);
  void wake(Task& task);
  void run_next(Block& block);
  Time time_of(const Task& task);
  Time head_start(const Task& task) const;
  Time time_to_add(const Task& task) const;
  void release(Block& block);
  void finish_step(Task& task);

  Communicator& communicator_;
  const ScheduledCall& scheduled_;
  const CollectiveCall& call_;
  const GroupLayout& layout_;
  const GpuConfig& config_;
  Scheduler& scheduler_;
  bool has_payload_;
  Time flush_latency_;
  std::vector<Kernel> kernels_;
  std::vector<std::unique_ptr<Pipe>> own_pipes_;  ///< All but the trees'.
  boost::unordered_flat_map<Communicator::ConnectionKey, Pipe*> pipes_;
  CallData data_;
  std::int64_t members_started_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t steps_done_ = 0;
  Step step_;  ///< The step that describe() filled in last.
  TimerQueue<Timer> timers_;
  MemberEvent<CallRun, &CallRun::on_timer> timer_{*this};
};

}  // namespace inflight
