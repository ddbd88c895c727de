#include "testbenches/analysis/explore/sizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight::explore {
namespace {

double offloaded_share(const json::object& result) {
  const json::value* share = result.if_contains("offloaded_share");
  return share == nullptr ? 0 : share->to_number<double>();
}

/// What a time alone would hide: that the point got there by doing something else.
std::string shortcut_of(const Point& point, const Point& reference) {
  if (point.headroom_drops > 0 && reference.headroom_drops == 0)
    return counted(point.headroom_drops, "packet") + " dropped for lack of headroom";
  for (std::size_t workload = 0; workload < point.results.size(); ++workload) {
    if (offloaded_share(point.results[workload].unpacked()) <
        offloaded_share(reference.results[workload].unpacked()))
      return "calls fell back from SHARP";
  }
  return "";
}

bool is_surely_faster(const Point& point, const Point& other) {
  return point.time_ns < other.time_ns && has_sure_sign(combined(point.seed_ns, -1, other.seed_ns));
}

int coarse_top(const Ladder& ladder) { return static_cast<int>(ladder.coarse.size()) - 1; }

Steps coarse_tops(const SizingProblem& problem) { return transformed(problem.ladders, coarse_top); }

/// The index into Ladder::coarse of the command's own value, or else of the top.
int coarse_given(const Ladder& ladder) {
  const int step = ladder.given.value_or(ladder.top());
  return static_cast<int>(std::find(ladder.coarse.begin(), ladder.coarse.end(), step) -
                          ladder.coarse.begin());
}

[[noreturn]] void give_up(const Point& point) {
  throw PointFailure(point.error == kTimedOut ? ExitCode::BadInput : point.exit_code,
                     fmt::format("at {}: {}", describe(point.values), point.error));
}

}  // namespace

Assignment SizingProblem::values_at(const Steps& steps) const {
  Assignment values;
  for (std::size_t key = 0; key < ladders.size(); ++key)
    values.emplace_back(ladders[key].key, ladders[key].label(steps[key]));
  return values;
}

Steps SizingProblem::tops() const { return transformed(ladders, &Ladder::top); }

int SizingProblem::expected_points() const {
  // Two or three halvings come within 5%. Several keys are then confirmed again.
  const int points_each = ladders.size() == 1 ? 3 : 5;
  const auto fine =
      count_if(ladders, [](const Ladder& ladder) { return ladder.top() > coarse_top(ladder); });
  return Search::expected_evaluations(coarse_tops(*this)) + points_each * static_cast<int>(fine);
}

Sizer::Sizer(Experiment& experiment, SizingProblem problem,
             const std::vector<Assignment>& references)
    : experiment_(experiment),
      problem_(std::move(problem)),
      coarse_(
          coarse_tops(problem_),
          [this](const std::vector<Steps>& candidates) {
            return judge(
                transformed(candidates, [&](const Steps& each) { return from_coarse(each); }));
          },
          [this](const Steps& steps) { return cost_of(from_coarse(steps)); }),
      fine_(
          problem_.tops(),
          [this](const std::vector<Steps>& candidates) { return judge(candidates); },
          [this](const Steps& steps) { return cost_of(steps); }) {
  std::optional<std::size_t> chosen;
  for (const std::size_t index : simulate(references)) {
    const Point& point = points_[index].point;
    if (point.failed()) continue;
    if (!chosen || (is_surely_faster(point, points_[*chosen].point) &&
                    shortcut_of(point, points_[*chosen].point).empty()))
      chosen = index;
  }
  if (!chosen) give_up(points_.back().point);
  reference_ = *chosen;
  const std::vector<double>& times = points_[reference_].point.workload_ns;
  for (std::size_t workload = 0; workload < times.size(); ++workload) {
    limits_ns_.push_back(
        problem_.target_ns.value_or(times[workload] * (1 + problem_.within[workload])));
  }
  for (JudgedPoint& each : points_) compare_with_target(each);
}

