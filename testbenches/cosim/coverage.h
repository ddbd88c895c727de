#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "testbenches/cosim/verilated/rtl_build.h"

namespace inflight {

struct CoveragePoint {
  enum class Kind : std::uint8_t { Line, Toggle, Functional };

  Kind kind;
  std::string file;  ///< Without its folder.
  int line;
  std::string name;  ///< A cover point's label, a signal's bit, or "if", "else" and the like.
  std::int64_t hits;
};

/// The text of a Verilator coverage file.
std::string coverage_records(RtlGroup& group);

/// Each point of the source once, with its hits summed over all instances, in the source's order.
std::vector<CoveragePoint> coverage_of(RtlGroup& group);

}  // namespace inflight
