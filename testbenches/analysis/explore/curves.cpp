#include "testbenches/analysis/explore/curves.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "models/base/containers.h"

namespace inflight::explore {
namespace {

constexpr double kLevel = 1.02;
constexpr double kSteep = 1.05;

/// A sample that has a time, placed along an axis or by its area.
struct CurvePoint {
  double x;
  double time;
  std::size_t sample;

  bool operator<(const CurvePoint& other) const {
    return std::tie(x, time, sample) < std::tie(other.x, other.time, other.sample);
  }
};
using Curve = std::vector<CurvePoint>;

std::optional<std::size_t> knee_of(Curve curve, const std::vector<Sample>& samples) {
  std::sort(curve.begin(), curve.end());
  const CurvePoint best = *std::min_element(curve.begin(), curve.end(), by_key(&CurvePoint::time));
  const auto is_slower_by = [&](double factor) {
    return [&, factor](const CurvePoint& point) {
      return point.time > best.time * factor &&
             is_surely_slower(samples[point.sample], samples[best.sample]);
    };
  };
  const auto is_slow = is_slower_by(kLevel);
  if (is_slow(curve.front())) std::reverse(curve.begin(), curve.end());
  const auto slope = find_if(curve, is_slow);
  // One point alone is no level stretch: the curve may go on falling.
  if (slope == curve.end() || slope - curve.begin() < 2) return {};
  if (std::none_of(slope, curve.end(), is_slower_by(kSteep))) return {};
  // Wide intervals hide where the slope ends.
  if ((slope - 1)->time > best.time * kSteep) return {};
  return (slope - 1)->sample;
}

}  // namespace

bool is_surely_slower(const Sample& first, const Sample& second) {
  return first.time_ns.value_or(0) - first.ci95_ns > second.time_ns.value_or(0) + second.ci95_ns;
}

std::vector<std::size_t> fastest_of(const std::vector<Sample>& samples) {
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    if (samples[index].time_ns) order.push_back(index);
  }
  stable_sort_by(order, [&](std::size_t index) { return samples[index].time_ns; });
  std::vector<std::size_t> fastest;
  for (const std::size_t index : order) {
    if (!is_surely_slower(samples[index], samples[order.front()])) fastest.push_back(index);
  }
  return fastest;
}

std::vector<Knee> find_knees(const std::vector<Axis>& axes, const std::vector<Sample>& samples) {
  std::vector<Knee> knees;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].key == "seed" || axes[axis].key == "fabric.failure_seed") continue;
    std::map<std::vector<int>, Curve> curves;
    for (std::size_t index = 0; index < samples.size(); ++index) {
      const Sample& sample = samples[index];
      const std::optional<double>& x = axes[axis].values[sample.place[axis]];
      if (!x || !sample.time_ns) continue;
      std::vector<int> others = sample.place;
      others[axis] = 0;
      curves[others].push_back({*x, *sample.time_ns, index});
    }
    for (const auto& [others, curve] : curves) {
      if (const std::optional<std::size_t> knee = knee_of(curve, samples))
        knees.push_back({axis, *knee});
    }
  }
  return knees;
}

std::vector<std::size_t> pareto_front(const std::vector<Sample>& samples) {
  Curve all;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const Sample& sample = samples[index];
    if (sample.time_ns) all.push_back({sample.area_mm2, *sample.time_ns, index});
  }
  std::sort(all.begin(), all.end());
  if (all.empty() || all.front().x == all.back().x) return {};
  std::vector<std::size_t> front;
  for (const auto& [area, time, sample] : all) {
    if (front.empty() || is_surely_slower(samples[front.back()], samples[sample]))
      front.push_back(sample);
  }
  return front;
}

}  // namespace inflight::explore
