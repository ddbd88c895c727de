#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "testbenches/run/skipping/live_call.h"

namespace inflight {

/// Finds the calls that contend with each other.
class Rivalry {
 public:
  /// Adds to the call's rivals those that it meets now that the member has entered.
  void enter(const LiveCall::Pointer& call, int member);
  /// Adds to them those of its `passing` calls that have not ended after all.
  static void check_passing(const LiveCall::Pointer& call);
  /// The call stops contending.
  void leave(const LiveCall& call);
  Circumstances circumstances_of(const LiveCall& call, const std::vector<Time>& entries);
  /// Call it before footprints are destroyed.
  void forget_footprints() { overlaps_.clear(); }

 private:
  /// By place: the calls that contend for it.
  boost::unordered_flat_map<int, std::vector<LiveCall*>> users_;
  boost::unordered_flat_map<std::pair<const Footprint*, const Footprint*>, std::uint64_t> overlaps_;
};

}  // namespace inflight
