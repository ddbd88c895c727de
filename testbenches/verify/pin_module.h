#pragma once

#include <deque>
#include <map>
#include <systemc>
#include <utility>

#include "testbenches/cosim/contracts/wires.h"
#include "testbenches/cosim/verilated/rtl_build.h"

namespace inflight {

/// What a signal of any width carries, least significant word first. Missing words are zeros.
struct PinValue {
  Words words;

  bool operator==(const PinValue& other) const { return words == other.words; }
};

std::ostream& operator<<(std::ostream& stream, const PinValue& value);
void sc_trace(sc_core::sc_trace_file* file, const PinValue& value, const std::string& name);

/// Any Verilated module as an sc_module, with a SystemC port for each of its own. Change no input
/// in the delta cycle of a rising clock.
class PinModule final : public sc_core::sc_module {
 public:
  PinModule(const sc_core::sc_module_name& name, RtlInstance& instance);

  /// Binds each port to the signal of its name.
  void bind(std::map<std::string, sc_core::sc_signal<PinValue>>& signals);

  /// Whether the RTL has stopped itself since the last call, as a failed assertion does.
  bool take_stop() { return std::exchange(has_stopped_, false); }

 private:
  template <class SystemCPort>
  struct Pin {
    explicit Pin(const RtlPin& its_pin) : pin(its_pin), port(its_pin.name) {}

    RtlPin pin;
    SystemCPort port;
  };

  void evaluate();

  RtlInstance& instance_;
  std::deque<Pin<sc_core::sc_in<PinValue>>> inputs_;
  std::deque<Pin<sc_core::sc_out<PinValue>>> outputs_;
  PinValue value_;
  bool has_stopped_ = false;
};

/// A PinModule with a signal on every port, for a bench's thread to drive. Construct it inside the
/// bench's module.
class PinHarness {
 public:
  static constexpr double kPeriodNs = 1;

  explicit PinHarness(RtlInstance& instance);

  /// Throws InputError if there is none.
  sc_core::sc_signal<PinValue>& signal(const std::string& port);
  /// For ports of up to 32 bits.
  void write(const std::string& port, std::uint32_t value) { signal(port).write({{value}}); }
  std::uint32_t read(const std::string& port) { return signal(port).read().words.at(0); }
  void write(const Layout& layout, const Words& words);
  Words read(const Layout& layout);

  /// A cycle is: write the inputs, settle(), read the outputs, rise(). Both take half a period, and
  /// throw RtlStop.
  void settle() { hold_clock(0); }
  void rise() { hold_clock(1); }
  /// Holds rst_ni low for a few cycles.
  void reset();

 private:
  void hold_clock(std::uint32_t level);

  RtlInstance& instance_;
  PinModule module_;
  std::map<std::string, sc_core::sc_signal<PinValue>> signals_;
};

}  // namespace inflight
