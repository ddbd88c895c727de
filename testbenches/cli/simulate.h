#pragma once

#include "testbenches/cli/commands.h"
#include "testbenches/run/run.h"

namespace inflight {

/// Shows a run's progress and warnings on standard error.
RunControl terminal_control();

/// Runs the scenario, and prints and saves its result as the flags ask. Throws an Error for any
/// exit code but Done.
ExitCode simulate(Scenario scenario, const SimulationArguments& arguments,
                  bool lists_calls = false);

}  // namespace inflight
