#include <algorithm>
#include <vector>

#include "models/base/containers.h"
#include "models/presets/presets.h"
#include "testbenches/output/html/comparison.h"
#include "testbenches/output/html/page.h"
#include "testbenches/run/scenario.h"

namespace inflight::html {
namespace {

constexpr std::size_t kMaxRows = 12;
constexpr std::size_t kMaxRemarks = 100;
constexpr std::size_t kMaxPointsWithReasons = 4000;

json::object settings_as_text(const json::value& config) {
  json::object texts;
  for (const auto& setting : config.as_object()) texts[setting.key()] = as_text(setting.value());
  return texts;
}

json::object settings_catalogue() {
  Scenario scenario;
  scenario.use_preset(std::string(kDefaultPreset));
  json::object settings;
  for (const Settings::Entry& entry : scenario.settings.entries()) {
    const std::string initial =
        std::visit([](const auto& value) { return as_text(json::value(value)); }, entry.value());
    settings[entry.spec.key] = {{"default", initial},
                                {"origin", std::string(name_of(entry.spec.origin))},
                                {"meaning", entry.spec.meaning}};
  }
  return {{"preset", std::string(kDefaultPreset)}, {"settings", std::move(settings)}};
}

json::object without(const json::value& object, const std::vector<json::string_view>& keys) {
  json::object rest;
  for (const auto& field : object.as_object()) {
    if (!is_among(field.key(), keys)) rest[field.key()] = field.value();
  }
  return rest;
}

/// Keeps the start of a list, if there is one, and its whole length as KEY_count.
void cut(json::object& object, const std::string& key, std::size_t most) {
  if (!object.contains(key)) return;
  json::array& list = object.at(key).as_array();
  const std::size_t length = list.size();
  list.resize(std::min(length, most));
  object[key + "_count"] = length;
}

void sort_list(json::object& object, const char* list, const char* field, bool is_largest_first) {
  if (!object.contains(list)) return;
  json::array& items = object.at(list).as_array();
  std::vector<std::pair<double, std::size_t>> order;
  for (const json::value& item : items)
    order.emplace_back((is_largest_first ? -1 : 1) * number_at(item, field), order.size());
  std::sort(order.begin(), order.end());
  json::array sorted;
  for (const auto& [value, index] : order) sorted.push_back(std::move(items[index]));
  items = std::move(sorted);
}

/// Of a run, or of one of its jobs.
json::object job_data(const json::value& job) {
  json::object data = without(
      job, {"collectives", "critical_path", "rank_nodes", "counters", "jobs", "packet", "host"});
  data["config"] = settings_as_text(job.at("config"));
  if (const json::value* nodes = job.as_object().if_contains("rank_nodes"))
    data["ranks"] = nodes->as_array().size();
  cut(data, "assumptions", kMaxRemarks);
  return data;
}

void add_calls(const json::value& result, json::object& data) {
  const json::array& calls = result.at("collectives").as_array();
  double bytes = 0;
  for (const json::value& call : calls) bytes += number_at(call, "bytes");
  data["calls"] = {{"count", calls.size()}, {"bytes", bytes}};
  data["timeline"] = call_lanes(result);
  data["call_classes"] = call_classes(calls);
}

json::object result_data(const json::value& result) {
  json::object data = job_data(result);
  // JavaScript's numbers would round a 64-bit seed.
  data["seed"] = as_text(result.at("seed"));
  number_at(result.at("cosim"), "mismatches");
  if (data.contains("error")) {
    // Figures of part of a run would pass for the whole's.
    for (const char* key : {"area", "latency", "queues", "totals"}) data.erase(key);
  } else {
    number_at(result, "time_ns");
    text_at(result.at("bottleneck"), "text");
    if (result.at("command") == "run") add_calls(result, data);
  }
  if (const json::value* jobs = result.as_object().if_contains("jobs")) {
    json::array list;
    for (const json::value& job : jobs->as_array()) list.push_back(job_data(job));
    data["jobs"] = std::move(list);
  }
  sort_list(data, "flows", "goodput_Gbps", false);
  sort_list(data, "drops", "packets", true);
  for (const char* list : {"call_classes", "drops", "flows"}) cut(data, list, kMaxRows);
  for (const char* list : {"aggregation", "queues"}) cut(data, list, kMaxRows / 2);
  for (const char* list : {"jobs", "storage", "warnings"}) cut(data, list, kMaxRemarks);
  return data;
}

json::object run_data(const ResultFolder& run) {
  json::object data = reading(run.result_file(), [&] { return result_data(run.result); });
  data["folder"] = run.name();
  if (run.history.is_null()) return data;
  reading(run.history_file(), [&] {
    data["map"] = fabric_map(run.history);
    const std::size_t intervals = run.history.at("times_ns").as_array().size();
    for (const json::value& series : run.history.at("series").as_array()) {
      if (series.at("values").as_array().size() != intervals)
        throw std::out_of_range("a series does not match the times");
    }
    data["history"] = without(run.history, {"devices", "links"});
  });
  return data;
}

/// The rate that the command itself would print, where the point is just one row of one run.
void add_rate(const json::object& point, json::object& data) {
  if (point.contains("ci95_ns") || point.contains("results")) return;
  const json::value* rows = point.at("result").as_object().if_contains("rows");
  if (rows == nullptr || rows->as_array().size() != 1) return;
  for (const char* key : {"bandwidth_Gbps", "busbw_GBps"}) {
    if (const json::value* rate = rows->at(0).as_object().if_contains(key)) data[key] = *rate;
  }
}

json::object point_data(const json::value& point, const json::array& varied, bool with_reason) {
  json::object data = without(point, {"result", "results", "settings", "bottleneck", "seed_ns"});
  for (std::size_t key = 0; key < varied.size(); ++key)
    varied[key].at("labels").at(point.at("at").at(key).to_number<std::size_t>()).as_string();
  if (data.contains("error")) return data;
  number_at(point, "time_ns");
  add_rate(point.as_object(), data);
  const json::value* bottleneck = point.as_object().if_contains("bottleneck");
  if (bottleneck == nullptr || bottleneck->is_null()) return data;
  data["limit"] = bottleneck->at("kind");
  if (with_reason) data["reason"] = bottleneck->at("text");
  return data;
}

json::object sweep_data(const json::value& result) {
  json::object data = without(result, {"points", "host"});
  const json::array& points = result.at("points").as_array();
  const bool with_reasons = points.size() <= kMaxPointsWithReasons;
  json::array list;
  for (const json::value& point : points) {
    list.push_back(point_data(point, result.at("vary").as_array(), with_reasons));
    const json::value* run = point.as_object().if_contains("result");
    if (data.contains("config") || run == nullptr || !run->is_object()) continue;
    if (const json::value* config = run->get_object().if_contains("config"))
      data["config"] = settings_as_text(*config);
  }
  for (const char* key : {"knees", "below"}) {
    if (!data.contains(key)) continue;
    for (const json::value& mark : data[key].as_array()) points.at(index_at(mark, "point"));
  }
  for (const json::value& index : result.at("pareto").as_array())
    number_at(points.at(index.to_number<std::size_t>()), "area_mm2");
  data["points"] = std::move(list);
  data["has_reasons"] = with_reasons;
  cut(data, "warnings", kMaxRemarks);
  return data;
}

json::object study_data(const ResultFolder& study) {
  json::object data = reading(study.result_file(), [&] { return sweep_data(study.result); });
  data["folder"] = study.name();
  return data;
}

}  // namespace

PageData runs_data(const ResultFolder& run, const ResultFolder* other) {
  json::array runs;
  runs.push_back(run_data(run));
  std::vector<std::string> caveats;
  if (other != nullptr) {
    runs.push_back(run_data(*other));
    caveats = caveats_of_runs(run, *other);
    runs.back().as_object()["caveats"] = json::array(caveats.begin(), caveats.end());
  }
  return {{{"runs", std::move(runs)}, {"catalogue", settings_catalogue()}}, caveats};
}

PageData points_data(const ResultFolder& study, const ResultFolder* other) {
  json::object first = study_data(study);
  if (other == nullptr) return {{{"sweep", std::move(first)}, {"catalogue", settings_catalogue()}}};
  json::object second = study_data(*other);
  PageData page = compare_studies(study, *other);
  page.fields["sides"] = json::array{std::move(first), std::move(second)};
  page.fields["catalogue"] = settings_catalogue();
  return page;
}

}  // namespace inflight::html
