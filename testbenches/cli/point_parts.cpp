#include "testbenches/cli/point_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/text.h"
#include "testbenches/cli/table.h"
#include "traces/table/csv.h"

namespace inflight::explore {
namespace {

/// The rate that the command's own table would show, if it has just one.
struct Rate {
  const char* field;
  const char* heading;
};

std::optional<double> rate_in(const Point& point, const Rate& rate) {
  if (point.results.size() != 1 || point.seed_ns.size() != 1) return {};
  const json::object* holder = &point.results.front();
  if (const json::value* rows = holder->if_contains("rows")) {
    if (rows->as_array().size() != 1) return {};
    holder = &rows->at(0).as_object();
  }
  const json::value* value = holder->if_contains(rate.field);
  return value == nullptr ? std::nullopt : std::optional(value->to_number<double>());
}

std::optional<Rate> rate_of(const std::vector<const Point*>& points) {
  for (const Rate& rate :
       {Rate{"busbw_GBps", "busbw, GB/s"}, Rate{"bandwidth_Gbps", "Gb/s"},
        Rate{"mean_goodput_Gbps", "Gb/s a flow"}, Rate{"throughput", "throughput"}}) {
    if (std::any_of(points.begin(), points.end(),
                    [&](const Point* point) { return rate_in(*point, rate).has_value(); }))
      return rate;
  }
  return {};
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
  }
  knees = find_knees(axes, samples);
  front = pareto_front(samples);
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
  return all;
}

std::string PointSet::csv(const std::string& heading, const Strings& remarks) const {
  const std::optional<Rate> rate = rate_of(points);
  Strings cells;
  for (const Axis& axis : axes) cells.push_back(table::text_cell(axis.key));
  cells.insert(cells.end(), {"time_ns", "ci95_ns", "area_mm2", "bottleneck", heading, "error"});
  if (rate) cells.emplace_back(rate->field);
  std::string text = join(cells, ",") + "\n";
  const auto number = [](std::optional<double> value) {
    return value ? fmt::format("{}", *value) : "";
  };
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Point& point = *points[index];
    cells.clear();
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const std::optional<double>& value = axes[axis].values[samples[index].place[axis]];
      const std::string& label = point.values[axis].second;
      // A number was checked to be one, so it needs no guard against a spreadsheet.
      cells.push_back(value ? table::csv_cell(label) : table::text_cell(label));
    }
    cells.insert(cells.end(),
                 {number(samples[index].time_ns), number(point.ci95_ns),
                  point.failed() ? "" : number(point.area_mm2), table::text_cell(limits_of(point)),
                  table::text_cell(remarks[index]), table::text_cell(point.error)});
    if (rate) cells.push_back(number(rate_in(point, *rate)));
    text += join(cells, ",") + "\n";
  }
  return text;
}

std::string PointSet::table(const std::string& heading, const Strings& remarks) const {
  const std::optional<Rate> rate = rate_of(points);
  const bool has_interval =
      std::any_of(points.begin(), points.end(), [](const Point* point) { return point->ci95_ns; });
  Strings cells;
  for (const Axis& axis : axes) cells.push_back(axis.key);
  cells.emplace_back("time");
  if (has_interval) cells.emplace_back("+-95%");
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
      if (has_interval) cells.push_back(readable_nanoseconds(point.ci95_ns.value_or(0)));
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

std::string readable_nanoseconds(double ns) {
  return readable_time(std::llround(ns * kNanosecond));
}

std::string bottleneck_of(const Point& point, const char* field, std::size_t workload) {
  return std::string(limit_of_transfer(point.results.at(workload)).at(field).as_string());
}

}  // namespace inflight::explore
