#pragma once

#include "traces/formats/nccl/job.h"

// A log has a line for each call to NCCL, and none for ncclGroupStart or ncclGroupEnd. But opCount
// counts a communicator's launches, so the calls of a group share one. Two launches can share one
// too, since some do not count: sends and receives before NCCL 2.9, any launch that uses shared
// memory alone, and from 2.27 any in which the rank does not use the network.

namespace inflight::nccl {

/// Sets LoggedCall::joins_previous for the sends and receives that were grouped. Needs the hosts.
void find_launches(Job& job, AssumptionLog& assumptions);

}  // namespace inflight::nccl
