#pragma once

#include <map>
#include <optional>
#include <vector>

#include "testbenches/run/collective_plan.h"

namespace inflight {

/// The communicators in which a workload's sends are made. They decide a send's channels, and
/// whether another GPU's HCA may carry it.
///
/// Where the workload names none, the ranks that messages join, directly or through others, are
/// taken to be one, as a pipeline's stages are. Any GPU of the job may then carry the send.
class MessageGroups {
 public:
  /// `plan` must have the communicators of the workload's groups. All must outlive this.
  MessageGroups(const Workload& workload, const std::vector<int>& placement,
                const CollectivePlan& plan, const Gpus& gpus);

  const GroupLayout& layout_of(const Message& message) const;
  /// The sender's GPU and the receiver's, and then the one whose HCA sends if that is another.
  std::vector<int> gpus_of(const Message& message);

 private:
  const Workload& workload_;
  const std::vector<int>& placement_;
  const CollectivePlan& plan_;
  const Gpus& gpus_;
  std::vector<int> leaders_;  ///< By rank: one rank that stands for all those joined to it.
  std::map<int, GroupLayout> joined_;  ///< By leader.
  std::optional<GroupLayout> job_;
};

}  // namespace inflight
