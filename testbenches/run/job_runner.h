#pragma once

#include <set>

#include "models/base/ring_queue.h"
#include "testbenches/run/call_payload.h"
#include "testbenches/run/call_watcher.h"
#include "testbenches/run/collective_plan.h"
#include "testbenches/run/program_runner.h"
#include "testbenches/run/rdma_messages.h"
#include "testbenches/run/replayer.h"
#include "testbenches/run/simulation.h"

namespace inflight {

class Skipper;

/// Carries out one job's collectives and messages as its ranks reach them. Both are called calls,
/// and are numbered as in CollectivePlan::calls.
class JobRunner final : private ProgramRunner::Owner {
 public:
  /// The workload and the options must outlive it.
  JobRunner(Simulation& simulation, const Workload& workload, const ReplayOptions& options);

  CollectivePlan& plan() { return plan_; }
  /// Call it once the plan has its trees. Its company is other jobs, or other traffic.
  void prepare(bool has_company);
  /// After prepare(). Without this, every packet is simulated.
  void use(Skipper& skipper);

  double progress() const;
  /// All of its work, by which its progress is weighted against that of other jobs.
  double work() const { return total_work_; }
  bool awaits_timer() const { return programs_.awaits_timer(); }
  std::vector<std::string> unfinished() const;
  /// The running calls that the packet may be part of.
  std::vector<std::string> owners_of(const PacketLabel& packet) const;
  ReplayResult result();
  /// In place of result(), if the run did not end.
  FinishedWork finished_work();

 private:
  /// A rank's place in a communicator, which runs its calls one at a time.
  struct CommunicatorRank {
    int member = 0;
    bool busy = false;
    RingQueue<int> operations;
  };

  struct Rank {
    std::map<int, CommunicatorRank> memberships;  ///< By communicator.
    int channels = 0;                             ///< Of the calls that it is in.
  };

  struct CallState {
    int started = 0;
    bool has_begun = false;
    std::vector<int> waiting;  ///< The ranks in the call, until it starts.
    int finished = 0;
    OperationRecord last_entry;
    CallRecord record;
  };

  /// How far a plain RDMA message has come.
  struct RdmaState {
    std::optional<OperationId> send;
    std::optional<OperationId> receive;
    bool has_arrived = false;
  };

  void prepare_call(std::size_t index);
  void prepare_memberships(int rank);
  std::size_t call_of(OperationId id) const;
  std::string describe_call(std::size_t index) const;
  std::vector<Time> step_ends() const;

  void on_ready(OperationId id) override;
  void on_delay_over(OperationId id) override;
  void on_done() override;
  void start_next_call(int rank, int communicator);
  void enter_when_due(OperationId id);
  void note_entry(OperationId id);
  void note_start(std::size_t index);
  void leave(OperationId id);
  void note_end(std::size_t index);

  void enter_call(OperationId id);
  void finish_call(OperationId id);
  void add_channels(int rank, int channels);

  void enter_rdma(OperationId id);
  void on_rdma_completion(int message, bool has_arrived);

  const Workload& workload_;
  const ReplayOptions& options_;
  JobClock& clock_;
  Skipper* skipper_ = nullptr;
  bool payload_;
  std::uint64_t seed_;
  Gpus gpus_;
  std::vector<int> placement_;
  CollectivePlan plan_;
  std::vector<CallState> calls_;
  std::vector<Rank> ranks_;
  ProgramRunner programs_;
  RdmaMessages rdma_;
  CallWatcher watcher_;
  std::vector<RdmaState> rdma_states_;  ///< By message.
  std::map<int, Time> stragglers_;
  std::set<std::size_t> running_;  ///< Calls of the library.
  double total_work_ = 0;
  double work_done_ = 0;
};

}  // namespace inflight
