#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "testbenches/run/skipping/sample_set.h"
#include "testbenches/run/skipping/simulated_calls.h"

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

  /// Adds what was skipped to a tree of Fabric::statistics().
  void add_to(Statistics& tree) const { ledger_.add_to(tree); }
  /// Of the work of the calls that have ended.
  double work() const { return work_; }
  double work_skipped() const { return work_skipped_; }

 private:
  struct Call;
  using CallPointer = std::shared_ptr<Call>;

  CallPointer make_call(const PlannedCall& planned, Communicator& communicator);
  void forget_if_changed();
  void forget();
  void find_rivals(const CallPointer& call, int member);
  void meet(const CallPointer& call, const CallPointer& rival);
  void link(const CallPointer& one, const CallPointer& other);
  Circumstances circumstances_of(const Call& call, const std::vector<Time>& entries);
  void wake(const CallPointer& call);
  void decide(const CallPointer& call);
  void release_first_end(const CallPointer& call, const CallSample& sample);
  void repeat(Call& call, SampleSet::Sample sample);
  void catch_up(const CallPointer& call);
  void simulate(const CallPointer& call);
  void on_simulated(Call& call, CallOutcome& outcome);
  void exit_at(const CallPointer& call, int member, Time at);
  void exit(const CallPointer& call, int member);

  Fabric& fabric_;
  JobClock& clock_;
  Places places_;
  Ledger ledger_;
  SimulatedCalls simulated_;
  /// How many calls look alike before their places are known.
  boost::unordered_flat_map<std::uint64_t, int> expected_;
  std::map<const PlannedCall*, CallPointer> calls_;  ///< Those that a member is in or has left.
  std::map<const Communicator*, CallPointer> latest_messages_;  ///< Those that have not ended.
  /// By place: the calls that contend for it.
  boost::unordered_flat_map<int, std::vector<Call*>> users_;
  std::int64_t visit_ = 0;
  boost::unordered_flat_map<int, std::uint64_t> last_kinds_;  ///< By HCA.

  // All this is forgotten when the fabric changes.
  std::int64_t era_ = 0;
  std::size_t faults_ = 0;
  bool was_rerouting_ = false;
  bool shares_switches_ = false;
  std::map<std::pair<const Communicator*, int>, std::shared_ptr<const Footprint>> footprints_;
  boost::unordered_flat_map<std::uint64_t, std::shared_ptr<SampleSet>> samples_by_kind_;
  boost::unordered_flat_map<std::pair<const Footprint*, const Footprint*>, std::uint64_t> overlaps_;

  double work_ = 0;
  double work_skipped_ = 0;
};

}  // namespace inflight
