#include "testbenches/cli/recorders.h"

#include <fmt/core.h>

#include "models/base/text.h"
#include "testbenches/cli/table.h"
#include "testbenches/replay/simulation.h"

namespace inflight {
namespace {

namespace fs = std::filesystem;

/// "node0:5".
std::pair<int, std::int64_t> packet_named(const std::string& text, const Topology& topology) {
  const std::vector<std::string> parts = split(text, ":");
  if (parts.empty() || parts.size() > 2) throw InputError("write HCA or HCA:N, as in node0:100");
  const int device = find_cable(topology, parts[0]).device;
  const std::int64_t number = parts.size() == 2 ? parse_quantity(parts[1], Unit::Count) : 1;
  if (topology.is_switch(device) || number < 1)
    throw InputError("name an HCA, and count its packets from 1, as in node0:100");
  return {device, number};
}

Time interval_named(const std::string& text) {
  const Time interval = parse_quantity(text, Unit::Duration);
  if (interval < kNanosecond || interval > kSecond)
    throw InputError(text + " is outside 1ns to 1s");
  return interval;
}

void add_life(const PacketLife& life, Outcome& outcome) {
  Table table("llrr");
  table.add_heading({"place", "stage", "from (ns)", "takes (ns)"});
  json::array stages;
  for (const PacketLife::Stage& stage : life.stages()) {
    table.add_row({stage.place, stage.name, fmt::format("{:.1f}", to_nanoseconds(stage.start)),
                   fmt::format("{:.1f}", to_nanoseconds(stage.end - stage.start))});
    stages.push_back({{"place", stage.place},
                      {"stage", stage.name},
                      {"start_ns", to_nanoseconds(stage.start)},
                      {"end_ns", to_nanoseconds(stage.end)}});
  }
  outcome.fields["packet"] = {{"text", life.description()}, {"stages", std::move(stages)}};
  outcome.text += fmt::format("\n# Followed: {}\n{}\n", life.description(), table.text());
}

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

Recorders::Recorders(const SimulationArguments& arguments, Simulation& simulation)
    : arguments_(arguments) {
  Fabric& fabric = simulation.fabric();
  if (arguments.timeline) prepare_output_file(*arguments.timeline, "--timeline");
  if (arguments.out || arguments.timeline) history_.emplace(fabric, simulation.scheduler());
  if (arguments.vcd) {
    prepare_output_file(*arguments.vcd, "--vcd");
    waves_.emplace(fabric, simulation.scheduler(), arguments.watched,
                   from_flag("--sample", [&] { return interval_named(arguments.sample); }));
  }
  if (arguments.follow) {
    const auto [hca, number] =
        from_flag("--follow", [&] { return packet_named(*arguments.follow, fabric.topology()); });
    life_.emplace(fabric, hca, number);
  }
}

std::vector<std::string> Recorders::finish(Outcome& outcome) {
  if (history_) history_->finish();
  if (arguments_.out)
    outcome.files["history.json"] = to_text(history_->json(outcome.activity->communicating));
  if (!life_) return {};
  if (life_->description().empty()) {
    const std::string sent = counted(life_->packets_sent(), "data packet");
    life_.reset();
    return {"--follow has nothing to show, since that HCA sent " + sent};
  }
  add_life(*life_, outcome);
  return {};
}

void Recorders::write_files(Timeline* timeline) {
  if (waves_) write_text_file(fs::absolute(*arguments_.vcd), waves_->finish(), "--vcd");
  if (timeline == nullptr) return;
  timeline->add_counters(*history_);
  if (life_) timeline->add_packet(*life_);
  write_text_file(fs::absolute(*arguments_.timeline), timeline->text(), "--timeline");
}

std::string add_verdict(const Fabric& fabric, Outcome& outcome) {
  const std::vector<Finding> findings = diagnose(fabric, *outcome.activity);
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
