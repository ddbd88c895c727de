#pragma once

#include <memory>

#include "models/topology/aggregation_manager.h"

namespace inflight {

/// What limits the trees of one kind.
struct TreeRules {
  std::int64_t trees_per_switch;
  std::int64_t job_trees_per_switch;
  std::int64_t trees_per_subnet;
  std::int64_t radix;
  bool locks_ports;
  std::string shortage;  ///< Why a switch takes no more trees.
};

/// Lays trees one after another on the cables that are up, and keeps account of what they hold.
class TreePlanner {
 public:
  TreePlanner(const Topology& topology, TreeRules rules);
  ~TreePlanner();

  /// The reservations of the plan have no slots yet: grant_trees() divides those.
  TreePlan plan(const std::vector<int>& hcas, int job);
  /// Replaces TreeRules::job_trees_per_switch for the trees that follow.
  void limit_job(std::int64_t trees_per_switch);
  void give_back(const TreePlan& tree, int job);

  std::int64_t trees_on(int device) const;
  std::int64_t trees_on(int device, int job) const;

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace inflight
