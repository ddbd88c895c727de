#include "models/link/pfc/headroom.h"

#include <cmath>

namespace inflight {

std::uint32_t headroom_cells(const LinkConfig& link, Bytes cell, Time own_delay, Time transmit) {
  const Bytes extra = link.framing().extra_bytes();
  const Bytes largest = wire_size(Opcode::WriteOnlyWithImmediate, link.mtu) + extra;
  const Time loop = own_delay + 2 * (transmit + link.latency()) + link.pause_reaction();
  // The frame that passed the threshold, one that the pause waits behind, and one that the peer has
  // begun.
  const double in_flight = static_cast<double>(link.rate) / 8e12 * static_cast<double>(loop) +
                           static_cast<double>(3 * largest + kPriorities * kPauseFrameBytes);
  // The most wasteful frame is the smallest, or one that just spills into another cell.
  const Bytes smallest = wire_size(Opcode::SendOnly, 0) + extra - kGapBytes;
  const auto cells_a_byte = [&](Bytes frame) {
    return static_cast<double>(divide_up(frame, cell)) / static_cast<double>(frame + kGapBytes);
  };
  const double waste =
      std::max(cells_a_byte(smallest), cells_a_byte(divide_up(smallest, cell) * cell + 1));
  return static_cast<std::uint32_t>(std::ceil(in_flight * waste));
}

}  // namespace inflight
