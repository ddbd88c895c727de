#include "testbenches/analysis/study/study_result.h"

#include <algorithm>
#include <set>

#include "models/base/containers.h"
#include "testbenches/analysis/study/settings_used.h"

namespace inflight::explore {
namespace {

/// `values` has one for each point that ran, by its index.
Difference explain(const PointSet& set, const std::string& key,
                   const std::map<std::size_t, std::string>& values) {
  for (std::size_t axis = 0; axis < set.axes.size(); ++axis) {
    Difference difference{key, axis, {}};
    difference.values.resize(set.axes[axis].labels.size());
    const auto agrees = [&](const auto& each) {
      std::optional<std::string>& known = difference.values[set.samples[each.first].place[axis]];
      if (!known) known = each.second;
      return known == each.second;
    };
    if (all_of(values, agrees)) return difference;
  }
  Difference difference{key, {}, {}};
  std::set<std::string> seen;
  for (const auto& [index, value] : values) {
    if (seen.insert(value).second) difference.values.emplace_back(value);
  }
  return difference;
}

}  // namespace

PointSet::PointSet(std::vector<Axis> its_axes, std::vector<Point> its_points)
    : axes(std::move(its_axes)), points(std::move(its_points)) {
  std::vector<std::map<std::string, int>> places(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (const std::string& label : axes[axis].labels)
      places[axis].emplace(label, static_cast<int>(places[axis].size()));
  }
  for (const Point& point : points) {
    Sample& sample = samples.emplace_back();
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      sample.place.push_back(places[axis].at(point.values[axis].second));
    if (!point.failed()) sample.time_ns = point.time_ns;
    sample.area_mm2 = point.area_mm2;
    sample.ci95_ns = point.ci95_ns.value_or(0);
  }
  knees = find_knees(axes, samples);
  front = pareto_front(samples);
  fastest = fastest_of(samples);
}

std::size_t PointSet::seeds() const {
  std::size_t most = 1;
  for (const Point& point : points) most = std::max(most, point.seed_ns.size());
  return most;
}

bool PointSet::varies(const std::string& key) const {
  return any_of(axes, [&](const Axis& axis) { return axis.key == key; });
}

Strings PointSet::seed_dependence() const {
  std::set<std::string> chances;
  for (const Point& point : points)
    chances.insert(point.seed_dependence.begin(), point.seed_dependence.end());
  return {chances.begin(), chances.end()};
}

std::vector<Difference> differences_in(const PointSet& set) {
  const auto first = find_if(set.points, std::not_fn(&Point::failed));
  if (first == set.points.end()) return {};
  const Strings varied = transformed(set.axes, &Axis::key);
  const auto values_at = [&](const Point& point) {
    return settings_used(transformed(point.results, &PackedResult::unpacked), varied);
  };
  const Assignment usual = values_at(*first);
  std::map<std::size_t, std::map<std::size_t, std::string>> unusual;  // By key and point.
  for (std::size_t index = 0; index < set.points.size(); ++index) {
    if (set.points[index].failed()) continue;
    const Assignment values = values_at(set.points[index]);
    for (std::size_t key = 0; key < usual.size(); ++key) {
      if (values[key] != usual[key]) unusual[key][index] = values[key].second;
    }
  }
  std::vector<Difference> all;
  for (auto& [key, values] : unusual) {
    for (std::size_t index = 0; index < set.points.size(); ++index) {
      if (!set.points[index].failed()) values.emplace(index, usual[key].second);
    }
    all.push_back(explain(set, usual[key].first, values));
  }
  return all;
}

std::optional<std::size_t> SizeAnswer::place_of(const Steps& steps) const {
  for (std::size_t place = 0; place < judgements.size(); ++place) {
    if (judgements[place].steps == steps) return place;
  }
  return {};
}

const Point& SizeAnswer::main_point(const PointSet& set) const {
  return best ? set.points[place_of(*best).value_or(0)] : reference;
}

}  // namespace inflight::explore
