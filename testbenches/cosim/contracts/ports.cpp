// The data ports of every block. A packed array's element 0 is least significant.

#include "testbenches/cosim/contracts/ports.h"

#include <fmt/core.h>

#include "models/base/errors.h"

namespace inflight {
namespace {

constexpr int kLaneBits = 4;
constexpr VirtualLane kLastLane = kMaxLanes - 1;
constexpr int kSizeBits = 13;
constexpr int kWeightBits = 8;
constexpr int kCountBits = 24;
constexpr int kPsnBits = 24;
constexpr int kModelAluDepth = 8;

/// A port can hold values that mean nothing, and a model must not be given those.
template <class Value>
void require_at_most(const Wires& wires, const char* port, Value value, Value max) {
  if (!wires.unpacks() || value <= max) return;
  throw InputError(fmt::format("{} is {}, and may be at most {}", port, static_cast<int>(value),
                               static_cast<int>(max)));
}

void wire_counter_mask(Wires& wires, int& counter_bits) {
  std::uint32_t mask = counter_mask(counter_bits);
  wires.port("counter_mask_i", kCounterBits, mask);
  if (wires.unpacks()) counter_bits = __builtin_popcount(mask);
}

/// An entry is {lane, weight}. One of weight 0 is unused.
void wire_table(Wires& wires, const char* name, int entries, ArbitrationTable& table) {
  constexpr int kEntryBits = kLaneBits + kWeightBits;
  wires.open(name, entries * kEntryBits);
  for (int index = 0; index < entries; ++index) {
    ArbitrationEntry entry =
        index < static_cast<int>(table.size()) ? table[index] : ArbitrationEntry{};
    wires.field(index * kEntryBits, kWeightBits, entry.weight);
    wires.field(index * kEntryBits + kWeightBits, kLaneBits, entry.lane);
    if (wires.unpacks() && entry.weight > 0) table.push_back(entry);
  }
}

/// A vector that is shorter than the port is padded with zeros.
template <class Values>
void wire_array(Wires& wires, const char* name, int count, int bits, Values& values) {
  wires.open_array(name, count, bits);
  for (int index = 0; index < std::min(count, static_cast<int>(values.size())); ++index) {
    wires.field(index * bits, bits, values[index]);
  }
}

void wire_children(Wires& wires, const char* name, int count, AggregatorBlock::Children& children) {
  wires.open_array(name, count, 1);
  wires.mask(0, count, children);
}

}  // namespace

// credit.sender

template <>
void wire(Wires& wires, const Shape&, CreditSender::Config& part) {
  wire_counter_mask(wires, part.counter_bits);
}

template <>
void wire(Wires& wires, const Shape&, CreditSender::Request& part) {
  wires.choice("action_i", 1, part.action, {"limit", "send"});
  wires.port("lane_i", kLaneBits, part.lane);
  require_at_most(wires, "lane_i", part.lane, kLastLane);
  wires.port("value_i", kCounterBits, part.value);
}

template <>
void wire(Wires& wires, const Shape&, CreditSender::Result& part) {
  wires.port("lane_o", kLaneBits, part.lane);
  wires.port("refused_o", 1, part.refused);
  wires.port("fctbs_o", kCounterBits, part.fctbs);
  wires.port("available_o", kCounterBits, part.available);
}

// credit.receiver

template <>
void wire(Wires& wires, const Shape&, CreditReceiver::Config& part) {
  wire_counter_mask(wires, part.counter_bits);
  wires.port("capacity_i", kCounterBits, part.capacity);
}

template <>
void wire(Wires& wires, const Shape&, CreditReceiver::Request& part) {
  wires.choice("action_i", 2, part.action, {"arrive", "release", "sync"});
  wires.port("lane_i", kLaneBits, part.lane);
  require_at_most(wires, "lane_i", part.lane, kLastLane);
  wires.port("value_i", kCounterBits, part.value);
}

template <>
void wire(Wires& wires, const Shape&, CreditReceiver::Result& part) {
  wires.port("lane_o", kLaneBits, part.lane);
  wires.port("refused_o", 1, part.refused);
  wires.port("fccl_o", kCounterBits, part.fccl);
  wires.port("used_o", kCounterBits, part.used);
}

// vl_arbiter

template <>
void wire(Wires& wires, const Shape& shape, VlArbiterBlock::Config& part) {
  LaneTables tables = part.tables ? *part.tables : LaneTables({}, {}, 0, false);
  wire_table(wires, "high_table_i", shape.entries, tables.high);
  wire_table(wires, "low_table_i", shape.entries, tables.low);
  wires.port("high_limit_i", 8, tables.high_limit);
  wires.port("carry_i", 1, tables.carry_weight);
  if (!wires.unpacks()) return;
  part.tables =
      std::make_shared<LaneTables>(tables.high, tables.low, tables.high_limit, tables.carry_weight);
}

template <>
void wire(Wires& wires, const Shape&, VlArbiterBlock::Request& part) {
  wires.open_array("contenders_i", kMaxLanes, 1);
  wires.field(0, kMaxLanes, part.contenders);
  wire_array(wires, "sizes_i", kMaxLanes, kSizeBits, part.sizes);
}

template <>
void wire(Wires& wires, const Shape&, VlArbiterBlock::Result& part) {
  wires.port("granted_o", 1, part.granted);
  wires.port("lane_o", kLaneBits, part.lane);
}

// allocator

template <>
void wire(Wires& wires, const Shape& shape, AllocatorBlock::Config& part) {
  bool slips = part.policy == "islip";
  wires.port("iterations_i", 5, part.iterations);
  wires.port("slips_i", 1, slips);
  if (wires.unpacks()) part = {0, shape.ports, part.iterations, slips ? "islip" : "round_robin"};
}

template <>
void wire(Wires& wires, const Shape& shape, AllocatorBlock::Request& part) {
  if (wires.unpacks()) {
    part.wanted.resize(shape.ports);
    part.lanes.resize(shape.ports);
  }
  wires.open_array("requests_i", shape.ports, shape.ports, true);  // [input][output]
  for (int input = 0; input < static_cast<int>(part.wanted.size()); ++input) {
    wires.mask(input * shape.ports, shape.ports, part.wanted[input]);
  }
  wire_array(wires, "lanes_i", shape.ports, kLaneBits, part.lanes);
  for (const VirtualLane lane : part.lanes) require_at_most(wires, "lanes_i", lane, kLastLane);
}

/// An unmatched input's output is 0.
template <>
void wire(Wires& wires, const Shape& shape, AllocatorBlock::Result& part) {
  std::vector<int> matched(shape.ports);
  std::vector<int> outputs(shape.ports);
  for (std::size_t input = 0; input < part.outputs.size(); ++input) {
    matched[input] = part.outputs[input] == AllocatorBlock::kUnmatched ? 0 : 1;
    outputs[input] = std::max(part.outputs[input], 0);
  }
  wire_array(wires, "matched_o", shape.ports, 1, matched);
  wire_array(wires, "outputs_o", shape.ports, index_bits(shape.ports), outputs);
  for (int input = 0; wires.unpacks() && input < shape.ports; ++input) {
    part.outputs.push_back(matched[input] != 0 ? outputs[input] : AllocatorBlock::kUnmatched);
  }
}

// voq

template <>
void wire(Wires& wires, const Shape& shape, VoqBlock::Config& part) {
  auto capacity = std::min<std::uint32_t>(part.capacity, shape.cells);
  wires.port("capacity_i", index_bits(shape.cells + 1), capacity);
  if (wires.unpacks()) part = {0, shape.queues, capacity};
}

template <>
void wire(Wires& wires, const Shape& shape, VoqBlock::Request& part) {
  wires.port("push_i", 1, part.push);
  wires.port("push_queue_i", index_bits(shape.queues), part.push_queue);
  wires.port("data_i", 32, part.data);
  wires.port("pop_i", 1, part.pop);
  wires.port("pop_queue_i", index_bits(shape.queues), part.pop_queue);
  const std::uint32_t last_queue = shape.queues - 1;
  if (part.push) require_at_most(wires, "push_queue_i", part.push_queue, last_queue);
  if (part.pop) require_at_most(wires, "pop_queue_i", part.pop_queue, last_queue);
}

template <>
void wire(Wires& wires, const Shape& shape, VoqBlock::Result& part) {
  wires.port("push_refused_o", 1, part.push_refused);
  wires.port("pop_refused_o", 1, part.pop_refused);
  wires.port("data_o", 32, part.data);
  wires.port("emptied_o", 1, part.emptied);
  wires.port("used_o", index_bits(shape.cells + 1), part.used);
}

// alu

template <>
void wire(Wires& wires, const Shape& shape, AluBlock::Config& part) {
  wires.port("flush_subnormals_i", 1, part.rules.flush_subnormals);
  wires.port("saturate_fp8_i", 1, part.rules.saturate_fp8);
  if (wires.unpacks())
    part = {0, shape.bytes, shape.stages > 0 ? shape.stages : kModelAluDepth, part.rules};
}

template <>
void wire(Wires& wires, const Shape& shape, AluBlock::Request& part) {
  const auto name = [](auto value) { return name_of(value); };
  wires.choice("op_i", 4, part.op, ReduceOp::LogicalXor, name);
  wires.choice("type_i", 4, part.type, DataType::Uint64, name);
  require_at_most(wires, "op_i", part.op, ReduceOp::LogicalXor);
  require_at_most(wires, "type_i", part.type, DataType::Uint64);
  wires.port("wide_i", 1, part.wide);
  require_at_most(wires, "wide_i", part.wide, part.type > DataType::Fp32 && is_float(part.type));
  wires.port("wide_operand_i", 1, part.wide_operand);
  wires.port("first_i", 1, part.first);
  wires.bytes("accumulator_i", shape.bytes, part.accumulator);
  wires.bytes("operand_i", shape.bytes, part.operand);
}

template <>
void wire(Wires& wires, const Shape& shape, AluBlock::Result& part) {
  wires.bytes("sum_o", shape.bytes, part.sum);
  wires.bytes("narrow_o", shape.bytes, part.narrow);
}

// aggregator

template <>
void wire(Wires& wires, const Shape& shape, AggregatorBlock::Config& part) {
  wires.port("children_i", index_bits(shape.children + 1), part.children);
  require_at_most(wires, "children_i", part.children, shape.children);
  wires.port("slots_i", index_bits(shape.slots + 1), part.slots);
  wires.port("sequence_mask_i", kCountBits, part.sequence_mask);
}

template <>
void wire(Wires& wires, const Shape& shape, AggregatorBlock::Request& part) {
  if (wires.unpacks()) part.sequences.resize(shape.children);
  wire_children(wires, "offers_i", shape.children, part.offers);
  wire_array(wires, "sequences_i", shape.children, kCountBits, part.sequences);
  wires.port("frees_i", index_bits(shape.slots + 1), part.frees);
}

template <>
void wire(Wires& wires, const Shape& shape, AggregatorBlock::Result& part) {
  wire_children(wires, "accepted_o", shape.children, part.accepted);
  wire_children(wires, "duplicate_o", shape.children, part.duplicate);
  wire_children(wires, "held_o", shape.children, part.held);
  wires.port("completed_o", 1, part.completed);
  wires.port("oldest_o", kCountBits, part.oldest);
  wires.port("free_refused_o", 1, part.free_refused);
}

// icrc

template <>
void wire(Wires&, const Shape&, IcrcBlock::Config&) {}

template <>
void wire(Wires& wires, const Shape& shape, IcrcBlock::Request& part) {
  wires.port("last_i", 1, part.last);
  wires.port("words_i", index_bits(shape.bytes / 4 + 1), part.words);
  wires.bytes("data_i", shape.bytes, part.data);
}

template <>
void wire(Wires& wires, const Shape&, IcrcBlock::Result& part) {
  wires.port("last_o", 1, part.last);
  wires.port("crc_o", 32, part.crc);
  wires.port("good_o", 1, part.good);
}

// responder

template <>
void wire(Wires& wires, const Shape&, ResponderBlock::Config& part) {
  wires.port("reorder_window_i", kPsnBits, part.reorder_window);
}

template <>
void wire(Wires& wires, const Shape& shape, ResponderBlock::Request& part) {
  wires.port("queue_pair_i", index_bits(shape.queue_pairs), part.queue_pair);
  wires.port("opens_i", 1, part.opens);
  wires.port("first_psn_i", kPsnBits, part.first_psn);
  wires.port("psn_i", kPsnBits, part.psn);
  wires.port("psns_i", kPsnBits, part.psns);
  wires.port("ack_request_i", 1, part.ack_request);
  wires.port("ends_message_i", 1, part.ends_message);
  wires.port("fetches_i", 1, part.fetches);
  wires.port("not_ready_i", 1, part.not_ready);
  wires.port("adaptive_i", 1, part.adaptive);
}

template <>
void wire(Wires& wires, const Shape&, ResponderBlock::Result& part) {
  wires.choice("verdict_o", 3, part.verdict, {"accept", "duplicate", "early", "gap", "not_ready"});
  wires.choice("reply_o", 2, part.reply, {"none", "ack", "sequence_nak", "not_ready_nak"});
  wires.port("reply_psn_o", kPsnBits, part.reply_psn);
  wires.port("msn_o", kPsnBits, part.msn);
  wires.port("expected_o", kPsnBits, part.expected);
}

// admission

template <>
void wire(Wires& wires, const Shape& shape, AdmissionBlock::Config& part) {
  wires.port("lossless_cells_i", kCountBits, part.lossless.cells);
  wires.port("lossless_alpha_i", 4, part.lossless.alpha);
  wires.port("lossy_cells_i", kCountBits, part.lossy.cells);
  wires.port("lossy_alpha_i", 4, part.lossy.alpha);
  wires.port("reserve_i", kCountBits, part.reserve);
  wires.port("xon_offset_i", kCountBits, part.xon_offset);
  wires.port("mark_from_i", kCountBits, part.mark_from);
  wires.port("mark_all_above_i", kCountBits, part.mark_all_above);
  wires.port("mark_chance_i", 17, part.mark_chance);
  if (wires.unpacks()) part.queues = 1 << index_bits(shape.queues);
}

template <>
void wire(Wires& wires, const Shape& shape, AdmissionBlock::Request& part) {
  wires.port("releases_i", 1, part.releases);
  wires.port("lossless_i", 1, part.lossless);
  wires.port("input_i", index_bits(shape.queues), part.input);
  wires.port("queue_i", index_bits(shape.queues), part.queue);
  wires.port("cells_i", 8, part.cells);
  wires.port("headroom_i", kCountBits, part.headroom);
  wires.port("markable_i", 1, part.markable);
  wires.port("random_i", 16, part.random);
}

template <>
void wire(Wires& wires, const Shape&, AdmissionBlock::Result& part) {
  wires.port("dropped_o", 1, part.dropped);
  wires.port("marked_o", 1, part.marked);
  wires.port("xoff_o", 1, part.xoff);
  wires.port("xon_o", 1, part.xon);
  wires.port("queued_o", kCountBits, part.queued);
  wires.port("pool_used_o", kCountBits, part.pool_used);
}

}  // namespace inflight
