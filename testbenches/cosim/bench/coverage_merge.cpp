#include "testbenches/cosim/bench/coverage_merge.h"

#include <fmt/core.h>

#include <filesystem>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/cosim/coverage_file.h"

namespace inflight {
namespace {

struct Merged {
  Coverage coverage;
  std::vector<TestReport> files;
};

std::vector<std::string> dat_files_in(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator(folder, failure)) {
    if (entry.path().extension() == ".dat") files.push_back(entry.path());
  }
  if (files.empty()) {
    throw InputError(fmt::format(
        "--merge {}: {}; name the --out folder of a verify, or of a run with --rtl that succeeded",
        folder, failure ? failure.message() : "it holds no .dat file"));
  }
  std::sort(files.begin(), files.end());
  return files;
}

BuildReport report_of(Merged merged, std::optional<Plan> plan, std::map<std::string, int>& uses) {
  const Coverage& coverage = merged.coverage;
  if (!plan) plan = our_plan_for(coverage.module, coverage.top);
  BuildReport report{};
  report.name = coverage_name(coverage.module, coverage.has_lines(), uses);
  report.rtl = join({coverage.builds.begin(), coverage.builds.end()});
  report.tests = std::move(merged.files);
  report.has_plan = plan.has_value();
  report.coverage = judge_coverage(coverage.points(), coverage.lines, plan, coverage.passed);
  report.note(coverage);
  return report;
}

}  // namespace

std::vector<std::string> coverage_files_at(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    std::error_code absent;
    const bool is_folder = std::filesystem::is_directory(path, absent);
    for (const std::string& file : is_folder ? dat_files_in(path) : std::vector{path}) {
      const std::filesystem::path real = std::filesystem::canonical(file, absent);
      if (absent || seen.insert(real).second) files.push_back(file);
    }
  }
  return files;
}

std::vector<BuildReport> merge_coverage(const std::vector<std::string>& files,
                                        const std::optional<std::string>& block,
                                        const std::optional<Plan>& plan) {
  std::map<std::pair<std::string, std::string>, Merged> modules;
  for (const std::string& file : files) {
    const Coverage coverage = load_coverage(file, "--merge");
    if (block && coverage.module != *block && block_of(coverage.module) != *block) continue;
    Merged& merged = modules[{coverage.module, coverage.top}];
    try {
      merged.coverage.add(coverage);
    } catch (const InputError& error) {
      throw InputError(fmt::format("--merge {}: {}", file, error.what()));
    }
    TestOutcome outcome;
    outcome.transactions = coverage.transactions;
    if (!coverage.failed.empty()) {
      outcome.failure = fmt::format("as it was counted while {} failed; mend that, or leave it out",
                                    join({coverage.failed.begin(), coverage.failed.end()}));
    }
    merged.files.push_back({file, 0, outcome, ""});
  }
  if (modules.empty())
    throw InputError(
        fmt::format("--merge: no file is of {}; name another block", block.value_or("")));
  if (plan && modules.size() > 1) {
    throw InputError(fmt::format(
        "--plan is one module's, but the files are of {}; name its block, or only its files",
        join(transformed(modules, [](const auto& each) {
          return fmt::format("{} ({})", each.first.first, each.first.second);
        }))));
  }
  std::vector<BuildReport> reports;
  reports.reserve(modules.size());
  std::map<std::string, int> uses;
  for (auto& [names, merged] : modules) reports.push_back(report_of(std::move(merged), plan, uses));
  return reports;
}

}  // namespace inflight
