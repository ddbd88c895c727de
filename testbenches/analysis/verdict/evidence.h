#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/fabric/fabric_statistics.h"
#include "testbenches/analysis/verdict/advice.h"
#include "testbenches/analysis/verdict/resources.h"
#include "testbenches/run/replay_result.h"

namespace inflight {

/// What the driver of a run knows.
struct Activity {
  Time communicating = 0;  ///< How long at least one rank was communicating.
  Time of_one_rank = 0;    ///< The longest that a single rank spent communicating.
  double offered_load = 1;
  Statistics gpus = {};
  const CallRecord* longest_call = nullptr;
  BitRate planned_rate = 0;  ///< As in ReplayResult.
};

double share_of(Time part, Time whole);
std::string percent(double share);

/// The statistics of a run or of some of its calls, and the time that they are shares of.
struct Evidence {
  const FabricPlan& plan;
  const Statistics& statistics;
  const Activity& activity;
  const GpuConfig& gpu;
  Adviser adviser;
  const Statistics& drops = statistics[kDropsNode];  ///< Always those of the whole run.

  const FabricConfig& config() const { return plan.config; }
  const Topology& topology() const { return plan.topology; }
  const Topology::Port& cable(const CableEnd& end) const { return topology().port(end); }
  const std::string& name(int index) const { return topology().devices[index].name; }

  const Statistics& device(int index) const {
    return device_statistics(topology(), statistics, index);
  }
  const Statistics& port(const CableEnd& end) const {
    return port_statistics(topology(), statistics, end);
  }
  /// As planned, for a port that does not report its rate.
  BitRate rate(const CableEnd& sender) const {
    const BitRate reported = port(sender)[metric::kRate];
    return reported > 0 ? reported : config().link_at(cable(sender)).rate;
  }
  double of_a_rank(Time time) const { return share_of(time, activity.of_one_rank); }
  double of_all(Time time) const { return share_of(time, activity.communicating); }
  /// A host link serves one rank, and ranks may take turns, so its load is a share of one rank's
  /// time. Other links are judged by the time in which any rank communicated.
  double share_at(const CableEnd& end, Time time) const {
    return cable(end).tier == Tier::Host ? of_a_rank(time) : of_all(time);
  }
};

/// The numbers of the resources that others may wait for.
struct Waypoints {
  explicit Waypoints(const Topology& topology)
      : outputs(topology.size()), inside(topology.size()) {}

  /// By device and port: the first resource that a packet needs to leave there.
  std::vector<std::map<int, int>> outputs;
  /// By device: what a packet that has arrived may wait for, but for an output.
  std::vector<std::vector<int>> inside;
  std::vector<int> late_rtl;  ///< These may wait for any server.
};

// Each adds resources, with the waits that lead from them. They are called in this order.
void add_rtl(const Evidence& evidence, Resources& resources, Waypoints& waypoints);
void add_lookups(const Evidence& evidence, Resources& resources, Waypoints& waypoints);
/// Returns each port with its credits or its pauses, for add_back_pressure().
std::vector<std::pair<CableEnd, int>> add_ports(const Evidence& evidence, Resources& resources,
                                                Waypoints& waypoints);
void add_aggregation(const Evidence& evidence, Resources& resources, Waypoints& waypoints);
void add_hcas(const Evidence& evidence, Resources& resources, Waypoints& waypoints);
void add_back_pressure(const Evidence& evidence, const std::vector<std::pair<CableEnd, int>>& ports,
                       Resources& resources, const Waypoints& waypoints);
void add_transport(const Evidence& evidence, Resources& resources);
void add_gpus(const Evidence& evidence, Resources& resources);

/// What must be in flight for a cable to stay busy, if the far buffer passes every packet on at
/// once.
Bytes credit_round_trip(const FabricPlan& plan, const CableEnd& sender);
/// Its load.
double busiest_cable(const Evidence& evidence);
Finding link_finding(const Evidence& evidence, const CableEnd& sender);

}  // namespace inflight
