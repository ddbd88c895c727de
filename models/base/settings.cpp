#include "models/base/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

std::string range_of(const SettingSpec& spec) {
  if (spec.lowest == spec.highest) return "only " + spec.lowest;
  return fmt::format("{} to {}", spec.lowest, spec.highest);
}

template <class Number>
Number within(Number value, Number lowest, Number highest, std::string_view text,
              const SettingSpec& spec) {
  if (value < lowest || value > highest) {
    throw InputError(fmt::format("'{}' is out of range; it takes {}", trim(text), range_of(spec)));
  }
  return value;
}

/// A ratio may be written 3:2, 1/8 or 2x.
std::string plain_ratio(std::string_view written) {
  const std::string text = lower_case(trim(written));
  const std::size_t mark = text.find_first_of(":/");
  if (mark == std::string::npos) {
    const bool is_factor = text.size() > 1 && text.back() == 'x';
    return is_factor ? text.substr(0, text.size() - 1) : std::string(written);
  }
  const std::string first(trim(text.substr(0, mark)));
  const std::string second(trim(text.substr(mark + 1)));
  const double over = parse_ratio(first);
  const double under = parse_ratio(second);
  if (under == 0) throw InputError(fmt::format("'{}' divides by 0; write it like 1.5", text));
  if (text[mark] == ':' && over < under && under != 1) {
    throw InputError(fmt::format("'{0}' could be meant either way round; write {2}:{1} or {1}/{2}",
                                 text, first, second));
  }
  return fmt::format("{}", over / under);
}

/// A choice, whatever joins its words: fat-tree is fat_tree. A version needs no v.
std::string choose_loosely(std::string_view text, const std::vector<std::string>& choices) {
  const auto letters = [](std::string_view word) {
    return join(split(lower_case(word), "-_ "), "");
  };
  for (const std::string& spelling : choices) {
    const std::string choice = letters(spelling);
    const bool is_version = choice.size() == 2 && choice[0] == 'v';
    if (choice == letters(text) || (is_version && choice.substr(1) == trim(text))) return spelling;
  }
  if (choices.empty() || choices.back() == "...") return std::string(trim(text));
  return choices[choose("value", text, choices)];
}

bool asks_for_auto(std::string_view text, const SettingSpec& spec) {
  return spec.initial == "auto" && lower_case(trim(text)) == "auto";
}

}  // namespace

std::string_view name_of(Origin origin) {
  constexpr std::array<std::string_view, 4> kNames{"published", "fitted", "assumed", "scenario"};
  return kNames[static_cast<std::size_t>(origin)];
}

std::string Settings::Entry::text() const {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value());
}

std::string Settings::Entry::plain(std::string_view written) const {
  return respell ? respell(written) : std::string(written);
}

void Settings::allow_words(std::vector<std::string> words) {
  entries_.back().respell = [words = std::move(words)](std::string_view written) {
    std::string number = lower_case(written);
    for (const std::string& word : words) {
      const std::string rest(trim(number));
      const std::size_t at = rest.rfind(word);
      if (starts_with(rest, word)) {
        number = rest.substr(word.size());
      } else if (at != std::string::npos && at + word.size() == rest.size()) {
        number = rest.substr(0, at);
      }
    }
    const bool is_number = number.find_first_not_of("0123456789. ") == std::string::npos;
    return std::string(is_number && !trim(number).empty() ? trim(number) : written);
  };
}

void Settings::mark_quoted_in_bytes() {
  entries_.back().respell = [](std::string_view written) {
    const std::size_t at = std::min(written.find("gbps"), written.find("tbps"));
    if (at == std::string_view::npos) return std::string(written);
    throw InputError(
        fmt::format("'{0}' could be bits or bytes; write {1}{2}b/s for bits or {1}{2}B/s for bytes",
                    written, trim(written.substr(0, at)), written[at] == 'g' ? 'G' : 'T'));
  };
}

