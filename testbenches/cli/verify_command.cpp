#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "testbenches/cli/result_parts.h"
#include "testbenches/cli/rtl_arguments.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/cosim/bench/vector_replay.h"
#include "testbenches/system/command_files.h"

namespace inflight {
namespace {

constexpr std::array<const char*, 3> kCoverageKinds{"line", "toggle", "functional"};
constexpr std::size_t kMaxMissedShown = 12;

std::vector<CatalogueEntry> chosen_builds(const VerifyArguments& arguments,
                                          const RtlCatalogue& catalogue) {
  std::vector<CatalogueEntry> entries = catalogue.under_test();
  if (!arguments.block || lower_case(*arguments.block) == "all") return entries;
  std::vector<std::string> names = block_names();
  names.insert(names.end(), {"credit.sender", "credit.receiver", "switch"});
  const std::string name = names[choose("RTL block", *arguments.block, names)];
  const auto is_other = [&](const CatalogueEntry& entry) {
    return entry.build->module != name && block_of(entry.build->module) != name;
  };
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_other), entries.end());
  if (entries.empty())
    throw InputError(
        fmt::format("no --rtl-library holds {}; leave that option out to verify ours", name));
  return entries;
}

std::string ports_text(const std::vector<CatalogueEntry>& entries) {
  std::string text;
  for (const CatalogueEntry& entry : entries) {
    if (entry.build->module == "switch" || (entry.build->has_coverage && entry.library.empty()))
      continue;
    const Contract contract = entry.contract();
    std::vector<std::string> lines{"input  logic clk_i",       "input  logic rst_ni",
                                   "input  logic in_valid_i",  "output logic in_ready_o",
                                   "output logic out_valid_o", "input  logic out_ready_i",
                                   "output logic idle_o"};
    for (const Layout* layout : {&contract.statics, &contract.request, &contract.result}) {
      for (const Port& port : layout->ports) {
        lines.push_back(fmt::format("{} logic {}{}{}",
                                    layout == &contract.result ? "output" : "input ",
                                    port.bits == 1 ? "" : fmt::format("[{}:0] ", port.bits - 1),
                                    port.name, layout == &contract.statics ? " /* static */" : ""));
      }
    }
    text += fmt::format("// {}\n  {}\n", trim(contract.module + " " + text_of(contract.parameters)),
                        join(lines, ",\n  "));
  }
  if (text.empty())
    throw InputError("--ports: the switch is not a block that can be replaced; name one that is");
  return text;
}

std::string rerun_command(const VerifyArguments& arguments, const BuildReport& build,
                          const TestReport& test) {
  if (arguments.replay)
    return verify_command_line({"--replay", *arguments.replay, "--waves"}, arguments.rtl);
  return verify_command_line({build.entry.build->module, "--test", test.name, "--seed",
                              std::to_string(test.seed), "--waves"},
                             arguments.rtl);
}

json::array texts_json(const std::vector<std::string>& texts) {
  return json::array(texts.begin(), texts.end());
}

json::object build_json(const BuildReport& build) {
  json::array tests;
  for (const auto& [name, seed, outcome, waves] : build.tests) {
    tests.push_back({{"name", name},
                     {"seed", seed},
                     {"transactions", outcome.transactions},
                     {"cycles", outcome.cycles},
                     {"failure", outcome.failure},
                     {"remark", outcome.remark},
                     {"waves", waves}});
  }
  json::object result{
      {"name", build.name}, {"rtl", build.entry.describe()}, {"tests", std::move(tests)}};
  if (!build.coverage) return result;
  json::object coverage{{"has_plan", build.has_plan}};
  for (std::size_t kind = 0; kind < kCoverageKinds.size(); ++kind) {
    const CoverageVerdict::Count& count = build.coverage->counts[kind];
    coverage[kCoverageKinds[kind]] = {
        {"hit", count.hit}, {"missed", count.missed}, {"waived", count.waived}};
  }
  coverage["missed"] = texts_json(build.coverage->missed);
  coverage["waivers"] = texts_json(build.coverage->waivers);
  coverage["shortfalls"] = texts_json(build.coverage->shortfalls);
  result["coverage"] = std::move(coverage);
  return result;
}

std::vector<std::string> table_row(const BuildReport& build) {
  std::int64_t passed = 0;
  std::int64_t transactions = 0;
  for (const TestReport& test : build.tests) {
    passed += test.outcome.failure.empty() ? 1 : 0;
    transactions += test.outcome.transactions;
  }
  std::vector<std::string> row{build.name,
                               build.entry.describe(),
                               fmt::format("{}/{}", passed, build.tests.size()),
                               std::to_string(transactions),
                               "",
                               "",
                               ""};
  if (!build.coverage) return row;
  // Rounding down keeps a miss from showing as 100%.
  const auto& [lines, toggles, points] = build.coverage->counts;
  row[4] = fmt::format("{:.1f}%", std::floor(10 * lines.percent()) / 10);
  row[5] = fmt::format("{:.1f}%", std::floor(10 * toggles.percent()) / 10);
  row[6] = fmt::format("{}/{}", points.hit, points.hit + points.missed);
  return row;
}

