#pragma once

#include <optional>
#include <vector>

#include "traces/formats/kineto/events.h"
#include "traces/formats/pytorch/call_maker.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/gpu_timeline.h"

// The stages that lead from a profile's events to its calls and timeline, each in a file of its
// own.
namespace inflight::kineto {

/// Where a call stands among the events.
struct CallSite {
  HostSpan host;  ///< Its thread is kNone if only the kernel was captured.
  /// Whether `host` reaches back to the wait with which NCCL's stream joins the caller's.
  bool has_operator = false;
  int kernel = kNone;  ///< Index into Events::device. A batch of calls shares one.
  /// The stream of its kernel, or else of its neighbours'. kNone if the call is not replayed.
  int stream = kNone;
  int call = kNone;  ///< Index into RankTrace::calls; kNone for one before the chosen steps.
};

/// A communication call, with all that its events say.
struct ObservedCall {
  CallSite site;
  CallRecord record;
};

struct ObservedCalls {
  std::vector<ObservedCall> calls;
  std::vector<int> bare_kernels;  ///< The NCCL kernels that belong to no call.
};

/// Joins each call's operator, annotation and kernel, of which any may be missing. It leaves one
/// NcclKernel event for each call, which spans all of the call's work on the GPU.
ObservedCalls observe_calls(Events& events, const pytorch::CallMaker& maker);

constexpr std::string_view kRecapture =
    "capture again with torch.profiler.profile(record_shapes=True), or with PyTorch 2.4 or later";

struct Communication {
  std::vector<CallSite> sites;
  std::vector<int> bare_kernels;  ///< As in ObservedCalls.
};

/// Works out what each communication call does, and fills the calls, groups and totals of `rank`.
/// Throws InputError where sizes were not recorded.
Communication find_calls(Events& events, pytorch::CallMaker& maker, RankTrace& rank,
                         AssumptionLog& assumptions);

/// Puts the GPU's work and the host's waits in issue order. Makes the ends of the rank's calls
/// count from its start, and gives it the names of what is not simulated.
GpuTimeline build_timeline(const Events& events, const Communication& communication,
                           RankTrace& rank);

/// For a job that communicates over gloo alone: gives the rank its calls, and a program whose
/// compute is the host's operators. Only calls made within `window` count. Throws InputError.
void read_host_job(const Events& events, const std::optional<Range>& window,
                   const GroupTable& given, pytorch::CallMaker& maker, RankTrace& rank,
                   AssumptionLog& assumptions);

}  // namespace inflight::kineto
