#pragma once

#include <string>
#include <vector>

#include "testbenches/analysis/explore/axis.h"
#include "testbenches/analysis/explore/curves.h"
#include "testbenches/analysis/explore/experiment.h"
#include "testbenches/cli/json_output.h"

namespace inflight::explore {

/// The points of a sweep or a search, placed on their axes.
struct PointSet {
  /// Each value of each point must be a label of its axis.
  PointSet(std::vector<Axis> its_axes, std::vector<const Point*> its_points);

  /// `vary`, `points`, `knees`, `pareto` and `fastest`.
  json::object fields() const;
  /// With one more column, which has a remark for each point.
  std::string csv(const std::string& heading, const Strings& remarks) const;
  std::string table(const std::string& heading, const Strings& remarks) const;
  /// The most that any point has.
  std::size_t seeds() const;

  std::vector<Axis> axes;
  std::vector<const Point*> points;
  std::vector<Sample> samples;
  std::vector<Knee> knees;
  std::vector<std::size_t> front;
  std::vector<std::size_t> fastest;
};

/// The result of a sweep or a search, in each of its forms.
struct Output {
  json::object fields;
  std::string text;
  std::string csv;
};

bool varies(const std::vector<Axis>& axes, const std::string& key);

std::vector<const Point*> addresses_of(const std::vector<Point>& points);

std::string readable_nanoseconds(double ns);
/// A field of what limited its communication: "kind", "place" or "text".
std::string bottleneck_of(const Point& point, const char* field, std::size_t workload = 0);

}  // namespace inflight::explore
