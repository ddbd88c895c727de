#pragma once

#include "testbenches/cli/session.h"
#include "testbenches/run/jobs.h"

namespace inflight {

/// What a run's result says of one job.
struct JobReport {
  Time time = 0;            ///< From its start.
  std::vector<Time> steps;  ///< Shortest first.
  json::object fields;
  std::string text;
  std::vector<std::string> warnings;

  /// By nearest rank.
  Time step_percentile(double share) const;
};

/// Where to list every call. For many small ones that takes as long as to simulate them.
struct CallListing {
  bool as_text;
  bool as_json;
  bool as_file;
};

/// Also gives `outcome` the rows of all the jobs' calls.
std::vector<JobReport> report_jobs(const JobSet& set, const std::vector<ReplayResult>& results,
                                   const Scenario& scenario, CallListing listing, Outcome& outcome);

}  // namespace inflight
