#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "testbenches/run/skipped_work.h"
#include "testbenches/run/skipping/footprint.h"

namespace inflight {

/// Statistics, for each of a list of places.
using Counts = std::vector<Statistics>;

/// What one simulated call added to the statistics.
struct CallCounts {
  std::shared_ptr<const Footprint> footprint;
  Counts counts;  ///< Of its counted places, in Ledger::kParts.
};

/// Keeps the statistics of the work that was skipped, and tells what a simulated call has added.
class Ledger {
 public:
  /// Calls that run together share a place's counts equally, so a count has this many parts.
  static constexpr std::int64_t kParts = 720'720;

  using Listener = std::function<void(const SkippedWork&)>;

  /// `listener` may be empty.
  Ledger(const Fabric& fabric, const Places& places, Listener listener);

  /// What those places have counted so far, with the rounds that were left out.
  Counts read(const std::vector<int>& places) const;
  /// The same, in a tree like that of Fabric::statistics().
  Statistics read_as_tree(const std::vector<int>& places) const;
  /// The sum of their kBytesFetched, which is quicker to read.
  Bytes bytes_fetched(std::vector<int> places) const;
  /// Adds the counts of rounds that were left out between those times.
  void add_rounds(const std::vector<int>& places, const Counts& counts, Time begin, Time end);

  /// By counted place, if the call is measured.
  struct Opened {
    Counts shares;
    std::vector<std::size_t> gone;  ///< As in Users.
  };

  /// A simulated call begins.
  Opened open(const Footprint& footprint, bool is_measured);
  /// It has ended, and has sent that many bytes. Returns its share of what was counted meanwhile,
  /// if it was measured.
  Counts close(const Footprint& footprint, const Opened& opened, bool is_measured, Bytes sent);

  /// Counts a measured call once more, on a footprint of the same shape.
  void add_repeat(const std::shared_ptr<const CallCounts>& call,
                  const std::shared_ptr<const Footprint>& footprint, Time begin, Time end);
  void remove_repeat(const std::shared_ptr<const CallCounts>& call,
                     const std::shared_ptr<const Footprint>& footprint);

  /// Adds all that was skipped to a tree of Fabric::statistics().
  void add_to(Statistics& tree) const;

 private:
  struct Account {
    int measured_users = 0;
    Statistics last;   ///< As read when the users last changed.
    Statistics share;  ///< What one user would have got so far.
  };

  /// The simulated calls that count in a place.
  struct Users {
    int count = 0;
    // Sums of their footprints' hashes, by which two places' users can be compared.
    std::size_t come = 0;
    std::size_t gone = 0;
  };

  struct Repeats {
    std::shared_ptr<const CallCounts> call;
    std::shared_ptr<const Footprint> footprint;
    std::int64_t times = 0;
  };

  bool is_hca(int place) const;
  void settle(const Footprint& footprint, bool begins_to_measure);
  void tell(const std::vector<int>& places, const std::vector<int>& measured_at,
            const Counts& counts, double scale, Time begin, Time end) const;
  Statistics& node_in(Statistics& tree, int place) const;
  void add_repeats(const Repeats& repeats, Statistics& tree) const;

  const Fabric& fabric_;
  const Places& places_;
  Listener listener_;
  std::vector<Users> users_;  ///< By place.
  std::map<int, Account> measured_;
  std::map<int, Statistics> rounds_;
  std::map<std::pair<const CallCounts*, const Footprint*>, Repeats> repeats_;
};

}  // namespace inflight
