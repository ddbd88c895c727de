#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "models/base/settings.h"
#include "testbenches/analysis/explore/sizer.h"

namespace inflight::explore {

/// A setting whose value is not published, with the ends of its plausible range.
struct UncertainSetting {
  std::string key;
  std::array<std::string, 2> ends;
};

/// Half to twice an assumed number, and a fifth either way of a fitted one. Left out are those that
/// the user has set, that are auto or 0, or that differ between the workloads.
std::vector<UncertainSetting> uncertain_settings(const std::vector<const Settings*>& workloads,
                                                 const std::vector<Ladder>& minimized);

/// What becomes of the answer at the ends of that range.
struct Swing {
  UncertainSetting setting;
  std::array<std::optional<Steps>, 2> answers;  ///< None if the target cannot be met there.
  std::array<std::string, 2> errors;            ///< Why that end cannot run, if so.
  int steps = 0;                                ///< Between the answers, the base's included.
  bool is_sure = true;  ///< False if an end moved the answer, but within the seeds' intervals.
  /// The largest share by which a key rises at either end. Infinite if the target is not met there.
  double rise = 0;
  double fall = 0;  ///< The largest share by which one falls.

  bool raises() const { return rise > 0; }
  bool only_lowers() const { return !raises() && fall > 0; }
};

/// Sizes again for each end, one setting at a time. Those that raise the answer are the risk, so
/// they come first, by their rise. The others follow by their fall. A move that is within the
/// seeds' intervals counts as none.
std::vector<Swing> measure_swings(Experiment& experiment, const Sizer& base, const Steps& best,
                                  const std::vector<UncertainSetting>& uncertain);

}  // namespace inflight::explore
