#include "testbenches/analysis/explore/sizing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight::explore {
namespace {

/// Each key at the most that the model takes beside the command's other settings. The ladders are
/// cut there.
Assignment unconstrained(SizingProblem& problem, const Assignment& as_given) {
  Assignment values = as_given;
  for (std::size_t key = 0; key < problem.ladders.size(); ++key) {
    Ladder& ladder = problem.ladders[key];
    const auto is_taken = [&](std::int64_t value) {
      values[key].second = format_quantity(value, ladder.unit);
      return problem.area_of(values).has_value();
    };
    const auto most = std::find_if(ladder.ceilings.rbegin(), ladder.ceilings.rend(), is_taken);
    if (most == ladder.ceilings.rend()) {
      // The fabric is only valid once it is fitted to the workload, so the runs will tell.
      values[key].second = format_quantity(ladder.ceilings.back(), ladder.unit);
      continue;
    }
    ladder.cut_above(*most);
  }
  return values;
}

void say_runs(const SizingProblem& problem, const SizingOptions& options) {
  double grid = 1;
  for (const Ladder& ladder : problem.ladders) grid *= ladder.top() + 1;
  const double looks = std::min<double>(grid, problem.expected_points() + 2);
  options.say(
      fmt::format("The search takes about {} points, where the grid has {:.0f}.", looks, grid));
}

void say_cost(const Sizer& sizer, const SizingOptions& options) {
  const double seconds = sizer.reference().seconds;
  const int points = sizer.problem().expected_points();
  options.say(fmt::format("That is {:.3g} s a point, about {:.0f} s of one core in all.", seconds,
                          std::ceil(seconds * points)));
}

bool differ_only_in(const Steps& lower, const Steps& higher, std::size_t key) {
  return with_step(lower, key, higher[key]) == higher && lower[key] < higher[key];
}

/// A point that ran and missed, and one that met, which differ only in that key. If the miss is the
/// higher, which is the surprise, both must be sure.
std::optional<std::pair<Steps, Steps>> find_contrast(const Sizer& sizer, std::size_t key,
                                                     bool miss_is_lower) {
  for (const JudgedPoint& missed : sizer.points()) {
    if (!missed.steps || missed.miss.empty() || missed.point.exit_code == ExitCode::BadInput)
      continue;
    for (const JudgedPoint& met : sizer.points()) {
      if (!met.steps || !met.miss.empty()) continue;
      if (miss_is_lower
              ? differ_only_in(*missed.steps, *met.steps, key)
              : missed.is_sure && met.is_sure && differ_only_in(*met.steps, *missed.steps, key))
        return std::pair(*missed.steps, *met.steps);
    }
  }
  return {};
}

void warn_about_key(const Sizer& sizer, const Steps& best, std::size_t key, Strings& warnings) {
  const SizingProblem& problem = sizer.problem();
  const Ladder& ladder = problem.ladders[key];
  if (!find_contrast(sizer, key, true)) {
    warnings.push_back(
        fmt::format("{} never limited the run: {} is only the least that {}, so size it on a "
                    "heavier workload{}",
                    ladder.key, ladder.label(best[key]),
                    ladder.is_bounded && best[key] == 0 ? "was tried" : "the model takes",
                    ladder.is_bounded && best[key] == 0 ? " or lower its range" : ""));
  }
  if (const auto contrast = find_contrast(sizer, key, false)) {
    warnings.push_back(fmt::format(
        "more {} is not always faster: {} meets the target but {} does not; sweep round the answer "
        "before relying on it",
        ladder.key, describe(problem.values_at(contrast->second)),
        describe(problem.values_at(contrast->first))));
  }
  if (best.size() == 1 || best[key] == ladder.top()) return;
  const Steps most = with_step(best, key, ladder.top());
  if (const auto area = problem.area_of(problem.values_at(best));
      area && area == problem.area_of(problem.values_at(most))) {
    warnings.push_back(fmt::format(
        "{} takes no area in the estimate, so other keys may have been lowered at its expense",
        ladder.key));
  }
}

/// Of what would make the answer too small for a real chip.
void warn_about_reference(const Point& reference, Strings& warnings) {
  std::int64_t most_loaded = 0;
  std::int64_t ports = 0;
  for (const PackedResult& packed : reference.results) {
    const json::object result = packed.unpacked();
    const json::value& limit = limit_of_transfer(result);
    const json::value& kind = limit.at("kind");
    if (kind == "credit" || kind == "alu" || kind == "aggregation_buffer" ||
        kind == "aggregation_memory" || kind == "crossbar") {
      warnings.push_back(fmt::format(
          "another setting holds the reference back, so a balanced chip would need more: {}; {}",
          text_at(limit, "text"), text_at(limit.at("advice"), "text")));
    }
    const json::value& config = result.at("config");
    ports = std::max(ports, result.at("area").at("ports").to_number<std::int64_t>());
    most_loaded = std::max(most_loaded, config.at("fabric.topology") == "single_switch"
                                            ? config.at("fabric.nodes").to_number<std::int64_t>() *
                                                  config.at("node.hcas").to_number<std::int64_t>()
                                            : ports);
  }
  const auto is_shared = [](const auto& value) {
    return starts_with(value.first, "sharp.") || value.first == "switch.buffer.size" ||
           value.first == "switch.packet_rate";
  };
  if (most_loaded < ports && any_of(reference.values, is_shared)) {
    warnings.push_back(
        fmt::format("only {} of the switch's {} ports are cabled, and all of them share what is "
                    "sized; raise fabric.nodes for an answer that holds for the whole chip",
                    most_loaded, ports));
  }
}

void warn_about_noise(const Sizer& sizer, const Steps& best, Strings& warnings) {
  if (sizer.find(best)->is_sure) return;
  const Point* safe = nullptr;
  for (const JudgedPoint& each : sizer.points()) {
    if (each.is_sure && each.miss.empty() &&
        (safe == nullptr || each.point.area_mm2 < safe->area_mm2))
      safe = &each.point;
  }
  warnings.push_back(fmt::format(
      "the answer meets the target by less than its 95% confidence interval; raise --seeds{}",
      safe == nullptr ? ""
                      : ", or take " + describe(safe->values) +
                            ", the least point tried that surely meets it"));
}

}  // namespace

Sizing find_sizes(Experiment& experiment, SizingProblem problem, const SizingOptions& options) {
  const Assignment most = unconstrained(problem, options.as_given);
  say_runs(problem, options);
  Sizing sizing;
  sizing.sizer = std::make_unique<Sizer>(experiment, problem, std::vector{most, options.as_given});
  Sizer& sizer = *sizing.sizer;
  if (const Point& first = sizer.points().front().point; first.failed()) {
    sizing.warnings.push_back(fmt::format(
        "the reference is the command as given, which may itself be held back, since {} "
        "cannot run: {}",
        describe(most), first.error));
  }

  warn_about_reference(sizer.reference(), sizing.warnings);

  say_cost(sizer, options);
  sizing.best = sizer.find_least();
  if (!sizing.best) return sizing;

  const Steps& best = *sizing.best;
  for (std::size_t key = 0; key < problem.ladders.size(); ++key)
    warn_about_key(sizer, best, key, sizing.warnings);
  warn_about_noise(sizer, best, sizing.warnings);
  return sizing;
}

}  // namespace inflight::explore
