#include "testbenches/analysis/study/settings_used.h"

#include <set>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight::explore {
namespace {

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

/// A setting's value in each of a point's results, without repeats.
std::string value_in(const std::vector<json::object>& results, const std::string& key) {
  Strings texts;
  for (const json::object& result : results) {
    const json::value value = key == kAlgorithms  ? json::value(choices_in(result, "algorithm"))
                              : key == kProtocols ? json::value(choices_in(result, "protocol"))
                                                  : result.at("config").at(key);
    const std::string text = as_text(value);
    if (texts.empty() || texts.back() != text) texts.push_back(text);
  }
  return join(texts, "; ");
}

Strings keys_to_compare(const json::object& result, const Strings& varied) {
  const bool has_gpus = result.at("command") == "run" || result.at("command") == "collective";
  Strings keys;
  for (const auto& setting : result.at("config").as_object()) {
    const std::string key(setting.key());
    if (!has_gpus && starts_with(key, "node.") && key != "node.hcas") continue;
    if (!is_among(key, varied)) keys.push_back(key);
  }
  if (!is_among("algo", varied)) keys.emplace_back(kAlgorithms);
  if (!is_among("collective.protocol", varied)) keys.emplace_back(kProtocols);
  return keys;
}

}  // namespace

Assignment settings_used(const std::vector<json::object>& results, const Strings& varied) {
  Assignment used;
  for (const std::string& key : keys_to_compare(results.front(), varied))
    used.emplace_back(key, value_in(results, key));
  return used;
}

}  // namespace inflight::explore