std::optional<Steps> Sizer::find_least() {
  const std::optional<Steps> found = coarse_.find(transformed(problem_.ladders, coarse_given));
  if (!found) return {};
  const Steps best = coarse_.look_around(*found);
  Steps misses;
  for (std::size_t key = 0; key < best.size(); ++key)
    misses.push_back(best[key] == 0 ? -1 : problem_.ladders[key].coarse[best[key] - 1]);
  return fine_.narrow(from_coarse(best), misses);
}

Steps Sizer::from_coarse(Steps steps) const {
  for (std::size_t key = 0; key < steps.size(); ++key)
    steps[key] = problem_.ladders[key].coarse[steps[key]];
  return steps;
}

const JudgedPoint* Sizer::find(const Steps& steps) const {
  const auto found = find_if(points_, [&](const JudgedPoint& each) { return each.steps == steps; });
  return found == points_.end() ? nullptr : &*found;
}

std::vector<std::size_t> Sizer::simulate(const std::vector<Assignment>& candidates) {
  std::vector<Assignment> order =
      transformed(points_, [](const JudgedPoint& each) { return each.point.values; });
  std::vector<Trial> trials;
  std::vector<std::size_t> indices;
  for (const Assignment& values : candidates) {
    indices.push_back(std::find(order.begin(), order.end(), values) - order.begin());
    if (indices.back() < order.size()) continue;
    order.push_back(values);
    trials.push_back({problem_.workloads, values});
  }
  for (Point& point : experiment_.measure(trials)) {
    if (point.failed() && point.exit_code != ExitCode::BadInput &&
        point.exit_code != ExitCode::Stall)
      give_up(point);
    points_.push_back({std::move(point), {}, ""});
  }
  return indices;
}

std::vector<bool> Sizer::judge(const std::vector<Steps>& candidates) {
  const std::vector<Assignment> values =
      transformed(candidates, [&](const Steps& steps) { return problem_.values_at(steps); });
  std::vector<bool> verdicts;
  for (const std::size_t index : simulate(values)) {
    JudgedPoint& judged = points_[index];
    judged.steps = candidates[verdicts.size()];
    compare_with_target(judged);
    verdicts.push_back(judged.miss.empty());
  }
  return verdicts;
}

void Sizer::compare_with_target(JudgedPoint& judged) const {
  const Point& point = judged.point;
  const Point& reference = points_[reference_].point;
  judged.is_sure = true;
  if (point.failed()) {
    judged.miss = point.exit_code == ExitCode::Stall ? "it stalls" : "it cannot run";
    return;
  }
  judged.miss = shortcut_of(point, reference);
  const auto check = [&](const Draws& times, double factor, const Draws& base,
                         const std::string& miss) {
    // One sure miss settles it.
    if (!judged.miss.empty() && judged.is_sure) return;
    const bool misses = mean_of(times) > factor * mean_of(base);
    const bool is_sure = has_sure_sign(combined(times, -factor, base));
    if (misses) judged.miss = miss;
    judged.is_sure = is_sure && (misses || judged.is_sure);
  };
  for (std::size_t workload = 0; workload < limits_ns_.size(); ++workload) {
    const double factor = 1 + problem_.within[workload];
    if (problem_.guards_throughput) {
      check(point.transfer_draws[workload], factor, reference.transfer_draws[workload],
            "throughput is lost");
    }
    const std::string miss =
        limits_ns_.size() == 1 ? "too slow" : fmt::format("workload {} is too slow", workload + 1);
    if (problem_.target_ns) {
      check(point.workload_draws[workload], 1, {*problem_.target_ns}, miss);
    } else {
      check(point.workload_draws[workload], factor, reference.workload_draws[workload], miss);
    }
  }
}

double Sizer::cost_of(const Steps& steps) {
  const auto [known, is_new] = costs_.emplace(steps, 0);
  if (is_new) {
    known->second = problem_.area_of(problem_.values_at(steps))
                        .value_or(std::numeric_limits<double>::infinity());
  }
  return known->second;
}

}  // namespace inflight::explore
