#include "models/sharp/tree_node.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

using Flow = AggregationHeader::Flow;

auto fields_of(const TreeMessage& message) {
  const AggregationHeader& header = message.header;
  return std::tie(header.flow, header.type, header.op, header.share, header.offset, header.length,
                  message.address.key, message.address.offset);
}

}  // namespace

TreeNode::TreeNode(const Config& config, AggregationCore& core, int number)
    : config_(config),
      core_(core),
      number_(number),
      fixed_order_(core.config.order == "fixed"),
      table_(config.slots) {}

int TreeNode::add_child(const Endpoint& local, int port, std::vector<int> ranks, bool is_switch) {
  TreeLink::Owner& owner = *this;
  Child& child = children_.emplace_back(Connection(local, config_.service_level, config_.data_lane),
                                        port, core_, owner);
  child.ranks = std::move(ranks);
  const auto added = ranks_.insert(ranks_.end(), child.ranks.begin(), child.ranks.end());
  std::inplace_merge(ranks_.begin(), added, ranks_.end());
  child.is_switch = is_switch;
  child.index = children_.size() - 1;
  table_.add_child();
  return static_cast<int>(child.index);
}

int TreeNode::add_parent(const Endpoint& local, int port) {
  TreeLink::Owner& owner = *this;
  parent_.emplace(Connection(local, config_.service_level, config_.data_lane), port,
                  config_.contribution_lane, core_, owner);
  return kParent;
}

void TreeNode::attach_twin() {
  auto client = TwinClient<AggregatorBlock>::make(
      core_.runtime.twins, fmt::format("{}.tree{}", core_.use.name, number_),
      {core_.config.alu.clock, static_cast<int>(children_.size()),
       static_cast<std::uint32_t>(config_.slots), AggregatorTwin::kSequenceMask});
  if (!client) return;
  table_twin_ =
      std::make_unique<AggregatorTwin>(std::move(client), children_.size(), core_.scheduler,
                                       [this](std::int64_t sequence, Time late) {
                                         slot(sequence).table_late = std::max<Time>(late, 0);
                                         on_answer(slot(sequence));
                                       });
}

void TreeNode::on_packet(int neighbour, Packet& packet) {
  const Time now = core_.scheduler.now();
  TreeLink& from = link(neighbour);
  if (packet.opcode == Opcode::Acknowledge) {
    from.on_acknowledgement(packet);
  } else if (from.accept(packet)) {
    if (neighbour == kParent) {
      take_result(packet);
    } else {
      packet.ready = now;
      if (config_.is_low_latency) {
        core_.ports.release(from.port(), packet, now);
      } else {
        core_.ports.note_wait(from.port(), packet.lane, now, +1);
      }
      children_[neighbour].waiting.push(packet);
      if (!admit(neighbour)) return;
      while (admit(neighbour)) {
      }
      if (fixed_order_) admit_all();
      return;
    }
  } else if (table_twin_ && neighbour != kParent) {
    show_duplicate(children_[neighbour], packet);
  }
  core_.ports.release(from.port(), packet, now);
  core_.runtime.packets.give_back(packet);
  free_slots();
}

/// The PSN check drops a duplicate before the table sees it, but the twin is shown it for coverage.
/// Its slot is known only while each of the child's packets has filled one slot.
void TreeNode::show_duplicate(const Child& child, const Packet& packet) {
  const SequenceCheck& check = child.link.connection().sequence_check();
  const std::int64_t sequence = check.expected() + check.lead_of(packet.psn);
  const std::int64_t next = table_.next_of(child.index);
  if (table_twin_->packets_taken(child.index) == next && child.gathered == 0 && sequence < next)
    table_twin_->offer(child.index, sequence, label_of(packet));
}

/// Children take turns, so that the oldest slot fills first.
void TreeNode::admit_all() {
  for (bool moved = true; moved;) {
    moved = false;
    for (std::size_t index = 0; index < children_.size(); ++index) moved = admit(index) || moved;
  }
}

