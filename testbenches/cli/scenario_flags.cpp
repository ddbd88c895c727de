#include "testbenches/cli/scenario_flags.h"

#include <fmt/core.h>

#include <charconv>
#include <set>

#include "models/base/settings_yaml.h"
#include "models/base/text.h"
#include "testbenches/cli/declared_files.h"
#include "testbenches/cli/extensions.h"
#include "testbenches/system/command_files.h"

namespace inflight {
namespace {

Extensions& extensions_in_use() {
  static Extensions extensions;
  return extensions;
}

}  // namespace

void use_extensions(const Extensions& extensions) {
  extensions_in_use() = extensions;
  if (!extensions.declare_settings) return;
  std::set<std::string> keys;
  const Scenario scenario = new_scenario();
  for (const Settings::Entry& entry : scenario.settings.entries()) {
    const std::string& key = entry.spec.key;
    if (keys.insert(key).second && key == lower_case(key)) continue;
    throw InputError(fmt::format(
        "declare_settings: '{}' is taken or has a capital; give your setting another key", key));
  }
}

Scenario new_scenario() {
  const Extensions& extensions = extensions_in_use();
  Scenario scenario;
  scenario.policies = extensions.policies;
  scenario.algorithms = extensions.algorithms;
  if (extensions.declare_settings) scenario.add_settings(extensions.declare_settings);
  return scenario;
}

std::uint64_t parse_seed(const std::string& text) {
  std::uint64_t seed = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (failure != std::errc{} || end != text.data() + text.size()) {
    throw InputError(fmt::format("--seed: '{}' is not a whole number from 0 to 2^64 - 1", text));
  }
  return seed;
}

Scenario scenario_of(const SettingArguments& arguments) {
  declare_files(arguments);
  Scenario scenario = new_scenario();
  scenario.use_preset(arguments.preset);
  for (const std::string& file : arguments.files) load_settings_file(scenario.settings, file);
  for (std::size_t done = 0; done <= arguments.assignments.size(); ++done) {
    for (const SettingArguments::Shorthand& each : arguments.shorthands) {
      if (each.assignments_before == done) scenario.settings.set(each.key, each.value, each.flag);
    }
    if (done < arguments.assignments.size()) scenario.settings.assign(arguments.assignments[done]);
  }
  protect_paths_in(scenario.settings);
  return scenario;
}

}  // namespace inflight
