#pragma once

#include <deque>

#include "models/gpu/communicator.h"
#include "models/gpu/network_pipe.h"
#include "models/gpu/tree_port.h"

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

  struct Block {
    bool is_busy = false;
    Time idle_since = 0;
    RingQueue<Task*> ready;
  };

  struct Ends {
    Peers peers;
    std::vector<Pipe*> pipes;
  };

  /// A worker, and the step that it has come to.
  struct Task {
    int member;
    Worker worker;
    Block* block;
    std::int64_t next = 0;
    bool is_waiting = false;  ///< For a pipe.
    Time waiting_since = 0;
    Step step = {};
    Ends sources = {};
    Ends targets = {};
  };

  struct Kernel {
    std::vector<Block> blocks;
    std::deque<Task> tasks;
    std::optional<TreePort> tree;
    std::int64_t unfinished = 0;  ///< Tasks, and slices not yet acknowledged.
    std::function<void()> on_finish;
  };

  struct Timer {
    Time at;
    std::uint64_t turn;
    std::function<void()> action;

    bool operator<(const Timer& other) const {
      return std::tie(other.at, other.turn) < std::tie(at, turn);
    }
  };

  Time now() const override { return scheduler_.now(); }
  void after(Time delay, std::function<void()> action) override;
  void count_unacknowledged(int member, int step) override;
  Time time_to_scan(int member, Bytes bytes) override;
  void on_timer();

  Pipe& pipe(const Task& task, const Peer& peer, bool sends);
  void open_pipes(Task& task);
  static void describe(Task& task, std::int64_t index);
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
  std::map<Communicator::ConnectionKey, Pipe*> pipes_;
  CallData data_;
  std::int64_t members_started_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t steps_done_ = 0;
  std::vector<Timer> timers_;  ///< A heap.
  std::uint64_t turns_ = 0;
  MemberEvent<CallRun, &CallRun::on_timer> timer_{*this};
};

}  // namespace inflight
