#pragma once

#include <map>
#include <string>

namespace inflight {

struct Result;
struct Verdict;

struct OutputOptions {
  bool lists_calls = false;  ///< Whether the text has a row for each call, in place of totals.
  // For many small calls, each of these can take as long to make as the run took.
  bool json = true;
  bool files = false;
  const Verdict* verdict = nullptr;  ///< To be shown in place of verdict_of().
};

/// A result in the forms that the command line gives. docs/results.md describes them.
struct Output {
  std::string text;
  std::string json;
  std::map<std::string, std::string> files = {};  ///< Of an --out folder, by name.
};

/// Of a run that did not finish, it shows only the work that did. Of one that failed, nothing.
Output format_result(const Result& result, const OutputOptions& options = {});

}  // namespace inflight
