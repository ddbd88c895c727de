#pragma once

#include "testbenches/run/skipping/error_budget.h"
#include "testbenches/run/skipping/rivalry.h"

namespace inflight {

/// Carries out the calls of all jobs, and skips what repeats. docs/skipping.md has the method.
///
/// A call of a kind that has been measured is held: its members wait, and no packet moves. If its
/// circumstances turn out to be those of samples that agree, it ends as one of them did. Otherwise
/// it is simulated after all, from its beginning, together with its rivals.
class Skipper {
 public:
  Skipper(Fabric& fabric, Time time_limit, Ledger::Listener listener);

  /// Call it for each job before any starts.
  void expect(const CollectivePlan& plan);
  /// As Communicator::start, but the call need not be finished.
  void enter(const PlannedCall& planned, Communicator& communicator, int member,
             std::function<void()> on_exit);
  double progress(const PlannedCall& planned) const;
  /// Whether a call that has been entered moves its packets now.
  bool simulates(const PlannedCall& planned) const {
    return calls_.at(&planned)->mode == LiveCall::Mode::Simulated;
  }
  const Ledger& ledger() const { return ledger_; }

  /// Adds what was skipped to a tree of Fabric::statistics().
  void add_to(Statistics& tree) const { ledger_.add_to(tree); }
  /// Of the work of the calls that have ended.
  const Skipped& skipped() const { return skipped_; }

 private:
  using Call = LiveCall;
  using CallPointer = LiveCall::Pointer;

  /// The calls that differ in nothing but their places, which have one shape.
  struct Kind {
    std::shared_ptr<SampleSet> samples;
    std::vector<Call*> live;
  };

  CallPointer make_call(const PlannedCall& planned, Communicator& communicator);
  void forget_if_changed();
  void forget();
  void hold_or_simulate(const CallPointer& call, int member);
  bool can_follow(const Call& call) const;
  bool disturbs_earlier_call(const Call& call, int member);
  int leaders_of(const Call& call) const;
  void check_passings();
  void meet_rivals(const CallPointer& call, std::size_t first);
  void meet(const CallPointer& call, const CallPointer& rival);
  void wake(const CallPointer& call);
  void decide(const CallPointer& call);
  void release_first_end(Call& call, const CallSample& sample);
  void repeat(Call& call, SampleSet::Sample sample);
  void catch_up(const CallPointer& call);
  void catch_up_all();
  void simulate(const CallPointer& call);
  void on_simulated(Call& call, CallOutcome& outcome);
  void take_sample(Call& call, CallOutcome& outcome);
  void exit_at(const CallPointer& call, int member, Time at);
  void exit(const CallPointer& call, int member);

  Fabric& fabric_;
  JobClock& clock_;
  Places places_;
  Ledger ledger_;
  SimulatedCalls simulated_;
  Rivalry rivalry_;
  ErrorBudget budget_;
  JobClock::Alarm before_fault_{clock_, [this] { catch_up_all(); }, Event::Kind::Background};
  std::multimap<Time, CallPointer> passings_;  ///< By LiveCall::passed.
  JobClock::Alarm next_passing_{clock_, [this] { check_passings(); }, Event::Kind::Background};
  std::int64_t calls_made_ = 0;
  /// How many calls look alike before their places are known.
  boost::unordered_flat_map<std::uint64_t, int> expected_;
  /// Those that a member is in or has left.
  boost::unordered_flat_map<const PlannedCall*, CallPointer> calls_;
  std::map<const Communicator*, CallPointer> latest_messages_;  ///< Those that have not ended.
  boost::unordered_flat_map<int, std::uint64_t> last_kinds_;    ///< By HCA.
  /// By GPU: the simulated collective over the network that it left last.
  boost::unordered_flat_map<int, std::weak_ptr<Call>> last_left_;

  // All this is forgotten when the fabric changes.
  std::int64_t era_ = 0;
  std::size_t faults_ = 0;
  bool was_rerouting_ = false;
  bool shares_switches_ = false;
  std::map<std::pair<const Communicator*, int>, std::shared_ptr<const Footprint>> footprints_;
  boost::unordered_flat_map<std::uint64_t, Kind> kinds_;

  double work_expected_ = 0;
  Skipped skipped_;
};

}  // namespace inflight
