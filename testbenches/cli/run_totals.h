#pragma once

#include <array>
#include <map>

#include "models/fabric/fabric_statistics.h"
#include "models/link/drop_log.h"

namespace inflight {

class Archive;
class Fabric;

using Drops = std::map<DropLog::Key, DropLog::Count>;

/// What a result counts, summed over the fabrics that its sizes ran on.
struct RunTotals {
  /// Listing the counters is slow, so it is done only if they are wanted.
  void add(const Fabric& fabric, bool with_counters);

  std::int64_t data_packet_hops = 0;
  std::int64_t dropped_packets = 0;
  std::int64_t retransmitted_packets = 0;
  std::int64_t pause_frames = 0;
  std::array<Bytes, 3> tier_bytes{};  ///< By Tier.
  Drops drops;
  Counters counters;  ///< A peak is the highest, and not a sum.
};

void archive_fields(Archive& archive, RunTotals& totals);

}  // namespace inflight
