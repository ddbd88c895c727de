#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "testbenches/run/collective_plan.h"
#include "testbenches/run/skipping/places.h"

namespace inflight {

/// The places that a communicator's calls of one sort may use. Each list is in an order that
/// follows the members, so two footprints of one shape correspond place by place.
struct Footprint {
  /// Those that it could take from another call.
  std::vector<int> contended;
  /// Those whose statistics it may add to, if only with acknowledgements.
  std::vector<int> counted;
  /// Equal where the members lie alike in their nodes, and are joined by like cables and switches.
  std::uint64_t shape = 0;
  /// Whether all members lie equally deep in their reduction trees.
  bool is_level = true;
  /// The first HCA that it uses, if any.
  std::optional<int> hca;
};

/// If `shares_switches`, calls that cross one switch contend even on different ports.
Footprint footprint_of(const PlannedCall& planned, const Communicator& communicator,
                       const Places& places, bool shares_switches);

/// Says which of its places `own` has in common with `other`.
std::uint64_t overlap_of(const Footprint& own, const Footprint& other);

}  // namespace inflight
