#include "testbenches/cli/verdict_parts.h"

#include <fmt/core.h>

#include "models/fabric/fabric.h"

namespace inflight {
namespace {

json::object finding_json(const Finding& finding) {
  json::object advice{{"text", finding.advice.text}};
  if (!finding.advice.key.empty())
    advice.insert({{"key", finding.advice.key}, {"value", finding.advice.value}});
  return {{"kind", finding.kind},
          {"place", finding.place},
          {"share", finding.share},
          {"text", finding.text},
          {"evidence", json::array(finding.evidence.begin(), finding.evidence.end())},
          {"advice", std::move(advice)}};
}

std::string finding_text(const char* lead, const Finding& finding, bool is_in_full) {
  std::string text = fmt::format("# {} {}: {}\n", lead, finding.kind, finding.text);
  if (!is_in_full) return text;
  for (const std::string& line : finding.evidence) text += "#   " + line + "\n";
  const Advice& advice = finding.advice;
  return text + fmt::format("#   Advice: {}{}\n", advice.text,
                            advice.key.empty()
                                ? ""
                                : fmt::format(" (--set {}={})", advice.key, advice.value));
}

}  // namespace

std::string add_verdict(const Fabric& fabric, Outcome& outcome) {
  const std::vector<Finding> findings =
      diagnose(fabric.plan(), fabric.statistics(), *outcome.activity);
  const std::size_t of_the_step = outcome.activity->of_the_step.size();
  json::object verdict = finding_json(findings.front());
  json::array others;
  std::string text = finding_text("Limited by", findings.front(), true);
  for (std::size_t index = 1; index < findings.size(); ++index) {
    others.push_back(finding_json(findings[index]));
    text += finding_text(index == of_the_step ? "Communication was limited by" : "Also",
                         findings[index], index == of_the_step);
  }
  verdict["others"] = std::move(others);
  outcome.fields["bottleneck"] = std::move(verdict);
  return text;
}

}  // namespace inflight
