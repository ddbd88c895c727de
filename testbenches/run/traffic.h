#pragma once

#include <deque>

#include "testbenches/run/traffic_sources.h"

namespace inflight {

class Simulation;

/// Throws InputError for options that no fabric could run.
void check_traffic(const TrafficOptions& options);

/// Every HCA is an endpoint, and no CPU limits it. Throws InternalError unless each flow's writes
/// complete exactly once and in order at both ends, and each datagram arrives or is counted lost.
TrafficResult run_traffic(Simulation& simulation, const TrafficOptions& options);

/// A pattern of flows that runs beside other work, from the start until it is stopped.
class BackgroundTraffic {
 public:
  /// How long it should have to itself first, for its queues and rates to build up.
  static constexpr Time kLead = 200 * kMicrosecond;

  /// Its rates are measured from `lead` on.
  BackgroundTraffic(Simulation& simulation, TrafficOptions options, Time lead = kLead);

  void stop();
  /// After the run. Its rates are from the end of the lead until the stop.
  TrafficResult result() const;

 private:
  TrafficOptions options_;
  TrafficRun run_;
  std::deque<FlowSource> sources_;
};

}  // namespace inflight
