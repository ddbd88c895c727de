#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "testbenches/verify/pin_module.h"

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "testbenches/cosim/rtl_block.h"

namespace inflight {

std::ostream& operator<<(std::ostream& stream, const PinValue& value) {
  if (value.words.empty()) return stream << 0;
  return stream << hex_of({"", 32 * static_cast<int>(value.words.size()), 0}, value.words.data());
}

void sc_trace(sc_core::sc_trace_file*, const PinValue&, const std::string& name) {
  throw InputError(name + " has no fixed width for sc_trace; use RtlInstance::open_waves");
}

PinModule::PinModule(const sc_core::sc_module_name& name, RtlInstance& instance)
    : sc_module(name), instance_(instance) {
  sc_core::sc_spawn_options options;
  options.spawn_method();
  for (const RtlPin& pin : instance.pins()) {
    if (pin.is_input) {
      options.set_sensitivity(&inputs_.emplace_back(pin).port);
    } else {
      outputs_.emplace_back(pin);
    }
  }
  options.dont_initialize();
  sc_core::sc_spawn([this] { evaluate(); }, "evaluate", &options);
}

void PinModule::bind(std::map<std::string, sc_core::sc_signal<PinValue>>& signals) {
  for (auto& [pin, port] : inputs_) port.bind(signals.at(pin.name));
  for (auto& [pin, port] : outputs_) port.bind(signals.at(pin.name));
}

void PinModule::evaluate() {
  for (const auto& [pin, port] : inputs_) {
    value_ = port.read();
    value_.words.resize((pin.bits + 31) / 32);
    // Verilated code relies on the bits above a port being zero.
    value_.words.back() &= ~0U >> (-pin.bits & 31);
    std::memcpy(pin.value, value_.words.data(), pin.bytes);
  }
  static const sc_core::sc_time picosecond(1, sc_core::SC_PS);
  if (!instance_.eval(static_cast<std::uint64_t>(sc_core::sc_time_stamp() / picosecond)))
    has_stopped_ = true;
  for (auto& [pin, port] : outputs_) {
    value_.words.assign((pin.bits + 31) / 32, 0);
    std::memcpy(value_.words.data(), pin.value, pin.bytes);
    port.write(value_);
  }
}

PinHarness::PinHarness(RtlInstance& instance) : instance_(instance), module_("rtl", instance) {
  for (const RtlPin& pin : instance.pins()) signals_.try_emplace(pin.name, pin.name);
  module_.bind(signals_);
}

sc_core::sc_signal<PinValue>& PinHarness::signal(const std::string& port) {
  const auto found = signals_.find(port);
  if (found == signals_.end()) throw InputError("the module has no such port as " + port);
  return found->second;
}

void PinHarness::write(const Layout& layout, const Words& words) {
  for (const Port& port : layout.ports) {
    const auto first = words.begin() + port.first_word;
    signal(port.name).write({{first, first + port.words()}});
  }
}

Words PinHarness::read(const Layout& layout) {
  Words words;
  for (const Port& port : layout.ports) {
    const Words& value = signal(port.name).read().words;
    append(words, value);
  }
  return words;
}

void PinHarness::reset() {
  write("rst_ni", 0);
  for (std::uint32_t edge = 0; edge < 2 * kResetCycles; ++edge) {
    write("clk_i", edge % 2);
    sc_core::wait(kPeriodNs / 2, sc_core::SC_NS);
  }
  // What was not yet reset may have failed an assertion.
  module_.take_stop();
  write("rst_ni", 1);
}

void PinHarness::hold_clock(std::uint32_t level) {
  write("clk_i", level);
  sc_core::wait(kPeriodNs / 2, sc_core::SC_NS);
  if (module_.take_stop()) throw RtlStop(instance_);
}

}  // namespace inflight
