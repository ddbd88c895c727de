#include "testbenches/output/study_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/output/csv.h"
#include "testbenches/output/table.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kMaxColumns = 6;

/// The kind of rate that the points have a column for.
std::optional<Rate> rate_of(const std::vector<Point>& points) {
  for (const Point& point : points) {
    if (point.rate) return point.rate;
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
  static const std::map<Unit, NumericColumn> columns{{Unit::Count, {"_count", 1}},
                                                     {Unit::Size, {"_bytes", 1}},
                                                     {Unit::Duration, {"_ns", kNanosecond}},
                                                     {Unit::Rate, {"_Gbps", 1e9}},
                                                     {Unit::Clock, {"_MHz", 1e6}},
                                                     {Unit::Distance, {"_m", 1e3}},
                                                     {Unit::Pace, {"_per_s", 1}}};
  return axis.unit ? columns.at(*axis.unit) : NumericColumn{"_value", 1};
}

bool has_numbers(const Axis& axis) {
  return any_of(axis.values, [](const auto& value) { return value.has_value(); });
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

/// With null for each that is missing.
template <class Value>
json::array array_with_nulls(const std::vector<std::optional<Value>>& values) {
  json::array array;
  for (const std::optional<Value>& value : values)
    array.push_back(value ? json::value(*value) : json::value());
  return array;
}

json::object axis_json(const Axis& axis) {
  return {{"key", axis.key},
          {"labels", array_of(axis.labels)},
          {"values", array_with_nulls(axis.values)}};
}

json::object point_json(const Point& point, const Sample& sample) {
  json::object item{{"settings", object_of(point.values)}, {"at", array_of(sample.place)}};
  if (point.failed()) {
    item["error"] = point.error;
    item["exit_code"] = static_cast<int>(point.exit_code);
    item["result"] = nullptr;
    return item;
  }
  item["time_ns"] = point.time_ns;
  if (point.ci95_ns) {
    item["ci95_ns"] = *point.ci95_ns;
    item["seed_ns"] = array_of(point.seed_ns);
  }
  item["seed_dependence"] = array_of(point.seed_dependence);
  if (point.rate) item[point.rate->field] = point.rate->value;
  item["area_mm2"] = point.area_mm2;
  item["bottleneck"] = nullptr;
  item["result"] = nullptr;
  if (point.results.size() > 1) {
    item["workload_ns"] = array_of(point.workload_ns);
    item["results"] = nullptr;
  }
  return item;
}

void add_results(const Point& point, json::object& item) {
  if (point.failed()) return;
  json::object result = point.results.front().unpacked();
  const json::value& limit = limit_of_transfer(result);
  item["bottleneck"] = {
      {"kind", limit.at("kind")}, {"place", limit.at("place")}, {"text", limit.at("text")}};
  item["result"] = std::move(result);
  if (point.results.size() > 1)
    item["results"] = array_of(transformed(point.results, &PackedResult::unpacked));
}

std::string limits_of(const Point& point) {
  Strings kinds;
  for (std::size_t workload = 0; workload < point.results.size(); ++workload)
    kinds.push_back(bottleneck_of(point, "kind", workload));
  return join(kinds, "; ");
}

json::array differences_json(const PointSet& set, const std::vector<Difference>& all) {
  json::array items;
  for (const auto& [key, axis, values] : all) {
    items.push_back({{"key", key},
                     {"follows", axis ? json::value(set.axes[*axis].key) : json::value()},
                     {"values", array_with_nulls(values)}});
  }
  return items;
}

std::string differences_text(const PointSet& set, const std::vector<Difference>& all) {
  std::string text;
  Strings only_named;
  for (const Difference& each : all) {
    if (!each.axis || each.values.size() > kMaxColumns) only_named.push_back(each.key);
  }
  for (std::size_t axis = 0; axis < set.axes.size(); ++axis) {
    Strings cells = set.axes[axis].labels;
    const auto follows = [&](const Difference& each) { return each.axis == axis; };
    if (cells.size() > kMaxColumns || none_of(all, follows)) continue;
    Table table(std::string(cells.size() + 1, 'l'));
    cells.insert(cells.begin(), "Also differs with " + set.axes[axis].key);
    table.add_heading(cells);
    for (const Difference& each : all) {
      if (!follows(each)) continue;
      cells = {"  " + each.key};
      for (const std::optional<std::string>& value : each.values)
        cells.push_back(value.value_or("-"));
      table.add_heading(cells);
    }
    text += table.text();
  }
  if (!only_named.empty()) text += "# Also differs between the points: " + join(only_named) + "\n";
  return text;
}

Strings remarks_on(const PointSet& set) {
  Strings remarks(set.points.size());
  const auto add = [&](std::size_t index, const std::string& remark) {
    remarks[index] += (remarks[index].empty() ? "" : "; ") + remark;
  };
  for (const Knee& knee : set.knees) add(knee.sample, "knee of " + set.axes[knee.axis].key);
  for (const std::size_t index : set.fastest) {
    const Sample& sample = set.samples[index];
    const Sample& fastest = set.samples[set.fastest.front()];
    if (sample.time_ns != fastest.time_ns) add(index, "within the intervals of the fastest");
  }
  return remarks;
}

PointsOutput format_sweep(const StudyResult& result) {
  const PointSet& set = result.set;
  const Strings remarks = remarks_on(set);
  const std::string label = set.fastest.empty() ? "" : ": " + set.points[set.fastest.front()].label;
  return {points_json(set),
          fmt::format("# {}{}\n{}", shell_line(result.workloads.front()), label,
                      points_table(set, "", remarks)),
          points_csv(set, "remark", remarks)};
}

PointsOutput format_search(const StudyResult& result) {
  const PointSet& set = result.set;
  const Strings none(set.points.size());
  PointsOutput output = result.answer ? format_answer(set, *result.answer)
                                      : PointsOutput{points_json(set), points_table(set, "", none),
                                                     points_csv(set, "miss", none)};
  std::string heading;
  for (const Strings& workload : result.workloads) heading += "# " + shell_line(workload) + "\n";
  output.text.insert(0, heading);
  if (result.answer && !result.error.empty())
    output.text += "\nThe search is complete, but its sensitivity is not.\n";
  return output;
}

std::string notes_on(const StudyResult& result) {
  const PointSet& set = result.set;
  std::string notes;
  if (const Strings chances = set.seed_dependence(); !chances.empty() && set.seeds() > 1) {
    notes += fmt::format(
        "# The seed decides {}. A time that depends on it is the mean of its seeds, with a 95% "
        "confidence interval.\n",
        join(chances));
  }
  if (any_of(set.points, std::mem_fn(&Point::has_skipped)))
    notes += "# The runs skipped work that repeats; --exact simulates it all.\n";
  if (!result.held.empty()) {
    notes += fmt::format(
        "# Held the same at every point, so that the GPUs do not change with the fabric: {}\n",
        describe(result.held));
  }
  return notes + differences_text(set, result.differences);
}

}  // namespace

StudyOutput format_study(const StudyResult& result, const OutputOptions& options) {
  const PointSet& set = result.set;
  const bool is_partial = !result.error.empty();
  PointsOutput points = result.command == "sweep" ? format_sweep(result) : format_search(result);
  json::array words;
  for (const Strings& workload : result.workloads) {
    if (!words.empty()) words.emplace_back("--");
    append(words, workload);
  }
  const std::string metric = name_of(result.metric);
  json::object all{
      {"schema", kResultSchema},
      {"command", result.command},
      {"arguments", words},
      {"metric", metric},
      {"metric_label", set.fastest.empty() ? metric : set.points[set.fastest.front()].label},
      {"seeds", set.seeds()}};
  for (auto& field : points.fields) all[field.key()] = std::move(field.value());
  if (is_partial) {
    all["partial"] = {{"reason", result.was_interrupted ? "interrupt" : "error"}};
    all["error"] = result.error;
    points.text.insert(0, fmt::format("# PARTIAL: only the {} that had finished\n",
                                      counted(set.points.size(), "point")));
  }
  all["held"] = object_of(result.held);
  all["differences"] = differences_json(set, result.differences);
  all["warnings"] = array_of(result.warnings);
  json::object host = host_json();
  host["runs_simulated"] = result.runs_simulated;
  host["runs_reused"] = result.runs_reused;
  all["host"] = std::move(host);

  StudyOutput output{{std::move(points.text), ""}, points.csv, notes_on(result)};
  if (options.json || options.files) {
    output.json = to_text(std::move(all), "points", [&](std::size_t index, json::object& item) {
      add_results(set.points[index], item);
    });
  }
  if (!options.files) return output;
  output.files[is_partial ? kPartialFile : "result.json"] = output.json;
  output.files[is_partial ? "points.partial.csv" : "points.csv"] = output.csv;
  return output;
}

json::object points_json(const PointSet& set) {
  json::array items;
  for (std::size_t index = 0; index < set.points.size(); ++index)
    items.push_back(point_json(set.points[index], set.samples[index]));
  json::array bends;
  for (const Knee& knee : set.knees)
    bends.push_back({{"key", set.axes[knee.axis].key}, {"point", knee.sample}});
  json::object all;
  all["vary"] = array_of(transformed(set.axes, axis_json));
  all["points"] = std::move(items);
  all["knees"] = std::move(bends);
  all["pareto"] = array_of(set.front);
  all["fastest"] = array_of(set.fastest);
  return all;
}

std::string points_csv(const PointSet& set, const std::string& heading, const Strings& remarks) {
  const std::optional<Rate> rate = rate_of(set.points);
  Strings cells;
  for (const Axis& axis : set.axes) cells.push_back(csv_text(axis.key));
  cells.insert(cells.end(), {"time_ns", "ci95_ns", "area_mm2", "bottleneck", heading, "error"});
  if (rate) cells.emplace_back(rate->field);
  cells.emplace_back("seeds");
  for (const Axis& axis : set.axes) {
    if (has_numbers(axis)) cells.push_back(csv_text(axis.key + column_of(axis).suffix));
  }
  std::string text = join(cells, ",") + "\n";
  for (std::size_t index = 0; index < set.points.size(); ++index) {
    const Point& point = set.points[index];
    cells.clear();
    for (const auto& [key, label] : point.values) cells.push_back(csv_text(label));
    cells.insert(cells.end(),
                 {csv_number(set.samples[index].time_ns), csv_number(point.ci95_ns),
                  point.failed() ? "" : csv_number(point.area_mm2), csv_text(limits_of(point)),
                  csv_text(remarks[index]), csv_text(point.error)});
    if (rate) cells.push_back(csv_number(rate_in(point, *rate)));
    cells.push_back(point.failed() ? "" : std::to_string(point.seed_ns.size()));
    for (std::size_t axis = 0; axis < set.axes.size(); ++axis) {
      if (!has_numbers(set.axes[axis])) continue;
      const std::optional<double>& value = set.axes[axis].values[set.samples[index].place[axis]];
      cells.push_back(value ? csv_number(*value / column_of(set.axes[axis]).base_units) : "");
    }
    text += join(cells, ",") + "\n";
  }
  return text;
}

std::string points_table(const PointSet& set, const std::string& heading, const Strings& remarks) {
  const std::optional<Rate> rate = rate_of(set.points);
  const bool has_interval = any_of(set.points, [](const Point& point) {
    return point.ci95_ns || !point.seed_dependence.empty();
  });
  Strings cells = transformed(set.axes, &Axis::key);
  cells.emplace_back("time");
  if (has_interval) cells.insert(cells.end(), {"+-95%", "range", "seeds"});
  if (rate) cells.emplace_back(rate->heading);
  cells.emplace_back("mm2");
  const std::size_t numbers = cells.size();
  Table text(std::string(numbers, 'r') + "ll");
  cells.insert(cells.end(), {"limited by", heading});
  text.add_heading(cells);
  for (std::size_t index = 0; index < set.points.size(); ++index) {
    const Point& point = set.points[index];
    cells.clear();
    for (const auto& [key, value] : point.values) cells.push_back(value);
    cells.push_back(point.failed() ? "failed" : readable_nanoseconds(point.time_ns));
    if (!point.failed()) {
      if (has_interval) append(cells, spread_cells(point));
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
  return text_at(limit_of_transfer(point.results.at(workload).unpacked()), field);
}

}  // namespace inflight::explore
