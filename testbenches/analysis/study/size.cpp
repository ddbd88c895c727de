#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/containers.h"
#include "testbenches/analysis/explore/sizing.h"
#include "testbenches/analysis/study/area.h"
#include "testbenches/analysis/study/held_gpus.h"
#include "testbenches/system/from_flag.h"

namespace inflight::explore {
namespace {

/// Of the largest chip that the workloads describe. None if the model refuses those values.
std::optional<double> area_of(const StudyRequest& request, const Assignment& values) {
  double largest = 0;
  try {
    for (const Strings& workload : request.workloads) {
      Scenario scenario = request.parse(with_values(workload, values)).scenario();
      largest = std::max(largest, estimate_area(scenario).chip.mm2());
    }
  } catch (const InputError&) {
    return {};
  }
  return largest;
}

SizingProblem problem_of(const SizeRequest& request, const Study& study) {
  SizingProblem problem;
  problem.workloads = study.request().workloads;
  for (const std::string& text : request.minimized)
    problem.ladders.push_back(
        from_flag("--minimize " + text, parse_ladder, text, study.settings(0)));
  problem.within.assign(problem.workloads.size(), request.within);
  if (request.target) problem.target_ns = to_nanoseconds(*request.target);
  problem.guards_throughput = study.request().metric == Metric::P99;
  problem.area_of = [commands = study.request()](const Assignment& values) {
    return area_of(commands, values);
  };
  return problem;
}

/// "auto" comes last.
std::int64_t rank_of(const std::string& label, const Ladder& ladder) {
  return label == "auto" ? kNever : parse_quantity(label, ladder.unit);
}

/// Sorts `points` by their values, and places them on axes of the values that were tried.
PointSet sorted_on_ladders(const std::vector<Ladder>& ladders, std::vector<Point> points) {
  std::map<std::vector<std::int64_t>, Point> by_ranks;
  std::vector<std::map<std::int64_t, std::string>> labels(ladders.size());
  for (Point& point : points) {
    std::vector<std::int64_t> ranks;
    for (std::size_t key = 0; key < ladders.size(); ++key) {
      const std::string& label = point.values[key].second;
      labels[key][ranks.emplace_back(rank_of(label, ladders[key]))] = label;
    }
    by_ranks[ranks] = std::move(point);
  }

  std::vector<Axis> axes;
  for (std::size_t key = 0; key < ladders.size(); ++key) {
    Axis& axis = axes.emplace_back(Axis{ladders[key].key, {}, {}, ladders[key].unit});
    for (const auto& [rank, label] : labels[key]) {
      axis.labels.push_back(label);
      axis.values.push_back(rank == kNever ? std::nullopt : std::optional<double>(rank));
    }
  }
  PointSet set(axes, transformed(by_ranks, [](auto& entry) { return std::move(entry.second); }));
  // The points lie where the search took them, which is no curve to find a knee on.
  set.knees.clear();
  return set;
}

SizeAnswer answer_of(const Sizing& sizing, const PointSet& set, const std::string& target) {
  const Sizer& sizer = *sizing.sizer;
  SizeAnswer answer{sizer.problem(), target, sizer.reference(), sizer.limits_ns(), sizing.best};
  for (const Point& point : set.points) {
    const JudgedPoint& judged = *find_if(
        sizer.points(), [&](const JudgedPoint& each) { return each.point.values == point.values; });
    answer.judgements.push_back(
        {judged.steps, judged.miss, judged.is_sure, &judged.point == &sizer.reference()});
  }
  return answer;
}

std::vector<Swing> swings_of(const Study& study, Experiment& experiment, const Sizing& sizing,
                             const Steps& best) {
  const Sizer& base = *sizing.sizer;
  const std::vector<UncertainSetting> uncertain =
      uncertain_settings(study.all_settings(), base.problem().ladders);
  const std::size_t points = uncertain.size() * (4 + 2 * best.size());
  study.request().launch.say(fmt::format(
      "Sensitivity to {} settings takes about {} more points, and {:.0f} s of one core.",
      uncertain.size(), points, std::ceil(static_cast<double>(points) * base.reference().seconds)));
  return measure_swings(experiment, base, best, uncertain);
}

}  // namespace

StudyResult find_least_sizes(Study& study, const SizeRequest& request) {
  SizingProblem problem = problem_of(request, study);
  SizingOptions options{{}, study.request().launch.say};
  Strings keys;
  for (const Ladder& ladder : problem.ladders) {
    keys.push_back(ladder.key);
    options.as_given.emplace_back(ladder.key, study.settings(0).entry(ladder.key).text());
  }
  Experiment& experiment = study.begin(keys, request.minimized, {{problem.workloads, {}}});
  Sizing sizing;
  try {
    if (is_among("node.hcas", keys))
      study.hold(hold_gpus_as_given(problem.workloads, study, experiment));
    sizing = find_sizes(experiment, problem, options);
  } catch (const Error& error) {
    return study.partial_result(
        sorted_on_ladders(problem.ladders, experiment.finished(problem.workloads)), error);
  }

  PointSet set =
      sorted_on_ladders(problem.ladders, transformed(sizing.sizer->points(), &JudgedPoint::point));
  SizeAnswer answer = answer_of(sizing, set, request.target_text);
  study.warn_as({&answer.main_point(set)});
  for (const std::string& warning : sizing.warnings) study.warn(warning);
  std::optional<Error> failure;
  if (request.measures_sensitivity && sizing.best) {
    try {
      answer.swings = swings_of(study, experiment, sizing, *sizing.best);
    } catch (const Error& error) {
      failure = error;
    }
  } else if (request.measures_sensitivity) {
    study.warn("--sensitivity has no answer to vary");
  }
  StudyResult result =
      failure ? study.partial_result(std::move(set), *failure) : study.result(std::move(set));
  result.answer = std::move(answer);
  return result;
}

}  // namespace inflight::explore
