#include "testbenches/output/verify_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/output/json_text.h"
#include "testbenches/output/table.h"

namespace inflight {
namespace {

constexpr std::array<const char*, 3> kCoverageKinds{"line", "toggle", "functional"};
constexpr std::size_t kMaxMissedShown = 12;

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
  json::object result{{"name", build.name},
                      {"rtl", build.rtl},
                      {"tests", std::move(tests)},
                      {"cover", object_of(build.cover)},
                      {"tolerated", build.tolerated}};
  if (!build.coverage) return result;
  json::object coverage{{"has_plan", build.has_plan}};
  for (std::size_t kind = 0; kind < kCoverageKinds.size(); ++kind) {
    const CoverageVerdict::Count& count = build.coverage->counts[kind];
    coverage[kCoverageKinds[kind]] = {
        {"hit", count.hit}, {"missed", count.missed}, {"waived", count.waived}};
  }
  coverage["missed"] = array_of(build.coverage->missed);
  coverage["waivers"] = array_of(build.coverage->waivers);
  coverage["shortfalls"] = array_of(build.coverage->shortfalls);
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
  std::vector<std::string> row{build.name, build.rtl,
                               fmt::format("{}/{}", passed, build.tests.size()),
                               std::to_string(transactions)};
  const auto hit = count_if(build.cover, [](const auto& point) { return point.second > 0; });
  row.push_back(build.cover.empty() ? "" : fmt::format("{}/{}", hit, build.cover.size()));
  if (!build.coverage) return row;
  // Rounding down keeps a miss from showing as 100%.
  const auto& [lines, toggles, points] = build.coverage->counts;
  for (const CoverageVerdict::Count& count : {lines, toggles}) {
    const bool is_counted = count.hit + count.missed + count.waived > 0;
    row.push_back(is_counted ? fmt::format("{:.1f}%", std::floor(10 * count.percent()) / 10) : "");
  }
  row.push_back(fmt::format("{}/{}", points.hit, points.hit + points.missed));
  return row;
}

std::string report_text(const std::vector<BuildReport>& builds) {
  Table table("llrrrrrr");
  table.add_heading({"block", "RTL", "passed", "transactions", "stimulus points", "lines",
                     "toggles", "cover points"});
  std::string notes;
  for (const BuildReport& build : builds) {
    table.add_row(table_row(build));
    for (const TestReport& test : build.tests) {
      if (!test.outcome.remark.empty())
        notes += fmt::format("# {} {}: {}\n", build.name, test.name, test.outcome.remark);
      if (!test.waves.empty()) notes += fmt::format("# Waves: {}\n", test.waves);
    }
    std::vector<std::string> unhit;
    for (const auto& [point, hits] : build.cover) {
      if (hits == 0) unhit.push_back(point);
    }
    if (!unhit.empty())
      notes += fmt::format("# {}'s stimulus missed {}\n", build.name, join(unhit));
    if (build.tolerated > 0) {
      notes += fmt::format("# {} rounded {} otherwise than the model, within its tolerance\n",
                           build.name, counted(build.tolerated, "result"));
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

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char each : text) {
    const bool is_control = each >= 0 && each < ' ' && each != '\n';
    const bool is_markup = std::string_view("<>&\"").find(each) != std::string_view::npos;
    safe += is_markup ? fmt::format("&#{};", int{each}) : std::string(1, is_control ? ' ' : each);
  }
  return safe;
}

std::string junit_case(const std::string& suite, const std::string& name,
                       const std::string& failure) {
  const std::string start =
      fmt::format(R"(    <testcase classname="{}" name="{}")", escaped(suite), escaped(name));
  if (failure.empty()) return start + "/>\n";
  return fmt::format("{}>\n      <failure message=\"{}\">{}</failure>\n    </testcase>\n", start,
                     escaped(failure.substr(0, failure.find('\n'))), escaped(failure));
}

std::string junit_xml(const std::vector<BuildReport>& reports, const RerunCommand& rerun) {
  std::string xml =
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"inflight verify\">\n";
  for (const BuildReport& report : reports) {
    std::string cases;
    int failures = 0;
    for (const TestReport& test : report.tests) {
      const std::string& failure = test.outcome.failure;
      failures += failure.empty() ? 0 : 1;
      cases += junit_case(
          report.name, fmt::format("{} (seed {})", test.name, test.seed),
          failure.empty() ? "" : fmt::format("{}\n  rerun:      {}", failure, rerun(report, test)));
    }
    if (report.has_plan) {
      failures += report.coverage->shortfalls.empty() ? 0 : 1;
      cases += junit_case(report.name, "plan", join(report.coverage->shortfalls, "\n"));
    }
    xml += fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\">\n{}  </testsuite>\n",
                       escaped(report.name), report.tests.size() + (report.has_plan ? 1 : 0),
                       failures, cases);
  }
  return xml + "</testsuites>\n";
}

}  // namespace

Output format_regression(const std::vector<BuildReport>& builds, const RerunCommand& rerun) {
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
  const json::object result{{"schema", kResultSchema},
                            {"command", "verify"},
                            {"passed", failures_of(builds, rerun).empty()},
                            {"cosim", {{"compared", compared}, {"mismatches", mismatches}}},
                            {"builds", std::move(listed)},
                            {"host", host_json()}};
  const std::string text = to_text(result);
  Output output{
      report_text(builds), text, {{"result.json", text}, {"junit.xml", junit_xml(builds, rerun)}}};
  for (const BuildReport& build : builds)
    output.files.insert(build.files.begin(), build.files.end());
  return output;
}

std::vector<std::string> failures_of(const std::vector<BuildReport>& builds,
                                     const RerunCommand& rerun) {
  std::vector<std::string> failures;
  for (const BuildReport& build : builds) {
    const auto failed =
        find_if(build.tests, [](const TestReport& test) { return !test.outcome.failure.empty(); });
    if (failed != build.tests.end()) {
      failures.push_back(fmt::format("{} failed {} {}\n  rerun:      {}", build.name, failed->name,
                                     failed->outcome.failure, rerun(build, *failed)));
    } else if (build.coverage && !build.coverage->shortfalls.empty()) {
      failures.push_back(fmt::format("{} falls short of its plan:\n  {}", build.name,
                                     join(build.coverage->shortfalls, "\n  ")));
    }
  }
  return failures;
}

std::string ports_text(const std::vector<CatalogueEntry>& entries) {
  std::string text;
  for (const CatalogueEntry& entry : entries) {
    if (entry.build->has_coverage && entry.library.empty()) continue;
    if (is_device(entry.build->module)) {
      text += device_ports_text(entry);
      continue;
    }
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
  return text;
}

}  // namespace inflight
