#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/explore/curves.h"
#include "testbenches/analysis/explore/sensitivity.h"

namespace inflight::explore {

/// The points of a sweep or a search, placed on their axes.
struct PointSet {
  /// Each value of each point must be a label of its axis.
  PointSet(std::vector<Axis> its_axes, std::vector<Point> its_points);

  bool varies(const std::string& key) const;
  /// The most that any point has.
  std::size_t seeds() const;
  /// What the seed decided at any point.
  Strings seed_dependence() const;

  std::vector<Axis> axes;
  std::vector<Point> points;
  std::vector<Sample> samples;  ///< One for each point.
  std::vector<Knee> knees;
  std::vector<std::size_t> front;
  std::vector<std::size_t> fastest;
};

/// Something that differs between points although it was not varied: a setting that a preset, a
/// file or an auto brought with it, or the algorithms that the tuner chose.
struct Difference {
  std::string key;
  std::optional<std::size_t> axis;  ///< The one that decides it alone, if there is one.
  /// For each label of that axis, and none where no point ran. Without an axis, each value once.
  std::vector<std::optional<std::string>> values;
};

std::vector<Difference> differences_in(const PointSet& set);

/// What a size search made of its points.
struct SizeAnswer {
  struct Judgement {
    std::optional<Steps> steps;
    std::string miss;  ///< Why the point does not meet the target. Empty if it does.
    bool is_sure;
    bool is_reference;
  };

  /// The index of the point with those steps, if it was tried.
  std::optional<std::size_t> place_of(const Steps& steps) const;
  /// The answer, or if there is none the reference.
  const Point& main_point(const PointSet& set) const;

  SizingProblem problem;
  std::string target;  ///< In the user's words: "within 1% of the reference".
  Point reference;
  std::vector<double> limits_ns;                  ///< For each workload.
  std::optional<Steps> best;                      ///< None if the target cannot be met.
  std::vector<Judgement> judgements = {};         ///< For each point.
  std::optional<std::vector<Swing>> swings = {};  ///< If its sensitivity was measured.
};

/// All that a sweep or a size search found.
struct StudyResult {
  std::string command;  ///< "sweep" or "size".
  std::vector<Strings> workloads;
  Metric metric;
  PointSet set;
  std::vector<Difference> differences;
  Assignment held;  ///< Settings that were added to the commands, to keep their GPUs the same.
  Strings warnings;
  std::int64_t runs_simulated;
  std::int64_t runs_reused;
  std::optional<SizeAnswer> answer = {};  ///< Of a search that got to its end.

  ExitCode code = ExitCode::Done;
  /// What ended the work early, so that the result is partial. Empty if nothing did.
  std::string error = {};
  bool was_interrupted = false;
};

}  // namespace inflight::explore
