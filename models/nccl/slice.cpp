#include "models/nccl/slice.h"

#include "models/base/containers.h"
#include "models/nccl/communicator.h"

namespace inflight {
namespace {

using Kind = ReductionStep::Kind;

/// Calls `action` with each piece of the member's buffer that a step reads or writes from `offset`
/// on, and with where that piece begins in the slice.
template <class Action>
void for_each_piece(const CollectiveCall& call, const Step& step, Bytes offset, Action action) {
  if (step.rail.layout == nullptr) return action(ByteRange{offset, step.bytes}, 0);
  const Bytes share = call.segment(0).bytes;
  for (Bytes done = 0; done < step.bytes;) {
    const auto node = static_cast<int>((offset + done) / share);
    const Bytes skipped = (offset + done) % share;
    const Bytes bytes = std::min(share - skipped, step.bytes - done);
    const ByteRange segment = call.segment(step.rail.layout->node(node).members[step.rail.index]);
    if (skipped < segment.bytes)
      action(ByteRange{segment.offset + skipped, std::min(bytes, segment.bytes - skipped)}, done);
    done += bytes;
  }
}

using Values = std::shared_ptr<std::vector<std::byte>>;

/// Puts the member's input into `values`, which the slice then shares.
Slice load(const CollectiveCall& call, const Step& step, int member, const CallData& data,
           const Values& values) {
  values->resize(step.bytes);
  for_each_piece(call, step, *step.input, [&](ByteRange piece, Bytes place) {
    data.inputs[member](piece.offset, piece.bytes, values->data() + place);
  });
  if (!reduces(call.kind)) return {step.bytes, values};
  Lineage::Pointer lineage = Lineage::of({Kind::Input, member});
  if (call.op == ReduceOp::Avg && is_float(call.type)) {
    scale(call.type, {}, values->data(), step.bytes / call.element(), call.members);
    lineage = Lineage::of({Kind::Scale}, lineage);
  }
  return {step.bytes, values, {{step.bytes, std::move(lineage)}}};
}

/// Works in `values`, which are the first operand's own or a copy of them.
Slice reduced(const CollectiveCall& call, const std::vector<Slice>& operands, Values values) {
  const Bytes bytes = operands.front().bytes;
  Lineage::Pointer lineage = operands.front().parts.at(0).lineage;
  for (std::size_t index = 1; index < operands.size(); ++index) {
    reduce_into(call.op, call.type, {}, values->data(), operands[index].data->data(),
                bytes / call.element());
    lineage = Lineage::of({Kind::Combine}, lineage, operands[index].parts.at(0).lineage);
  }
  return {bytes, std::move(values), {{bytes, std::move(lineage)}}};
}

bool divides(const CollectiveCall& call, const Step& step) {
  return call.op == ReduceOp::Avg && !is_float(call.type) &&
         (step.completes ||
          any_of(step.sources, [](const Peer& peer) { return peer.path == Peer::Path::Tree; }));
}

void end_average(const CollectiveCall& call, Slice& sum) {
  auto values = std::make_shared<std::vector<std::byte>>(*sum.data);
  divide(call.type, values->data(), sum.bytes / call.element(), call.members);
  sum.data = std::move(values);
  for (Slice::Part& part : sum.parts) part.lineage = Lineage::of({Kind::Divide}, part.lineage);
}

/// All members get the same result, so only the first to write a range records its order.
void store(const CollectiveCall& call, const Step& step, int member, const Slice& result,
           CallData& data) {
  for_each_piece(call, step, *step.output, [&](ByteRange piece, Bytes place) {
    data.outputs.write(member, piece.offset, piece.bytes, result.data->data() + place);
    Bytes offset = piece.offset;
    for (const Slice::Part& part : parts_within(result.parts, place, piece.bytes)) {
      if (data.orders.count(offset) == 0)
        data.orders[offset] = {offset, part.bytes, part.lineage->steps()};
      offset += part.bytes;
    }
  });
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

std::vector<Slice::Part> parts_within(const std::vector<Slice::Part>& parts, Bytes offset,
                                      Bytes bytes) {
  std::vector<Slice::Part> within;
  Bytes begin = 0;
  for (const Slice::Part& part : parts) {
    const Bytes common = std::min(begin + part.bytes, offset + bytes) - std::max(begin, offset);
    if (common > 0) within.push_back({common, part.lineage});
    begin += part.bytes;
  }
  return within;
}

Slice compute_step(const CollectiveCall& call, const Step& step, int member,
                   std::vector<Slice> operands, CallData& data) {
  if (step.bytes == 0) return {};
  const auto values = std::make_shared<std::vector<std::byte>>();
  if (step.input) {
    operands.insert(operands.begin(), load(call, step, member, data, values));
  } else if (operands.size() > 1) {
    *values = *operands.front().data;
  }
  if (operands.empty()) return {};
  Slice result =
      operands.size() > 1 ? reduced(call, operands, values) : std::move(operands.front());
  if (divides(call, step)) end_average(call, result);
  if (step.output) store(call, step, member, result, data);
  return result;
}

std::vector<Slice> copy_for_each_peer(const CollectiveCall& call, Step step, int member,
                                      const std::vector<Slice>& operands, CallData& data) {
  const GroupLayout& layout = *step.rail.layout;
  const std::vector<int>& members = layout.node(layout.node_of(member)).members;
  std::vector<Slice> results;
  for (const Peer& peer : operands.empty() ? step.targets : step.sources) {
    step.rail.index =
        static_cast<int>(std::find(members.begin(), members.end(), peer.member) - members.begin());
    std::vector<Slice> own;
    if (!operands.empty()) own.push_back(operands[results.size()]);
    results.push_back(compute_step(call, step, member, std::move(own), data));
  }
  return results;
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
