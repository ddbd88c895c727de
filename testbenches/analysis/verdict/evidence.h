#pragma once

#include <optional>

#include "models/base/settings.h"
#include "models/fabric/fabric.h"
#include "testbenches/analysis/verdict/diagnosis.h"

namespace inflight {

/// A resource that is this busy cannot do more.
constexpr double kSaturated = 0.85;

/// A finished run, in shares of its time.
struct Evidence {
  const Fabric& fabric;
  const Activity& activity;

  const FabricConfig& config() const { return fabric.config(); }
  const Topology::Port& cable(const CableEnd& end) const {
    return fabric.topology().devices[end.device].ports[end.port];
  }
  /// What serves one rank is judged by one rank's time, since ranks may take turns.
  Time time_of(const CableEnd& end) const {
    return cable(end).tier == Tier::Host ? activity.of_one_rank : activity.communicating;
  }
};

double share_of(Time part, Time whole);
std::string percent(double share);
/// "raise KEY", to twice `now` unless `to` is more.
Advice raising(const std::string& key, std::int64_t now, Unit unit, std::int64_t to = 0);

// In busy_resources.cpp.
Finding link_finding(const Evidence& evidence, const CableEnd& sender);
/// Of an HCA's busiest part.
Finding host_finding(const Evidence& evidence, int hca);
/// If a switch's reductions waited for something of its own.
std::optional<Finding> aggregation_finding(const Evidence& evidence, int device);
Finding lookup_finding(const Evidence& evidence, int device);
std::vector<Finding> transport_findings(const Evidence& evidence);

/// Follows the stalls of the ports that waited most to their source. In back_pressure.cpp.
std::vector<Finding> back_pressure_findings(const Evidence& evidence);

}  // namespace inflight
