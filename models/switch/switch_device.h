#pragma once

#include "models/link/device.h"
#include "models/switch/forwarding_table.h"

namespace inflight {

/// Anything that can stand in the place of a switch.
class SwitchDevice : public Device {
 public:
  /// The subnet manager fills it, and may change it at any time.
  virtual ForwardingTable& table() = 0;
};

}  // namespace inflight
