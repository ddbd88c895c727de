#include "testbenches/analysis/study/confirm.h"

#include <algorithm>
#include <limits>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/analysis/explore/command_words.h"
#include "testbenches/analysis/explore/metric.h"

namespace inflight::explore {
namespace {

constexpr const char* kInterrupted = "it was interrupted";

/// The time that advice should shorten. Traffic with a duration lasts as long as it is told to, so
/// it is judged by the time that a MiB takes. A series of sizes is judged by the last, as its
/// verdict is.
double time_of(const json::object& result) {
  if (result.contains("duration_ns")) return read_metric(Metric::Transfer, result).ns;
  if (result.contains("details_of_bytes"))
    return number_at(result.at("rows").as_array().back(), "time_ns");
  return result.at("time_ns").to_number<double>();
}

/// Without the flags that write files or record, which change no time.
Strings bare(Strings command) {
  for (const char* flag : {"--out", "--pcap", "--pcap-at", "--timeline", "--vcd", "--watch",
                           "--sample", "--follow", "--record"})
    remove_flag(command, flag);
  erase_if(command, [](const std::string& word) {
    return word == "--confirm" || word == "--json" || word == "--counters";
  });
  return command;
}

void note_outcome(const RunRecord& record, const json::object& before, Advice& advice) {
  if (record.failed()) {
    advice.error = split(record.error + "\nit failed", "\n").at(0);
    return;
  }
  try {
    const double time = time_of(before);
    advice.gain = time > 0 ? 1 - time_of(record.result) / time : 0;
    advice.error.clear();
  } catch (const InputError& error) {
    advice.error = error.what();
  }
}

void rank(std::vector<Finding>& findings) {
  std::vector<Finding> tried = findings;
  erase_if(tried, [](const Finding& each) { return each.advice.set.empty(); });
  stable_sort_by(tried, [](const Finding& each) {
    return -each.advice.gain.value_or(std::numeric_limits<double>::lowest());
  });
  auto next = tried.begin();
  for (Finding& finding : findings) {
    if (!finding.advice.set.empty()) finding = std::move(*next++);
  }
}

}  // namespace

Verdict confirmed(Verdict verdict, const Strings& command, const json::object& result,
                  const LaunchOptions& options) {
  std::vector<Finding>& findings = verdict.findings;
  append(findings, std::exchange(verdict.runners_up, {}));
  std::vector<Assignment> trials;
  for (Finding& finding : findings) {
    if (finding.advice.set.empty()) continue;
    finding.advice.error = kInterrupted;
    if (!is_among(finding.advice.set, trials)) trials.push_back(finding.advice.set);
  }
  run_side_by_side(
      transformed(trials,
                  [&](const Assignment& values) { return with_values(bare(command), values); }),
      options, [&](std::size_t trial, const RunRecord& record) {
        for (Finding& finding : findings) {
          if (finding.advice.set == trials[trial]) note_outcome(record, result, finding.advice);
        }
      });
  // An interrupted trial might have been the best.
  if (none_of(findings, [](const Finding& each) { return each.advice.error == kInterrupted; }))
    rank(findings);
  return verdict;
}

}  // namespace inflight::explore
