#include "testbenches/cli/differences.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <set>

#include "models/base/text.h"
#include "testbenches/cli/table.h"

namespace inflight::explore {
namespace {

constexpr std::size_t kMaxColumns = 6;
constexpr const char* kAlgorithms = "algorithms used";
constexpr const char* kProtocols = "protocols used";

/// The values that the calls have for that field.
std::string choices_in(const json::object& result, const char* field) {
  std::set<std::string> names;
  for (const char* list : {"rows", "collectives"}) {
    if (!result.contains(list)) continue;
    for (const json::value& call : result.at(list).as_array()) {
      if (const json::value* name = call.as_object().if_contains(field))
        names.emplace(name->as_string());
    }
  }
  return join({names.begin(), names.end()}, "+");
}

/// A setting's value in each of the point's workloads, without repeats.
std::string value_at(const Point& point, const std::string& key) {
  Strings texts;
  for (const json::object& result : point.results) {
    const json::value value = key == kAlgorithms  ? json::value(choices_in(result, "algorithm"))
                              : key == kProtocols ? json::value(choices_in(result, "protocol"))
                                                  : result.at("config").at(key);
    const std::string text = value.is_string()   ? std::string(value.get_string())
                             : value.is_double() ? fmt::format("{}", value.get_double())
                                                 : json::serialize(value);
    if (texts.empty() || texts.back() != text) texts.push_back(text);
  }
  return join(texts, "; ");
}

/// Without the varied keys, and without the GPUs' if the command has no GPUs.
Strings keys_to_compare(const json::object& result, const std::vector<Axis>& axes) {
  const bool has_gpus = result.at("command") == "run" || result.at("command") == "collective";
  Strings keys;
  for (const auto& setting : result.at("config").as_object()) {
    const std::string key(setting.key());
    if (!has_gpus && starts_with(key, "node.") && key != "node.hcas") continue;
    if (!varies(axes, key)) keys.push_back(key);
  }
  if (!varies(axes, "algo")) keys.emplace_back(kAlgorithms);
  if (!varies(axes, "collective.protocol")) keys.emplace_back(kProtocols);
  return keys;
}

}  // namespace

Differences::Differences(const PointSet& set) : set_(set) {
  const auto first = std::find_if(set.points.begin(), set.points.end(),
                                  [](const Point* point) { return !point->failed(); });
  if (first == set.points.end()) return;
  for (const std::string& key : keys_to_compare((*first)->results.front(), set.axes)) {
    std::vector<std::pair<std::size_t, std::string>> values;
    bool differs = false;
    for (std::size_t index = 0; index < set.points.size(); ++index) {
      if (set.points[index]->failed()) continue;
      values.emplace_back(index, value_at(*set.points[index], key));
      differs = differs || values.back().second != values.front().second;
    }
    if (differs) all_.push_back(explain(key, values));
  }
}

Differences::Difference Differences::explain(
    const std::string& key, const std::vector<std::pair<std::size_t, std::string>>& values) const {
  for (std::size_t axis = 0; axis < set_.axes.size(); ++axis) {
    Difference difference{key, axis, {}};
    difference.values.resize(set_.axes[axis].labels.size());
    const auto agrees = [&](const auto& each) {
      std::optional<std::string>& known = difference.values[set_.samples[each.first].place[axis]];
      if (!known) known = each.second;
      return known == each.second;
    };
    if (std::all_of(values.begin(), values.end(), agrees)) return difference;
  }
  Difference difference{key, {}, {}};
  std::set<std::string> seen;
  for (const auto& [index, value] : values) {
    if (seen.insert(value).second) difference.values.emplace_back(value);
  }
  return difference;
}

json::array Differences::fields() const {
  json::array items;
  for (const auto& [key, axis, values] : all_) {
    json::array list;
    for (const std::optional<std::string>& value : values)
      list.push_back(value ? json::value(*value) : json::value());
    items.push_back({{"key", key},
                     {"follows", axis ? json::value(set_.axes[*axis].key) : json::value()},
                     {"values", std::move(list)}});
  }
  return items;
}

std::string Differences::text() const {
  std::string text;
  Strings only_named;
  for (const Difference& each : all_) {
    if (!each.axis || each.values.size() > kMaxColumns) only_named.push_back(each.key);
  }
  for (std::size_t axis = 0; axis < set_.axes.size(); ++axis) {
    Strings cells = set_.axes[axis].labels;
    const auto follows = [&](const Difference& each) { return each.axis == axis; };
    if (cells.size() > kMaxColumns || std::none_of(all_.begin(), all_.end(), follows)) continue;
    Table table(std::string(cells.size() + 1, 'l'));
    cells.insert(cells.begin(), "Also differs with " + set_.axes[axis].key);
    table.add_heading(cells);
    for (const Difference& each : all_) {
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

Strings Differences::gpu_warnings() const {
  Strings warnings;
  for (const auto& [key, axis, values] : all_) {
    if (key != "node.gpu" && key != "node.gpus") continue;
    if (axis && set_.axes[*axis].key == "set") continue;
    std::set<std::string> kinds;
    for (const std::optional<std::string>& value : values) {
      if (value) kinds.insert(*value);
    }
    warnings.push_back(
        fmt::format("the points have different GPUs ({0} is {1}), so they do not compare the "
                    "fabric alone; --set {0}={2} gives all the same",
                    key, join({kinds.begin(), kinds.end()}, " or "), *kinds.rbegin()));
  }
  return warnings;
}

}  // namespace inflight::explore
