#include "testbenches/cosim/bench/plan.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/registry.h"
#include "models/base/settings_yaml.h"
#include "models/base/text.h"
#include "models/base/yaml_check.h"

namespace inflight {
namespace {

using Kind = CoveragePoint::Kind;

[[noreturn]] void refuse(const YAML::Node& node, const std::string& fault) {
  throw YAML::Exception(node.Mark(), fault);
}

void require_keys(const YAML::Node& node, const std::vector<std::string>& needed,
                  const std::vector<std::string>& optional = {}) {
  if (!node.IsMap()) refuse(node, "this should be a map with the keys " + join(needed));
  std::vector<std::string> known = needed;
  append(known, optional);
  for (const auto& entry : node) {
    const auto key = std::find(known.begin(), known.end(), entry.first.Scalar());
    if (key == known.end()) {
      refuse(entry.first, fmt::format("'{}' is unknown or repeated; the other keys here are {}",
                                      entry.first.Scalar(), join(known)));
    }
    known.erase(key);
  }
  for (const std::string& key : needed) {
    if (!node[key] || node[key].IsNull()) refuse(node, fmt::format("'{}' is missing; add it", key));
  }
}

std::string text_at(const YAML::Node& node) {
  if (!node.IsScalar() || node.Scalar().empty())
    refuse(node, "this should be text; put it in quotes");
  return node.Scalar();
}

YAML::Node list_at(const YAML::Node& node) {
  if (!node || node.IsNull()) return YAML::Node(YAML::NodeType::Sequence);
  if (!node.IsSequence()) refuse(node, "this should be a list, as in [a, b]");
  return node;
}

std::vector<std::string> names_at(const YAML::Node& node) {
  return transformed(list_at(node), text_at);
}

Plan plan_of(const YAML::Node& root) {
  require_keys(root, {"version", "toggle_goal", "items"}, {"waivers"});
  if (text_at(root["version"]) != "1") refuse(root["version"], "this program reads only version 1");
  Plan plan;
  plan.toggle_goal = root["toggle_goal"].as<double>(-1);
  if (!(plan.toggle_goal >= 0 && plan.toggle_goal <= 100))
    refuse(root["toggle_goal"], "this should be from 0 to 100");
  for (const YAML::Node& item : list_at(root["items"])) {
    require_keys(item, {"id", "risk", "stimuli"}, {"cover"});
    plan.items.push_back({text_at(item["id"]), text_at(item["risk"]), names_at(item["stimuli"]),
                          names_at(item["cover"])});
  }
  for (const YAML::Node& waiver : list_at(root["waivers"])) {
    require_keys(waiver, {"kind", "file", "text", "reason"});
    const std::string kind = text_at(waiver["kind"]);
    if (kind != "line" && kind != "toggle") refuse(waiver["kind"], "this should be line or toggle");
    plan.waivers.push_back({kind == "line" ? Kind::Line : Kind::Toggle, text_at(waiver["file"]),
                            text_at(waiver["text"]), text_at(waiver["reason"])});
  }
  return plan;
}

std::string source_line(const SourceLines& lines, const CoveragePoint& point) {
  const auto found = lines.find({point.file, point.line});
  return found == lines.end() ? "" : found->second;
}

Registry<std::string> our_plans() {
  Registry<std::string> plans("plan");
#include "plans.inc"
  return plans;
}

std::string with_underscores(std::string module) {
  std::replace(module.begin(), module.end(), '.', '_');
  return module;
}

void check_items(const Plan& plan, const std::vector<CoveragePoint>& points,
                 const std::set<std::string>& passed, std::vector<std::string>& shortfalls) {
  std::map<std::string, bool> is_hit;
  for (const CoveragePoint& point : points) {
    if (point.kind == Kind::Functional || point.kind == Kind::Stimulus)
      is_hit.try_emplace(point.name, true).first->second &= point.hits > 0;
  }
  std::set<std::string> planned;
  for (const Plan::Item& item : plan.items) {
    for (const std::string& stimulus : item.stimuli) {
      if (passed.count(stimulus) == 0)
        shortfalls.push_back(fmt::format("{}: no stimulus '{}' has passed. The risk: {}", item.id,
                                         stimulus, item.risk));
    }
    for (const std::string& name : item.cover) {
      planned.insert(name);
      const auto found = is_hit.find(name);
      if (found != is_hit.end() && found->second) continue;
      const char* const absence =
          is_stimulus_point(name) ? "is no point on this block's stimulus" : "is not in the RTL";
      shortfalls.push_back(
          fmt::format("{}: {} {}", item.id, name, found == is_hit.end() ? absence : "was not hit"));
    }
  }
  // A plan may leave out points on the stimulus, since its author did not write them.
  for (const CoveragePoint& point : points) {
    if (point.kind == Kind::Functional && planned.insert(point.name).second)
      shortfalls.push_back(point.name + " is in no item of the plan");
  }
}

bool is_structural(const CoveragePoint& point) {
  return point.kind == Kind::Line || point.kind == Kind::Toggle;
}

/// Verilator's coverage_off leaves a file's cover points on. They belong to that file's own plan.
std::vector<CoveragePoint> in_measured_files(std::vector<CoveragePoint> points) {
  std::set<std::string> measured;
  for (const CoveragePoint& point : points) {
    if (is_structural(point)) measured.insert(point.file);
  }
  if (measured.empty()) return points;
  erase_if(points, [&](const CoveragePoint& point) {
    return point.kind == Kind::Functional && measured.count(point.file) == 0;
  });
  return points;
}

}  // namespace

Plan parse_plan(const std::string& text, const std::string& origin) {
  try {
    require_finite_yaml(text);
    const std::vector<YAML::Node> documents = YAML::LoadAll(text);
    for (std::size_t later = 1; later < documents.size(); ++later) {
      if (!documents[later].IsNull())
        refuse(documents[later], "a second document begins here; make the plan one");
    }
    return plan_of(documents.empty() ? YAML::Node() : documents.front());
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}:{}: {}", origin, std::max(error.mark.line, 0) + 1, error.msg));
  }
}

