#pragma once

#include <CLI/CLI.hpp>
#include <utility>

#include "testbenches/cli/commands.h"

// The flags of the commands that do not themselves simulate a fabric.

namespace inflight {

/// Returns `trace` and its `info`.
std::pair<CLI::App*, CLI::App*> add_trace(CLI::App& app, TraceArguments& arguments);
CLI::App* add_config(CLI::App& app, ConfigArguments& arguments);
CLI::App* add_area(CLI::App& app, AreaArguments& arguments);
CLI::App* add_sweep(CLI::App& app, SweepArguments& arguments);
CLI::App* add_size(CLI::App& app, SizeArguments& arguments);
CLI::App* add_report(CLI::App& app, ReportArguments& arguments);
CLI::App* add_verify(CLI::App& app, VerifyArguments& arguments);

}  // namespace inflight
