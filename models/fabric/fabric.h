#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/fabric/fabric_statistics.h"
#include "models/hca/registered_buffer.h"
#include "models/kernel/scheduler.h"

namespace inflight {

struct SwitchPlan;
class Cables;
class Device;
class JobClock;
class MemoryModule;
class ReductionTrees;
class SubnetManager;
class Switch;
class WireObserver;

/// What one of the planned switches is built from.
SwitchPlan plan_switch(const FabricPlan& fabric, int device);

/// Builds and cables the HCAs, their memories and the switches, as modules of the current SystemC
/// scope. The plan's DeviceFactory says what each device is. Construct it during elaboration.
class Fabric {
 public:
  Fabric(FabricPlan plan, Runtime& runtime);
  ~Fabric();

  /// Its routes, and which cables are up, follow the faults so far.
  const FabricPlan& plan() const { return plan_; }
  const FabricConfig& config() const { return plan_.config; }
  const Topology& topology() const { return plan_.topology; }
  Runtime& runtime() const { return runtime_; }
  /// The clock by which faults come.
  JobClock& job_clock() const { return *job_clock_; }
  /// The faults that have come, and when the next will, or kNever.
  std::size_t faults_done() const;
  Time next_fault() const;
  /// Whether the tables have yet to follow a fault.
  bool is_rerouting() const;

  int nodes() const { return static_cast<int>(config().shape.nodes); }
  /// Those of the nodes in use, which are counted node by node.
  int hcas() const { return first_hca_of(nodes()); }
  int first_hca_of(int node) const { return topology().first_hca_of(node); }
  Verbs& hca(int index);
  Memory& memory(int hca);
  Lid lid(int hca) const { return topology().devices.at(hca).lid; }

  /// Returns the group's LID. Each member's queue pair must still join it.
  Lid add_multicast_group(std::vector<int> hcas);
  ReductionTrees& trees() { return *trees_; }

  CableEnd far_end(const CableEnd& near) const { return topology().far_end(near); }
  /// Shows `observer` what leaves by `sender`. It must outlive the traffic.
  void observe(const CableEnd& sender, WireObserver& observer);
  BitRate rate(const CableEnd& sender) const;
  /// The most that a packet takes between two HCAs' ports on an idle fabric, for sizing windows.
  Time path_latency(int from, int to) const;

  /// A snapshot of all that has been counted so far. models/stats/metrics.h has its layout.
  Statistics statistics() const;
  /// Adds the part of that which belongs to no device.
  void report_whole(Statistics& tree) const;
  /// Fills in `node` with a part of one device's statistics. This is a Sampler.
  void sample(int device, Sample part, Statistics& node) const;
  /// See HcaDevice::acknowledged_packets.
  std::int64_t acknowledged_packets(bool only_measured) const;
  /// The plan's, and those that the run has given cause for.
  std::vector<std::string> warnings() const;

  /// What still waits or is held, a line each. Once all work is done there is nothing: every
  /// packet, credit, buffer block and slot is back.
  std::vector<std::string> unfinished() const;

 private:
  std::unique_ptr<HcaDevice> make_hca(const DeviceSite& site) const;
  std::unique_ptr<SwitchDevice> make_switch(const DeviceSite& site) const;
  /// Null for an HCA, and for a switch of the user's own.
  Switch* our_switch(int device) const;
  std::string pause_cycle() const;
  void look_for_deadlock();

  FabricPlan plan_;
  Runtime& runtime_;
  std::unique_ptr<JobClock> job_clock_;
  std::vector<std::unique_ptr<MemoryModule>> memories_;
  std::vector<std::unique_ptr<HcaDevice>> hcas_;
  std::vector<std::unique_ptr<SwitchDevice>> switches_;
  std::vector<Device*> devices_;  ///< Both kinds, in the topology's order.
  std::unique_ptr<ReductionTrees> trees_;
  std::unique_ptr<Cables> cables_;
  std::unique_ptr<SubnetManager> subnet_;
  Time next_deadlock_check_ = 0;
  std::string first_deadlock_;  ///< That the PFC watchdog was left to break.
};

}  // namespace inflight
