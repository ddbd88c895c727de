#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/topology/topology.h"

namespace inflight {

/// A reduction tree for one group of HCAs, or the reason why there is none.
struct TreePlan {
  /// A cable of the tree, named by its lower end.
  struct Edge {
    int child;  ///< A device.
    int port;   ///< The child's.
  };

  struct Reservation {
    int device;
    std::int64_t slots;
  };

  std::vector<Edge> edges;
  std::vector<Reservation> switches;
  std::string refusal;             ///< Empty if the tree was granted.
  std::uint8_t service_level = 0;  ///< The one that its results travel on.
  std::vector<int> members = {};   ///< Its HCAs, in the order of their ranks.
};

/// What one communicator asks for: a tree of each kind for each of its rails.
struct TreeRequest {
  std::vector<std::vector<int>> rails;  ///< HCAs.
  int job = 0;
  bool wants_streaming = true;
  bool wants_low_latency = true;
  /// If set, these override the fabric's settings for this job.
  std::optional<double> job_quota = {};
  std::optional<std::uint8_t> service_level = {};
};

/// For each kind of tree, either every rail gets one or none does.
struct TreeGrant {
  struct Kind {
    std::vector<TreePlan> rails;
    std::string refusal;
  };

  Kind streaming;
  Kind low_latency;
};

struct AggregationLimits {
  std::string version = "v3";
  std::int64_t radix = 254;
  double job_quota = 1;
  /// A switch's streaming slots and low-latency operations, and one tree's share of the latter.
  std::int64_t slots = 1;
  std::int64_t operations = 1;
  std::int64_t group_operations = 1;
};

/// Serves the requests in order, each with trees of the least depth that the fabric allows.
///
/// A streaming tree locks its ports for the whole run, and a switch's slots are split evenly among
/// its trees. A low-latency tree shares ports, and has operations reserved. So no tree can wait for
/// another.
std::vector<TreeGrant> grant_trees(const Topology& topology,
                                   const std::vector<TreeRequest>& requests,
                                   const AggregationLimits& limits);

}  // namespace inflight
