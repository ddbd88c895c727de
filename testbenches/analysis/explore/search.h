#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace inflight::explore {

/// A step on each key's ladder.
using Steps = std::vector<int>;

inline Steps with_step(Steps steps, std::size_t key, int step) {
  steps[key] = step;
  return steps;
}

/// Looks for the cheapest steps that meet a target, where each evaluation costs a simulation.
///
/// What it returns has been seen to meet the target, and one step less on any key to miss it.
/// Since more is not always better, it also looks further down, and goes on from any that meets.
class Search {
 public:
  /// Whether each meets the target. They may be simulated side by side.
  using Judge = std::function<std::vector<bool>(const std::vector<Steps>&)>;
  /// Known without simulating. It must not fall as a step rises.
  using Cost = std::function<double(const Steps&)>;

  Search(Steps tops, Judge judge, Cost cost);

  /// With no idea where the answer is. It starts from the tops or from `hint`, or else from the
  /// first below them that meets the target.
  std::optional<Steps> find(const std::optional<Steps>& hint);
  /// From the answer to a question much like this one.
  std::optional<Steps> refine(const Steps& guess);
  /// From `steps` that meet the target, where each key alone is known to miss it at its step in
  /// `misses`, or has -1 there. The key that can save most goes first.
  Steps narrow(Steps steps, const Steps& misses);
  /// Judges the steps round an answer, to show how the curve goes on. Returns the answer, or a
  /// cheaper one that it came upon.
  Steps look_around(const Steps& answer);

  /// About how many evaluations find() and look_around() take.
  static int expected_evaluations(const Steps& tops);

 private:
  void judge(const std::vector<Steps>& candidates);
  bool meets(const Steps& steps);
  Steps shifted(Steps steps, int by) const;
  std::optional<Steps> first_that_meets(const std::optional<Steps>& hint);
  Steps bisect(Steps steps, std::size_t key, int misses);
  Steps walk_down(Steps steps, std::size_t key);
  Steps raise_together(const Steps& from, const Steps& ceiling);
  std::optional<Steps> trade(const Steps& steps, const Steps& floors, const Steps& ceiling,
                             int stride);
  Steps settle(Steps steps, const std::vector<int>& depths);

  Steps tops_;
  Judge judge_;
  Cost cost_;
  std::map<Steps, bool> verdicts_;
};

}  // namespace inflight::explore
