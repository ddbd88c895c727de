#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

// What limited a run. docs/why.md has the rule.

namespace inflight {

struct Result;

/// Keys, each with a value as --set takes it.
using SettingValues = std::vector<std::pair<std::string, std::string>>;

struct Advice {
  std::string text;
  SettingValues set = {};           ///< All that must change together. Empty if no setting helps.
  bool is_for_a_jobs_file = false;  ///< Then only the text names the setting.
  /// Once it has been tried: the share of the time that it saved, or why it did not run.
  std::optional<double> gain = {};
  std::string error = {};

  /// The first that it sets, if any.
  std::string key() const { return set.empty() ? "" : set.front().first; }
};

struct Finding {
  std::string kind;
  std::string place;
  double share = 0;  ///< The share of the time that it accounts for.
  std::string text;
  Advice advice;
  std::vector<std::string> evidence = {};

  /// Compute, the host, a late rank and the like, as opposed to what limited communication.
  bool is_of_the_step() const {
    return kind == "compute" || kind == "host" || kind == "straggler" || kind == "bubble" ||
           kind == "unsimulated";
  }
};

/// What limited the calls of one name, such as "all_gather of 8 ranks".
struct CallVerdict {
  std::string call;
  double weight = 0;  ///< Their share of the critical path.
  Finding limit;
};

struct Verdict {
  /// The first is what limited the run, and the others came close or lay behind it.
  std::vector<Finding> findings;
  /// Those that came after them, and may still be worth a try.
  std::vector<Finding> runners_up = {};
  /// The weightiest first. Empty unless the calls have several names.
  std::vector<CallVerdict> calls = {};
};

/// Throws InputError unless the run finished.
Verdict verdict_of(const Result& result);

}  // namespace inflight
