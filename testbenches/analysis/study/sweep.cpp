#include <fmt/core.h>

#include "models/base/containers.h"
#include "testbenches/analysis/study/held_gpus.h"
#include "testbenches/system/from_flag.h"

namespace inflight::explore {
namespace {

/// The study's command with an axis at its first value.
Command command_on(const Axis& axis, const Study& study) {
  return study.checked_command(
      with_values(study.request().workloads.front(), {{axis.key, axis.labels.front()}}));
}

/// A value that is merely out of range spoils only its own points.
Axis axis_of(const std::string& text, const Study& study) {
  return from_flag("--vary " + text, [&] {
    Axis axis = parse_axis(text, study.settings(0));
    if (is_flag(axis.key)) command_on(axis, study);
    return axis;
  });
}

/// With the setting behind each flag that is short for one, so that the two cannot be crossed.
Strings keys_of(const std::vector<Axis>& axes, const Study& study) {
  Strings keys = transformed(axes, &Axis::key);
  for (const Axis& axis : axes) {
    if (!is_flag(axis.key)) continue;
    for (const auto& [flag, key] : command_on(axis, study).shorthands) {
      if (flag == "--" + axis.key && is_among(key, keys)) keys.push_back(key);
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
void warn_of_idle_axes(const PointSet& set, Study& study) {
  for (std::size_t axis = 0; axis < set.axes.size(); ++axis) {
    std::map<std::vector<int>, std::optional<double>> times;
    const auto is_like_its_curve = [&](const Sample& sample) {
      std::vector<int> others = sample.place;
      others[axis] = 0;
      return times.emplace(others, sample.time_ns).first->second == sample.time_ns;
    };
    if (set.axes[axis].labels.size() > 1 && all_of(set.samples, is_like_its_curve)) {
      study.warn(set.axes[axis].key +
                 " changed no point's time: it never limited the run, or a jobs file sets it too");
    }
  }
}

/// A point that the model refuses or that stalls is a finding. A wrong or lost one is not.
ExitCode exit_code_of(const std::vector<Point>& points) {
  for (const ExitCode code : {ExitCode::Mismatch, ExitCode::Internal}) {
    if (any_of(points, [&](const Point& point) { return point.exit_code == code; })) return code;
  }
  return all_of(points, std::mem_fn(&Point::failed)) ? points.front().exit_code : ExitCode::Done;
}

}  // namespace

StudyResult sweep(Study& study, const SweepRequest& request) {
  const std::vector<Strings>& workloads = study.request().workloads;
  if (workloads.size() > 1)
    throw InputError("sweep takes one command after --; make a sweep for each");
  const std::vector<Axis> axes =
      transformed(request.varied, [&](const std::string& text) { return axis_of(text, study); });
  std::vector<Trial> trials = trials_of(axes, workloads);

  Experiment& experiment = study.begin(keys_of(axes, study), request.varied, trials);
  std::vector<Point> points;
  try {
    if (!request.own_gpus) study.hold(hold_gpus(trials, study, experiment));
    points = experiment.measure(trials);
  } catch (const Error& error) {
    PointSet set(axes, experiment.finished());
    // The rest of a curve could move them.
    set.knees.clear();
    set.front.clear();
    return study.partial_result(std::move(set), error);
  }
  std::vector<const Point*> ran;
  for (const Point& point : points) {
    if (point.failed()) {
      study.warn(fmt::format("{} failed: {}", describe(point.values), point.error));
    } else {
      ran.push_back(&point);
    }
  }
  study.warn_as(ran);

  const bool any_ran = !ran.empty();
  PointSet set(axes, std::move(points));
  if (any_ran) warn_of_idle_axes(set, study);
  StudyResult result = study.result(std::move(set));
  result.code = exit_code_of(result.set.points);
  return result;
}

}  // namespace inflight::explore
