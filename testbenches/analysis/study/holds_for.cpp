#include "testbenches/analysis/study/holds_for.h"

#include <algorithm>
#include <array>

#include "models/base/containers.h"

namespace inflight::explore {
namespace {

// These hold data while a result, a credit or a pause is on its way.
constexpr std::array kCoverATree{"sharp.buffer", "sharp.slots", "sharp.llt.operations",
                                 "sharp.llt.group_operations"};
constexpr std::array kCoverACable{"switch.vl_buffer", "switch.shared_buffer", "hca.rx_buffer",
                                  "switch.buffer.size", "switch.buffer.headroom"};

/// None if it is absent or "auto".
std::optional<std::int64_t> count_at(const json::value& object, const char* key) {
  const json::value* value = object.as_object().if_contains(key);
  if (value == nullptr || !value->is_number()) return {};
  return value->to_number<std::int64_t>();
}

std::vector<HoldsFor::Cables> cables_of(const json::value& config,
                                        const HoldsFor::Workload& workload) {
  const std::string from_file =
      workload.topology == "file" ? text_at(config, "fabric.file_rates") : "none";
  std::vector<HoldsFor::Cables> all;
  const auto add = [&](const char* tier, const std::string& group, bool has_own_rates) {
    HoldsFor::Cables cables{tier, as_text(config.at(group + ".length")), {}};
    if (!has_own_rates) cables.rate = as_text(config.at(group + ".rate"));
    all.push_back(std::move(cables));
  };
  add("host", "link", from_file != "none");
  if (workload.switches > 1) add("uplink", "link.uplink", from_file == "all");
  if (workload.fabric_depth == 3 || count_at(config, "fabric.groups") > 1)
    add("core", "link.core", false);
  return all;
}

HoldsFor::Workload workload_of(const json::object& reference, const json::value& at_answer) {
  const json::value& limit = limit_of_transfer(reference);
  const json::value& config = at_answer.at("config");
  HoldsFor::Workload workload{{text_at(limit, "kind"), text_at(limit, "place"),
                               text_at(limit, "text"), text_at(limit.at("advice"), "text")},
                              text_at(config, "fabric.topology"),
                              count_at(config, "fabric.nodes").value_or(0),
                              count_at(at_answer.at("area"), "switches").value_or(0)};
  if (workload.switches <= 1) {
    workload.fabric_depth = workload.switches;
  } else if (workload.topology == "fat_tree" || workload.topology == "rail") {
    workload.fabric_depth = count_at(config, "fabric.levels");
  }
  if (const json::value* nodes = at_answer.as_object().if_contains("aggregation"))
    workload.reducing_switches = static_cast<std::int64_t>(nodes->as_array().size());
  workload.tree_depth = count_at(at_answer, "tree_depth");
  workload.cables = cables_of(config, workload);
  return workload;
}

std::optional<HoldsFor::Need> need_of(const Ladder& ladder, int answer,
                                      const std::vector<json::object>& results) {
  std::optional<std::int64_t> most;
  for (const json::object& result : results) {
    const json::value* needs = result.if_contains("line_rate");
    const json::value* need =
        needs != nullptr ? needs->as_object().if_contains(ladder.key) : nullptr;
    if (need != nullptr)
      most = std::max(most.value_or(0), parse_quantity(as_text(*need), ladder.unit));
  }
  if (!most) return {};
  HoldsFor::Need need{ladder.key, ladder.unit, *most, {}, *most > ladder.values[answer]};
  const auto step = std::lower_bound(ladder.ceilings.begin(), ladder.ceilings.end(), *most);
  if (step != ladder.ceilings.end()) need.step = *step;
  return need;
}

}  // namespace

HoldsFor holds_for(const PointSet& set, const SizeAnswer& answer) {
  const std::vector<json::object> results =
      transformed(answer.main_point(set).results, &PackedResult::unpacked);
  HoldsFor scope;
  for (std::size_t index = 0; index < results.size(); ++index)
    scope.workloads.push_back(
        workload_of(answer.reference.results[index].unpacked(), results[index]));
  const std::vector<Ladder>& ladders = answer.problem.ladders;
  for (std::size_t key = 0; key < ladders.size(); ++key) {
    const Ladder& ladder = ladders[key];
    if (std::optional<HoldsFor::Need> need = need_of(ladder, answer.best.value()[key], results))
      scope.line_rate.push_back(std::move(*need));
    if (is_among(ladder.key, kCoverATree)) scope.grow_with_tree.push_back(ladder.key);
    if (is_among(ladder.key, kCoverACable)) scope.grow_with_cables.push_back(ladder.key);
  }
  return scope;
}

}  // namespace inflight::explore
