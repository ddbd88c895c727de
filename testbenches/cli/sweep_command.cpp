#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "testbenches/cli/exploration.h"
#include "testbenches/cli/held_gpus.h"

namespace inflight::explore {
namespace {

/// A value that is merely out of range spoils only its own points.
Axis axis_of(const std::string& text, const Exploration& exploration) {
  return from_flag("--vary " + text, [&] {
    Axis axis = parse_axis(text, exploration.settings(0));
    if (!is_flag(axis.key)) return axis;
    const ParsedCommand command = parse_simulating_command(
        with_values(exploration.workloads().front(), {{axis.key, axis.labels.front()}}));
    refuse_files_of_one_run(command.simulation);
    return axis;
  });
}

/// With the setting behind each flag that is short for one, so that the two cannot be crossed.
Strings keys_of(const std::vector<Axis>& axes, const Strings& workload) {
  Strings keys;
  for (const Axis& axis : axes) keys.push_back(axis.key);
  for (const Axis& axis : axes) {
    if (!is_flag(axis.key)) continue;
    const ParsedCommand command =
        parse_simulating_command(with_values(workload, {{axis.key, axis.labels.front()}}));
    for (const SettingArguments::Shorthand& each : command.simulation.settings.shorthands) {
      if (each.flag == "--" + axis.key && std::count(keys.begin(), keys.end(), each.key) > 0)
        keys.push_back(each.key);
    }
  }
  return keys;
}

std::vector<Trial> trials_of(const std::vector<Axis>& axes, const std::vector<Strings>& workloads) {
  std::vector<Trial> trials;
  for (const std::vector<int>& place : cross(axes)) {
    Trial& trial = trials.emplace_back(Trial{workloads, {}});
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      trial.values.emplace_back(axes[axis].key, axes[axis].labels[place[axis]]);
  }
  return trials;
}

/// A jobs file can override a key, which the runs themselves do not warn of.
void warn_of_idle_axes(const PointSet& set, Exploration& exploration) {
  for (std::size_t axis = 0; axis < set.axes.size(); ++axis) {
    std::map<std::vector<int>, std::optional<double>> times;
    const auto is_like_its_curve = [&](const Sample& sample) {
      std::vector<int> others = sample.place;
      others[axis] = 0;
      return times.emplace(others, sample.time_ns).first->second == sample.time_ns;
    };
    if (set.axes[axis].labels.size() > 1 &&
        std::all_of(set.samples.begin(), set.samples.end(), is_like_its_curve)) {
      exploration.warn(
          set.axes[axis].key +
          " changed no point's time: it never limited the run, or a jobs file sets it too");
    }
  }
}

Strings remarks_on(const PointSet& set) {
  Strings remarks(set.points.size());
  const auto add = [&](std::size_t index, const std::string& remark) {
    remarks[index] += (remarks[index].empty() ? "" : "; ") + remark;
  };
  for (const Knee& knee : set.knees) add(knee.sample, "knee of " + set.axes[knee.axis].key);
  for (const std::size_t index : set.fastest) {
    const Sample& sample = set.samples[index];
    const Sample& fastest = set.samples[set.fastest.front()];
    if (sample.time_ns != fastest.time_ns) add(index, "within the intervals of the fastest");
  }
  return remarks;
}

Output output_of(const PointSet& set, const Strings& workload) {
  const Strings remarks = remarks_on(set);
  const std::string label =
      set.fastest.empty() ? "" : ": " + set.points[set.fastest.front()]->label;
  return {set.fields(),
          fmt::format("# {}{}\n{}", shell_line(workload), label, set.table("", remarks)),
          set.csv("remark", remarks)};
}

/// A point that the model refuses or that stalls is a finding. A wrong or lost one is not.
ExitCode exit_code_of(const std::vector<Point>& points) {
  for (const ExitCode code : {ExitCode::Mismatch, ExitCode::Internal}) {
    if (std::any_of(points.begin(), points.end(),
                    [&](const Point& point) { return point.exit_code == static_cast<int>(code); }))
      return code;
  }
  const bool all_failed =
      std::all_of(points.begin(), points.end(), [](const Point& point) { return point.failed(); });
  return all_failed ? static_cast<ExitCode>(points.front().exit_code) : ExitCode::Done;
}

}  // namespace

ExitCode sweep_command(const SweepArguments& arguments) {
  Exploration exploration("sweep", arguments.explore);
  const std::vector<Strings>& workloads = exploration.workloads();
  if (workloads.size() > 1)
    throw InputError("sweep takes one command after --; make a sweep for each");
  std::vector<Axis> axes;
  axes.reserve(arguments.varied.size());
  for (const std::string& text : arguments.varied) axes.push_back(axis_of(text, exploration));
  std::vector<Trial> trials = trials_of(axes, workloads);

  Experiment& experiment =
      exploration.begin(keys_of(axes, workloads.front()), arguments.varied, trials);
  if (arguments.csv) exploration.print_csv();
  std::vector<Point> points;
  try {
    if (!arguments.own_gpus) {
      exploration.hold(
          hold_gpus(trials, exploration.settings(0).entry("node.gpu").text(), experiment));
    }
    points = experiment.measure(trials);
  } catch (const Error& error) {
    points = experiment.finished();
    PointSet set(axes, addresses_of(points));
    // The rest of a curve could move them.
    set.knees.clear();
    set.front.clear();
    exploration.finish_partly(set, output_of(set, workloads.front()), error);
    throw;
  }
  std::vector<const Point*> ran;
  for (const Point& point : points) {
    if (point.failed()) {
      exploration.warn(fmt::format("{} failed: {}", describe(point.values), point.error));
    } else {
      ran.push_back(&point);
    }
  }
  exploration.warn_as(ran);

  const PointSet set(axes, addresses_of(points));
  if (!ran.empty()) warn_of_idle_axes(set, exploration);
  exploration.finish(set, output_of(set, workloads.front()));
  return exit_code_of(points);
}

}  // namespace inflight::explore
