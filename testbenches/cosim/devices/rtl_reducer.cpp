#include "testbenches/cosim/devices/rtl_reducer.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/sharp/alu_pool.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/cosim/rtl_twin.h"

namespace inflight {
namespace {

int alus_at(const Reducer::Place& place) {
  return place.has_alu_for_each_port() ? place.ports : static_cast<int>(place.config.alu.count);
}

/// A slot of fp8 elements with fp32 accumulators is four sums.
std::int64_t most_slots(const SharpConfig& config) {
  const std::int64_t widening = config.accumulator == "element" ? 1 : 4;
  return std::int64_t{1} << index_bits(widening * (config.slots + config.low_latency.operations));
}

}  // namespace

Parameters reducer_shortfall(const CatalogueEntry& entry, const Reducer::Place& place) {
  const SharpConfig& config = place.config;
  const Bytes width = config.alu.width;
  if (width < 8 || width >= Reducer::kSumBytes || (width & (width - 1)) != 0) {
    refuse_block("reducer", place.name,
                 InputError("sharp.alu.width is not a power of two from 8B to 2KiB"));
  }
  if (any_of(parse_beat_cycles(config.alu.cycles), [](std::int64_t cycles) { return cycles > 1; }))
    refuse_block("reducer", place.name,
                 InputError("sharp.alu.cycles makes a beat take several cycles"));
  const auto built = [&](const char* name) { return optional_parameter(entry, name).value_or(0); };
  Parameters lacking;
  if (built("Ports") < place.ports) lacking["Ports"] = place.ports;
  if (built("Alus") < alus_at(place)) lacking["Alus"] = alus_at(place);
  if (built("Bytes") != width) lacking["Bytes"] = width;
  if (entry.build->top == "ifl_reducer" && built("Stages") != config.alu.depth)
    lacking["Stages"] = config.alu.depth;
  if (built("Slots") * Reducer::kSumBytes < config.buffer)
    lacking["Slots"] = std::int64_t{1} << index_bits(divide_up(config.buffer, Reducer::kSumBytes));
  return lacking;
}

RtlReducer::RtlReducer(RtlDeviceSite& rtl, const Place& place)
    : rtl_(rtl),
      scheduler_(place.scheduler),
      period_(rtl.pins().period()),
      most_slots_(most_slots(place.config)) {
  try {
    reducer_.emplace(rtl.pins(), rtl.entry(),
                     ClockedReducer::Config{alus_at(place), place.config.rules});
  } catch (const RtlFault& fault) {
    rtl_.fail(0, fault);
  }
}

void RtlReducer::require_support(const Sum& sum) const {
  const auto refuse = [&](const std::string& cause) {
    refuse_block("reducer", rtl_.instance(), InputError(cause));
  };
  if (carries_index(sum.op)) refuse(fmt::format("it has no {}", name_of(sum.op)));
  if (sum.accumulator != sum.type && sum.accumulator != DataType::Fp32)
    refuse("sharp.accumulator is neither element nor fp32");
  if (sum.type == DataType::Fp64 && optional_parameter(rtl_.entry(), "Fp64") == 0)
    refuse_demand(rtl_.entry(), rtl_.instance(), {{"Fp64", 1}});
}

void RtlReducer::add(Part part) {
  require_support(*part.sum);
  reducer_->add(std::move(part), divide_up(scheduler_.now(), period_));
  plan();
}

/// A cycle is clocked at its end, when all that was offered at its start is known.
void RtlReducer::plan() {
  const std::int64_t cycle = reducer_->next_cycle();
  if (cycle != kNever) return scheduler_.schedule(edge_, (cycle + 1) * period_);
  if (!reducer_->lacks_slots()) return;
  refuse_demand(rtl_.entry(), rtl_.instance(), {{"Slots", most_slots_}});
}

void RtlReducer::on_edge() {
  const std::int64_t cycle = reducer_->next_cycle();
  if (cycle == kNever || (cycle + 1) * period_ > scheduler_.now()) return plan();
  const std::int64_t results = reducer_->results();
  try {
    while (reducer_->unclocked() <= cycle) {
      ++rtl_.tally().cycles;
      reducer_->clock(rtl_.clocks_idle_cycles() ? reducer_->unclocked() : cycle);
    }
  } catch (const RtlFault& fault) {
    rtl_.fail(cycle, fault);
  }
  for (std::int64_t each = results; each < reducer_->results(); ++each) rtl_.note_compared();
  plan();
}

}  // namespace inflight