bool TreeNode::admit(std::size_t index) {
  Child& child = children_[index];
  if (child.waiting.empty() && (!child.is_silent || child.is_switch)) return false;
  if (!child.message) begin_message(child);
  const std::int64_t sequence = table_.next_of(index);
  const bool has_slot = table_.has_room_for(sequence) && (sequence < opened() || open_slot(child));
  if (!has_slot && !config_.is_low_latency)
    core_.use.awaiting_slot.set(lacks_slot_, true, core_.scheduler.now());
  if (!table_.has_room_for(sequence)) {
    if (table_twin_) {
      table_twin_->offer_held(
          index, sequence,
          child.waiting.empty() ? std::nullopt : std::optional(label_of(child.waiting.front())));
    }
    return false;
  }
  if (!has_slot) return false;
  Slot& target = slot(sequence);
  if (fixed_order_ && target.operands != index) return false;
  if (target.offset != child.offset ||
      (child.offset == 0 && fields_of(*target.message) != fields_of(*child.message))) {
    throw InternalError(
        fmt::format("{}: LID {} put another operation into a slot than its siblings",
                    core_.use.name, child.link.connection().remote().lid));
  }
  if (!child.is_silent && !take_contribution(child, target)) return true;
  if (child.is_silent && child.is_switch) take_empty_packet(child);

  if (table_twin_) table_twin_->offer(index, sequence);
  table_.offer(index, sequence);
  ++target.operands;
  child.offset += target.bytes;
  if (target.is_last()) {
    target.immediate = child.immediate;
    child.message.reset();
    child.offset = 0;
  }
  note_silence(child);
  if (table_.complete_oldest()) on_full(target);
  return true;
}

void TreeNode::begin_message(Child& child) {
  const PacketBody& body = *child.waiting.front().body;
  child.message = {body.aggregation, body.address};
  child.part = body.aggregation.flow == Flow::FromRoot ? part_of(child, body.aggregation)
                                                       : MessagePart{0, body.aggregation.length};
  note_silence(child);
  if (child.is_silent && !child.is_switch && child.part.bytes() == 0) take_empty_packet(child);
}

void TreeNode::note_silence(Child& child) const {
  child.is_silent =
      child.message && child.message->header.flow == Flow::FromRoot &&
      child.part.within({child.offset, child.offset + config_.slot_payload}).bytes() == 0;
}

void TreeNode::take_empty_packet(Child& child) {
  child.immediate = child.waiting.front().body->immediate;
  if (table_twin_) table_twin_->note_packet(child.index, label_of(child.waiting.front()));
  finish_with(child, child.waiting.pop(), core_.scheduler.now(), core_.scheduler.now());
}

bool TreeNode::open_slot(const Child& child) {
  const AggregationHeader& header = child.message->header;
  if (child.offset == 0) {
    const bool copies = header.flow == Flow::FromRoot;
    latest_ = std::make_shared<Message>(
        Message{*child.message,
                copies ? header.type : core_.config.accumulator_type(header.type, header.op),
                copies ? header.type : core_.config.partial_type(header.type, header.op)});
  }
  Slot opening;
  opening.message = latest_;
  opening.offset = child.offset;
  opening.bytes = std::min(config_.slot_payload, header.length - child.offset);
  if (memory_used_ + opening.memory() > config_.memory) return false;
  memory_used_ += opening.memory();
  opening.bank = core_.memory.next_bank();
  opening.unanswered = table_twin_ && table_twin_->drives() ? 1 : 0;
  opening.stored = opening.opened = core_.scheduler.now();
  if (core_.runtime.payload)
    opening.value.emplace(header, latest_->accumulator, core_.config.rules, opening.bytes);
  core_.note_opened(opening.opened, opening.memory());
  slots_.push_back(std::move(opening));
  return true;
}

