#pragma once

#include <CLI/CLI.hpp>
#include <array>

#include "testbenches/cli/commands.h"

// The flags of each command.

namespace inflight {

/// An option whose value --help shows as `type`. One that fills a list is repeated for each value.
template <class Value>
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& type,
                       Value& value, const std::string& meaning) {
  return command.add_option(name, value, meaning)->type_name(type)->allow_extra_args(false);
}

void add_setting_options(CLI::App& command, SettingArguments& arguments);
std::array<CLI::Option*, 3> add_rtl_options(CLI::App& command, RtlOptions& arguments);
void add_reading_options(CLI::App& command, SettingArguments& arguments);
void add_reshaping_options(CLI::App& command, SettingArguments& arguments);

// The simulating commands, in parsers.cpp.
CLI::App* add_run(CLI::App& app, RunArguments& arguments);
CLI::App* add_collective(CLI::App& app, CollectiveArguments& arguments);
CLI::App* add_perftest(CLI::App& app, PerftestArguments& arguments);
CLI::App* add_traffic(CLI::App& app, TrafficArguments& arguments);

// The others, in tool_parsers.cpp.
CLI::App* add_trace(CLI::App& app, TraceArguments& arguments);
CLI::App* add_config(CLI::App& app, ConfigArguments& arguments);
CLI::App* add_area(CLI::App& app, AreaArguments& arguments);
CLI::App* add_sweep(CLI::App& app, SweepArguments& arguments);
CLI::App* add_size(CLI::App& app, SizeArguments& arguments);
CLI::App* add_report(CLI::App& app, ReportArguments& arguments);
CLI::App* add_verify(CLI::App& app, VerifyArguments& arguments);

}  // namespace inflight