void Settings::add(std::int64_t& field, Unit unit, SettingSpec spec) {
  const auto parse = [&field, unit, spec](std::string_view text) {
    if (asks_for_auto(text, spec)) {
      field = kAuto;
      return;
    }
    field = within(parse_quantity(text, unit), parse_quantity(spec.lowest, unit),
                   parse_quantity(spec.highest, unit), text, spec);
  };
  const auto value = [&field, unit]() -> Value {
    if (field == kAuto) return std::string("auto");
    if (unit == Unit::Count) return field;
    return format_quantity(field, unit);
  };
  std::string allowed = range_of(spec);
  entries_.push_back({std::move(spec), std::move(allowed), parse, value});
  entries_.back().unit = unit;
}

void Settings::add_power_of_two(std::int64_t& field, Unit unit, SettingSpec spec) {
  add(field, unit, std::move(spec));
  Entry& entry = entries_.back();
  entry.allowed += ", a power of two";
  entry.is_power_of_two = true;
  entry.parse = [unit, parse = entry.parse, allowed = entry.allowed](std::string_view text) {
    const std::int64_t value = parse_quantity(text, unit);
    if ((value & (value - 1)) != 0) {
      throw InputError(fmt::format("'{}' is not allowed; it takes {}", trim(text), allowed));
    }
    parse(text);
  };
}

void Settings::add(double& field, SettingSpec spec) {
  const auto parse = [&field, spec](std::string_view text) {
    field = asks_for_auto(text, spec) ? kAuto
                                      : within(parse_ratio(text), parse_ratio(spec.lowest),
                                               parse_ratio(spec.highest), text, spec);
  };
  const auto value = [&field, has_auto = spec.initial == "auto"] {
    return has_auto && field == kAuto ? Value(std::string("auto")) : Value(field);
  };
  std::string allowed = range_of(spec);
  entries_.push_back({std::move(spec), std::move(allowed), parse, value});
  entries_.back().is_ratio = true;
  entries_.back().respell = plain_ratio;
}

void Settings::add(bool& field, SettingSpec spec) {
  const auto parse = [&field](std::string_view text) {
    field = choose("value", text, {"true", "false", "yes", "no", "on", "off", "1", "0"}) % 2 == 0;
  };
  entries_.push_back({std::move(spec), "true, false", parse, [&field] { return field; }});
}

void Settings::add(std::string& field, const std::vector<std::string>& choices, SettingSpec spec) {
  const auto parse = [&field, choices](std::string_view text) {
    field = choose_loosely(text, choices);
  };
  entries_.push_back({std::move(spec), choices.empty() ? "a registered name" : join(choices), parse,
                      [&field] { return field; }});
}

void Settings::add_path(std::string& field, SettingSpec spec) {
  add_text(
      field, "a path", [](const std::string&) {}, std::move(spec));
  entries_.back().is_path = true;
}

bool Settings::is_path(std::string_view key) const {
  return std::any_of(entries_.begin(), entries_.end(),
                     [&](const Entry& entry) { return entry.is_path && entry.spec.key == key; });
}

void Settings::add_text(std::string& field, std::string allowed,
                        std::function<void(const std::string&)> check, SettingSpec spec) {
  const auto parse = [&field, check = std::move(check),
                      initial = spec.initial](std::string_view text) {
    std::string value(trim(text));
    if (initial == "auto" && lower_case(value) == initial) {
      value = initial;
    } else {
      check(value);
    }
    field = std::move(value);
  };
  entries_.push_back({std::move(spec), std::move(allowed), parse, [&field] { return field; }});
}

void Settings::apply_defaults() {
  for (Entry& entry : entries_) {
    entry.parse(entry.spec.initial);
    entry.set_by_user = false;
    entry.given = entry.spec.initial;
  }
}

void Settings::complete_copy_of(const Settings& original) {
  for (std::size_t index = 0; index < original.entries_.size(); ++index) {
    const Entry& entry = original.entries_[index];
    if (index == entries_.size()) entries_.push_back(entry);
    entries_[index].set_by_user = entry.set_by_user;
    entries_[index].given = entry.given;
  }
  for (std::size_t index = group_rules_.size(); index < original.group_rules_.size(); ++index)
    group_rules_.push_back(original.group_rules_[index]);
}

