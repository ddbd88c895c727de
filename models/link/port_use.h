#pragma once

#include <vector>

#include "models/link/wire_format.h"

namespace inflight {

/// What a port has done so far, in its sending direction.
struct PortUse {
  Time busy = 0;
  Time stalled = 0;  ///< The wire was idle while a packet waited for credit, or for a pause to end.
  VirtualLane stalled_lane = 0;  ///< The one that waited most.
  Bytes window = 0;              ///< The credit that this lane has when the peer's buffer is empty.
  std::int64_t packets_sent = 0;
};

/// What the packets of one input waited for inside a switch, summed over the packets.
struct InputWaits {
  void add(int output, Time wait) {
    if (output >= static_cast<int>(behind_output.size())) behind_output.resize(output + 1);
    behind_output[output] += static_cast<double>(wait);
  }

  std::vector<double>
      behind_output;        ///< By port. Many packets wait at once, so a Time could overflow.
  double for_crossbar = 0;  ///< While their output had nothing to send.
};

}  // namespace inflight
