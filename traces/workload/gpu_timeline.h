#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "traces/workload/assumption_log.h"
#include "traces/workload/rank_trace.h"

namespace inflight {

/// A kernel, copy or fill, as captured.
struct DeviceWork {
  Time start = 0;
  Time end = 0;
  int stream = 0;
  bool communicates = false;
  std::vector<int> calls;        ///< Indices into RankTrace::calls.
  std::optional<Time> launched;  ///< When the host handed it over.
  int thread = 0;                ///< Of the launch.
  /// If it is communication that cannot be simulated, an index into RankTrace::unsimulated.
  int unsimulated = kNone;
  bool is_earlier = false;  ///< It was launched before the chosen steps.
};

/// Something that the host did. Profilers record that it waited, but not for what.
struct HostStep {
  enum class Kind : std::uint8_t {
    Issue,       ///< `work` joins its stream.
    StreamWait,  ///< Some stream is told to wait for some other.
    StreamSync,
    DeviceSync,
    EventSync,
    WorkSync,  ///< The call that launched `work` also waits for it.
    SlowCall,  ///< Perhaps blocked, as on a full launch queue.
    Polling,   ///< Perhaps a loop of queries.
    Silence,   ///< Perhaps a wait, in a capture that records none.
    HostCall,  ///< The host itself communicates, as over gloo.
    FirstChosenStep,
  };

  Kind kind = Kind::Issue;
  int thread = 0;
  int work = kNone;  ///< Index into GpuTimeline::work.
  Time start = 0;
  Time end = 0;
  Time last_miss = 0;       ///< For Polling: the start of the last query but one.
  int unsimulated = kNone;  ///< For HostCall: an index into RankTrace::unsimulated.
};

/// One rank's capture, free of any file format. Time zero is the start of its first step, launch or
/// work.
struct GpuTimeline {
  std::vector<DeviceWork> work;
  std::vector<HostStep> steps;  ///< In order, with one Issue for each piece of work.
  int streams = 0;
  int threads = 0;
  /// Without launches the host is unknown, and all steps are Issues, by start on the GPU.
  bool has_launches = false;
  /// Whether the streams' waits for each other were recorded. If not, the GPU's timing tells them.
  bool has_stream_waits = false;
  /// The end of the last step, if steps are marked. Otherwise the host stops at its last launch.
  std::optional<Time> host_end;
  /// The stream with the most compute in the chosen steps, if there is work before those.
  std::optional<int> main_stream;
};

/// Turns captured times into the rank's program, in which every wait is a dependency and only work
/// and idle time have a duration. Puts the rank's calls in program order. The rules are in
/// docs/formats-pytorch.md.
void infer_program(const GpuTimeline& timeline, RankTrace& rank, AssumptionLog& assumptions);

}  // namespace inflight
