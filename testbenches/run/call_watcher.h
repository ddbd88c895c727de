#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "testbenches/run/replay_result.h"
#include "testbenches/run/skipping/ledger.h"

namespace inflight {

/// Reads the statistics before and after some of a job's calls, so that each sort of call can have
/// a verdict of its own. It watches the first call of each sort. Further ones, of other
/// communicators too, are watched ever more seldom, and only while that is cheap beside the
/// packets.
class CallWatcher {
 public:
  explicit CallWatcher(const Fabric& fabric);

  /// Call it for every call before any begins. Returns its CallRecord::sort.
  int expect(const CallRecord& call);
  /// Where other work shares the fabric, even calls of one name are watched.
  void expect_company() { has_company_ = true; }
  /// Where rounds are skipped, only that ledger has their counts.
  void read_from(const Ledger& ledger) { ledger_ = &ledger; }

  /// The last member has entered a call that is simulated.
  void begin(const CallRecord& call, const PlannedCall& planned, const Communicator& communicator);
  /// Any call has ended, and its communicator has counted it.
  void end(const CallRecord& call, const Communicator& communicator);

  std::vector<CallWatch> take();

 private:
  /// The calls of one sort on one communicator.
  struct Series {
    CallWatch watch;
    std::vector<int> places = {};
    std::int64_t calls = 0;
    std::int64_t next_watched = 1;
    const CallRecord* running = nullptr;
    Statistics before = {};
  };

  double cost_of(const std::vector<int>& places) const;

  const Fabric& fabric_;
  Places places_;
  Ledger own_ledger_;
  const Ledger* ledger_ = &own_ledger_;
  std::set<std::string> names_;
  std::map<std::tuple<CollectiveKind, int, bool, std::string, int>, int> sorts_;
  std::map<int, double> costs_;  ///< By sort, in packet hops.
  std::map<std::pair<int, int>, Series> series_;
  bool has_company_ = false;
  double allowance_ = 0;
};

}  // namespace inflight
