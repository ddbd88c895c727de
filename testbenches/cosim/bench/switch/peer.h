#pragma once

#include <deque>
#include <optional>
#include <stdexcept>

#include "testbenches/cosim/bench/switch/traffic.h"

namespace inflight::switch_bench {

/// A packet on a wire, in either direction.
struct Frame {
  static constexpr int kUpdate = -1;

  Cycle head;
  Cycle tail;  ///< The cycle after its last flit.
  int packet;  ///< Its place in the Traffic, or kUpdate for flow control.
  VirtualLane lane;
  std::uint32_t fctbs = 0;
  std::uint32_t fccl = 0;
};

/// A switch has broken a rule of the link.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What one port of one switch has sent. Throws Violation at a packet that is at the wrong port,
/// out of order or without credit, and at flow control that miscounts.
class PortMonitor {
 public:
  PortMonitor(std::string name, int port, const Build& build, const Traffic& traffic);

  /// A frame has begun to go to the port.
  void note_sent(const Frame& frame);
  /// One has come from it, up to its tail.
  void receive(const Frame& frame);

  /// Totals of blocks, which do not wrap.
  std::int64_t received(VirtualLane lane) const { return lanes_[lane].received; }
  std::int64_t limit(VirtualLane lane) const { return lanes_[lane].limit; }

  /// What is still to come, packets or credit, or nothing.
  std::optional<std::string> unfinished() const;
  const std::vector<Frame>& frames() const { return frames_; }

 private:
  struct LaneState {
    std::array<std::deque<int>, kPorts> expected;  ///< From each input.
    std::int64_t received = 0;
    std::int64_t allowed = 0;  ///< By the flow control sent to the port.
    std::int64_t sent = 0;
    std::int64_t limit = 0;
  };

  [[noreturn]] void refuse(const Frame& frame, const std::string& fault) const;

  std::string name_;
  std::int64_t window_;
  const Traffic& traffic_;
  std::vector<LaneState> lanes_;
  std::vector<Frame> frames_;
};

/// The far end of one port of both switches. It sends both the same frames in the same cycles, so
/// it spends only credit that both have given, and frees only what both have delivered.
class Peer {
 public:
  Peer(int port, const Build& build, const Traffic& traffic, RandomStream random);

  /// Call it for every cycle. Returns the frame that starts in it, if any.
  std::optional<Frame> step(Cycle now);

  PortMonitor rtl;
  PortMonitor model;

 private:
  struct LaneState {
    std::deque<int> waiting;
    std::int64_t sent = 0;
    std::int64_t freed = 0;
    std::int64_t advertised = 0;
    bool reports_loss = false;
    Cycle next_free = 0;
  };

  void drain(VirtualLane lane, Cycle now);
  std::optional<Frame> next_update(Cycle now);
  std::optional<Frame> next_packet(Cycle now);

  const Traffic& traffic_;
  RandomStream random_;
  std::vector<LaneState> lanes_;
  Cycle wire_free_ = 0;
};

}  // namespace inflight::switch_bench
