#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "testbenches/run/result.h"

namespace inflight {

/// How long each job takes on the fabric that `result` plans, on the same nodes, with nothing
/// beside it and without RTL. Nothing for one that does not finish. Forked copies do the work, so
/// this process must not have built a fabric yet. What they use is added to `result.in_copies`.
std::vector<std::optional<Time>> times_alone(const std::deque<Job>& jobs, bool exact,
                                             Result& result);

}  // namespace inflight
