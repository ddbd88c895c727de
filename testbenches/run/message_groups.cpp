#include "testbenches/run/message_groups.h"

#include <numeric>

#include "traces/workload/rank_trace.h"

namespace inflight {

MessageGroups::MessageGroups(const Workload& workload, const std::vector<int>& placement,
                             const CollectivePlan& plan, const Gpus& gpus)
    : workload_(workload),
      placement_(placement),
      plan_(plan),
      gpus_(gpus),
      leaders_(workload.programs.size()) {
  std::iota(leaders_.begin(), leaders_.end(), 0);
  const auto leader_of = [this](int rank) {
    while (leaders_[rank] != rank) rank = leaders_[rank] = leaders_[leaders_[rank]];
    return rank;
  };
  for (const Message& message : workload.messages) {
    if (message.mode != Message::Mode::Library || message.group) continue;
    const int leader = leader_of(message.from);
    leaders_[leader_of(message.to)] = leader;
  }
  std::map<int, std::vector<int>> members;
  for (int rank = 0; rank < static_cast<int>(leaders_.size()); ++rank)
    members[leaders_[rank] = leader_of(rank)].push_back(placement[rank]);
  for (auto& [leader, own] : members) {
    if (own.size() > 1) joined_.try_emplace(leader, gpus, std::move(own));
  }
}

const GroupLayout& MessageGroups::layout_of(const Message& message) const {
  return message.group ? plan_.communicators[*message.group]->layout()
                       : joined_.at(leaders_[message.from]);
}

std::vector<int> MessageGroups::gpus_of(const Message& message) {
  std::vector<int> own{placement_[message.from], placement_[message.to]};
  if (gpus_.domain_of(own[0]) == gpus_.domain_of(own[1])) return own;
  if (!message.group && !job_) job_.emplace(gpus_, placement_);
  const GroupLayout& layout = message.group ? layout_of(message) : *job_;
  const auto member_of = [&](int rank) {
    return message.group ? member_index(workload_.groups[*message.group].ranks, rank) : rank;
  };
  const int gateway = layout.gpu_of(layout.gateway(member_of(message.from), member_of(message.to)));
  if (gateway != own[0]) own.push_back(gateway);
  return own;
}

}  // namespace inflight
