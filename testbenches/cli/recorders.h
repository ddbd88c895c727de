#pragma once

#include <optional>

#include "testbenches/cli/session.h"
#include "testbenches/report/counter_waves.h"
#include "testbenches/report/timeline.h"

namespace inflight {

/// What watches a run for --out, --timeline, --vcd and --follow.
class Recorders {
 public:
  /// Before the run, so that a slip costs no waiting. Throws InputError.
  Recorders(const SimulationArguments& arguments, Simulation& simulation);

  /// Adds the packet's life and history.json to `outcome`. Returns warnings.
  std::vector<std::string> finish(Outcome& outcome);
  /// `timeline` has the ranks already, if one is wanted.
  void write_files(Timeline* timeline);

 private:
  const SimulationArguments& arguments_;
  std::optional<FabricHistory> history_;
  std::optional<CounterWaves> waves_;
  std::optional<PacketLife> life_;
};

/// Adds `bottleneck` to the fields, and returns the same for reading.
std::string add_verdict(const Fabric& fabric, Outcome& outcome);

}  // namespace inflight
