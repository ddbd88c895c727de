#pragma once

#include "testbenches/cosim/bench/regression.h"
#include "testbenches/output/result_output.h"

namespace inflight {

/// The command that repeats a test.
using RerunCommand = std::function<std::string(const BuildReport&, const TestReport&)>;

/// Its files are result.json, junit.xml and each build's coverage.
Output format_regression(const std::vector<BuildReport>& builds, const RerunCommand& rerun);

/// Of each build, the first test that failed, or else how it falls short of its plan.
std::vector<std::string> failures_of(const std::vector<BuildReport>& builds,
                                     const RerunCommand& rerun);

/// The ports that a module must have to stand in for each. Throws InputError if there is none.
std::string ports_text(const std::vector<CatalogueEntry>& entries);

}  // namespace inflight
