#pragma once

#include <algorithm>
#include <cstdint>

#include "models/link/link_config.h"

namespace inflight {

/// The cells that one priority of one input holds, and its XOFF state. Switches and HCAs differ
/// only in where the threshold lies.
///
/// A lossless packet that passes the threshold takes headroom and pauses the peer. So does every
/// packet until the pause ends, for which the headroom must first be empty.
struct PriorityGroup {
  struct Overflow {
    bool dropped;
    bool xoff;  ///< Whether a pause begins now.
  };

  /// For a packet that comes over the threshold, or during a pause.
  Overflow take_headroom(std::uint32_t needed, std::uint32_t headroom) {
    const bool dropped = in_headroom + needed > headroom;
    if (!dropped) in_headroom += needed;
    // Only a release can end a pause, so a group that holds nothing must not begin one.
    const bool xoff = !is_paused && held() > 0;
    is_paused = is_paused || xoff;
    return {dropped, xoff};
  }

  /// Frees headroom before other cells.
  void release(std::uint32_t freed) {
    const std::uint32_t from_headroom = std::min(freed, in_headroom);
    in_headroom -= from_headroom;
    cells -= freed - from_headroom;
  }

  /// After a release, ends the pause if it can. Returns whether it has (XON).
  template <class Test>
  bool resume_if(Test is_under_threshold) {
    const bool xon = is_paused && in_headroom == 0 && is_under_threshold();
    is_paused = is_paused && !xon;
    return xon;
  }

  std::uint32_t held() const { return cells + in_headroom; }

  std::uint32_t cells = 0;  ///< Outside the headroom.
  std::uint32_t in_headroom = 0;
  bool is_paused = false;
};

/// The cells that a frame takes. Its preamble and gap take none.
inline std::uint32_t cells_for(Bytes wire_bytes, std::uint32_t cell) {
  return static_cast<std::uint32_t>(wire_bytes - kGapBytes + cell - 1) / cell;
}

/// The cells that a lossless priority needs for all that can arrive after a packet has passed the
/// threshold, if every frame wastes as much of its cells as a frame can. `own_delay` is from a head
/// arriving until a pause is given to the port, and `transmit` from there until it leaves.
std::uint32_t headroom_cells(const LinkConfig& link, Bytes cell, Time own_delay, Time transmit);

}  // namespace inflight
