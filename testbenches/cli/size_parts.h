#pragma once

#include "testbenches/analysis/explore/sizing.h"
#include "testbenches/cli/point_parts.h"

namespace inflight::explore {

struct SizeFindings {
  const Point* telling;  ///< The answer, or if there is none the reference.
  PointSet set;
  Output output;
};

SizeFindings findings_of(const Sizing& sizing);

/// The points of a search, sorted by their values, on axes of the values that were tried.
PointSet sorted_on_ladders(const std::vector<Ladder>& ladders, std::vector<const Point*> points);

}  // namespace inflight::explore
