#pragma once

#include <optional>

#include "models/base/settings.h"
#include "models/fabric/fabric_statistics.h"
#include "testbenches/analysis/verdict/diagnosis.h"

namespace inflight {

/// A resource that is this busy cannot do more.
constexpr double kSaturated = 0.85;

double share_of(Time part, Time whole);

/// A finished run: its fabric, its statistics, and the time that they are shares of.
struct Evidence {
  const FabricPlan& plan;
  const Statistics& statistics;
  const Activity& activity;

  const FabricConfig& config() const { return plan.config; }
  const Topology& topology() const { return plan.topology; }
  const Topology::Port& cable(const CableEnd& end) const { return topology().port(end); }

  const Statistics& device(int index) const {
    return device_statistics(topology(), statistics, index);
  }
  const Statistics& port(const CableEnd& end) const {
    return port_statistics(topology(), statistics, end);
  }
  Time busy(const CableEnd& sender) const { return port(sender)[metric::kBusy]; }
  double load(const CableEnd& sender) const { return share_of(busy(sender), time_of(sender)); }
  /// As planned, for a port that does not report its rate.
  BitRate rate(const CableEnd& sender) const {
    const BitRate reported = port(sender)[metric::kRate];
    return reported > 0 ? reported : config().link_at(cable(sender)).rate;
  }
  /// A host link serves one rank, and ranks may take turns, so its load is a share of one rank's
  /// time. Other links are judged by the time in which any rank communicated.
  Time time_of(const CableEnd& end) const {
    return cable(end).tier == Tier::Host ? activity.of_one_rank : activity.communicating;
  }
};

std::string percent(double share);
/// The advice "raise KEY". The new value is twice `now`, or `to` if that is more.
Advice advise_raising(const std::string& key, std::int64_t now, Unit unit, std::int64_t to = 0);

// In busy_resources.cpp.
Finding link_finding(const Evidence& evidence, const CableEnd& sender);
/// Names the busiest part of an HCA and its host.
Finding host_finding(const Evidence& evidence, int hca);
/// Names what held up a switch's reductions, or nothing if it reduced none.
std::optional<Finding> aggregation_finding(const Evidence& evidence, int device);
Finding lookup_finding(const Evidence& evidence, int device);
std::vector<Finding> transport_findings(const Evidence& evidence);

/// Follows the stalls of the ports that waited most to their source. In back_pressure.cpp.
std::vector<Finding> back_pressure_findings(const Evidence& evidence);

}  // namespace inflight
