#pragma once

#include <functional>
#include <vector>

#include "models/base/ring_queue.h"
#include "models/fabric/fabric_plan.h"
#include "models/kernel/scheduler.h"

namespace inflight {

/// Keeps the switches' tables in step with the cables. Its own packets are not modelled: after
/// fabric.reroute_delay, every table changes at once.
class SubnetManager {
 public:
  using TableOf = std::function<ForwardingTable&(int device)>;

  /// `plan` must outlive it, and takes each change of cables and routes.
  SubnetManager(FabricPlan& plan, Scheduler& scheduler, TableOf table_of);
  ~SubnetManager() { scheduler_.cancel(sweep_); }

  /// Returns the group's LID. Throws InputError.
  Lid add_multicast_group(std::vector<int> hcas);
  void on_cable_change(const CableEnd& cable, bool up);
  bool is_rerouting() const { return !changes_.empty(); }

 private:
  struct Change {
    Time at;
    CableEnd cable;
    bool up;
  };

  void sweep();
  void load_unicast();
  void load_neighbours_routes();
  void load_multicast();

  FabricPlan& plan_;
  Scheduler& scheduler_;
  TableOf table_of_;
  std::vector<std::vector<int>> groups_;
  RingQueue<Change> changes_;
  MemberEvent<SubnetManager, &SubnetManager::sweep> sweep_{*this, Event::Kind::Background};
};

}  // namespace inflight
