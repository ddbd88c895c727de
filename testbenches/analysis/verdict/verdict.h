#pragma once

#include <string>
#include <vector>

// What limited a run. docs/why.md has the rules.

namespace inflight {

struct Result;

struct Advice {
  std::string text;
  std::string key = {};  ///< The setting to change. Empty if no setting helps.
  std::string value = {};
};

struct Finding {
  std::string kind;
  std::string place;
  double share = 0;  ///< The share of the time that it accounts for.
  std::string text;
  Advice advice;
  std::vector<std::string> evidence = {};
};

struct Verdict {
  /// The first is what limited the run, and the others came close or lay behind it.
  std::vector<Finding> findings;
  /// How many of them, from the first, are about the step: compute, the host or a late rank. The
  /// next is what limited communication.
  std::size_t about_the_step = 0;
};

/// Throws InputError unless the run finished.
Verdict verdict_of(const Result& result);

}  // namespace inflight
