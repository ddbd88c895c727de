#pragma once

#include <optional>
#include <vector>

#include "testbenches/analysis/explore/axis.h"

namespace inflight::explore {

/// A point, as far as the shape of a sweep goes.
struct Sample {
  std::vector<int> place;         ///< An index into each axis.
  std::optional<double> time_ns;  ///< None if it failed.
  double area_mm2 = 0;
  double ci95_ns = 0;  ///< Half the width of the time's interval.
};

/// Whether all of the first's interval lies above the second's. Both must have a time.
bool is_surely_slower(const Sample& first, const Sample& second);

/// The fastest sample, and then those that are not surely slower.
std::vector<std::size_t> fastest_of(const std::vector<Sample>& samples);

struct Knee {
  std::size_t axis;
  std::size_t sample;
};

/// Of each curve along a numeric axis that has both a slope and a level stretch: the point of that
/// stretch which is nearest the slope. Level is within 2% of the curve's best, or not surely slower
/// and within 5%.
std::vector<Knee> find_knees(const std::vector<Axis>& axes, const std::vector<Sample>& samples);

/// The samples that no other beats in both area and time, smallest first. A larger one must be
/// surely faster. None if all have one area.
std::vector<std::size_t> pareto_front(const std::vector<Sample>& samples);

}  // namespace inflight::explore
