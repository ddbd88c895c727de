#pragma once

#include <vector>

#include "testbenches/analysis/verdict/evidence.h"
#include "testbenches/run/replayer.h"

namespace inflight {

/// All that limited some communication, with complete advice. The highest rank comes first.
std::vector<Limit> diagnose(const Evidence& evidence);

/// The first is the verdict, which names no resource if none has share enough.
std::vector<Finding> findings_of(const std::vector<Limit>& limits, double offered_load = 1);

/// Throws InputError unless the run finished.
Activity activity_of(const Result& result);

/// Compute, the host, late ranks and a pipeline's bubble, where they limit the job.
std::vector<Finding> step_findings(const ReplayResult& job, const ReplayOptions& options,
                                   const Adviser& adviser);

struct WeighedLimits {
  std::vector<Limit> limits;
  std::vector<CallVerdict> calls;
};

/// Diagnoses each sort of the job's calls alone, and weighs them by their time on the critical
/// path. `whole` is of the run, and stands in for calls that were not watched.
WeighedLimits diagnose_calls(const ReplayResult& job, Time start, const Evidence& whole);

}  // namespace inflight
