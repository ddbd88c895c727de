#pragma once

#include <map>
#include <string>
#include <vector>

#include "testbenches/run/numbers/tensors.h"
#include "testbenches/run/replay_result.h"

namespace inflight {

class Simulation;

struct ReplayOptions {
  std::string algorithm = "auto";
  Algorithms algorithms = standard_algorithms();
  GpuConfig gpu;
  std::optional<UserTensors> tensors;  ///< For a payload run, in place of seeded data.
  std::function<void()> on_done;       ///< Called when the last operation has finished.
  std::vector<int> placement;          ///< Each rank's GPU. If empty, rank r is on GPU r.
  Time start = 0;
  std::map<int, Time> delays;  ///< Of ranks' starts.
  int steps = 1;               ///< Equal parts of each program, whose ends are noted.
  std::optional<double> sharp_quota;
  /// Called before UnfinishedRun is thrown.
  std::function<void(const FinishedWork&)> on_unfinished;
  std::string name;  ///< For messages, where there are several jobs.
  bool keeps_history = false;
  bool has_background = false;  ///< Other traffic runs beside it, so that nothing can be skipped.
};

/// Runs `workload` to its end on a fresh simulation. Throws StallError for
/// a deadlock, before it simulates anything.
ReplayResult replay(Simulation& simulation, const Workload& workload, const ReplayOptions& options);

struct ReplayJob {
  const Workload* workload;
  ReplayOptions options;
};

/// The same for several jobs side by side, each on GPUs of its own.
std::vector<ReplayResult> replay(Simulation& simulation, const std::vector<ReplayJob>& jobs);

}  // namespace inflight
