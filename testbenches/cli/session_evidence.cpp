// The waves and vectors of a mismatch, which a second run records.

#include <fmt/core.h>

#include <sstream>

#include "testbenches/cli/second_run.h"
#include "testbenches/cli/session.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/run/simulation.h"

namespace inflight {

/// In the second run. The request has a line each for the site, its cycles, the count of finished
/// sizes and the files' stem.
bool Session::collect_evidence(const std::string& request, const FabricPlan& plan,
                               const Body& body) {
  std::istringstream lines(request);
  std::string site;
  std::string cycles;
  std::string sizes;
  std::getline(std::getline(std::getline(lines, site), cycles), sizes);
  earlier_.count = std::stoul(sizes);
  cosimulation_.collect_evidence(site, std::stoll(cycles), request.substr(lines.tellg()));
  const std::unique_ptr<Simulation> simulation = build(plan, nullptr);
  try {
    body(*simulation);
  } catch (const SiteMismatch& again) {
    return again.site == site && again.cycles_clocked == std::stoll(cycles);
  }
  return false;
}

std::string Session::evidence_of(const SiteMismatch& mismatch, SecondRun& second_run) const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::string folder = arguments_.out
                           ? *arguments_.out
                           : (fs::temp_directory_path(ignored) / "inflight-XXXXXX").string();
  if (!arguments_.out && mkdtemp(folder.data()) == nullptr) {
    return "\n  There is no temporary folder for its waves and vectors; name one with --out.";
  }
  const std::string stem =
      (fs::absolute(folder) / ("mismatch." + mismatch.site)).lexically_normal();
  fmt::print(stderr, "{} is wrong. Running up to there again, to record it.\n",
             printable(mismatch.site));
  if (!second_run.ask(fmt::format("{}\n{}\n{}\n{}", mismatch.site, mismatch.cycles_clocked,
                                  earlier_.count, stem))) {
    return fmt::format(
        "\n  A second run could not record it: {} is full, or the RTL does not do the same twice.",
        folder);
  }
  return fmt::format(
      "\n  waves:      {}\n  vectors:    {}.vectors\n  reproduce:  {}",
      fs::exists(stem + ".fst") ? stem + ".fst" : "none, since it was built with NO_WAVES", stem,
      verify_command_line({"--replay", stem + ".vectors"}, arguments_.rtl));
}

}  // namespace inflight
