#include "testbenches/cli/point_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/text.h"
#include "testbenches/cli/csv_output.h"
#include "testbenches/cli/table.h"

namespace inflight::explore {
namespace {

/// The kind of rate that the points have a column for.
std::optional<Rate> rate_of(const std::vector<const Point*>& points) {
  for (const Point* point : points) {
    if (point->rate) return point->rate;
  }
  return {};
}

std::optional<double> rate_in(const Point& point, const Rate& column) {
  if (!point.rate || std::string_view(point.rate->field) != column.field) return {};
  return point.rate->value;
}

/// How an axis is given as a number in CSV.
struct NumericColumn {
  const char* suffix;
  double base_units;  ///< In one of its own.
};

NumericColumn column_of(const Axis& axis) {
  if (!axis.unit) return {"_value", 1};
  switch (*axis.unit) {
    case Unit::Count:
      return {"_count", 1};
    case Unit::Size:
      return {"_bytes", 1};
    case Unit::Duration:
      return {"_ns", kNanosecond};
    case Unit::Rate:
      return {"_Gbps", 1e9};
    case Unit::Clock:
      return {"_MHz", 1e6};
    case Unit::Distance:
      return {"_m", 1e3};
    case Unit::Pace:
      break;
  }
  return {"_per_s", 1};
}

bool has_numbers(const Axis& axis) {
  return std::any_of(axis.values.begin(), axis.values.end(),
                     [](const auto& value) { return value.has_value(); });
}

/// The interval, the range and the number of seeds.
Strings spread_cells(const Point& point) {
  if (point.seed_dependence.empty()) return {"0", "-", "any"};
  if (!point.ci95_ns) return {"?", "-", "1"};
  const auto [least, most] = std::minmax_element(point.seed_ns.begin(), point.seed_ns.end());
  return {readable_nanoseconds(*point.ci95_ns),
          readable_nanoseconds(*least) + " to " + readable_nanoseconds(*most),
          std::to_string(point.seed_ns.size())};
}

json::object axis_json(const Axis& axis) {
  json::array values;
  for (const std::optional<double>& value : axis.values)
    values.push_back(value ? json::value(*value) : json::value());
  return {{"key", axis.key},
          {"labels", json::array(axis.labels.begin(), axis.labels.end())},
          {"values", std::move(values)}};
}

json::object point_json(const Point& point, const Sample& sample) {
  json::object settings;
  for (const auto& [key, value] : point.values) settings[key] = value;
  json::object item{{"settings", std::move(settings)},
                    {"at", json::array(sample.place.begin(), sample.place.end())}};
  if (point.failed()) {
    item["error"] = point.error;
    item["exit_code"] = point.exit_code;
    item["result"] = nullptr;
    return item;
  }
  item["time_ns"] = point.time_ns;
  if (point.ci95_ns) {
    item["ci95_ns"] = *point.ci95_ns;
    item["seed_ns"] = json::array(point.seed_ns.begin(), point.seed_ns.end());
  }
  item["seed_dependence"] = json::array(point.seed_dependence.begin(), point.seed_dependence.end());
  if (point.rate) item[point.rate->field] = point.rate->value;
  item["area_mm2"] = point.area_mm2;
  item["bottleneck"] = {{"kind", bottleneck_of(point, "kind")},
                        {"place", bottleneck_of(point, "place")},
                        {"text", bottleneck_of(point, "text")}};
  item["result"] = point.results.front();
  if (point.results.size() > 1) {
    item["workload_ns"] = json::array(point.workload_ns.begin(), point.workload_ns.end());
    item["results"] = json::array(point.results.begin(), point.results.end());
  }
  return item;
}

std::string limits_of(const Point& point) {
  Strings kinds;
  for (std::size_t workload = 0; workload < point.results.size(); ++workload)
    kinds.push_back(bottleneck_of(point, "kind", workload));
  return join(kinds, "; ");
}

}  // namespace

PointSet::PointSet(std::vector<Axis> its_axes, std::vector<const Point*> its_points)
    : axes(std::move(its_axes)), points(std::move(its_points)) {
  std::vector<std::map<std::string, int>> places(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (const std::string& label : axes[axis].labels)
      places[axis].emplace(label, static_cast<int>(places[axis].size()));
  }
  for (const Point* point : points) {
    Sample& sample = samples.emplace_back();
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      sample.place.push_back(places[axis].at(point->values[axis].second));
    if (!point->failed()) sample.time_ns = point->time_ns;
    sample.area_mm2 = point->area_mm2;
    sample.ci95_ns = point->ci95_ns.value_or(0);
  }
  knees = find_knees(axes, samples);
  front = pareto_front(samples);
  fastest = fastest_of(samples);
}

std::size_t PointSet::seeds() const {
  std::size_t most = 1;
  for (const Point* point : points) most = std::max(most, point->seed_ns.size());
  return most;
}

json::object PointSet::fields() const {
  json::array varied;
  for (const Axis& axis : axes) varied.push_back(axis_json(axis));
  json::array items;
  for (std::size_t index = 0; index < points.size(); ++index)
    items.push_back(point_json(*points[index], samples[index]));
  json::array bends;
  for (const Knee& knee : knees)
    bends.push_back({{"key", axes[knee.axis].key}, {"point", knee.sample}});
  json::object all;
  all["vary"] = std::move(varied);
  all["points"] = std::move(items);
  all["knees"] = std::move(bends);
  all["pareto"] = json::array(front.begin(), front.end());
  all["fastest"] = json::array(fastest.begin(), fastest.end());
  return all;
}

std::string PointSet::csv(const std::string& heading, const Strings& remarks) const {
  const std::optional<Rate> rate = rate_of(points);
  Strings cells;
  for (const Axis& axis : axes) cells.push_back(csv_text(axis.key));
  cells.insert(cells.end(), {"time_ns", "ci95_ns", "area_mm2", "bottleneck", heading, "error"});
  if (rate) cells.emplace_back(rate->field);
  cells.emplace_back("seeds");
  for (const Axis& axis : axes) {
    if (has_numbers(axis)) cells.push_back(csv_text(axis.key + column_of(axis).suffix));
  }
  std::string text = join(cells, ",") + "\n";
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Point& point = *points[index];
    cells.clear();
    for (const auto& [key, label] : point.values) cells.push_back(csv_text(label));
    cells.insert(cells.end(),
                 {csv_number(samples[index].time_ns), csv_number(point.ci95_ns),
                  point.failed() ? "" : csv_number(point.area_mm2), csv_text(limits_of(point)),
                  csv_text(remarks[index]), csv_text(point.error)});
    if (rate) cells.push_back(csv_number(rate_in(point, *rate)));
    cells.push_back(point.failed() ? "" : std::to_string(point.seed_ns.size()));
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (!has_numbers(axes[axis])) continue;
      const std::optional<double>& value = axes[axis].values[samples[index].place[axis]];
      cells.push_back(value ? csv_number(*value / column_of(axes[axis]).base_units) : "");
    }
    text += join(cells, ",") + "\n";
  }
  return text;
}