void Settings::set(std::string_view key, std::string_view value, std::string_view place,
                   Source source) {
  std::string where(place);
  try {
    Entry& entry = entries_[index_of(key)];
    where += ": " + entry.spec.key;
    entry.parse(entry.plain(value));
    entry.set_by_user = source == Source::User;
    entry.given = entry.text();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", where, error.what()));
  }
}

void Settings::assign(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    throw InputError(fmt::format("--set {}: there is no '='; write --set KEY=VALUE", assignment));
  }
  set(assignment.substr(0, equals), assignment.substr(equals + 1), "--set");
}

bool Settings::set_by_user(std::string_view key) const {
  return entries_[index_of(key)].set_by_user;
}

IdleRules idle_if(std::function<bool(const Settings&)> applies, std::string reason,
                  Feature feature) {
  return {{std::move(applies), std::move(reason), feature}};
}

IdleRules needs(Feature feature) { return idle_if(nullptr, "", feature); }

IdleRules needs(const std::string& key, std::vector<std::string> values, Feature feature) {
  const auto applies = [key, values = std::move(values)](const Settings& settings) {
    return std::count(values.begin(), values.end(), settings.entry(key).text()) == 0;
  };
  return idle_if(applies, key + " is {" + key + "}", feature);
}

IdleRules operator|(IdleRules first, const IdleRules& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void Settings::add_idle_rules(std::string group, IdleRules rules) {
  group_rules_.emplace_back(std::move(group), std::move(rules));
}

std::vector<const IdleRule*> Settings::rules_of(const Entry& entry) const {
  const std::string& key = entry.spec.key;
  std::vector<const IdleRule*> all;
  for (const auto& [group, rules] : group_rules_) {
    if (!starts_with(key, group) || (key != group && key[group.size()] != '.')) continue;
    for (const IdleRule& rule : rules) all.push_back(&rule);
  }
  for (const IdleRule& rule : entry.spec.idle) all.push_back(&rule);
  return all;
}

std::vector<IdleSetting> Settings::idle_without(const std::vector<UnusedFeatures>& unused) const {
  std::vector<IdleSetting> idle;
  for (const auto& [features, reason] : unused) {
    for (const Entry& entry : entries_) {
      for (const IdleRule* rule : rules_of(entry)) {
        if (!rule->applies && std::count(features.begin(), features.end(), rule->feature) > 0)
          idle.push_back({entry.spec.key, reason, rule->feature});
      }
    }
  }
  return idle;
}

std::vector<IdleSetting> Settings::idle_by_values() const {
  std::vector<IdleSetting> idle;
  for (const Entry& entry : entries_) {
    for (const IdleRule* rule : rules_of(entry)) {
      if (rule->applies && rule->applies(*this))
        idle.push_back({entry.spec.key, with_values(rule->reason), rule->feature});
    }
  }
  return idle;
}

std::vector<std::string> Settings::warnings_about(const std::vector<IdleSetting>& idle) const {
  std::vector<std::string> warnings;
  for (const IdleSetting& each : idle) {
    if (const Entry& its = entry(each.key); its.set_by_user && its.given != its.spec.initial)
      warnings.push_back(fmt::format("{} has no effect, since {}", each.key, each.reason));
  }
  return warnings;
}

std::string Settings::with_values(const std::string& reason) const {
  const std::size_t open = reason.find('{');
  const std::size_t close = reason.find('}', open);
  if (close == std::string::npos) return reason;
  return reason.substr(0, open) + entry(reason.substr(open + 1, close - open - 1)).text() +
         with_values(reason.substr(close + 1));
}

std::size_t Settings::index_of(std::string_view key) const {
  const std::string wanted = lower_case(trim(key));
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    if (entries_[index].spec.key == wanted) return index;
  }
  std::vector<std::string> keys;
  keys.reserve(entries_.size());
  for (const Entry& entry : entries_) keys.push_back(entry.spec.key);
  throw InputError(
      fmt::format("unknown setting '{}'; did you mean '{}'? 'inflight config' lists them all",
                  trim(key), nearest_match(wanted, keys)));
}

}  // namespace inflight
