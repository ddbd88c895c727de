// What limited a run, and what to change.

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/output/sections.h"
#include "testbenches/output/table.h"

namespace inflight {
namespace {

/// Runs that differ in any setting move by this much.
constexpr double kNoGain = 0.01;

json::object advice_json(const Advice& advice) {
  json::object fields{{"text", advice.text}};
  if (!advice.set.empty())
    fields.insert({{"key", advice.set.front().first}, {"value", advice.set.front().second}});
  fields["set"] = object_of(advice.set);
  if (advice.gain) fields["gain"] = *advice.gain;
  if (!advice.error.empty()) fields["error"] = advice.error;
  return fields;
}

json::object finding_json(const Finding& finding) {
  return {{"kind", finding.kind},
          {"place", finding.place},
          {"share", finding.share},
          {"text", finding.text},
          {"evidence", array_of(finding.evidence)},
          {"advice", advice_json(finding.advice)}};
}

bool was_tried(const Advice& advice) { return advice.gain || !advice.error.empty(); }

std::string advice_text(const Advice& advice) {
  const std::vector<std::string> flags = transformed(advice.set, [](const auto& setting) {
    return fmt::format("--set {}={}", setting.first, setting.second);
  });
  std::string text = fmt::format("#   Advice: {}{}\n", advice.text,
                                 flags.empty() ? "" : " (" + join(flags, " ") + ")");
  if (advice.gain) {
    text += fmt::format("#   Tried: it {} {:.1f}% of the time\n",
                        *advice.gain < 0 ? "added" : "saved", 100 * std::abs(*advice.gain));
  }
  return advice.error.empty() ? text : text + "#   Not confirmed: " + advice.error + "\n";
}

std::string finding_text(const char* lead, const Finding& finding, bool is_in_full) {
  std::string text = fmt::format("# {} {}: {}\n", lead, finding.kind, finding.text);
  for (const std::string& line : is_in_full ? finding.evidence : std::vector<std::string>())
    text += "#   " + line + "\n";
  return is_in_full || was_tried(finding.advice) ? text + advice_text(finding.advice) : text;
}

Section calls_section(const std::vector<CallVerdict>& calls) {
  if (calls.empty()) return {};
  json::array rows;
  Table table("lrlll");
  table.add_heading({"calls", "of the critical path", "limited by", "at", "setting"});
  for (const auto& [call, weight, limit] : calls) {
    json::object row{{"call", call}, {"weight", weight}};
    for (auto& field : finding_json(limit)) row[field.key()] = std::move(field.value());
    rows.push_back(std::move(row));
    table.add_heading(
        {call, fmt::format("{:.1f}%", 100 * weight), limit.kind, limit.place, limit.advice.key()});
  }
  return {{{"calls", std::move(rows)}}, table.text()};
}

}  // namespace

Section verdict_section(const Verdict& verdict) {
  const std::vector<Finding>& findings = verdict.findings;
  Section first = calls_section(verdict.calls);
  first.text += finding_text("Limited by", findings.front(), true);
  const auto of_communication =
      find_if(findings, [](const Finding& each) { return !each.is_of_the_step(); });
  json::array others;
  for (auto other = findings.begin() + 1; other != findings.end(); ++other) {
    others.push_back(finding_json(*other));
    first.text += finding_text(other == of_communication ? "Communication was limited by" : "Also",
                               *other, other == of_communication);
  }
  if (any_of(findings, [](const Finding& each) { return each.advice.gain.has_value(); }) &&
      none_of(findings, [](const Finding& each) {
        return each.advice.gain >= kNoGain || !each.advice.error.empty();
      }))
    first.text += "# Of those tried, no one change helps\n";
  json::object fields = finding_json(findings.front());
  fields["others"] = std::move(others);
  for (auto& field : first.fields) fields[field.key()] = std::move(field.value());
  return {{{"bottleneck", std::move(fields)}}, first.text};
}

}  // namespace inflight
