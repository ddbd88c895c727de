#include "testbenches/cosim/rtl_block.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"

namespace inflight {
namespace {

const RtlPin& pin_named(const std::vector<RtlPin>& pins, const std::string& name) {
  return *find_if(pins, [&](const RtlPin& pin) { return pin.name == name; });
}

}  // namespace

std::string declaration_of(bool is_input, int bits, const std::string& name) {
  return fmt::format("{} {}{}", is_input ? "input" : "output",
                     bits == 1 ? "" : fmt::format("[{}:0] ", bits - 1), name);
}

RtlStop::RtlStop(const RtlInstance& instance)
    : std::runtime_error("it stopped itself: " + split(instance.complaint(), "\n").at(0)) {}

void require_contract(const Contract& contract, const std::vector<RtlPin>& pins,
                      const std::string& owner) {
  std::vector<std::string> missing;
  for (const char* name : {"clk_i", "rst_ni", "in_valid_i", "out_ready_i"})
    missing.push_back(declaration_of(true, 1, name));
  for (const char* name : {"in_ready_o", "out_valid_o", "idle_o"})
    missing.push_back(declaration_of(false, 1, name));
  for (const Layout* layout : {&contract.statics, &contract.request, &contract.result}) {
    for (const Port& port : layout->ports) {
      missing.push_back(declaration_of(layout != &contract.result, port.bits, port.name));
    }
  }
  require_declarations(std::move(missing), pins, owner, contract.module);
}

void require_declarations(std::vector<std::string> missing, const std::vector<RtlPin>& pins,
                          const std::string& owner, const std::string& module) {
  std::vector<std::string> unknown;
  for (const RtlPin& pin : pins) {
    const std::string own = declaration_of(pin.is_input, pin.bits, pin.name);
    if (const auto found = std::find(missing.begin(), missing.end(), own); found != missing.end()) {
      missing.erase(found);
    } else if (pin.is_input) {
      unknown.push_back(own);
    }
  }
  if (missing.empty() && unknown.empty()) return;
  throw InputError(fmt::format(
      "{} breaks the port contract of {}:{}{}\nWrap it in an adapter with the ports that 'inflight "
      "verify {} --ports' lists.",
      owner, module, missing.empty() ? "" : "\n  it lacks " + join(missing),
      unknown.empty() ? "" : "\n  nothing would drive its " + join(unknown), block_of(module)));
}

RtlBlock::RtlBlock(const Contract& contract, RtlInstance& instance, const Words& statics,
                   Time period)
    : instance_(instance), period_(period), result_words_(contract.result.words) {
  const std::vector<RtlPin> pins = instance.pins();
  const auto bind = [&](const Layout& layout) {
    std::vector<Binding> bindings;
    for (const Port& port : layout.ports) {
      const RtlPin& pin = pin_named(pins, port.name);
      bindings.push_back({pin.value, pin.bytes, port.first_word});
    }
    return bindings;
  };
  const auto bit = [&](const char* name) {
    return static_cast<std::uint8_t*>(pin_named(pins, name).value);
  };
  request_ = bind(contract.request);
  result_ = bind(contract.result);
  clock_ = bit("clk_i");
  in_valid_ = bit("in_valid_i");
  in_ready_ = bit("in_ready_o");
  out_valid_ = bit("out_valid_o");
  idle_ = bit("idle_o");

  write(bind(contract.statics), statics);
  *in_valid_ = 0;
  *bit("out_ready_i") = 1;
  *bit("rst_ni") = 0;
  for (int edge = 0; edge < 2 * kResetCycles; ++edge) {
    *clock_ = edge % 2 == 0 ? 0 : 1;
    // What is not yet reset may fail an assertion.
    instance_.eval(0);
  }
  *bit("rst_ni") = 1;
  instance_.eval(0);
  for (int edge = 0; edge < 2 * kMaxStartCycles && (!idle() || *clock_ == 0); ++edge) {
    *clock_ ^= 1;
    instance_.eval(0);
  }
}

bool RtlBlock::clock(std::int64_t cycle, const Words* request) {
  *in_valid_ = request != nullptr ? 1 : 0;
  if (request != nullptr) write(request_, *request);
  *clock_ = 0;
  eval(cycle * period_ + period_ / 2);
  const bool accepted = request != nullptr && *in_ready_ != 0;
  *clock_ = 1;
  eval((cycle + 1) * period_);
  return accepted;
}

void RtlBlock::read_result(Words& result) const {
  result.assign(result_words_, 0);
  for (const Binding& port : result_) std::memcpy(&result[port.first_word], port.value, port.bytes);
}

void RtlBlock::write(const std::vector<Binding>& bindings, const Words& words) {
  for (const Binding& port : bindings) std::memcpy(port.value, &words[port.first_word], port.bytes);
}

void RtlBlock::eval(Time time) {
  if (!instance_.eval(time)) throw RtlStop(instance_);
}

}  // namespace inflight
