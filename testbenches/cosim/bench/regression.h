#pragma once

#include "testbenches/cosim/bench/bench.h"
#include "testbenches/cosim/bench/plan.h"

namespace inflight {

struct RegressionOptions {
  std::uint64_t seed = 1;
  int seeds = 1;                    ///< How many consecutive seeds to run, from `seed`.
  std::optional<std::string> test;  ///< A glob. With it, no plan is checked.
  std::optional<Plan> plan;         ///< In place of ours, which serves only our own builds.
  std::optional<std::string> waves_folder;
};

struct TestReport {
  std::string name;
  std::uint64_t seed;
  TestOutcome outcome;
  std::string waves;
};

struct BuildReport {
  CatalogueEntry entry;  ///< Without a build, if it is of merged files.
  std::string name;      ///< "alu", "alu.coverage".
  std::vector<TestReport> tests;
  std::optional<CoverageVerdict> coverage;
  bool has_plan = false;
  std::string rtl = {};                           ///< What was tested, in words.
  CoverHits cover = {};                           ///< The points on the stimulus.
  std::int64_t tolerated = 0;                     ///< As in Tally.
  std::map<std::string, std::string> files = {};  ///< Its coverage, by name.

  /// Keeps its points on the stimulus, and its file. Call it once it has its name.
  void note(const Coverage& measured);
};

/// Runs the builds' benches. SystemC elaborates once, so a process can call it once. Throws
/// InputError.
std::vector<BuildReport> run_regression(const std::vector<CatalogueEntry>& entries,
                                        const RegressionOptions& options);

}  // namespace inflight
