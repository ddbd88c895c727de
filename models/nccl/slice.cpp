#include "models/nccl/slice.h"

namespace inflight {
namespace {

using Kind = ReductionStep::Kind;

Lineage::Pointer lineage_at(Lid lid, const ReductionLog::Slot& slot,
                            const std::map<Lid, Lineage::Pointer>& contributions) {
  const auto in_switch = slot.steps.find(lid);
  if (in_switch == slot.steps.end()) return contributions.at(lid);
  std::vector<Lineage::Pointer> stack;
  for (const ReductionStep& step : in_switch->second) {
    if (step.kind == Kind::Input) {
      stack.push_back(lineage_at(static_cast<Lid>(step.member), slot, contributions));
    } else if (step.kind == Kind::Combine) {
      const Lineage::Pointer operand = stack.back();
      stack.pop_back();
      stack.back() = Lineage::of(step, stack.back(), operand);
    } else {
      stack.back() = Lineage::of(step, stack.back());
    }
  }
  return stack.back();
}

}  // namespace

Lineage::Pointer Lineage::of(const ReductionStep& step, Pointer first, Pointer second) {
  return std::make_shared<Lineage>(Lineage{step, std::move(first), std::move(second)});
}

Lineage::Pointer Lineage::of(const ReductionLog::Slot& slot,
                             const std::map<Lid, Pointer>& contributions) {
  return lineage_at(slot.root, slot, contributions);
}

std::vector<ReductionStep> Lineage::steps() const {
  std::vector<ReductionStep> reversed;
  for (std::vector<const Lineage*> pending{this}; !pending.empty();) {
    const Lineage& next = *pending.back();
    pending.pop_back();
    reversed.push_back(next.step);
    if (next.first) pending.push_back(next.first.get());
    if (next.second) pending.push_back(next.second.get());
  }
  return {reversed.rbegin(), reversed.rend()};
}

}  // namespace inflight
