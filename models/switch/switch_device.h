#pragma once

#include "models/link/device.h"
#include "models/switch/forwarding_table.h"
#include "models/switch/local_agent.h"

namespace inflight {

/// Anything that can stand in the place of a switch.
class SwitchDevice : public Device {
 public:
  /// The subnet manager fills it, and may change it at any time.
  virtual ForwardingTable& table() = 0;

  /// Internal. Null if it can have no aggregation node.
  virtual LocalAgent::Ports* agent_ports() { return nullptr; }
};

}  // namespace inflight
