#include "testbenches/cosim/devices/clocked_pins.h"

#include "models/base/containers.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/cosim/lockstep.h"

namespace inflight {

ClockedPins::ClockedPins(const CatalogueEntry& entry, RtlInstance& instance, Time period,
                         CoverHits& cover)
    : instance_(instance),
      pins_(instance.pins()),
      period_(period),
      cover_(cover),
      clock_((*this)["clk_i"]),
      idle_((*this)["idle_o"]) {
  require_device_ports(entry, pins_);
  clear_inputs();
  instance_.eval(0);
}

Pin ClockedPins::operator[](const std::string& name) const {
  const auto found = find_if(pins_, [&](const RtlPin& pin) { return pin.name == name; });
  return found == pins_.end() ? Pin() : Pin(found->value);
}

int ClockedPins::bits_of(const std::string& name) const {
  return find_if(pins_, [&](const RtlPin& pin) { return pin.name == name; })->bits;
}

void ClockedPins::clear_inputs() {
  for (const RtlPin& pin : pins_) {
    if (pin.is_input) std::memset(pin.value, 0, pin.bytes);
  }
}

void ClockedPins::reset() {
  const Pin running = (*this)["rst_ni"];
  running.set_bit(0, false);
  for (int edge = 0; edge < 2 * kResetCycles; ++edge) {
    clock_.set_bit(0, edge % 2 != 0);
    // What is not yet reset may fail an assertion.
    instance_.eval(0);
  }
  running.set_bit(0, true);
}

void ClockedPins::settle(std::int64_t cycle) {
  if (cycles_clocked_++ == waves_from_ && !FileDrafts::are_discarded() &&
      !instance_.open_waves(waves_draft_.emplace("--out").add(waves_))) {
    waves_draft_.reset();
  }
  clock_.set_bit(0, false);
  evaluate(cycle * period_ + period_ / 2);
}

void ClockedPins::rise(std::int64_t cycle) {
  clock_.set_bit(0, true);
  evaluate((cycle + 1) * period_);
}

void ClockedPins::evaluate(Time time) {
  if (!instance_.eval(time)) throw RtlFault(RtlStop(instance_).what());
}

void ClockedPins::plan_waves(std::string path, std::int64_t from) {
  waves_ = std::move(path);
  waves_from_ = from;
}

void ClockedPins::finish() {
  if (!waves_draft_) return;
  close_waves(instance_, *waves_draft_, waves_);
  waves_draft_->publish();
  waves_draft_.reset();
}

}  // namespace inflight