std::string PointSet::table(const std::string& heading, const Strings& remarks) const {
  const std::optional<Rate> rate = rate_of(points);
  const bool has_interval = std::any_of(points.begin(), points.end(), [](const Point* point) {
    return point->ci95_ns || !point->seed_dependence.empty();
  });
  Strings cells;
  for (const Axis& axis : axes) cells.push_back(axis.key);
  cells.emplace_back("time");
  if (has_interval) cells.insert(cells.end(), {"+-95%", "range", "seeds"});
  if (rate) cells.emplace_back(rate->heading);
  cells.emplace_back("mm2");
  const std::size_t numbers = cells.size();
  Table text(std::string(numbers, 'r') + "ll");
  cells.insert(cells.end(), {"limited by", heading});
  text.add_heading(cells);
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Point& point = *points[index];
    cells.clear();
    for (const auto& [key, value] : point.values) cells.push_back(value);
    cells.push_back(point.failed() ? "failed" : readable_nanoseconds(point.time_ns));
    if (!point.failed()) {
      if (has_interval) {
        for (std::string& cell : spread_cells(point)) cells.push_back(std::move(cell));
      }
      if (rate) {
        const std::optional<double> value = rate_in(point, *rate);
        cells.push_back(value ? fmt::format("{:.4g}", *value) : "-");
      }
      cells.push_back(fmt::format("{:.2f}", point.area_mm2));
    }
    cells.resize(numbers, "-");
    cells.insert(cells.end(), {point.failed() ? "-" : limits_of(point), remarks[index]});
    text.add_row(cells);
  }
  return text.text();
}

bool varies(const std::vector<Axis>& axes, const std::string& key) {
  return std::any_of(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.key == key; });
}

std::vector<const Point*> addresses_of(const std::vector<Point>& points) {
  std::vector<const Point*> all;
  all.reserve(points.size());
  for (const Point& point : points) all.push_back(&point);
  return all;
}

std::string readable_nanoseconds(double ns) {
  return readable_time(std::llround(ns * kNanosecond));
}

std::string bottleneck_of(const Point& point, const char* field, std::size_t workload) {
  return std::string(limit_of_transfer(point.results.at(workload)).at(field).as_string());
}

}  // namespace inflight::explore
