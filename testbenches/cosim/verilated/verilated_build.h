#pragma once

#include <verilated.h>
#include <verilated_cov.h>
#include <verilated_fst_c.h>

#include <cstdio>
#include <list>
#include <optional>
#include <stdexcept>

#include "testbenches/cosim/verilated/rtl_build.h"
#include "testbenches/cosim/verilated/runtime.h"
#include "testbenches/cosim/verilated/wave_file.h"

// For the file that cmake/VerilateModule.cmake writes.

#define INFLIGHT_IN(port, bits) \
  { #port, bits, true, &module.port, sizeof module.port }
#define INFLIGHT_OUT(port, bits) \
  { #port, bits, false, &module.port, sizeof module.port }

namespace inflight {

template <class Module, std::vector<RtlPin> (*PinsOf)(Module&), bool HasWaves>
class VerilatedInstance final : public RtlInstance {
 public:
  explicit VerilatedInstance(VerilatedContext& context)
      : context_(context), module_(&context, "rtl") {}

  std::vector<RtlPin> pins() override { return PinsOf(module_); }

  bool eval(std::uint64_t picoseconds) override {
    Verilated::threadContextp(&context_);
    context_.time(picoseconds);
    try {
      module_.eval();
    } catch (const std::runtime_error& fatal) {
      rtl_output = {rtl_output.text + fatal.what(), true};
    }
    if (waves_ && picoseconds >= next_dump_) {
      waves_->dump(picoseconds);
      next_dump_ = picoseconds + 1;
    }
    if (rtl_output.text.empty()) return true;
    const RtlOutput output = std::exchange(rtl_output, {});
    if (output.stopped) {
      complaint_ = output.text;
    } else {
      std::fputs(output.text.c_str(), stderr);
    }
    return !output.stopped;
  }

  std::string complaint() const override { return complaint_; }

  bool open_waves([[maybe_unused]] const std::string& path) override {
    if constexpr (HasWaves) {
      std::FILE* const probe = std::fopen(path.c_str(), "w");
      if (probe == nullptr) return false;
      std::fclose(probe);
      Verilated::threadContextp(&context_);
      waves_.emplace(path, [this](VerilatedFstC* writer) { module_.trace(writer, kAllLevels); });
    }
    return HasWaves;
  }

  void close_waves() override {
    const std::error_code failure = waves_ ? waves_->close() : std::error_code();
    waves_.reset();
    if (failure) throw std::system_error(failure);
  }

 private:
  static constexpr int kAllLevels = 99;

  VerilatedContext& context_;
  Module module_;
  std::optional<WaveFile> waves_;
  std::uint64_t next_dump_ = 0;
  std::string complaint_;
};

template <class Instance>
class VerilatedGroup final : public RtlGroup {
 public:
  VerilatedGroup() {
    context_.threads(1);
    context_.traceEverOn(true);
  }

  // A module that ends looks for itself in the thread's context.
  ~VerilatedGroup() override { Verilated::threadContextp(&context_); }

  RtlInstance& add(int seed) override {
    constexpr int kRandom = 2;
    Verilated::threadContextp(&context_);
    context_.randReset(seed == 0 ? 0 : kRandom);
    context_.randSeed(seed == 0 ? 1 : seed);
    // Later Verilators add a module only at time 0. Every eval() sets its own.
    context_.time(0);
    return instances_.emplace_back(context_);
  }

  void write_coverage(const std::string& path) override {
    Verilated::threadContextp(&context_);
    context_.coveragep()->write(path.c_str());
  }

 private:
  VerilatedContext context_;
  std::list<Instance> instances_;
};

template <class Module, std::vector<RtlPin> (*PinsOf)(Module&), bool HasWaves>
std::unique_ptr<RtlGroup> open_group() {
  return std::make_unique<VerilatedGroup<VerilatedInstance<Module, PinsOf, HasWaves>>>();
}

}  // namespace inflight