std::string report_text(const std::vector<BuildReport>& builds) {
  Table table("llrrrrr");
  table.add_heading({"block", "RTL", "passed", "transactions", "lines", "toggles", "cover points"});
  std::string notes;
  for (const BuildReport& build : builds) {
    table.add_row(table_row(build));
    for (const TestReport& test : build.tests) {
      if (!test.outcome.remark.empty())
        notes += fmt::format("# {} {}: {}\n", build.name, test.name, test.outcome.remark);
      if (!test.waves.empty()) notes += fmt::format("# Waves: {}\n", test.waves);
    }
    if (!build.coverage) continue;
    for (const std::string& waiver : build.coverage->waivers)
      notes += fmt::format("# {} waives {}\n", build.name, waiver);
    if (build.has_plan && build.coverage->shortfalls.empty()) continue;
    const std::vector<std::string>& missed = build.coverage->missed;
    for (std::size_t index = 0; index < std::min(missed.size(), kMaxMissedShown); ++index) {
      notes += fmt::format("# {} missed {}\n", build.name, missed[index]);
    }
    if (missed.size() > kMaxMissedShown) {
      notes += fmt::format("# {} missed {} more, which --json lists\n", build.name,
                           missed.size() - kMaxMissedShown);
    }
  }
  return table.text() + notes;
}

/// Of each build, the first test that failed, or else how it falls short of its plan.
std::vector<std::string> failures_of(const VerifyArguments& arguments,
                                     const std::vector<BuildReport>& builds) {
  std::vector<std::string> failures;
  for (const BuildReport& build : builds) {
    const auto failed =
        std::find_if(build.tests.begin(), build.tests.end(),
                     [](const TestReport& test) { return !test.outcome.failure.empty(); });
    if (failed != build.tests.end()) {
      failures.push_back(fmt::format("{} failed {} {}\n  rerun:      {}", build.name, failed->name,
                                     failed->outcome.failure,
                                     rerun_command(arguments, build, *failed)));
    } else if (build.coverage && !build.coverage->shortfalls.empty()) {
      failures.push_back(fmt::format("{} falls short of its plan:\n  {}", build.name,
                                     join(build.coverage->shortfalls, "\n  ")));
    }
  }
  return failures;
}

std::vector<BuildReport> run_benches(const VerifyArguments& arguments,
                                     const RtlCatalogue& catalogue) {
  std::optional<std::string> waves;
  if (arguments.waves) prepare_output_folder(waves.emplace(arguments.out.value_or("waves")));
  if (arguments.replay) {
    return {replay_vectors(*arguments.replay, catalogue, waves, arguments.rtl.clocks_idle_cycles)};
  }
  const std::vector<CatalogueEntry> entries = chosen_builds(arguments, catalogue);
  RegressionOptions options{
      parse_seed(arguments.seed), arguments.seeds, arguments.test, {}, waves, arguments.out};
  if (arguments.plan) {
    options.plan = load_plan(*arguments.plan);
    const auto has_coverage = [](const CatalogueEntry& entry) { return entry.build->has_coverage; };
    if (std::none_of(entries.begin(), entries.end(), has_coverage)) {
      throw InputError(
          "--plan: the RTL was built without coverage; add COVERAGE to its inflight_rtl()");
    }
  }
  return run_regression(entries, options);
}

}  // namespace

ExitCode verify_command(const VerifyArguments& arguments) {
  const RtlCatalogue catalogue(arguments.rtl.libraries, arguments.rtl.scoreboard);
  if (arguments.ports) {
    fmt::print("{}", ports_text(chosen_builds(arguments, catalogue)));
    return ExitCode::Done;
  }
  if (arguments.out) prepare_output_folder(*arguments.out);
  begin_result();
  if (arguments.junit) prepare_output_file(*arguments.junit, "--junit");
  const std::vector<BuildReport> builds = run_benches(arguments, catalogue);

  json::array listed;
  std::int64_t compared = 0;
  std::int64_t mismatches = 0;
  for (const BuildReport& build : builds) {
    listed.push_back(build_json(build));
    for (const TestReport& test : build.tests) {
      compared += test.outcome.transactions;
      mismatches += test.outcome.failure.empty() ? 0 : 1;
    }
  }
  const std::vector<std::string> failures = failures_of(arguments, builds);
  const json::object result{{"schema", kResultSchema},
                            {"command", "verify"},
                            {"passed", failures.empty()},
                            {"cosim", {{"compared", compared}, {"mismatches", mismatches}}},
                            {"builds", std::move(listed)},
                            {"host", host_json()}};
  const std::string xml = junit_xml(builds, [&](const BuildReport& build, const TestReport& test) {
    return rerun_command(arguments, build, test);
  });
  const auto save = [&] {
    if (arguments.out) {
      write_text_files(*arguments.out, {{"result.json", to_text(result)}, {"junit.xml", xml}},
                       "--out");
    }
    if (arguments.junit) write_text_file(*arguments.junit, xml, "--junit");
  };
  save_and_print({save}, arguments.json ? to_text(result) : printable(report_text(builds)));
  if (!failures.empty()) throw MismatchError(join(failures, "\n"));
  return ExitCode::Done;
}

}  // namespace inflight
