#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <list>

#include "models/kernel/job_clock.h"
#include "models/nccl/strand.h"
#include "testbenches/run/skipping/ledger.h"

namespace inflight {

/// What RoundSkipper needs to know of a call that is being simulated.
struct PacedCall {
  const PlannedCall& planned;
  Communicator& communicator;
  std::shared_ptr<const Footprint> footprint;
  /// What turns the fabric's time into the job's for this call. It is the clock's offset, or more
  /// if the call has got ahead of the clock.
  Time offset = 0;
};

/// Skips within calls. Once every running call has shown a steady pace, it lets the job's clock
/// run on, takes as many rounds out of the calls, and adds their statistics.
class RoundSkipper final : public PaceWatcher {
 public:
  /// `is_disturbed` tells whether a member now waits to start a simulated call.
  RoundSkipper(Fabric& fabric, const Places& places, Ledger& ledger, Time time_limit,
               std::function<bool()> is_disturbed, std::function<void()> after_skip);
  ~RoundSkipper() { scheduler_.cancel(check_); }

  /// A call's first member has started, or its last has ended.
  void add(PacedCall& call);
  void remove(PacedCall& call);
  /// Whether the job's clock is running on just now, so that no call can start.
  bool is_skipping() const { return is_skipping_; }

  void on_change() override;

 private:
  struct Watched {
    Strand* strand;
    PacedCall* call;
    std::size_t passes_wanted = 0;
    std::map<int, double> known_paces = {};  ///< By the first round of a phase.
  };

  /// A moment from which the pace and the statistics may be taken.
  struct Mark {
    Time at;
    std::vector<std::size_t> passes;  ///< How many each strand had.
    Bytes fetched;                    ///< By all HCAs.
    Counts counts;
  };

  /// What one strand could leave out: a number of units, each of some rounds.
  struct Offer {
    std::int64_t first;
    std::int64_t rounds;  ///< Of a unit.
    std::int64_t units;
    double time;  ///< Of a unit.
  };

  struct Cut {
    Time time = 0;
    Bytes bytes = 0;  ///< That the HCAs would have sent.
  };

  void on_pass(Strand& strand) override;
  bool begin_watching();
  void wait_for_passes(std::size_t at_least);
  void check();
  void start_afresh();
  void add_mark();
  std::optional<Offer> offer_of(Watched& watched, std::size_t first_pass) const;
  bool skip_from(const Mark& mark);
  double flow_of(const std::vector<Offer>& offers) const;
  Cut cut(const std::vector<Offer>& offers, Time most);
  Counts scaled(const Counts& counts, double scale) const;

  Fabric& fabric_;
  Scheduler& scheduler_;
  JobClock& clock_;
  const Places& places_;
  Ledger& ledger_;
  Time time_limit_;
  std::function<bool()> is_disturbed_;
  std::function<void()> after_skip_;
  std::vector<PacedCall*> calls_;
  bool is_skipping_ = false;
  Time changed_at_ = 0;
  std::size_t faults_ = 0;
  std::size_t passes_to_ignore_ = 0;

  // Since the last change. There are no strands until all calls can be watched.
  std::vector<Watched> watched_;
  boost::unordered_flat_map<const Strand*, std::size_t> index_of_;
  std::size_t behind_ = 0;  ///< Strands that lack the passes that are wanted.
  std::vector<int> counted_;
  std::deque<Mark> marks_;
  bool has_cut_laps_ = false;
  MemberEvent<RoundSkipper, &RoundSkipper::check> check_{*this, Event::Kind::Arbitration};
};

}  // namespace inflight