/// Returns whether the child's part of the slot is whole.
bool TreeNode::take_contribution(Child& child, Slot& target) {
  const Time now = core_.scheduler.now();
  const Message& message = *target.message;
  const DataType type = child.is_switch ? message.partial : message.header.type;
  Packet& packet = child.waiting.pop();
  const bool copies = message.header.flow == Flow::FromRoot;
  const MessagePart part = child.part.within(target.part());
  const Bytes whole = part.bytes() * message.widening(type);
  if (packet.payload_bytes != std::min(core_.mtu, whole - child.gathered)) {
    throw InternalError(fmt::format("{}: LID {} sent {} bytes for a slot of {}", core_.use.name,
                                    packet.source, packet.payload_bytes, whole));
  }

  const bool is_in_reducer = core_.reducer && !copies && core_.reducer->drives();
  if (core_.reducer && !copies) add_by_reducer(child, target, packet, type);
  const bool adds = !copies && !is_in_reducer;

  // The ALUs and the bank have separate queues, so the slower of the two sets the pace.
  const Bytes touched =
      packet.payload_bytes * message.widening(message.accumulator) / message.widening(type);
  const Booking alu = adds ? core_.alus.book(now, child.link.port(), message.accumulator, touched)
                           : Booking{0, now};
  const Booking bank = target.has_data && adds
                           ? core_.memory.read_modify_write(now, target.bank, touched)
                           : core_.memory.access(now, target.bank, is_in_reducer ? 0 : touched);
  const Time read = std::max(alu.end, bank.end);
  const bool is_driven =
      core_.alu_twins && adds && add_by_twin(child, target, packet, type, alu, read);
  if (is_driven) {
    ++target.unanswered;
  } else {
    target.stored = std::max(target.stored, read + core_.alus.depth());
  }
  target.first_arrival = std::min(target.first_arrival, packet.ready);
  if (packet.ready >= target.last_arrival) {
    target.last_arrival = packet.ready;
    target.last_was_held = packet.ready < child.held_until;
  }
  const Time waited_until = now + std::max(alu.waited, bank.waited);
  child.held_until = std::max(child.held_until, waited_until);
  ++core_.use.contributions;
  core_.use.bytes_contributed += packet.wire_bytes;

  if (has_immediate(packet.opcode)) child.immediate = packet.body->immediate;
  if (target.value) {
    child.operand.resize(whole);
    std::copy_n(packet.body->data.begin(), packet.payload_bytes,
                child.operand.begin() + child.gathered);
  }
  child.gathered += packet.payload_bytes;
  const Lid source = packet.source;
  if (table_twin_) table_twin_->note_packet(child.index, label_of(packet));
  if (!is_in_reducer && (!is_driven || !core_.alu_twins->is_slow()))
    finish_with(child, packet, waited_until, read);
  if (child.gathered < whole) return false;

  child.gathered = 0;
  target.has_data = true;
  if (target.value && copies) target.value->place(part.begin - target.offset, child.operand);
  if (target.value && adds) target.value->add(source, type, child.operand);
  if (target.operands + 1 == children_.size()) {
    core_.use.lost_to_alu += alu.waited;
    core_.use.lost_to_memory += std::max<Time>(bank.end - alu.end, 0);
  }
  return true;
}

bool TreeNode::add_by_twin(const Child& child, Slot& target, Packet& packet, DataType type,
                           const Booking& alu, Time read) {
  const Message& message = *target.message;
  const Bytes widening = message.widening(message.accumulator) / message.widening(type);
  const AluTwins::Work work{
      Clock(core_.config.alu.clock).edge_from(core_.scheduler.now()) + alu.waited,
      child.link.port(),
      message.header,
      message.accumulator,
      type,
      child.gathered * widening,
      packet.payload_bytes * widening,
      target.memory(),
      !target.has_data,
      target.value ? &*target.value : nullptr,
      child.operand.data(),
      target.value ? packet.body->data.data() : nullptr};
  const bool is_last = target.operands + 1 == children_.size();
  // A twin that is slower than its booking keeps the packet, and its credits, until it answers.
  Packet* const held = core_.alu_twins->is_slow() ? &packet : nullptr;
  return core_.alu_twins->work(work, target.additions, label_of(packet),
                               [this, &child, &target, held, read, is_last](Time late) {
                                 const Time now = core_.scheduler.now();
                                 if (held != nullptr)
                                   finish_with(child, *held, now, std::max(now, read));
                                 if (held != nullptr && is_last) core_.use.lost_to_alu += late;
                                 target.stored =
                                     std::max(target.stored, read + core_.alus.depth() + late);
                                 on_answer(target);
                               });
}

void TreeNode::on_answer(Slot& answered) {
  --answered.unanswered;
  plan_emit();
}