Plan load_plan(const std::string& path) { return parse_plan(read_yaml_file(path, "--plan"), path); }

Plan our_plan(const std::string& module) {
  const std::string name = with_underscores(module);
  return parse_plan(our_plans().find(name), "rtl/plan/" + name + ".yaml");
}

std::optional<Plan> our_plan_for(const std::string& module, const std::string& top) {
  const std::string name = with_underscores(module);
  if (top != "ifl_" + name || !is_among(name, our_plans().names())) return {};
  return our_plan(module);
}

CoverageVerdict judge_coverage(const std::vector<CoveragePoint>& all_points,
                               const SourceLines& lines, const std::optional<Plan>& plan,
                               const std::set<std::string>& passed) {
  const std::vector<CoveragePoint> points = in_measured_files(all_points);
  CoverageVerdict verdict;
  const std::vector<Plan::Waiver> waivers = plan ? plan->waivers : std::vector<Plan::Waiver>();
  std::vector<int> uses(waivers.size());
  for (const CoveragePoint& point : points) {
    if (point.kind == Kind::Stimulus) continue;
    CoverageVerdict::Count& count = verdict.counts[static_cast<int>(point.kind)];
    if (point.hits > 0) {
      ++count.hit;
      continue;
    }
    const std::string text = point.kind == Kind::Line ? source_line(lines, point) : point.name;
    const auto waiver = find_if(waivers, [&](const Plan::Waiver& each) {
      return each.kind == point.kind && each.file == point.file &&
             text.find(each.text) != std::string::npos;
    });
    if (waiver != waivers.end()) {
      ++count.waived;
      ++uses[waiver - waivers.begin()];
      continue;
    }
    ++count.missed;
    verdict.missed.push_back(fmt::format("{}:{}: {}{}", point.file, point.line,
                                         point.kind == Kind::Line ? point.name + " of " : "",
                                         text));
  }
  if (!plan) return verdict;

  if (none_of(points, is_structural)) {
    verdict.shortfalls.emplace_back(
        "no lines or toggles were counted; add the files of a build with COVERAGE");
    check_items(*plan, points, passed, verdict.shortfalls);
    return verdict;
  }
  for (std::size_t index = 0; index < waivers.size(); ++index) {
    const std::string waiver = fmt::format("'{}' in {}", waivers[index].text, waivers[index].file);
    if (uses[index] == 0)
      verdict.shortfalls.push_back(fmt::format("the waiver of {} excuses nothing", waiver));
    verdict.waivers.push_back(
        fmt::format("{} ({}): {}", waiver, counted(uses[index], "point"), waivers[index].reason));
  }
  if (const auto missed = verdict.counts[static_cast<int>(Kind::Line)].missed; missed > 0) {
    verdict.shortfalls.push_back("line coverage misses " + counted(missed, "point"));
  }
  if (const double toggles = verdict.counts[static_cast<int>(Kind::Toggle)].percent();
      toggles < plan->toggle_goal) {
    verdict.shortfalls.push_back(
        fmt::format("toggle coverage is {:.1f}%, and its goal {}%", toggles, plan->toggle_goal));
  }
  check_items(*plan, points, passed, verdict.shortfalls);
  return verdict;
}

}  // namespace inflight
