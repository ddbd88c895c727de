#include "models/sharp/alu_twins.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "models/base/errors.h"

namespace inflight {

std::unique_ptr<AluTwins> AluTwins::make(const TwinFactory& factory, const std::string& name,
                                         const SharpConfig& config, AluPool& pool) {
  if (factory.empty()) return nullptr;
  auto twins = std::make_unique<AluTwins>(name, config.alu.width, pool);
  const AluBlock::Config block{config.alu.clock, config.alu.width,
                               static_cast<int>(config.alu.depth), config.rules};
  bool has_any = false;
  for (std::int64_t unit = 0; unit < pool.count(); ++unit) {
    twins->units_.push_back(
        {TwinClient<AluBlock>::make(factory, fmt::format("{}.alu{}", name, unit), block)});
    has_any = has_any || twins->units_.back().twin;
  }
  return has_any ? std::move(twins) : nullptr;
}

bool AluTwins::work(const Work& work, const PacketLabel& about, const Done& done) {
  Unit& unit = pool_.is_pooled()
                   ? *std::min_element(units_.begin(), units_.end(), by_key(&Unit::free))
                   : units_[work.port];
  const Time beat_time = pool_.beat_time(work.accumulator_type);
  const std::int64_t beats = std::max<Bytes>(divide_up(work.bytes, width_), 1);
  unit.free = work.start + beats * beat_time;
  if (!unit.twin) return false;
  require_support(work);

  const bool drives = unit.twin->drives();
  const auto answers = drives ? std::make_shared<Answers>() : nullptr;
  const Bytes narrowing = size_of(work.accumulator_type) / size_of(work.header.type);
  for (std::int64_t beat = 0; beat < beats; ++beat) {
    const Bytes bytes = std::min(width_, work.bytes - beat * width_);
    const auto gather = [this, answers, bytes, narrowing, beats, port = work.port,
                         done = beat + 1 == beats ? done : Done()](Time late,
                                                                   const AluBlock::Result& result) {
      AluBlock::Result& whole = answers->result;
      whole.sum.insert(whole.sum.end(), result.sum.begin(), result.sum.begin() + bytes);
      whole.narrow.insert(whole.narrow.end(), result.narrow.begin(),
                          result.narrow.begin() + bytes / narrowing);
      const Time first_late = answers->first_late.value_or(late);
      answers->first_late = first_late;
      if (!done) return;
      note_pace(port, beats, late - first_late);
      done(late, whole);
    };
    unit.twin->ask(work.start + beat * beat_time, beat_of(work, beat * width_), about,
                   drives ? gather : TwinClient<AluBlock>::Then());
  }
  return drives;
}

/// A longer pipeline makes all beats equally late, and only a lower rate makes the last one later.
void AluTwins::note_pace(int port, std::int64_t beats, Time fallen_behind) {
  if (fallen_behind <= 0) return;
  is_slow_ = true;
  pool_.add_busy(port, fallen_behind * beats / (beats - 1));
}

void AluTwins::require_support(const Work& work) const {
  std::string lack;
  if (work.accumulator_type != work.header.type && work.accumulator_type != DataType::Fp32) {
    lack = fmt::format("it does not accumulate {} in {}; set sharp.accumulator to element or fp32",
                       name_of(work.header.type), name_of(work.accumulator_type));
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
  if (work.accumulator != nullptr)
    std::copy_n(work.accumulator + offset, bytes, request.accumulator.begin());
  if (work.operand != nullptr)
    std::copy_n(work.operand + offset / widening, bytes / widening, request.operand.begin());
  return request;
}

}  // namespace inflight
