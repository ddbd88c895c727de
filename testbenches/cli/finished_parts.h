#pragma once

#include "testbenches/cli/session.h"
#include "testbenches/run/finished_work.h"
#include "testbenches/run/jobs.h"

namespace inflight {

/// Adds a job's finished steps and calls to the field `finished`, if it has any.
void add_finished_work(const Job& job, const FinishedWork& work, Outcome& outcome);

}  // namespace inflight
