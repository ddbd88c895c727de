#pragma once

#include <deque>

#include "models/link/wire_format.h"
#include "testbenches/cosim/devices/frame_streams.h"

namespace inflight {

/// The aggregation node's side of an RTL switch: for each port a stream up from its input, one down
/// to its output, and the credit that the node gives back.
class LocalStreams {
 public:
  LocalStreams(const ClockedPins& pins, int ports, Bytes width);

  bool exist() const { return up_.exist(); }

  /// The frame may go from its start on. An urgent one goes before the others of its lane.
  void send(int port, VirtualLane lane, Frame frame, bool is_urgent);
  void release(int port, VirtualLane lane, Bytes blocks, Time at);
  /// Whether frames that are not urgent wait for that lane.
  bool is_backed_up(int port, VirtualLane lane, Time now) const;
  /// When it next has something to show, or kNever.
  Time next_work() const;

  /// Sets the inputs for the cycle that starts at `now`.
  void show(int port, Time now);
  /// Once the outputs have settled. Returns a frame that has come up. Throws RtlFault.
  std::optional<Frame> sample(int port);

 private:
  struct Release {
    Time at;
    VirtualLane lane;
    Bytes blocks;
  };

  struct Port {
    std::vector<std::deque<Frame>> waiting;  ///< For each lane the urgent, and then the others.
    std::size_t turn = 0;                    ///< The lane that was served last.
    std::optional<Frame> going;
    Bytes sent = 0;
    bool shows_last = false;
    std::deque<Release> releases;
    bool has_released = false;  ///< In the last cycle.
    Frame coming;
  };

  void choose(int port, Time now);

  FrameStreams up_;
  FrameStreams down_;
  Pin ready_;
  Pin room_;
  Pin release_lane_;
  Pin release_blocks_;
  std::vector<Port> ports_;
};

}  // namespace inflight
