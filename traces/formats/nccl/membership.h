#pragma once

#include <string>
#include <vector>

#include "traces/formats/nccl/job.h"

namespace inflight::nccl {

/// One GPU's part in a communicator, as its init line gives it.
struct Membership {
  int gpu = 0;
  int member = kNone;  ///< kNone if there was no init line.
  int size = 0;
  /// The commId or, for a split without one, its count and colour. Empty before NCCL 2.16.
  std::string identity;
  int parent = kNone;  ///< Of a split without a commId: an earlier membership.
  NodePosition position = {};
};

/// So far the job has a GPU for each process on each device. This makes those of a later run, such
/// as a restart, continue the earlier ones on the same devices.
void join_runs(std::vector<Membership>& memberships, Job& job, AssumptionLog& assumptions);

/// Makes the job's communicators. LoggedCall::communicator is an index into `memberships` before,
/// and into Job::communicators after.
void join_memberships(const std::vector<Membership>& memberships, Job& job,
                      AssumptionLog& assumptions);

constexpr std::string_view kHowToCapture = "run with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL";

}  // namespace inflight::nccl