void TreeNode::finish_with(const Child& child, Packet& packet, Time waited_until, Time read) {
  if (!config_.is_low_latency) {
    core_.ports.note_wait(child.link.port(), packet.lane, waited_until, -1);
    core_.ports.release(child.link.port(), packet, read);
  }
  core_.runtime.packets.give_back(packet);
}

void TreeNode::on_full(Slot& full) {
  ++core_.use.slots_filled;
  if (full.has_data) count_waits(full);
  full.stored = std::max(full.stored, core_.scheduler.now());
  if (table_.completed() == emitted_ + 1) plan_emit();
}

void TreeNode::count_waits(const Slot& full) {
  if (!full.last_was_held)
    core_.use.lost_to_slowest_child += full.last_arrival - full.first_arrival;
  if (full.opened <= full.last_arrival) return;
  // More slots would only lengthen a queue that already stands at a port.
  const bool is_backed_up =
      (parent_ && parent_->is_backed_up()) ||
      any_of(children_, [](const Child& child) { return child.link.is_backed_up(); });
  (is_backed_up ? core_.use.lost_to_link : core_.use.lost_to_buffer) +=
      full.opened - full.last_arrival;
}

void TreeNode::plan_emit() {
  if (emitted_ < table_.completed())
    core_.scheduler.schedule(emit_, std::max(slot(emitted_).ready(), core_.scheduler.now()));
}

void TreeNode::emit() {
  for (; emitted_ < table_.completed() && slot(emitted_).ready() <= core_.scheduler.now();
       ++emitted_) {
    Slot& full = slot(emitted_);
    const AggregationHeader& header = full.message->header;
    const bool reduces = header.flow != Flow::FromRoot;
    if (parent_) {
      send_up(emitted_);
    } else {
      send_down(emitted_, full.value ? full.value->take_as(header.type) : nullptr);
    }
    if (!full.value || !reduces) continue;
    ReductionLog::Slot& logged = config_.log->slots[emitted_];
    logged.bytes = full.bytes;
    logged.steps[core_.lid] = full.value->steps();
    logged.root = core_.lid;  // The root comes last.
  }
  plan_emit();
  free_slots();
}

std::int64_t TreeNode::slots_like(const Slot& like) const {
  return std::min(
      config_.slots,
      config_.memory / (config_.slot_payload * like.message->widening(like.message->accumulator)));
}

/// The slots from the first to the last that has its root among `ranks`.
MessagePart TreeNode::part_below(const std::vector<int>& ranks,
                                 const AggregationHeader& header) const {
  const auto first = std::partition_point(ranks.begin(), ranks.end(), [&](int rank) {
    return (rank + 1) * header.share <= header.offset;
  });
  const auto end = std::partition_point(first, ranks.end(), [&](int rank) {
    return rank * header.share < header.offset + header.length;
  });
  if (first == end) return {};
  const MessagePart exact = part_of_ranks(header, *first, end[-1]);
  const Bytes slot = config_.slot_payload;
  return {exact.begin / slot * slot, std::min(divide_up(exact.end, slot) * slot, header.length)};
}

MessagePart TreeNode::part_of(const Child& child, const AggregationHeader& header) const {
  return child.is_switch ? part_below(child.ranks, header)
                         : part_of_ranks(header, child.ranks.front(), child.ranks.front());
}

bool TreeNode::gets_result(const Slot& sent) const {
  const AggregationHeader& header = sent.message->header;
  return header.flow != Flow::ToRoot || sent.is_last() ||
         part_below(ranks_, header).within(sent.part()).bytes() > 0;
}

void TreeNode::send_up(std::int64_t sequence) {
  const Time now = core_.scheduler.now();
  Slot& full = slot(sequence);
  const Message& message = *full.message;
  const AggregationHeader& header = message.header;
  const MessagePart write =
      header.flow == Flow::FromRoot ? part_below(ranks_, header) : MessagePart{0, header.length};
  const std::optional<std::uint32_t> immediate = full.immediate_if_last();
  full.is_done = !gets_result(full);
  if (header.flow == Flow::FromRoot && write.within(full.part()).bytes() == 0) {
    ++full.undelivered;
    full.sent_up_to = parent_->send({sequence, now, 0, 0, 0, immediate, full.message, nullptr, 0},
                                    slots_like(full));
    return;
  }
  const Bytes widening = message.widening(message.partial);
  const Time ready = core_.memory.access(now, full.bank, full.memory()).end;
  const auto data = full.value ? full.value->take_as(message.partial) : nullptr;
  core_.use.bytes_sent_up += full.bytes * widening;
  Bytes done = 0;
  do {
    const Bytes bytes = std::min(core_.mtu, full.bytes * widening - done);
    ++full.undelivered;
    full.sent_up_to =
        parent_->send({sequence, ready, (full.offset - write.begin) * widening + done, bytes,
                       write.bytes() * widening, immediate, full.message, data, done},
                      slots_like(full));
    done += bytes;
  } while (done < full.bytes * widening);
}

