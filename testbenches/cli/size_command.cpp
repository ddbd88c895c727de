#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "testbenches/analysis/explore/sizing.h"
#include "testbenches/cli/exploration.h"
#include "testbenches/cli/held_gpus.h"
#include "testbenches/cli/sensitivity_parts.h"
#include "testbenches/cli/size_parts.h"

namespace inflight::explore {
namespace {

double share_within(const std::string& text) {
  const double share = from_flag("--within", [&] { return parse_ratio(text); });
  if (share < 0) throw InputError("--within: it cannot be below 0; write it like 1%");
  if (share >= 1 && text.find('%') == std::string::npos) {
    throw InputError(fmt::format("--within: {0} could mean {0}% or {1}%; write one of those",
                                 trim(text), 100 * share));
  }
  return share;
}

SizingProblem problem_of(const SizeArguments& arguments, const Exploration& exploration) {
  SizingProblem problem;
  problem.workloads = exploration.workloads();
  for (const std::string& text : arguments.minimized) {
    problem.ladders.push_back(from_flag(
        "--minimize " + text, [&] { return parse_ladder(text, exploration.settings(0)); }));
  }
  problem.within.assign(problem.workloads.size(), share_within(arguments.within));
  if (const std::optional<std::string>& target = arguments.target) {
    problem.target_ns = to_nanoseconds(
        from_flag("--target", [&] { return parse_quantity(*target, Unit::Duration); }));
  }
  problem.guards_throughput =
      from_flag("--metric", [&] { return parse_metric(arguments.explore.metric); }) == Metric::P99;
  problem.area_of = [workloads = problem.workloads](const Assignment& values) {
    std::optional<double> largest;
    for (const Strings& workload : workloads) {
      const std::optional<double> area = area_of(with_values(workload, values));
      if (!area) return area;
      largest = std::max(largest, area);
    }
    return largest;
  };
  return problem;
}

json::array windows_json(const Sizing& sizing) {
  json::array windows;
  for (std::size_t workload = 0; workload < sizing.windows.size(); ++workload) {
    if (const std::optional<TraceWindow>& window = sizing.windows[workload]) {
      windows.push_back({{"workload", workload},
                         {"first_call", window->first_call},
                         {"last_call", window->last_call},
                         {"of_calls", window->of_calls}});
    }
  }
  return windows;
}

std::vector<Swing> swings_of(Exploration& exploration, Experiment& experiment, const Sizing& sizing,
                             const Steps& best) {
  std::vector<const Settings*> settings;
  settings.reserve(exploration.workloads().size());
  for (std::size_t workload = 0; workload < exploration.workloads().size(); ++workload)
    settings.push_back(&exploration.settings(workload));
  const Sizer& base = sizing.stand_in ? *sizing.stand_in : *sizing.whole;
  const std::vector<Doubt> doubts = doubts_in(settings, base.problem().ladders);
  const std::size_t points = doubts.size() * (4 + 2 * best.size());
  exploration.say(fmt::format(
      "Sensitivity to {} settings takes about {} more points{}, and {:.0f} s of one core.",
      doubts.size(), points, sizing.stand_in ? " on the window" : "",
      std::ceil(static_cast<double>(points) * base.points()[base.reference()].point.seconds)));
  return measure_swings(experiment, base, best, doubts);
}

}  // namespace

ExitCode size_command(const SizeArguments& arguments) {
  Exploration exploration("size", arguments.explore);
  SizingProblem problem = problem_of(arguments, exploration);
  SizingOptions options;
  options.uses_windows = !arguments.whole_trace;
  options.say = [&](const std::string& line) { exploration.say(line); };
  Strings keys;
  for (const Ladder& ladder : problem.ladders) {
    keys.push_back(ladder.key);
    options.as_given.emplace_back(ladder.key, exploration.settings(0).entry(ladder.key).text());
  }
  Experiment& experiment = exploration.begin(keys, arguments.minimized, {{problem.workloads, {}}});
  std::string heading;
  for (const Strings& workload : problem.workloads) heading += "# " + shell_line(workload) + "\n";
  Sizing sizing;
  try {
    if (std::count(keys.begin(), keys.end(), "node.hcas") > 0)
      exploration.hold(hold_gpus_as_given(problem.workloads, experiment));
    sizing = find_sizes(experiment, problem, options);
  } catch (const Error& error) {
    const std::vector<Point> points = experiment.finished(problem.workloads);
    PointSet set = sorted_on_ladders(problem.ladders, addresses_of(points));
    set.knees.clear();
    const Strings none(set.points.size());
    exploration.finish_partly(
        set, {set.fields(), heading + set.table("", none), set.csv("miss", none)}, error);
    throw;
  }

  auto [telling, set, output] = findings_of(sizing);
  exploration.warn_as({telling});
  for (const std::string& warning : sizing.warnings) exploration.warn(warning);
  output.text =
      fmt::format("{}# The target: {} {}\n{}", heading, telling->label,
                  arguments.target ? "of at most " + *arguments.target
                                   : fmt::format("within {} of the reference", arguments.within),
                  output.text);
  output.fields["windows"] = windows_json(sizing);
  if (arguments.sensitivity && sizing.best) {
    try {
      const std::vector<Swing> swings = swings_of(exploration, experiment, sizing, *sizing.best);
      output.fields["sensitivity"] =
          sensitivity_json(swings, sizing.whole->problem(), *sizing.best);
      output.text += sensitivity_text(swings, sizing.whole->problem(), *sizing.best);
    } catch (const Error& error) {
      output.text += "\nThe search is complete, but its sensitivity is not.\n";
      exploration.finish_partly(set, std::move(output), error);
      throw;
    }
  } else if (arguments.sensitivity) {
    exploration.warn("--sensitivity has no answer to vary");
  }
  exploration.finish(set, std::move(output));
  return ExitCode::Done;
}

}  // namespace inflight::explore
