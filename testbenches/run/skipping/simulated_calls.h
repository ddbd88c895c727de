#pragma once

#include <list>
#include <map>

#include "testbenches/run/skipping/round_skipper.h"

namespace inflight {

/// How a simulated call went, by the job's clock.
struct CallOutcome {
  std::vector<Time> entries;  ///< By member.
  std::vector<Time> exits;
  CallData data;
  Counts counts;  ///< If it was measured.
};

/// The calls that are simulated with packets. A call may be started late, for a moment that has
/// passed: the job's clock then waits until the fabric has caught up.
class SimulatedCalls {
 public:
  struct Handlers {
    /// A member's kernel ends at that time, which may lie ahead.
    std::function<void(int member, Time at)> on_exit;
    /// Just before the last member's on_exit.
    std::function<void(CallOutcome&)> on_end;
  };

  class Call : private PacedCall {
   public:
    Call(PacedCall paced, bool is_measured, Handlers handlers);

   private:
    friend class SimulatedCalls;

    bool is_measured_;
    Handlers handlers_;
    CallOutcome outcome_;
    Ledger::Opened opened_;
    std::vector<bool> is_due_;  ///< By member: it waits only for its earlier call to end.
    int started_ = 0;
    int ended_ = 0;
  };

  SimulatedCalls(Fabric& fabric, const Places& places, Ledger& ledger, Time time_limit);

  /// A communicator's calls run in the order in which they are opened. The call lasts until its
  /// last on_exit.
  Call& open(PacedCall paced, bool is_measured, Handlers handlers);
  /// The member starts at that time, which the fabric must not have passed.
  void enter(Call& call, int member, Time at);

  bool has_calls_of(const Communicator& communicator) const {
    return by_communicator_.count(&communicator) > 0;
  }
  /// How far the call has run ahead of the fabric's moment.
  Time lead(const Call& call) const {
    return call.started_ > 0 ? call.offset - clock_.offset() : 0;
  }
  double progress(const Call& call) const {
    return call.started_ > 0 ? call.communicator.progress(call.planned.call) : 0;
  }

 private:
  void start_due_members();
  void start_in_turn(Call& call, int member);
  void start(Call& call, int member);
  void end(Call& call, int member);

  Scheduler& scheduler_;
  JobClock& clock_;
  Ledger& ledger_;
  std::map<const Communicator*, std::list<Call>> by_communicator_;
  std::multimap<Time, std::pair<Call*, int>> entries_;  ///< Those to come.
  JobClock::Alarm next_entry_{clock_, [this] { start_due_members(); }};
  RoundSkipper rounds_;
};

}  // namespace inflight
