#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/gpu/gpus.h"
#include "models/nccl/algorithm.h"
#include "models/stats/statistics.h"
#include "testbenches/run/call_payload.h"
#include "testbenches/run/critical_path.h"
#include "testbenches/run/time_split.h"
#include "traces/workload/workload.h"

namespace inflight {

class Simulation;
struct FinishedWork;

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
  double compute_scale = 1;  ///< That the workload has had already; only for advice.
};

/// The algorithm of a message that no collective library carries.
constexpr std::string_view kPlainRdma = "rdma_write";

/// How one collective or message went.
struct CallRecord {
  CollectiveKind kind = CollectiveKind::SendRecv;
  std::string algorithm;
  Tuning tuning;
  /// "streaming" or "low_latency" if the switches took part, and otherwise empty.
  std::string tree;
  bool widens = false;   ///< The switches added in a type wider than the data's.
  Bytes bytes = 0;       ///< What the members must send each other in all.
  std::string fallback;  ///< Why the algorithm asked for was not used, if it was not.
  Time first_ready = kNever;
  Time start = 0;  ///< When its last rank was ready.
  int last_rank = 0;
  Time end = 0;  ///< When its last rank had finished.
  CallScore score;
};

struct ReplayResult {
  Time end = 0;
  std::vector<CallRecord> collectives;  ///< As in Workload::collectives.
  std::vector<CallRecord> messages;
  std::vector<TimeSplit> ranks;  ///< From the job's start to its end.
  CallScore score;               ///< Over all calls.
  Bytes nvlink_bytes = 0;
  std::vector<Time> step_ends;  ///< When the last rank had finished each.
  CriticalPath critical_path;
  /// What the job would take if communication took no time. Only if most of the critical path is
  /// not communication.
  std::optional<Time> with_free_communication;
  History history;  ///< If it was to be kept.
  Statistics gpus;  ///< See Gpus::report.

  TimeSplit mean_split() const;
};

void add_score(const CallScore& part, CallScore& whole);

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
