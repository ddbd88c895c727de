#pragma once

#include <memory>

#include "testbenches/run/benchmarks.h"

namespace inflight {

class Simulation;

/// Every HCA is an endpoint, and no CPU limits it. Throws InternalError unless each flow's writes
/// complete exactly once and in order at both ends, and each datagram arrives or is counted lost.
TrafficResult run_traffic(Simulation& simulation, const TrafficOptions& options);

/// A pattern of flows that runs beside other work, from the start until it is stopped.
class BackgroundTraffic {
 public:
  /// How long it should have to itself first, for its queues and rates to build up.
  static constexpr Time kLead = 200 * kMicrosecond;

  /// Its rates are measured from `lead` on.
  BackgroundTraffic(Simulation& simulation, const TrafficOptions& options, Time lead = kLead);
  ~BackgroundTraffic();

  void stop();
  /// After the run. Its rates are from the end of the lead until the stop.
  TrafficResult result() const;

 private:
  struct Flows;
  std::unique_ptr<Flows> flows_;
};

}  // namespace inflight
