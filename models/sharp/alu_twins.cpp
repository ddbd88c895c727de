#include "models/sharp/alu_twins.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/errors.h"

namespace inflight {

/// All that one child adds to a slot.
struct AluTwins::Addition {
  bool has_input() const { return asked < beats && (!previous || previous->answered > asked); }

  Work work;
  PacketLabel about;
  std::int64_t beats;
  SlotValue::Data operand = {};
  const Addition* previous = nullptr;  ///< Null once that has given all its beats.
  Chain next = nullptr;
  Unit* unit = nullptr;
  Time begin = 0;  ///< When its first beat should have its input.
  std::int64_t asked = 0;
  std::int64_t answered = 0;
  Time first_late = 0;    ///< Of its first beat, from when that was offered.
  Time first_behind = 0;  ///< The same, from when it was booked.
  Done done = {};
};

std::unique_ptr<AluTwins> AluTwins::make(const TwinFactory& factory, const std::string& name,
                                         const SharpConfig& config, AluPool& pool) {
  if (factory.empty()) return nullptr;
  const AluBlock::Config block{config.alu.clock, config.alu.width,
                               static_cast<int>(config.alu.depth), config.rules};
  auto twins = std::make_unique<AluTwins>(name, block, pool);
  twins->units_ = std::vector<Unit>(pool.count());
  bool has_any = false;
  for (std::int64_t unit = 0; unit < pool.count(); ++unit) {
    const auto& twin = twins->units_[unit].twin =
        TwinClient<AluBlock>::make(factory, fmt::format("{}.alu{}", name, unit), block);
    has_any = has_any || twin;
    twins->has_driver_ = twins->has_driver_ || (twin && twin->drives());
  }
  return has_any ? std::move(twins) : nullptr;
}

bool AluTwins::work(const Work& work, Chain& chain, const PacketLabel& about, const Done& done) {
  if (!has_driver_) {
    show(work, about);
    return false;
  }
  require_support(work);
  // A wide partial sum takes several packets, and has its turn in the slot only once it is whole.
  if (work.offset + work.bytes < work.slot_bytes) return false;
  const auto addition =
      std::make_shared<Addition>(Addition{work, about, beats_in(work.slot_bytes)});
  if (work.value != nullptr) {
    const Bytes widening = size_of(work.accumulator_type) / size_of(work.operand_type);
    addition->operand.assign(work.earlier, work.earlier + work.offset / widening);
    addition->operand.insert(addition->operand.end(), work.operand,
                             work.operand + work.bytes / widening);
    addition->work.operand = addition->operand.data();
    work.value->leave_to_twins();
  }
  addition->work.offset = 0;
  addition->work.bytes = work.slot_bytes;
  if (chain && chain->answered < chain->beats) {
    addition->previous = chain.get();
    chain->next = addition;
    addition->begin = chain->begin + pool_.depth() + least_late_.value_or(0);
  }
  chain = addition;
  addition->begin = std::max(addition->begin, work.start);
  Unit& unit = *(addition->unit = &book(addition->work, addition->begin));
  unit.additions.push_back(addition);
  feed(unit);
  addition->done = done;
  return addition->answered < addition->beats;
}

AluTwins::Unit& AluTwins::book(const Work& work, Time& begin) {
  // Work that waits for its input takes the ALU that comes free last before then, so that those
  // which are free now stay so.
  const auto unfitness = [&](const Unit& unit) {
    return std::pair(unit.free > begin ? kNever : begin - std::max(unit.free, work.start),
                     unit.free);
  };
  Unit& unit = pool_.is_pooled()
                   ? *std::min_element(units_.begin(), units_.end(), by_key(unfitness))
                   : units_[work.port];
  begin = std::max(begin, unit.free);
  unit.free = begin + beats_in(work.bytes) * pool_.beat_time(work.accumulator_type);
  return unit;
}

/// Twins in shadow get the model's sums, and so need not wait for each other.
void AluTwins::show(const Work& work, const PacketLabel& about) {
  Time begin = work.start;
  const Unit& unit = book(work, begin);
  if (!unit.twin) return;
  require_support(work);
  for (std::int64_t beat = 0; beat < beats_in(work.bytes); ++beat) {
    unit.twin->ask(work.start + beat * pool_.beat_time(work.accumulator_type),
                   beat_of(work, beat * width_), about, {});
  }
}

void AluTwins::feed(Unit& unit) {
  // The model answers at once, which can bring the slot's next addition to this same ALU.
  if (std::exchange(unit.is_being_fed, true)) return;
  while (!unit.additions.empty() && unit.additions.front()->has_input()) {
    const Chain addition = unit.additions.front();
    const Time beat_time = pool_.beat_time(addition->work.accumulator_type);
    const std::int64_t beat = addition->asked++;
    if (addition->asked == addition->beats) unit.additions.pop_front();
    const Time at =
        std::max({addition->work.start + beat * beat_time, unit.next_beat, last_answer_});
    unit.next_beat = at + beat_time;
    const AluBlock::Request request = beat_of(addition->work, beat * width_);
    if (!unit.twin) {
      take(addition, at, 0, model_.step(request));
      continue;
    }
    unit.twin->ask(at, request, addition->about,
                   [this, addition, at](Time late, const AluBlock::Result& result) {
                     if (addition->unit->twin->drives()) {
                       last_answer_ = at + pool_.depth() + late;
                       least_late_ = std::min(late, least_late_.value_or(late));
                     }
                     take(addition, at, late, result);
                   });
  }
  unit.is_being_fed = false;
}

/// The beat was offered at `at`.
void AluTwins::take(const Chain& addition, Time at, Time late, const AluBlock::Result& result) {
  const Work& work = addition->work;
  const std::int64_t beat = addition->answered++;
  const Bytes offset = beat * width_;
  if (work.value != nullptr)
    work.value->store(offset, std::min(width_, work.bytes - offset), result);
  const Time behind = at + late - work.start - beat * pool_.beat_time(work.accumulator_type);
  if (beat == 0) {
    addition->first_late = late;
    addition->first_behind = behind;
  }
  const Chain next = addition->next;
  if (addition->answered == addition->beats) {
    // A longer pipeline makes all beats equally late, and only a lower rate makes the last later.
    is_slow_ = is_slow_ || late > addition->first_late;
    if (is_slow_ && behind > addition->first_behind)
      pool_.add_busy(work.port, (behind - addition->first_behind) * addition->beats / beat);
    addition->next = nullptr;
    if (next) next->previous = nullptr;
    if (addition->done) addition->done(is_slow_ ? behind : late);
  }
  if (next) feed(*next->unit);
}

void AluTwins::require_support(const Work& work) const {
  std::string lack;
  if (work.accumulator_type != work.header.type && work.accumulator_type != DataType::Fp32) {
    lack = fmt::format("it does not accumulate {} in {}; set sharp.accumulator to element or fp32",
                       name_of(work.header.type), name_of(work.accumulator_type));
  } else if (has_driver_ && carries_index(work.header.op)) {
    lack = fmt::format("it has no {}; choose another operator", name_of(work.header.op));
  } else if (width_ % size_of(work.accumulator_type) != 0) {
    lack = fmt::format("a beat of {} bytes would split a {}; raise sharp.alu.width", width_,
                       name_of(work.accumulator_type));
  }
  if (lack.empty()) return;
  throw InputError(fmt::format(
      "the alu RTL cannot stand in for {}: {}, or leave the block to the model", name_, lack));
}

AluBlock::Request AluTwins::beat_of(const Work& work, Bytes offset) const {
  const Bytes bytes = std::min(width_, work.bytes - offset);
  const bool wide = work.accumulator_type != work.header.type;
  AluBlock::Request request{work.header.op,
                            work.header.type,
                            wide,
                            wide && work.operand_type == work.accumulator_type,
                            work.first,
                            AluBlock::Data(bytes),
                            AluBlock::Data(bytes)};
  const Bytes widening = size_of(work.accumulator_type) / size_of(work.operand_type);
  if (work.value != nullptr && !work.first)
    std::copy_n(work.value->sums() + work.offset + offset, bytes, request.accumulator.begin());
  if (work.operand != nullptr)
    std::copy_n(work.operand + offset / widening, bytes / widening, request.operand.begin());
  return request;
}

}  // namespace inflight
