#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/cost/area_config.h"
#include "models/fabric/fabric_config.h"

namespace inflight {

struct AreaPart {
  std::string name;
  std::string basis;       ///< What was counted: "64 ports x 4 lanes x 128KiB".
  std::int64_t sram_bits;  ///< Without check bits, which `mm2` includes.
  std::int64_t gate_equivalents;
  double mm2;
};

/// The buffers, queues, schedulers and reduction engine of one switch chip with all its ports.
///
/// Left out: SerDes, MACs, the crossbar's datapath, parsers and tables. See docs/area.md.
struct ChipArea {
  /// PFC headroom for all ports. It lies inside the shared buffer, so it is not a part.
  struct Headroom {
    Bytes bytes;
    double mm2;
  };

  int switches = 0;  ///< In the fabric. With none there are no parts.
  std::int64_t ports = 0;
  std::vector<AreaPart> parts;
  std::optional<Headroom> headroom;

  double mm2() const;
};

/// `fabric` and `topology` are those of a FabricPlan, in which no "auto" is left.
ChipArea estimate_area(const FabricConfig& fabric, const Topology& topology,
                       const AreaConfig& config);

}  // namespace inflight