void TreeNode::send_down(std::int64_t sequence,
                         const std::shared_ptr<const SlotValue::Data>& data) {
  const Time now = core_.scheduler.now();
  Slot& result = slot(sequence);
  const AggregationHeader& header = result.message->header;
  const bool is_for_all = header.flow != Flow::ToRoot;
  const std::optional<std::uint32_t> immediate = result.immediate_if_last();
  const std::int64_t slots = slots_like(result);
  std::int64_t copies = 0;
  Time ready = now;
  if (is_for_all && core_.scheduler.is_large()) {
    for (const Child& child : children_) prefetch_lines(&child.link, sizeof child.link);
    for (const Child& child : children_) child.link.prefetch_send();
  }
  for (Child& child : children_) {
    const MessagePart write = is_for_all ? MessagePart{0, header.length} : part_of(child, header);
    const MessagePart part = write.within(result.part());
    if (is_for_all || part.bytes() > 0) {
      if (copies++ % core_.memory.fanout() == 0) {
        ready = core_.memory.access(now, result.bank, parent_ ? result.bytes : result.memory()).end;
      }
      child.link.send({sequence, ready, part.begin - write.begin, part.bytes(), write.bytes(),
                       immediate, result.message, data, part.begin - result.offset, write.begin},
                      slots);
    } else if (result.is_last()) {
      child.link.send({sequence, now, 0, 0, 0, immediate, result.message, nullptr, 0}, slots);
    } else {
      continue;
    }
    ++result.undelivered;
  }
  result.is_done = true;
}

void TreeNode::take_result(Packet& packet) {
  // The slot that sent the partial sum up was kept for this, so a result never waits.
  next_result_ = std::max(next_result_, table_.freed());
  while (slot(next_result_).is_done) ++next_result_;
  Slot& kept = slot(next_result_);
  parent_->advance(kept.sent_up_to);
  core_.memory.access(core_.scheduler.now(), kept.bank, packet.payload_bytes);
  send_down(next_result_++,
            kept.value ? std::make_shared<SlotValue::Data>(std::move(packet.body->data)) : nullptr);
}

void TreeNode::free_slots() {
  const Time now = core_.scheduler.now();
  std::int64_t count = 0;
  for (; !slots_.empty() && slots_.front().is_done && slots_.front().undelivered == 0; ++count) {
    const Slot& freed = slots_.front();
    memory_used_ -= freed.memory();
    core_.note_freed(now, freed.memory(), freed.opened);
    if (freed.bytes == config_.slot_payload && !config_.is_low_latency) {
      shortest_hold_ = std::min(shortest_hold_, now - freed.opened);
      core_.use.slot_laps += shortest_hold_ / slots_like(freed);
    }
    slots_.pop_front();
  }
  if (count == 0) return;
  core_.use.awaiting_slot.set(lacks_slot_, false, now);
  table_.free(count);
  if (table_twin_) table_twin_->free(count);
  admit_all();
}

void TreeNode::describe_unfinished(std::vector<std::string>& lines) const {
  if (slots_.empty()) return;
  std::vector<std::string> late;
  for (const Child& child : children_) {
    if (table_.next_of(child.index) == table_.freed() && child.waiting.empty())
      late.push_back(fmt::format("LID {}", child.link.connection().remote().lid));
  }
  lines.push_back(fmt::format(
      "{} holds {} of {} slots, and the oldest waits for {}", core_.use.name, slots_.size(),
      config_.slots,
      late.empty() ? "its result or acknowledgements" : "a contribution from " + join(late)));
}

}  // namespace inflight
