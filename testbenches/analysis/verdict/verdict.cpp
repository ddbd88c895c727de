#include "testbenches/analysis/verdict/verdict.h"

#include "testbenches/analysis/verdict/diagnosis.h"
#include "testbenches/run/job_setup.h"
#include "testbenches/run/result.h"

namespace inflight {

Activity activity_of(const Result& result) {
  if (!result.time)
    throw InputError("a run that did not finish has no verdict; see Result::ending");
  const Scenario& scenario = result.scenario;
  const Time time = result.last_size ? result.last_size->time : *result.time;
  Activity activity{time, time};
  bool has_other_traffic = false;
  if (const auto* replayed = std::get_if<JobsResult>(&result.workload)) {
    std::vector<ReplayOptions> options;
    for (const Job& job : result.jobs().jobs) options.push_back(replay_options(job, scenario));
    activity = activity_of(replayed->jobs, options);
    has_other_traffic = !replayed->storage.empty();
  } else if (const auto* sweep = std::get_if<CollectiveSweep>(&scenario.workload)) {
    activity = activity_of({std::get<CollectiveResult>(result.workload).last},
                           {replay_options(*sweep, scenario)});
    // Back to back, ranks also wait for one that is still in the call before. It is not late.
    std::vector<Finding>& late = activity.of_the_step;
    if (!late.empty() && late.front().advice.key.empty()) late.erase(late.begin());
    has_other_traffic = sweep->background.has_value();
  } else if (const auto* traffic = std::get_if<TrafficOptions>(&scenario.workload)) {
    activity.offered_load = traffic->load;
  }
  // Such traffic keeps the fabric busy between the calls too.
  if (has_other_traffic) activity.communicating = activity.of_one_rank = time;
  return activity;
}

Verdict verdict_of(const Result& result) {
  const Activity activity = activity_of(result);
  return {diagnose(result.plan, result.last_statistics(), activity), activity.of_the_step.size()};
}

}  // namespace inflight
