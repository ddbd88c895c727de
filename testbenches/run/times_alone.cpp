#include "testbenches/run/times_alone.h"

#include "models/kernel/calendar.h"
#include "testbenches/run/job_setup.h"
#include "testbenches/run/simulation.h"
#include "testbenches/system/archive.h"
#include "testbenches/system/process.h"

namespace inflight {
namespace {

/// Runs the job in a copy of the process, which leaves `simulation` untouched for the next.
std::optional<Time> time_in_copy(Simulation& simulation, const Job& job, Result& result) {
  std::optional<Time> time;
  const std::optional<std::string> answer = Process::answer_of_copy([&] {
    time = replay(simulation, job.trace.workload, replay_options(job, result.scenario)).end -
           job.replay.start;
    result.in_copies = host_usage(result.in_copies);
    return Archive::packed(time, result.in_copies);
  });
  if (answer) Archive{*answer}(time, result.in_copies);
  return time;
}

}  // namespace

std::vector<std::optional<Time>> times_alone(const std::deque<Job>& jobs, bool exact,
                                             Result& result) {
  std::vector<std::optional<Time>> times(jobs.size());
  // Building the fabric can take far longer than a job, so one copy builds it for all of them. It
  // ends without destroying it, for which SystemC needs quadratic time.
  std::optional<Simulation> simulation;
  const std::optional<std::string> answer = Process::answer_of_copy([&] {
    Simulation::Options options;
    options.seed = result.scenario.seed;
    options.exact = exact;
    options.limits = result.scenario.limits;
    // A fork copies an entry for each page.
    prefer_huge_pages(result.plan.topology.hcas * 256 * kKiB);
    simulation.emplace(result.plan, options);
    Calendar::elaborate();
    tidy_heap();
    for (std::size_t job = 0; job < jobs.size(); ++job)
      times[job] = time_in_copy(*simulation, jobs[job], result);
    result.in_copies = host_usage(result.in_copies);
    return Archive::packed(times, result.in_copies);
  });
  if (answer) Archive{*answer}(times, result.in_copies);
  return times;
}

}  // namespace inflight
