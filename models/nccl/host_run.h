#pragma once

#include <deque>

#include "models/nccl/running_call.h"
#include "models/nccl/tree_client.h"

namespace inflight {

/// An all-reduce that MPI gives to SHARP, with one process on each host and no GPU. The process
/// posts from host memory and polls for its results, so there is no kernel and no proxy.
class HostRun final : public RunningCall, public std::enable_shared_from_this<HostRun> {
 public:
  HostRun(Communicator& communicator, const ScheduledCall& scheduled);

  void start(int member, CallInput input, std::function<void()> on_finish) override;
  double progress() const override;
  CallData finish() override;

 private:
  class Process final : private TreeClient::Owner {
   public:
    Process(HostRun& run, int member, std::function<void()> on_finish);
    ~Process() { run_.scheduler_.cancel(wake_); }

   private:
    void wake();
    void on_results(std::vector<Slice> results) override;
    void count_unacknowledged(int step) override;
    void count_wait(Time time) override { run_.data_.uses[member_].awaiting_operation += time; }
    Step step_for(std::int64_t operation) const;

    HostRun& run_;
    int member_;
    TreeClient client_;
    std::int64_t posted_ = 0;
    std::int64_t received_ = 0;
    std::int64_t unfinished_;  ///< Counts results and acknowledgements.
    std::function<void()> on_finish_;
    MemberEvent<Process, &Process::wake> wake_{*this};
  };

  Communicator& communicator_;
  const ScheduledCall& scheduled_;
  const CollectiveCall& call_;
  Fabric& fabric_;
  Scheduler& scheduler_;
  Bytes operation_bytes_;
  std::int64_t operations_;  ///< Of each member.
  std::int64_t results_ = 0;
  CallData data_;
  std::deque<Process> processes_;
};

}  // namespace inflight
