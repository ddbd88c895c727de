#include "models/nccl/slice.h"

#include "models/nccl/communicator.h"

namespace inflight {
namespace {

using Kind = ReductionStep::Kind;

Slice reduced(const CollectiveCall& call, const std::vector<Slice>& operands, bool divides) {
  const Bytes bytes = operands.front().bytes;
  const std::int64_t count = bytes / call.element();
  auto values = std::make_shared<std::vector<std::byte>>(*operands.front().data);
  Lineage::Pointer lineage = operands.front().parts.at(0).lineage;
  for (std::size_t index = 1; index < operands.size(); ++index) {
    reduce_into(call.op, call.type, {}, values->data(), operands[index].data->data(), count);
    lineage = Lineage::of({Kind::Combine}, lineage, operands[index].parts.at(0).lineage);
  }
  if (divides) {
    divide(call.type, {}, values->data(), count, call.members);
    lineage = Lineage::of({Kind::Divide}, lineage);
  }
  return {bytes, std::move(values), {{bytes, std::move(lineage)}}};
}

/// All members get the same result, so only the first to write a range records its order.
void note_orders(const Slice& result, Bytes offset, CallData& data) {
  for (const Slice::Part& part : result.parts) {
    if (part.bytes > 0 && data.orders.count(offset) == 0)
      data.orders[offset] = {offset, part.bytes, part.lineage->steps()};
    offset += part.bytes;
  }
}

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

Slice compute_step(const CollectiveCall& call, const Step& step, int member,
                   std::vector<Slice> operands, CallData& data) {
  if (step.input) {
    const auto first = data.inputs[member].begin() + *step.input;
    Slice own{step.bytes, std::make_shared<std::vector<std::byte>>(first, first + step.bytes)};
    if (reduces(call.kind)) own.parts = {{step.bytes, Lineage::of({Kind::Input, member})}};
    operands.insert(operands.begin(), std::move(own));
  }
  if (operands.empty()) return {};
  const bool divides = step.completes && call.op == ReduceOp::Avg;
  Slice result = operands.size() > 1 || divides ? reduced(call, operands, divides)
                                                : std::move(operands.front());
  if (step.output) {
    std::copy(result.data->begin(), result.data->end(),
              data.outputs[member].begin() + *step.output);
    note_orders(result, *step.output, data);
  }
  return result;
}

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
