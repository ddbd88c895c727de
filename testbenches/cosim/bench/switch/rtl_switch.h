#pragma once

#include "testbenches/cosim/bench/switch/peer.h"
#include "testbenches/verify/pin_module.h"

namespace inflight::switch_bench {

/// An ifl_switch at its pins. It turns frames into flits and back, and checks every bit of them.
/// Construct it inside a module, and call it from a thread.
class RtlSwitch {
 public:
  RtlSwitch(RtlInstance& instance, const Build& build, const Traffic& traffic, std::uint64_t seed);

  /// Forgets the frames on the wires, and makes the next cycle 0.
  void reset();
  /// The frame starts in the next cycle.
  void send(int port, const Frame& frame) { incoming_[port] = frame; }
  /// Returns for each port the frame whose last flit left in this cycle. Throws Violation or
  /// RtlStop.
  std::array<std::optional<Frame>, kPorts> run_cycle();

 private:
  std::uint64_t flit_of(const Frame& frame, Cycle index) const;
  void drive();
  std::optional<Frame> watch(int port, bool is_valid, bool is_control, std::uint64_t flit);

  Build build_;
  const Traffic& traffic_;
  std::uint64_t seed_;
  RandomStream noise_;
  PinHarness pins_;
  Cycle now_ = 0;
  std::array<std::optional<Frame>, kPorts> incoming_;
  std::array<std::vector<std::uint64_t>, kPorts> outgoing_;  ///< The flits so far of a packet.
};

}  // namespace inflight::switch_bench
