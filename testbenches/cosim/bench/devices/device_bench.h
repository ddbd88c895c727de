#pragma once

#include "models/base/random.h"
#include "testbenches/cosim/bench/bench.h"
#include "testbenches/cosim/devices/clocked_pins.h"

namespace inflight {

/// One test of a switch or a reducer.
struct DeviceTest {
  const CatalogueEntry& entry;
  ClockedPins& pins;
  RandomStream random;
  TestOutcome outcome = {};

  /// Timing is claimed only of our own designs.
  bool is_ours() const { return entry.build->top == "ifl_" + entry.build->module; }
  int parameter(const std::string& name) const {
    return static_cast<int>(entry.parameters.at(name));
  }
};

/// `play` throws RtlFault to fail.
BenchTest device_test(std::string stimulus, std::string variant,
                      std::function<void(DeviceTest&)> play);

/// Plays one episode several times, each after another that a reset cuts short. `play` returns when
/// things happened in it, which must not depend on what went before.
void expect_reset_forgets(DeviceTest& test,
                          const std::function<std::vector<std::int64_t>(std::int64_t until)>& play);

/// Throws RtlFault unless `value` is within those bounds. `what` is a noun.
void expect_within(const std::string& what, double value, double least, double most);

}  // namespace inflight
