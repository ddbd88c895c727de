#pragma once

#include <optional>

#include "testbenches/cli/session.h"
#include "testbenches/output/link_capture.h"
#include "testbenches/output/sampling/counter_waves.h"
#include "testbenches/output/timeline.h"

namespace inflight {

/// What watches a run for --out, --pcap, --timeline, --vcd and --follow. Several sizes are recorded
/// one after the other, although each starts at time zero in a copy of the process.
class Recorders {
 public:
  /// Before the run, so that a slip costs no waiting. `timeline` is null unless one is wanted, and
  /// the command adds the ranks to it. Throws InputError.
  Recorders(const SimulationArguments& arguments, Simulation& simulation, Timeline* timeline);

  /// Starts --pcap at that port, before any traffic. Returns warnings.
  std::vector<std::string> start_capture(const CableEnd& port);

  /// These two are for the copy that runs a size, whether or not that finishes.
  void begin_size();
  void end_size();
  /// Packs or unpacks what the sizes so far have recorded.
  void archive_sizes(Archive& archive);
  /// For a size that is run again, whose packets a copy has already written.
  void stop_capture();

  /// Adds the packet's life and history.json to `outcome`. Returns warnings.
  std::vector<std::string> finish(Outcome& outcome);
  /// This and the next throw InputError.
  void write_files();
  /// `suffix` is added to its name.
  void save_capture(std::string_view suffix = "");

 private:
  /// Adds what this fabric has shown to the timeline, and keeps the packet if it was seen.
  void end_watching(std::optional<Time> end_before_next);

  const SimulationArguments& arguments_;
  Simulation& simulation_;
  Timeline* timeline_;
  std::optional<LinkCapture> capture_;
  std::optional<FabricHistory> history_;
  std::optional<CounterWaves> waves_;
  std::optional<PacketLife> life_;
  std::string followed_;  ///< Empty until the packet has been seen.
  std::vector<PacketLife::Stage> stages_;
  Time origin_ = 0;  ///< Where the size that runs starts in the recordings.
};

}  // namespace inflight
