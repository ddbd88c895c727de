#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "models/base/random.h"
#include "models/link/wire_format.h"
#include "testbenches/cosim/contracts/shape.h"

namespace inflight::switch_bench {

using Cycle = std::int64_t;

// The fixed dimensions of ifl_switch.
constexpr int kPorts = 4;
constexpr int kDestinations = 16;
constexpr int kFlitBytes = 8;
constexpr int kSlotCycles = 8;
constexpr int kMinFlits = 8;
constexpr int kFlitsPerBlock = 8;
constexpr std::uint32_t kCreditMask = 0xfff;
/// Long enough for a packet to leave, and for all its credit to come back.
constexpr Cycle kQuietCycles = Cycle{16} * kSlotCycles;

/// The parameters of one build of ifl_switch, with its defaults.
struct Build {
  explicit Build(const Parameters& parameters);

  int lanes = 4;
  int entries = 4;
  int lane_blocks = 128;
  int output_flits = 1024;
  int largest_flits = 522;
};

struct TestPacket {
  Cycle due;  ///< It leaves its source then, or as soon after as it can.
  int input;
  int output;
  Lid destination;
  VirtualLane lane;
  int flits;
  bool is_lost = false;  ///< It spends its credit, and never reaches the switch.

  std::uint32_t blocks() const { return (flits + kFlitsPerBlock - 1) / kFlitsPerBlock; }
};

/// How the far end of a port empties its buffer.
struct Sink {
  std::uint32_t blocks;     ///< Of each lane.
  Cycle cycles_per_block;   ///< At 0, it frees a packet as its tail arrives.
  Cycle longest_pause = 0;  ///< Each lane stops now and then, for up to this long.
};

/// Everything that both switches are given.
struct Traffic {
  std::array<int, kDestinations> routes{};
  // These four mean the same as the settings link.arbitration.*.
  std::string high_table;
  std::string low_table;
  int high_limit = 0;
  bool carry = true;
  Sink sink{};
  std::vector<TestPacket> packets;  ///< Those of one input and lane are in the order of sending.
};

struct Scenario {
  std::string name;
  std::function<Traffic(const Build&, RandomStream&)> make;
};

std::vector<Scenario> scenarios();

}  // namespace inflight::switch_bench
