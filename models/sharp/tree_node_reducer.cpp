// How a TreeNode hands its sums to a Reducer.

#include "models/base/containers.h"
#include "models/link/runtime.h"
#include "models/sharp/tree_node.h"

namespace inflight {

void TreeNode::open_in_reducer(Slot& target) {
  const Message& message = *target.message;
  Reducer::Sum whole{message.header.op,
                     message.header.type,
                     message.accumulator,
                     parent_ ? message.partial : message.header.type,
                     target.memory(),
                     transformed(children_, [](const Child& child) { return child.link.port(); }),
                     {}};
  if (core_.reducer->drives()) {
    ++target.unanswered;
    whole.on_result = [this, &target](const Reducer::Data& result) {
      if (target.value) target.value->set_result(result);
      on_answer(target);
    };
  }
  target.feed = std::make_shared<ReducerFeed>(*core_.reducer, whole, core_.mtu, fixed_order_);
}

void TreeNode::add_by_reducer(Child& child, Slot& target, Packet& packet, DataType type) {
  if (!target.feed) open_in_reducer(target);
  const DataType accumulator = target.message->accumulator;
  const Bytes widening = size_of(accumulator) / size_of(type);
  ReducerFeed::Contribution contribution{
      packet, child.link.port(), type, child.gathered * widening, target.value.has_value(), {}, {}};
  if (!core_.reducer->drives()) return target.feed->add(contribution);

  // A sum takes a cycle to start, and a short one keeps its ALU until its first word is stored.
  const SharpConfig::Alus& alu = core_.config.alu;
  const Bytes bytes = packet.payload_bytes * widening;
  const std::int64_t sums = std::max<Bytes>(divide_up(bytes, core_.mtu), 1);
  const Time work =
      Clock(alu.clock).cycles(sums + std::max(divide_up(bytes, alu.width), sums * (alu.depth + 1)));
  core_.alus.add_busy(child.link.port(), work);
  if (target.value) {
    contribution.on_start = [&target, type, source = packet.source] {
      target.value->note_operand(source, type);
    };
  }
  const bool is_last = target.operands + 1 == children_.size();
  contribution.on_read = [this, &child, &packet, work, is_last, came = core_.scheduler.now()] {
    const Time now = core_.scheduler.now();
    if (is_last) core_.use.lost_to_alu += std::max<Time>(now - work - came, 0);
    child.held_until = std::max(child.held_until, now);
    finish_with(child, packet, now, now);
  };
  target.feed->add(contribution);
}

}  // namespace inflight
