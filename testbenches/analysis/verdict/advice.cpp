#include "testbenches/analysis/verdict/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"
#include "models/base/text.h"

namespace inflight {

Advice Adviser::scale(const std::string& key, double factor, double least) const {
  const Settings::Entry& entry = settings_.entry(key);
  const auto read = [&](const std::string& text) {
    return entry.unit ? static_cast<double>(parse_quantity(text, *entry.unit)) : parse_ratio(text);
  };
  const double now = read(entry.text());
  const double value =
      std::clamp(std::max(now * factor, least), read(entry.spec.lowest), read(entry.spec.highest));
  const std::string text =
      entry.unit ? format_quantity(std::llround(value), *entry.unit) : fmt::format("{:g}", value);
  if (read(text) == now) return {key + " is at its limit, so no one change helps"};
  return {(factor > 1 ? "raise " : "lower ") + key, {{key, text}}};
}

Advice Adviser::choose(const std::string& text, const std::string& key,
                       const std::string& value) const {
  if (settings_.entry(key).text() == value) return {"no one change helps"};
  return {text, {{key, value}}};
}

Advice first_of(std::initializer_list<Advice> choices) {
  const auto found = find_if(choices, [](const Advice& each) { return !each.set.empty(); });
  return found == choices.end() ? *std::prev(found) : *found;
}

std::vector<std::string> add_settings(const Advice& more, Advice& advice) {
  std::vector<std::string> keys;
  for (const auto& setting : more.set) {
    if (any_of(advice.set, [&](const auto& own) { return own.first == setting.first; })) continue;
    advice.set.push_back(setting);
    keys.push_back(setting.first);
  }
  return keys;
}

Advice together(Advice advice, const Advice& more) {
  if (advice.set.empty()) return first_of({more, advice});
  if (const std::vector<std::string> keys = add_settings(more, advice); !keys.empty())
    advice.text += " and " + join(keys, " and ");
  return advice;
}

Advice because(const std::string& reason, Advice advice) {
  advice.text = reason + "; " + advice.text;
  return advice;
}

}  // namespace inflight
