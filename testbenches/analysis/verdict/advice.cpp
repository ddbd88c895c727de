#include "testbenches/analysis/verdict/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"

namespace inflight {

bool Adviser::is_the_jobs(const std::string& key) const {
  return job_ != nullptr && any_of(job_->entries(), [&](const Settings::Entry& each) {
           return each.spec.key == key && each.set_by_user;
         });
}

Advice Adviser::scale(const std::string& key, double factor, double least) const {
  const Settings::Entry& entry = this->entry(key);
  const auto read = [&](const std::string& text) {
    return entry.unit ? static_cast<double>(parse_quantity(text, *entry.unit)) : parse_ratio(text);
  };
  const double now = has(key, "auto") ? 0 : read(entry.text());
  const double value =
      std::clamp(std::max(now * factor, least), read(entry.spec.lowest), read(entry.spec.highest));
  const std::string text =
      entry.unit ? format_quantity(std::llround(value), *entry.unit) : fmt::format("{:g}", value);
  if (read(text) == now) return {key + " is at its limit, so no one change helps"};
  return choose((factor > 1 ? "raise " : "lower ") + key, key, text);
}

Advice Adviser::choose(const std::string& text, const std::string& key,
                       const std::string& value) const {
  if (has(key, value)) return {"no one change helps"};
  if (is_the_jobs(key))
    return {fmt::format("{}, with {}: {} in the jobs file", text, key, value), {}, true};
  return {text, {{key, value}}};
}

Advice first_of(std::initializer_list<Advice> choices) {
  const auto found = find_if(
      choices, [](const Advice& each) { return !each.set.empty() || each.is_for_a_jobs_file; });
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
  // If neither can be applied, the first one says why.
  if (advice.set.empty()) return first_of({advice, more, advice});
  if (!add_settings(more, advice).empty()) advice.text += ", " + more.text;
  return advice;
}

Advice because(const std::string& reason, Advice advice) {
  advice.text = reason + "; " + advice.text;
  return advice;
}

}  // namespace inflight
