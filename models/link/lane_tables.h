#pragma once

#include <array>
#include <string>
#include <vector>

#include "models/link/wire_format.h"

namespace inflight {

struct LinkConfig;

struct ArbitrationEntry {
  VirtualLane lane;
  int weight;  ///< In 64-byte units, and never 0.
};

using ArbitrationTable = std::vector<ArbitrationEntry>;
using LaneMap = std::array<VirtualLane, kServiceLevels>;

/// In OpenSM's syntax. Both throw InputError.
ArbitrationTable parse_arbitration_table(const std::string& text);
LaneMap parse_lane_map(const std::string& text);

/// A link's lane settings, read and checked against each other.
struct LaneTables {
  /// Throws InputError.
  explicit LaneTables(const LinkConfig& link);
  /// For an arbiter alone: every service level is on lane 0.
  LaneTables(ArbitrationTable its_high, ArbitrationTable its_low, int limit, bool carries);

  /// The contenders that the tables must choose among.
  unsigned finalists(unsigned contenders) const {
    return (contenders & strict) == 0 ? contenders
                                      : 1U << (31 - __builtin_clz(contenders & strict));
  }

  /// Whether an arbitration table gives the lane any weight.
  bool serves(VirtualLane lane) const { return (served >> lane & 1) != 0; }

  LaneMap lane_of{};
  ArbitrationTable high;
  ArbitrationTable low;
  int high_limit;
  bool carry_weight;
  unsigned served = 0;
  unsigned strict = 0;  ///< Of those, the lanes that go before the tables are asked.
};

}  // namespace inflight
