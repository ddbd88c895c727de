#pragma once

#include "models/link/packet.h"

namespace inflight {

/// Sees what one port sends, and changes nothing.
class WireObserver {
 public:
  /// Called as the packet starts, in the port's order, with its head and tail times at the far end
  /// and any damage marked. The packet is only lent.
  virtual void on_wire(const Packet& packet, LinkPhase phase) = 0;

 protected:
  ~WireObserver() = default;
};

}  // namespace inflight
