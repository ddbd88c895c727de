#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/fabric/fabric_statistics.h"
#include "models/fabric/subnet_manager.h"
#include "models/hca/registered_buffer.h"
#include "models/sharp/reduction_log.h"
#include "models/topology/aggregation_manager.h"

namespace inflight {

struct Runtime;
struct SwitchPlan;
class AggregationNode;
class Hca;
class LinkPort;
class MemoryModule;
class ProtocolChecker;
class Switch;
class WireObserver;

/// A reduction tree, as its members see it.
struct OpenTree {
  std::map<int, std::uint32_t> queue_pairs;  ///< By HCA.
  ReductionLog* log = nullptr;
  Bytes least_memory = 0;  ///< That it has in any switch.
  Bytes slot_payload = 0;
  std::vector<Endpoint> endpoints;  ///< Of all its connections.
};

/// What one of the planned switches is built from.
SwitchPlan plan_switch(const FabricPlan& fabric, int device);

/// Builds and cables the HCAs, their memories and the switches, as modules of the current SystemC
/// scope, and brings on the faults. Construct it during elaboration.
class Fabric {
 public:
  Fabric(FabricPlan plan, Runtime& runtime);
  ~Fabric();

  /// Its routes, and which cables are up, follow the faults so far.
  const FabricPlan& plan() const { return plan_; }
  const FabricConfig& config() const { return plan_.config; }
  const Topology& topology() const { return plan_.topology; }
  Runtime& runtime() const { return runtime_; }

  int nodes() const { return static_cast<int>(config().shape.nodes); }
  /// Those of the nodes in use, which are counted node by node.
  int hcas() const { return first_hca_of(nodes()); }
  int first_hca_of(int node) const { return topology().first_hca_of(node); }
  Verbs& hca(int index);
  Memory& memory(int hca);
  Lid lid(int hca) const { return topology().devices.at(hca).lid; }

  /// Returns the group's LID. Each member's queue pair must still join it.
  Lid add_multicast_group(std::vector<int> hcas) {
    return subnet_->add_multicast_group(std::move(hcas));
  }

  /// Plans all the trees of a run at once, since they share cables and slots. Results will come on
  /// `service_level`, unless a request has its own.
  std::vector<TreeGrant> reserve_trees(std::vector<TreeRequest> requests,
                                       std::uint8_t service_level);
  OpenTree open_tree(const TreePlan& plan, bool is_low_latency,
                     const std::function<CompletionHandler&(int hca)>& handler);

  CableEnd far_end(const CableEnd& near) const { return topology().far_end(near); }
  /// Shows `observer` what leaves by `sender`. It must outlive the traffic.
  void observe(const CableEnd& sender, WireObserver& observer);
  BitRate rate(const CableEnd& sender) const;
  /// The most that a packet takes between two HCAs' ports on an idle fabric, for sizing windows.
  Time path_latency(int from, int to) const;

  /// A snapshot of all that has been counted so far. models/stats/metrics.h has its layout.
  Statistics statistics() const;
  /// Fills in `node` with a part of one device's statistics. This is a Sampler.
  void sample(int device, Sample part, Statistics& node);
  /// See Hca::acknowledged_packets.
  std::int64_t acknowledged_packets(bool only_measured) const;
  /// The plan's, and those that the run has given cause for.
  std::vector<std::string> warnings() const;

  /// What still waits or is held, a line each. Once all work is done there is nothing: every
  /// packet, credit, buffer block and slot is back.
  std::vector<std::string> unfinished() const;

 private:
  LinkPort& port(const CableEnd& end) const;
  AggregationNode& aggregator(int device) { return *aggregators_[device - topology().hcas]; }
  void report(int device, Statistics& node) const;
  void add_hca(int device);
  void add_switch(int device);
  void lay_cable(const CableEnd& near);
  void bring_on_faults();
  std::string pause_cycle() const;
  void look_for_deadlock();

  std::string why_no_reduction_lane(std::uint8_t level) const;

  FabricPlan plan_;
  Runtime& runtime_;
  std::deque<ReductionLog> reduction_logs_;
  bool has_reserved_trees_ = false;
  std::vector<std::unique_ptr<MemoryModule>> memories_;
  std::vector<std::unique_ptr<Hca>> hcas_;
  std::vector<std::unique_ptr<Switch>> switches_;
  std::vector<std::unique_ptr<AggregationNode>> aggregators_;
  std::map<const LinkPort*, std::shared_ptr<ProtocolChecker>> checkers_;  ///< By either end.
  std::optional<SubnetManager> subnet_;
  std::size_t faults_done_ = 0;
  Time next_deadlock_check_ = 0;
  std::string first_deadlock_;  ///< That the PFC watchdog was left to break.
  MemberEvent<Fabric, &Fabric::bring_on_faults> fault_{*this, Event::Kind::Background};
};

}  // namespace inflight
