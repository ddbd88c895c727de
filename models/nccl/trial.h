#pragma once

#include "models/nccl/communicator.h"

namespace inflight {

/// How long a call by an algorithm that uses SHARP takes one node of the group, with trees that add
/// nothing to the time of its HCAs' links. The nodes of such a call all do the same, so this ranks
/// the algorithms. It runs the node's kernels apart from the simulation, and leaves no trace there.
Time time_in_trial(const Communicator& communicator, const ScheduledCall& scheduled);

}  // namespace inflight
