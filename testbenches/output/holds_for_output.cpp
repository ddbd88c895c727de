// What the answer of a size search holds for.

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/output/study_output.h"

namespace inflight::explore {
namespace {

template <class Value>
json::value or_null(const std::optional<Value>& value) {
  return value ? json::value(*value) : json::value();
}

std::string depth_text(const HoldsFor::Workload& workload) {
  std::string text = counted(workload.nodes, "node");
  if (workload.fabric_depth > 1) {
    text += fmt::format(" on {} levels of switches", workload.fabric_depth.value_or(0));
  } else if (workload.switches > 0) {
    text += " on " + counted(workload.switches, "switch", "switches");
  }
  if (workload.tree_depth) {
    text += fmt::format(", reduction trees {} deep",
                        counted(*workload.tree_depth, "switch", "switches"));
  } else if (workload.reducing_switches > 0) {
    text += fmt::format(", reduction trees over {} of them", workload.reducing_switches);
  }
  return text;
}

std::string cables_text(const std::vector<HoldsFor::Cables>& tiers) {
  const auto text_of = [](const HoldsFor::Cables& cables) {
    return fmt::format("cables of {} at {}", cables.length,
                       cables.rate.value_or("the cluster file's rates"));
  };
  std::string first = text_of(tiers.front());
  if (all_of(tiers, [&](const auto& cables) { return text_of(cables) == first; })) return first;
  return join(
      transformed(tiers, [&](const auto& each) { return each.tier + " " + text_of(each); }));
}

std::string need_text(const HoldsFor::Need& need) {
  std::string text = fmt::format("At line rate the chip's ports need {}={}", need.key,
                                 format_quantity(need.value, need.unit));
  if (need.step > need.value)
    text += fmt::format(" (the next coarse step is {})",
                        format_quantity(need.step.value_or(0), need.unit));
  return text +
         (need.is_above_answer ? ", which is more than the answer." : ", which the answer covers.");
}

Strings sentences_of(const HoldsFor& scope) {
  Strings limits;
  Strings fabrics;
  for (const HoldsFor::Workload& workload : scope.workloads) {
    const std::string whose =
        scope.workloads.size() > 1 ? fmt::format(" of workload {}", limits.size() + 1) : "";
    limits.push_back(
        fmt::format("The reference{} was held back by {}: {}. Without that limit, the answer may "
                    "be larger. Advice: {}.",
                    whose, workload.limit.kind, workload.limit.text, workload.limit.advice));
    fabrics.push_back(fmt::format("The fabric{} ({}) has {}, and {}.", whose, workload.topology,
                                  depth_text(workload), cables_text(workload.cables)));
  }
  Strings all = limits;
  append(all, transformed(scope.line_rate, need_text));
  append(all, fabrics);
  if (!scope.grow_with_tree.empty()) {
    all.push_back(fmt::format("A deeper tree, or longer or faster cables, need more {}.",
                              join(scope.grow_with_tree, " and ")));
  }
  if (!scope.grow_with_cables.empty()) {
    all.push_back(fmt::format("Longer or faster cables can need more {}.",
                              join(scope.grow_with_cables, " and ")));
  }
  return all;
}

json::object workload_json(const HoldsFor::Workload& workload) {
  json::array cables;
  for (const auto& [tier, length, rate] : workload.cables)
    cables.push_back({{"tier", tier}, {"length", length}, {"rate", or_null(rate)}});
  const auto& [kind, place, text, advice] = workload.limit;
  return {{"limit", {{"kind", kind}, {"place", place}, {"text", text}, {"advice", advice}}},
          {"topology", workload.topology},
          {"nodes", workload.nodes},
          {"fabric_depth", or_null(workload.fabric_depth)},
          {"tree_depth", or_null(workload.tree_depth)},
          {"cables", std::move(cables)}};
}

}  // namespace

json::object holds_for_json(const HoldsFor& scope) {
  json::object needs;
  for (const HoldsFor::Need& need : scope.line_rate) {
    needs[need.key] = {{"need", need.value},
                       {"step", or_null(need.step)},
                       {"is_above_answer", need.is_above_answer}};
  }
  return {{"workloads", array_of(transformed(scope.workloads, workload_json))},
          {"line_rate", std::move(needs)},
          {"text", array_of(sentences_of(scope))}};
}

std::string holds_for_text(const HoldsFor& scope) {
  return fmt::format("\nWhat the answer holds for:\n  {}\n", join(sentences_of(scope), "\n  "));
}

}  // namespace inflight::explore
