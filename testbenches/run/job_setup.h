#pragma once

#include <functional>
#include <string>
#include <vector>

#include "testbenches/run/replayer.h"
#include "testbenches/run/scenario.h"

// From a scenario's jobs to what the replayer takes. All but replay_options() throw InputError.

namespace inflight {

/// Gives the jobs without a name one, and checks them and the storage flows. `job_places` and
/// `storage_places` say where each is in a file, if it is in one.
void check_jobs(JobSet& set, const std::vector<std::string>& job_places = {},
                const std::vector<std::string>& storage_places = {});

/// Reads or generates the job's workload, and reshapes it. Returns what it has no use for.
std::vector<UnusedFeatures> load_job(Job& job, std::uint64_t seed,
                                     const std::function<void(double)>& on_progress);

/// What the jobs need of the fabric.
struct JobLayout {
  int gpus = 0;  ///< Up to the last that is used.
  std::vector<std::string> warnings;
};

/// Takes the nodes' GPUs from the loaded workloads, unless the user has set them, and places every
/// job.
JobLayout lay_out(JobSet& set, Scenario& scenario);

/// Once the fabric is fitted.
ReplayOptions replay_options(const Job& job, const Scenario& scenario);
ReplayOptions replay_options(const CollectiveSweep& sweep, const Scenario& scenario);

}  // namespace inflight
