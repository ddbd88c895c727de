#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "testbenches/cosim/bench/devices/device_bench.h"

#include <fmt/core.h>

#include <systemc>

namespace inflight {
namespace {

/// It clocks the pins itself, so it needs only one turn from the kernel.
class DeviceBench final : public sc_core::sc_module, public Bench {
 public:
  DeviceBench(const sc_core::sc_module_name& name, const BenchSetup& setup,
              const std::string& stream, const std::function<void(DeviceTest&)>& play)
      : sc_module(name),
        pins_(setup.entry, setup.instance, kNanosecond, setup.tally.cover),
        test_{setup.entry, pins_, RandomStream(setup.seed, stream)} {
    sc_core::sc_spawn([this, play] {
      sc_core::wait(1, sc_core::SC_NS);
      try {
        play(test_);
      } catch (const std::exception& error) {
        test_.outcome.failure = fmt::format("at cycle {}: {}", test_.outcome.cycles, error.what());
      }
    });
  }

  TestOutcome outcome() override { return test_.outcome; }

 private:
  ClockedPins pins_;
  DeviceTest test_;
};

}  // namespace

BenchTest device_test(std::string stimulus, std::string variant,
                      std::function<void(DeviceTest&)> play) {
  const std::string stream = stimulus + variant;
  return {std::move(stimulus), std::move(variant),
          [stream, play = std::move(play)](const BenchSetup& setup) {
            return std::make_unique<DeviceBench>(setup.name.c_str(), setup, stream, play);
          }};
}

void expect_reset_forgets(
    DeviceTest& test, const std::function<std::vector<std::int64_t>(std::int64_t until)>& play) {
  constexpr int kResets = 6;
  const RandomStream same(test.random.next());
  RandomStream other = test.random;
  std::vector<std::int64_t> first;
  for (int reset = 0; reset < kResets; ++reset) {
    test.random = RandomStream(other.next());
    play(50 + other.below(400));
    test.random = same;
    const std::vector<std::int64_t> times = play(kNever);
    if (reset == 0) first = times;
    if (times != first) throw RtlFault("its timing depends on what it did before its reset");
  }
}

void expect_within(const std::string& what, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw RtlFault(least == most
                     ? fmt::format("{} is {:.5g}, and should be {:.5g}", what, value, most)
                     : fmt::format("{} is {:.5g}, and should be from {:.5g} to {:.5g}", what, value,
                                   least, most));
}

}  // namespace inflight
