#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/cli/scenario_flags.h"
#include "testbenches/cosim/bench/coverage_merge.h"
#include "testbenches/cosim/bench/vector_replay.h"
#include "testbenches/output/terminal.h"
#include "testbenches/output/verify_output.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/output_files.h"

namespace inflight {
namespace {

/// Nothing for all of them.
std::optional<std::string> chosen_block(const VerifyArguments& arguments) {
  if (!arguments.block || lower_case(*arguments.block) == "all") return {};
  std::vector<std::string> names = block_names();
  names.insert(names.end(), {"credit.sender", "credit.receiver", "switch", "reducer"});
  return names[choose("RTL block", *arguments.block, names)];
}

std::vector<CatalogueEntry> chosen_builds(const VerifyArguments& arguments,
                                          const RtlCatalogue& catalogue) {
  std::vector<CatalogueEntry> entries = catalogue.under_test();
  const std::optional<std::string> block = chosen_block(arguments);
  if (!block) return entries;
  const std::string& name = *block;
  const auto is_other = [&](const CatalogueEntry& entry) {
    return entry.build->module != name && block_of(entry.build->module) != name;
  };
  erase_if(entries, is_other);
  if (entries.empty())
    throw InputError(
        fmt::format("no --rtl-library holds {}; leave that option out to verify ours", name));
  return entries;
}

std::string rerun_command(const VerifyArguments& arguments, const BuildReport& build,
                          const TestReport& test) {
  if (!arguments.merged.empty()) return verify_command_line({"--merge", test.name}, arguments.rtl);
  if (arguments.replay)
    return verify_command_line({"--replay", *arguments.replay, "--waves"}, arguments.rtl);
  return verify_command_line({build.entry.build->module, "--test", test.name, "--seed",
                              std::to_string(test.seed), "--waves"},
                             arguments.rtl);
}

std::vector<BuildReport> run_benches(const VerifyArguments& arguments,
                                     const RtlCatalogue& catalogue) {
  std::optional<std::string> waves;
  if (arguments.waves) prepare_output_folder(waves.emplace(arguments.out.value_or("waves")));
  if (arguments.replay) {
    return {replay_vectors(*arguments.replay, catalogue, waves, arguments.rtl.clocks_idle_cycles)};
  }
  const std::vector<CatalogueEntry> entries = chosen_builds(arguments, catalogue);
  RegressionOptions options{parse_seed(arguments.seed), arguments.seeds, arguments.test, {}, waves};
  if (arguments.plan) {
    options.plan = load_plan(*arguments.plan);
    const auto has_coverage = [](const CatalogueEntry& entry) { return entry.build->has_coverage; };
    if (none_of(entries, has_coverage)) {
      throw InputError(
          "--plan: the RTL was built without coverage; add COVERAGE to its inflight_rtl()");
    }
  }
  return run_regression(entries, options);
}

std::vector<BuildReport> merge_files(const VerifyArguments& arguments) {
  const std::vector<std::string> files = coverage_files_at(arguments.merged);
  for (const std::string& file : files) protect_input(file, "--merge");
  std::optional<Plan> plan;
  if (arguments.plan) plan = load_plan(*arguments.plan);
  std::vector<BuildReport> builds = merge_coverage(files, chosen_block(arguments), plan);
  // Before anything moves, in case --out is one of the folders that are read.
  for (const BuildReport& build : builds) {
    if (arguments.out) claim_output(*arguments.out + "/" + build.name + ".dat", "the merged");
  }
  return builds;
}

}  // namespace

ExitCode verify_command(const VerifyArguments& arguments) {
  const RtlCatalogue catalogue(arguments.rtl.libraries, arguments.rtl.scoreboard);
  if (arguments.ports) {
    fmt::print("{}", ports_text(chosen_builds(arguments, catalogue)));
    return ExitCode::Done;
  }
  std::vector<BuildReport> builds;
  if (!arguments.merged.empty()) builds = merge_files(arguments);
  if (arguments.out) prepare_output_folder(*arguments.out);
  begin_result();
  if (arguments.junit) prepare_output_file(*arguments.junit, "--junit");
  if (arguments.merged.empty()) builds = run_benches(arguments, catalogue);

  const RerunCommand rerun = [&](const BuildReport& build, const TestReport& test) {
    return rerun_command(arguments, build, test);
  };
  const Output output = format_regression(builds, rerun);
  const auto save = [&] {
    if (arguments.out) write_text_files(*arguments.out, output.files, "--out");
    if (arguments.junit) write_text_file(*arguments.junit, output.files.at("junit.xml"), "--junit");
  };
  save_and_print({save}, arguments.json ? output.json : printable(output.text));
  const std::vector<std::string> failures = failures_of(builds, rerun);
  if (!failures.empty()) throw MismatchError(join(failures, "\n"));
  return ExitCode::Done;
}

}  // namespace inflight
