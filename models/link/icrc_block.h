#pragma once

#include <cstdint>
#include <vector>

#include "models/base/units.h"

namespace inflight {

/// InfiniBand's invariant CRC, a beat at a time, as a block with an RTL twin (see Twin):
/// rtl/link/ifl_icrc.sv. A packet's first beat holds its headers through the BTH. The fields there
/// that a switch or a router may change are read as ones.
class IcrcBlock {
 public:
  /// Enough for 800 Gb/s at 1 GHz.
  static constexpr Bytes kBeatBytes = 128;
  /// The CRC of any packet with its own CRC appended.
  static constexpr std::uint32_t kResidue = 0x2144df1c;

  struct Config {
    Frequency clock;
  };

  struct Request {
    bool last;
    std::uint32_t words;             ///< Of 4 bytes, that count; at least 1.
    std::vector<std::uint8_t> data;  ///< In the order of the wire.
  };

  struct Result {
    bool last;
    std::uint32_t crc;  ///< Of the packet so far. A sender appends it, low byte first.
    bool good;          ///< This is the last beat, and it ended with the right CRC.
  };

  static int latency(const Config&) { return 4; }

  explicit IcrcBlock(const Config&) {}

  Result step(const Request& request);

 private:
  bool is_first_ = true;
  std::uint32_t crc_ = 0;
};

}  // namespace inflight
