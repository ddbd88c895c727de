#pragma once

#include <set>

#include "testbenches/run/run.h"

namespace inflight {

/// What the parts of a run share: the result as far as it has got, and the way to the caller.
class RunContext {
 public:
  RunContext(Scenario its_scenario, const RunControl& its_control)
      : result{std::move(its_scenario)}, control(its_control) {}

  /// Tells the caller, and adds them to the result. A repeat is dropped, and those of one cause
  /// become one.
  void warn(const std::vector<std::string>& warnings);
  /// Warns of the user's settings that need those features.
  void warn_without(std::vector<Feature> features, const std::string& reason);
  /// Warns of the algorithms and settings that were asked for, and that `calls` did not use.
  void warn_of_calls(const std::vector<const CallRecord*>& calls,
                     const std::vector<const CallRecord*>& messages = {});
  /// Whether the scenario or an observer needs every packet.
  bool is_exact() const;
  void enter(RunPhase phase) const;
  void note_progress(double share_done) const;

  Result result;
  Scenario& scenario = result.scenario;
  const RunControl& control;

 private:
  std::set<std::string> warned_;  ///< As they were before any were joined.
};

}  // namespace inflight
