#pragma once

#include <memory>

#include "models/topology/up_down.h"

namespace inflight {

/// Minimal routing in a dragonfly: a local hop, a global hop, and a local hop on the next lane.
///
/// A group is a set of switches that local cables still join, and detours within it are up*/down*.
/// Two groups without a cable go through a third that outranks the destination. Every wait that
/// crosses a group on one lane thus leads to a lower rank, so no cycle can close.
class DragonflyPaths : public PathFinder {
 public:
  DragonflyPaths(const Topology& topology, const SwitchGraph::Filter& keep);

  void find_ports_toward(int leaf, const Sink& sink) override;
  /// Requires is_complete().
  std::vector<Branch> span(const std::vector<int>& ends, std::size_t variant) override;

  /// Whether these paths join all switches that cables do. They need a hub for that: a group that
  /// is still cabled to all the others.
  bool is_complete() const { return is_complete_; }

 private:
  int group_of(int at) const { return local_.part_of(at); }
  int groups() const { return static_cast<int>(local_.parts().size()); }
  bool are_cabled(int group, int other) const { return cabled_[group][other]; }
  bool outranks(int group, int other) const;
  bool has_hub(const std::vector<int>& switches) const;

  /// Finds the ports that lead from `group` toward any group that `is_next` accepts.
  void leave_group(int group, const std::function<bool(int)>& is_next, const Sink& sink);
  void cross_group(const std::vector<int>& targets, const Sink& sink);

  UpDown local_;
  SwitchGraph global_;
  std::vector<std::vector<bool>> cabled_;
  std::vector<int> neighbours_;  ///< How many groups each is cabled to.
  std::vector<char> is_target_;  ///< By switch; all false between calls.
  bool is_complete_;
};

/// Minimal paths for a dragonfly, unless it is too damaged for them. Up*/down* for all else.
std::unique_ptr<PathFinder> choose_path_finder(const Topology& topology,
                                               const SwitchGraph::Filter& keep);

}  // namespace inflight
