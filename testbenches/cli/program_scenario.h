#pragma once

#include "testbenches/cli/commands.h"
#include "testbenches/cli/json_output.h"
#include "testbenches/run/scenario.h"

// From the flags that choose settings to a Scenario, and from that to JSON.

namespace inflight {

struct Extensions;

/// For the rest of the process.
void use_extensions(const Extensions& extensions);

/// With the policies and settings of those extensions.
struct ProgramScenario : Scenario {
  ProgramScenario();
};

/// These two throw InputError.
std::uint64_t parse_seed(const std::string& text);
void apply_settings(Scenario& scenario, const SettingArguments& arguments);

json::object settings_json(const Settings& settings);

}  // namespace inflight
