#include "models/nccl/step_data.h"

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

}  // namespace inflight
