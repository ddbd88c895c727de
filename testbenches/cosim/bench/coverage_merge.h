#pragma once

#include "testbenches/cosim/bench/regression.h"

namespace inflight {

/// Each of `paths` that is a file, and the .dat files of each that is a folder, once. Throws
/// InputError.
std::vector<std::string> coverage_files_at(const std::vector<std::string>& paths);

/// Adds up the files of each top module, and judges it by `plan`, or if it is one of ours by its
/// own. With a `block`, the other blocks' files are left out. In a report, each file is a test.
/// Throws InputError.
std::vector<BuildReport> merge_coverage(const std::vector<std::string>& files,
                                        const std::optional<std::string>& block,
                                        const std::optional<Plan>& plan);

}  // namespace inflight
