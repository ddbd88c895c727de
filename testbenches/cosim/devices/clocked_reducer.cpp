#include "testbenches/cosim/devices/clocked_reducer.h"

#include <fmt/core.h>

#include <numeric>

#include "models/base/containers.h"
#include "models/sharp/alu_block.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/cosim/rtl_block.h"

namespace inflight {
namespace {

constexpr int kMostSlots = 1 << 22;
constexpr int kTimeoutCycles = 20000;

std::string hex_of_element(const Reducer::Data& data, Bytes at, Bytes size) {
  std::string text = "0x";
  for (Bytes each = at + size; each-- > at;)
    text += fmt::format("{:02x}", std::to_integer<unsigned>(data[each]));
  return text;
}

}  // namespace

ClockedReducer::ClockedReducer(ClockedPins& pins, const CatalogueEntry& entry, const Config& config)
    : pins_(pins),
      width_(entry.parameters.at("Bytes")),
      alus_(static_cast<int>(entry.parameters.at("Alus"))),
      rules_(config.rules),
      in_valid_(pins["in_tvalid_i"]),
      in_ready_(pins["in_tready_o"]),
      in_data_(pins["in_tdata_i"]),
      in_last_(pins["in_tlast_i"]),
      in_slot_(pins["in_tdest_i"]),
      in_user_(pins["in_tuser_i"]),
      in_members_(pins["in_members_i"]),
      out_valid_(pins["out_tvalid_o"]),
      out_data_(pins["out_tdata_o"]),
      out_last_(pins["out_tlast_o"]),
      out_slot_(pins["out_tid_o"]),
      streams_(entry.parameters.at("Ports")),
      by_slot_(parameter_of(entry, "Slots", 1, kMostSlots)),
      free_slots_(by_slot_.size()) {
  std::iota(free_slots_.begin(), free_slots_.end(), 0);
  pins.clear_inputs();
  pins["alus_i"].set_field(0, 16, std::min(config.alus, alus_));
  pins["flush_subnormals_i"].set_bit(0, rules_.flush_subnormals);
  pins["saturate_fp8_i"].set_bit(0, rules_.saturate_fp8);
  pins.reset();
  std::size_t waited = 0;
  do {
    if (++waited > kMaxStartCycles + by_slot_.size())
      throw RtlFault("it does not become idle after a reset");
    pins.settle(0);
    pins.rise(0);
  } while (!pins.is_idle());
}

void ClockedReducer::add(Reducer::Part part, std::int64_t cycle) {
  const auto [place, is_new] = open_.try_emplace(part.sum.get());
  if (is_new) {
    place->second.sum = part.sum;
    without_slot_.push_back(&place->second);
    give_slots();
  }
  const int port = part.port;
  streams_[port].parts.push_back({std::move(part), &place->second, cycle});
}

void ClockedReducer::give_slots() {
  for (; !without_slot_.empty() && !free_slots_.empty(); free_slots_.pop_front()) {
    by_slot_[free_slots_.front()] = without_slot_.front();
    without_slot_.front()->slot = free_slots_.front();
    without_slot_.pop_front();
  }
}

bool ClockedReducer::may_start(const Waiting& waiting) {
  return waiting.open->slot && waiting.part.turn.value_or(0) <= waiting.open->started.size();
}

std::int64_t ClockedReducer::beats_of(const Reducer::Sum& sum) const {
  return std::max<Bytes>(divide_up(sum.bytes, width_), 1);
}

std::int64_t ClockedReducer::next_cycle() const {
  if (!pins_.is_idle()) return unclocked_;
  std::int64_t next = kNever;
  for (const Stream& stream : streams_) {
    if (!stream.parts.empty() && may_start(stream.parts.front()))
      next = std::min(next, stream.parts.front().from);
  }
  return std::max(next, unclocked_);
}

void ClockedReducer::clock(std::int64_t cycle) {
  unclocked_ = cycle + 1;
  const auto ports = static_cast<int>(streams_.size());
  for (int port = 0; port < ports; ++port) show(port, cycle);
  pins_.settle(cycle);
  for (int port = 0; port < ports; ++port) {
    if (streams_[port].is_shown && in_ready_.bit(port)) on_beat_taken(port);
  }
  for (int alu = 0; alu < alus_; ++alu) {
    if (out_valid_.bit(alu)) take_result(alu);
  }
  pins_.rise(cycle);
  const bool is_offered = any_of(streams_, std::mem_fn(&Stream::is_shown));
  if (pins_.is_idle() && owed_ > 0) throw RtlFault("it went idle without giving a result");
  quiet_cycles_ = pins_.is_idle() && !is_offered ? 0 : quiet_cycles_ + 1;
  if (quiet_cycles_ > kTimeoutCycles)
    throw RtlFault(fmt::format("it has had work for {} cycles and done nothing", kTimeoutCycles));
}

void ClockedReducer::show(int port, std::int64_t cycle) {
  Stream& stream = streams_[port];
  if (stream.is_shown) return;
  stream.is_shown = !stream.parts.empty() && stream.parts.front().from <= cycle &&
                    may_start(stream.parts.front()) && !(pauses_ && pauses_());
  in_valid_.set_bit(port, stream.is_shown);
  if (!stream.is_shown) return;
  const Waiting& waiting = stream.parts.front();
  const Reducer::Part& part = waiting.part;
  if (stream.beat == 0) show_header(port, waiting);
  // A narrow operand to wide sums fills only the start of each beat.
  const Bytes step = width_ * size_of(part.type) / size_of(part.sum->accumulator);
  const Bytes count = std::min(step, static_cast<Bytes>(part.operand.size()) - stream.beat * step);
  auto* const data = reinterpret_cast<std::byte*>(in_data_.bytes(port * width_));
  std::fill(std::copy_n(part.operand.begin() + stream.beat * step, count, data), data + width_,
            std::byte{});
  in_last_.set_bit(port, stream.beat + 1 == beats_of(*part.sum));
}

void ClockedReducer::show_header(int port, const Waiting& waiting) {
  const Reducer::Sum& sum = *waiting.part.sum;
  only_children_ += sum.ports.size() == 1 ? 1 : 0;
  one_beat_parts_ += beats_of(sum) == 1 ? 1 : 0;
  if (sum.accumulator != sum.type) ++(waiting.part.type == sum.type ? widened_parts_ : wide_parts_);
  meetings_ += waiting.open->offering++ > 0 ? 1 : 0;
  const auto is_wide = [&](DataType type) { return unsigned{type != sum.type}; };
  in_slot_.set_field(port, 32, waiting.open->slot.value_or(0));
  in_user_.set_field(port, 16,
                     static_cast<unsigned>(sum.op) | static_cast<unsigned>(sum.type) << 4 |
                         is_wide(sum.accumulator) << 8 | is_wide(waiting.part.type) << 9 |
                         is_wide(sum.result) << 10);
  const auto ports = static_cast<int>(streams_.size());
  for (int member = 0; member < ports; ++member) in_members_.set_bit(port * ports + member, false);
  for (const int member : sum.ports) in_members_.set_bit(port * ports + member, true);
}

void ClockedReducer::on_beat_taken(int port) {
  quiet_cycles_ = 0;
  Stream& stream = streams_[port];
  stream.is_shown = false;
  Waiting& waiting = stream.parts.front();
  const Reducer::Sum& sum = *waiting.part.sum;
  if (stream.beat == 0 && !is_among(port, waiting.open->started)) {
    OpenSum& open = *waiting.open;
    AluBlock::accumulate(open.expected, sum.accumulator, waiting.part.operand, waiting.part.type,
                         sum.bytes / size_of(sum.accumulator), sum.op, rules_,
                         open.started.empty());
    open.started.push_back(port);
    open.about = waiting.part.about;
    owed_ += open.started.size() == sum.ports.size() ? 1 : 0;
    if (waiting.part.on_start) waiting.part.on_start();
  }
  if (++stream.beat < beats_of(sum)) return;
  stream.beat = 0;
  --waiting.open->offering;
  const std::function<void()> on_read = std::move(waiting.part.on_read);
  stream.parts.pop_front();
  if (on_read) on_read();
}

void ClockedReducer::take_result(int alu) {
  quiet_cycles_ = 0;
  std::uint32_t slot = 0;
  std::memcpy(&slot, out_slot_.bytes(Bytes{4} * alu), sizeof slot);
  OpenSum* const open = slot < by_slot_.size() ? by_slot_[slot] : nullptr;
  if (open == nullptr || open->started.size() < open->sum->ports.size())
    throw RtlFault(fmt::format("it gave a result for slot {}, which is not complete", slot));
  const Reducer::Sum& sum = *open->sum;
  const Bytes step = width_ * size_of(sum.result) / size_of(sum.accumulator);
  const auto* const data = reinterpret_cast<const std::byte*>(out_data_.bytes(alu * width_));
  open->result.insert(open->result.end(), data, data + step);
  const bool is_whole = static_cast<Bytes>(open->result.size()) == beats_of(sum) * step;
  if (is_whole != out_last_.bit(alu)) {
    throw RtlFault(
        fmt::format("the result of slot {} does not end with beat {}", slot, beats_of(sum)),
        open->about);
  }
  if (is_whole) close(*open);
}

void ClockedReducer::close(OpenSum& open) {
  const std::shared_ptr<const Reducer::Sum> sum = open.sum;
  const std::uint32_t slot = open.slot.value_or(0);
  const Bytes size = size_of(sum->result);
  const std::int64_t count = sum->bytes / size_of(sum->accumulator);
  Data expected(count * size);
  if (count > 0)
    convert(sum->accumulator, sum->result, rules_, open.expected.data(), expected.data(), count);
  Data result = std::move(open.result);
  result.resize(expected.size());
  ++results_;
  --owed_;
  if (result != expected) {
    const Bytes element =
        (std::mismatch(result.begin(), result.end(), expected.begin()).first - result.begin()) /
        size;
    throw RtlFault(
        fmt::format("element {} of slot {}, a {} of {} from {} ports, is {} and should be {}",
                    element, slot, name_of(sum->op), name_of(sum->type), sum->ports.size(),
                    hex_of_element(result, element * size, size),
                    hex_of_element(expected, element * size, size)),
        open.about);
  }
  by_slot_[slot] = nullptr;
  free_slots_.push_back(slot);
  open_.erase(sum.get());
  give_slots();
  if (sum->on_result) sum->on_result(result);
}

}  // namespace inflight
