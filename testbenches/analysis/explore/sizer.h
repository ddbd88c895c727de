#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/explore/experiment.h"
#include "testbenches/analysis/explore/ladder.h"
#include "testbenches/analysis/explore/search.h"

namespace inflight::explore {

struct SizingProblem {
  std::vector<Strings> workloads;
  std::vector<Ladder> ladders;
  std::vector<double> within;       ///< For each workload, the share that it may be slower by.
  std::optional<double> target_ns;  ///< For every workload, in place of `within`.
  /// A tail of packets shrinks when senders are starved, so their transfer must keep up too.
  bool guards_throughput = false;
  /// Without simulating. None if the model refuses those values.
  std::function<std::optional<double>(const Assignment&)> area_of;

  Assignment values_at(const Steps& steps) const;
  Steps tops() const;
  /// About how many points Sizer::find_least() takes.
  int expected_points() const;
};

struct JudgedPoint {
  Point point;
  std::optional<Steps> steps;  ///< The reference need not be on the ladders.
  std::string miss;            ///< Why it does not meet the target; empty if it does.
  /// False if its time is so near the target that other seeds could well reverse that.
  bool is_sure = true;
};

/// A point that a search cannot do without has failed.
struct PointFailure : Error {
  using Error::Error;
  /// Whether the model refused it or stalled, which says nothing against other points.
  bool is_refusal_or_stall() const {
    return code() == ExitCode::BadInput || code() == ExitCode::Stall;
  }
};

/// Compares the points of one problem with its reference, and searches among them.
class Sizer {
 public:
  /// The reference is the first of `references` that runs, unless a later one is surely faster.
  /// Throws PointFailure if none runs.
  Sizer(Experiment& experiment, SizingProblem problem, const std::vector<Assignment>& references);
  Sizer(const Sizer&) = delete;
  Sizer& operator=(const Sizer&) = delete;

  // These give none if the target cannot be met. They throw PointFailure after a run that says
  // nothing about size, such as a crash.

  /// Searches on the coarse steps, and then on the fine ones below that answer.
  std::optional<Steps> find_least();
  /// From the answer to a question much like this one.
  std::optional<Steps> find_near(const Steps& guess) { return fine_.refine(guess); }

  const SizingProblem& problem() const { return problem_; }
  /// In the order in which they were simulated.
  const std::deque<JudgedPoint>& points() const { return points_; }
  const Point& reference() const { return points_[reference_].point; }
  const std::vector<double>& limits_ns() const { return limits_ns_; }
  /// Null if it was not simulated.
  const JudgedPoint* find(const Steps& steps) const;

 private:
  std::vector<std::size_t> simulate(const std::vector<Assignment>& candidates);
  std::vector<bool> judge(const std::vector<Steps>& candidates);
  void compare_with_target(JudgedPoint& judged) const;
  double cost_of(const Steps& steps);
  Steps from_coarse(Steps steps) const;

  Experiment& experiment_;
  SizingProblem problem_;
  Search coarse_;  ///< Its steps are indices into each Ladder::coarse.
  Search fine_;
  std::deque<JudgedPoint> points_;
  std::size_t reference_ = 0;
  std::vector<double> limits_ns_;
  std::map<Steps, double> costs_;
};

}  // namespace inflight::explore
