#include "testbenches/analysis/verdict/verdict.h"

#include <algorithm>
#include <set>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/diagnosis.h"
#include "testbenches/run/job_setup.h"
#include "testbenches/run/result.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxFindings = 4;
constexpr std::size_t kMaxRunnersUp = 4;
/// Of the first's share. A finding that is further behind would only distract.
constexpr double kClose = 0.8;
/// A holder that only passed waits on is of interest if its round trip takes nearly all of it.
constexpr double kJustEnough = 0.95;
constexpr double kWorthATry = 0.25;

Time union_of(std::vector<std::pair<Time, Time>> spans) {
  std::sort(spans.begin(), spans.end());
  Time total = 0;
  Time covered = 0;
  for (const auto& [start, end] : spans) {
    total += std::max<Time>(end - std::max(start, covered), 0);
    covered = std::max(covered, end);
  }
  return total;
}

std::vector<const ReplayResult*> replays_of(const Result& result) {
  if (const auto* replayed = std::get_if<JobsResult>(&result.workload))
    return transformed(replayed->jobs, [](const ReplayResult& job) { return &job; });
  if (const auto* timed = std::get_if<CollectiveResult>(&result.workload)) return {&timed->last};
  return {};
}

Activity activity_of(const std::vector<const ReplayResult*>& jobs) {
  Activity activity;
  std::vector<std::pair<Time, Time>> spans;
  Time longest = -1;
  for (const ReplayResult* job : jobs) {
    for (const std::vector<CallRecord>* calls : {&job->collectives, &job->messages}) {
      for (const CallRecord& call : *calls) {
        spans.emplace_back(call.start, call.end);
        if (call.end - call.start <= longest) continue;
        longest = call.end - call.start;
        activity.longest_call = &call;
      }
    }
    for (const TimeSplit& rank : job->ranks) {
      activity.of_one_rank =
          std::max(activity.of_one_rank, rank.exposed - rank.unsimulated + rank.overlapped);
    }
    activity.gpus += job->gpus;
    activity.planned_rate = std::max(activity.planned_rate, job->planned_rate);
  }
  activity.communicating = union_of(std::move(spans));
  return activity;
}

void add_limits(const std::vector<Limit>& limits, double offered_load, Verdict& verdict) {
  const std::vector<Finding> findings = findings_of(limits, offered_load);
  const bool names_a_resource = findings.size() == limits.size();
  std::set<std::string> kinds{findings.front().kind};
  std::set<std::string> keys{"", findings.front().advice.key()};
  verdict.findings.push_back(findings.front());
  // A faster link would only be offered more.
  if (findings.front().kind == "offered_load") return;
  for (std::size_t index = names_a_resource ? 1 : 0; index < limits.size(); ++index) {
    const Finding& finding = limits[index].finding;
    const double behind = finding.share / limits.front().finding.share;
    if (!limits[index].is_source && behind < kJustEnough) continue;
    const bool is_new = keys.insert(finding.advice.key()).second;
    if (names_a_resource && behind >= kClose && verdict.findings.size() < kMaxFindings &&
        kinds.insert(finding.kind).second) {
      verdict.findings.push_back(finding);
    } else if (behind >= kWorthATry && verdict.runners_up.size() < kMaxRunnersUp && is_new) {
      verdict.runners_up.push_back(finding);
    }
  }
}

}  // namespace

Activity activity_of(const Result& result) {
  if (!result.time)
    throw InputError("a run that did not finish has no verdict; see Result::ending");
  const Time time = result.last_size ? result.last_size->time : *result.time;
  const std::vector<const ReplayResult*> jobs = replays_of(result);
  Activity activity = activity_of(jobs);
  const auto* replayed = std::get_if<JobsResult>(&result.workload);
  const auto* sweep = std::get_if<CollectiveSweep>(&result.scenario.workload);
  // Other traffic keeps the fabric busy between the calls too.
  if (jobs.empty() || (replayed != nullptr && !replayed->storage.empty()) ||
      (sweep != nullptr && sweep->background))
    activity.communicating = activity.of_one_rank = time;
  if (const auto* traffic = std::get_if<TrafficOptions>(&result.scenario.workload))
    activity.offered_load = traffic->load;
  return activity;
}

Verdict verdict_of(const Result& result) {
  const Scenario& scenario = result.scenario;
  const Activity activity = activity_of(result);
  const std::vector<const ReplayResult*> jobs = replays_of(result);
  const auto last = max_by(jobs, [](const ReplayResult* job) { return job->end; });
  const Job* const entry = std::holds_alternative<JobsResult>(result.workload)
                               ? &result.jobs().jobs[last - jobs.begin()]
                               : nullptr;
  const bool is_from_a_file = entry != nullptr && !entry->name.empty();
  const Evidence evidence{result.plan, result.last_statistics(), activity, scenario.gpu,
                          Adviser(scenario.settings, is_from_a_file ? &entry->settings : nullptr)};
  Verdict verdict;
  if (jobs.empty()) {
    add_limits(diagnose(evidence), activity.offered_load, verdict);
    return verdict;
  }
  const ReplayResult& job = **last;
  const ReplayOptions options =
      entry != nullptr ? replay_options(*entry, scenario)
                       : replay_options(std::get<CollectiveSweep>(scenario.workload), scenario);
  verdict.findings = step_findings(job, options, evidence.adviser);
  if (activity.communicating == 0 && !verdict.findings.empty()) return verdict;
  if (job.watches.empty()) {
    add_limits(diagnose(evidence), activity.offered_load, verdict);
  } else {
    WeighedLimits weighed = diagnose_calls(job, options.start, evidence);
    add_limits(weighed.limits, 1, verdict);
    verdict.calls = std::move(weighed.calls);
  }
  return verdict;
}

}  // namespace inflight
