#pragma once

#include <stdexcept>

#include "models/base/units.h"
#include "testbenches/cosim/contracts/contract.h"
#include "testbenches/cosim/verilated/rtl_build.h"

namespace inflight {

/// RTL has stopped the simulation, as a failed assertion does.
struct RtlStop : std::runtime_error {
  explicit RtlStop(const RtlInstance& instance);
};

/// The clock runs during a reset, in case that is synchronous.
constexpr int kResetCycles = 4;
/// How long a block may take to become idle after a reset, for example to clear a memory.
constexpr int kMaxStartCycles = 100000;

/// Throws InputError unless `pins` are exactly the handshake and the contract's ports. `owner`
/// names their module.
void require_contract(const Contract& contract, const std::vector<RtlPin>& pins,
                      const std::string& owner);

/// "input [3:0] lane_i".
std::string declaration_of(bool is_input, int bits, const std::string& name);
/// The same check for any list of such declarations.
void require_declarations(std::vector<std::string> missing, const std::vector<RtlPin>& pins,
                          const std::string& owner, const std::string& module);

/// One instance of a block, out of reset and given time to become idle, clocked through its C++
/// ports. That is several times faster than SystemC pins. Whatever evaluates it may throw RtlStop.
class RtlBlock {
 public:
  /// The instance must meet the contract.
  RtlBlock(const Contract& contract, RtlInstance& instance, const Words& statics,
           Time period = kNanosecond);

  /// Ends cycle number `cycle` with a rising edge. During it `request` was offered, unless null,
  /// and the output was ready. Returns whether the request was accepted.
  bool clock(std::int64_t cycle, const Words* request);

  /// Whether the output shows a result in the next cycle, and that result.
  bool has_result() const { return *out_valid_ != 0; }
  void read_result(Words& result) const;
  /// While this holds and nothing is offered, cycles may be skipped.
  bool idle() const { return *idle_ != 0; }

 private:
  struct Binding {
    void* value;
    std::size_t bytes;
    int first_word;
  };

  static void write(const std::vector<Binding>& bindings, const Words& words);
  void eval(Time time);

  RtlInstance& instance_;
  Time period_;
  int result_words_;
  std::vector<Binding> request_;
  std::vector<Binding> result_;
  std::uint8_t* clock_;
  std::uint8_t* in_valid_;
  const std::uint8_t* in_ready_;
  const std::uint8_t* out_valid_;
  const std::uint8_t* idle_;
};

}  // namespace inflight
