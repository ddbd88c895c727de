#pragma once

#include "testbenches/cli/commands.h"
#include "testbenches/run/scenario.h"

// From flags to a Scenario. All throw InputError.

namespace inflight {

struct Extensions;

/// For the rest of the process.
void use_extensions(const Extensions& extensions);
/// With the policies and settings of those extensions, whose variables get their defaults again.
Scenario new_scenario();

std::uint64_t parse_seed(const std::string& text);
Scenario scenario_of(const SettingArguments& arguments);

}  // namespace inflight
