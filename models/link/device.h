#pragma once

#include <string>
#include <vector>

#include "models/link/protocol.h"
#include "models/stats/metrics.h"

namespace inflight {

/// What a fabric asks of a switch or an HCA, ours or yours. A device knows only its own state and
/// what arrives at its sockets.
///
/// One that has SystemC processes of its own must hold the Calendar while they have work to do, or
/// the run is taken to have stalled.
class Device {
 public:
  virtual ~Device() = default;

  /// The sockets of a cabled port. Ports count from 0, as in the device's Topology::Device.
  virtual LinkEnd& port(int index) = 0;

  /// Adds the device's own counts to its node of the statistics tree.
  virtual void report(Statistics& /*node*/) const {}
  /// The same for Sample::Levels or Sample::Peaks, which are asked for during the run.
  virtual void sample(Statistics& /*node*/, Sample /*part*/) {}
  /// Adds a line for everything that it still holds or waits for. A finished run has none.
  virtual void describe_unfinished(std::vector<std::string>& /*lines*/) const {}
};

}  // namespace inflight
