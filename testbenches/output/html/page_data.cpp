#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/presets/presets.h"
#include "testbenches/output/html/page.h"
#include "testbenches/run/scenario.h"

namespace inflight::html {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxRows = 12;
constexpr std::size_t kMaxRemarks = 100;
constexpr std::size_t kMaxPointsWithReasons = 4000;

/// Calls `read`, and blames `file` for a field that is missing or of another type.
template <class Read>
auto reading(const fs::path& file, const Read& read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    throw InputError(fmt::format(
        "{}: a field is missing or is not as inflight writes it; run the command again with --out",
        file.string()));
  }
}

std::string name_of(const fs::path& folder) {
  const fs::path whole = fs::absolute(folder).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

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
  data["folder"] = name_of(run.path);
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

}  // namespace

std::vector<std::string> caveats_of(const ResultFolder& first, const ResultFolder& second) {
  const auto gpus_of = [](const ResultFolder& run) {
    return reading(run.result_file(), [&]() -> std::string {
      if (run.result.at("command") != "run" && run.result.at("command") != "collective") return "";
      const json::value& config = run.result.at("config");
      return fmt::format("{} {}", as_text(config.at("node.gpus")), as_text(config.at("node.gpu")));
    });
  };
  const auto is_one_draw = [](const ResultFolder& run) {
    const json::value* chances = run.result.as_object().if_contains("seed_dependence");
    return chances != nullptr && *chances != json::array();
  };
  std::vector<std::string> caveats;
  if (const std::string a = gpus_of(first), b = gpus_of(second);
      !a.empty() && !b.empty() && a != b) {
    caveats.push_back(
        fmt::format("the GPUs differ: a node has {} in {} and {} in {}, so the change is not the "
                    "fabric's alone; run both with the same node.gpu and node.gpus, or compare "
                    "them with 'inflight sweep'",
                    a, name_of(first.path), b, name_of(second.path)));
  }
  std::vector<std::string> draws;
  for (const ResultFolder* run : {&first, &second}) {
    if (is_one_draw(*run)) draws.push_back(name_of(run->path));
  }
  if (!draws.empty()) {
    caveats.push_back(
        fmt::format("the times of {} are one draw of the seed, so the change may be chance; "
                    "'inflight sweep' compares means, with their intervals",
                    join(draws, " and ")));
  }
  return caveats;
}

json::object runs_data(const ResultFolder& run, const ResultFolder* other) {
  json::array runs;
  runs.push_back(run_data(run));
  if (other != nullptr) {
    runs.push_back(run_data(*other));
    const std::vector<std::string> caveats = caveats_of(run, *other);
    runs.back().as_object()["caveats"] = json::array(caveats.begin(), caveats.end());
  }
  return {{"runs", std::move(runs)}, {"catalogue", settings_catalogue()}};
}

json::object points_data(const ResultFolder& sweep) {
  json::object data = reading(sweep.result_file(), [&] { return sweep_data(sweep.result); });
  data["folder"] = name_of(sweep.path);
  return {{"sweep", std::move(data)}, {"catalogue", settings_catalogue()}};
}

}  // namespace inflight::html
