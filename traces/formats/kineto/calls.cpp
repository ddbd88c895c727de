#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/formats/kineto/stages.h"

namespace inflight::kineto {
namespace {

class CallFinder {
 public:
  CallFinder(Events& events, pytorch::CallMaker& maker, RankTrace& rank, AssumptionLog& assumptions)
      : events_(events),
        maker_(maker),
        rank_(rank),
        assumptions_(assumptions),
        observed_(observe_calls(events, maker)) {}

  Communication run() {
    rank_.cut_at_start = any_of(events_.device, [](const DeviceEvent& event) {
      return event.kind == DeviceEvent::Kind::NcclKernel && event.early &&
             !event.before_chosen_steps;
    });
    set_earlier_calls_aside();
    choose_streams();
    for (const ObservedCall& call : observed_.calls) add(call);
    require_some_call();
    maker_.note_unnamed_groups("NCCL stream");
    return {std::move(sites_), std::move(observed_.bare_kernels)};
  }

 private:
  void set_earlier_calls_aside() {
    std::vector<ObservedCall> chosen;
    for (ObservedCall& call : observed_.calls) {
      const CallSite& site = call.site;
      const bool is_earlier = site.kernel != kNone
                                  ? events_.device[site.kernel].before_chosen_steps
                                  : events_.is_before_chosen_steps(site.host.start);
      if (!is_earlier) {
        chosen.push_back(std::move(call));
      } else if (site.kernel != kNone) {
        sites_.push_back(site);
      }
    }
    observed_.calls = std::move(chosen);
  }

  /// A call without a kernel keeps its place, unless the capture ended before its kernel ran.
  void choose_streams() {
    int stream = kNone;
    Time last_with_kernel = -1;
    for (const ObservedCall& call : observed_.calls) {
      if (call.site.kernel == kNone) continue;
      const DeviceEvent& kernel = events_.device[call.site.kernel];
      if (stream == kNone) stream = kernel.stream;
      last_with_kernel = std::max(last_with_kernel, call.site.host.start);
    }
    for (ObservedCall& call : observed_.calls) {
      if (maker_.has_one_rank(call.record)) continue;
      if (call.site.kernel != kNone) {
        stream = events_.device[call.site.kernel].stream;
      } else if (stream == kNone) {
        rank_.refuse_replay(
            "its communication calls have no GPU kernels; capture again with "
            "ProfilerActivity.CUDA among the activities");
      } else if (call.record.elements == 0) {
        // NCCL launches nothing for an empty buffer.
      } else if (call.site.host.start > last_with_kernel) {
        assumptions_.note("a call whose kernel ran after the capture ended is left out");
        rank_.cut_at_end = true;
        continue;
      } else {
        assumptions_.note("a call without a kernel ran on the stream of the call before it");
      }
      call.site.stream = stream;
    }
  }

  void add(const ObservedCall& observed) {
    const CallRecord& record = observed.record;
    std::optional<Call> counted = maker_.count(record);
    if (!counted || observed.site.stream == kNone) return;
    Call& call = *counted;
    if (observed.site.kernel != kNone) {
      const Interval& transfer = events_.device[observed.site.kernel].transfer;
      call.measured = true;
      call.duration = transfer.end - transfer.start;
      call.end = transfer.end;
    }
    // PyTorch gives each communicator a stream of its own.
    maker_.add(record, std::move(call), observed.site.stream);
    sites_.push_back(observed.site);
    sites_.back().call = static_cast<int>(rank_.calls.size()) - 1;
  }

  /// NCCL kernels that belong to no call keep their captured time, but cannot be all there is.
  void require_some_call() const {
    if (!rank_.summary.collectives.empty()) return;
    std::int64_t in_graphs = 0;
    std::int64_t others = 0;
    for (const int index : observed_.bare_kernels) {
      const DeviceEvent& kernel = events_.device[index];
      if (kernel.early || kernel.before_chosen_steps) continue;
      ++(is_in_graph(kernel, events_) ? in_graphs : others);
    }
    if (others > 0) {
      maker_.fail(
          fmt::format("it has {}, but not their operations or sizes; {}, with CPU activity on",
                      counted(others + in_graphs, "NCCL kernel"), kRecapture));
    }
    if (in_graphs > 0) {
      maker_.fail(fmt::format(
          "all its communication is in CUDA graphs, and the profiler records no size, type or "
          "group for the {} that they ran; capture again with CUDA graphs turned off, or write the "
          "calls in a trace table",
          counted(in_graphs, "NCCL kernel")));
    }
  }

  const Events& events_;
  pytorch::CallMaker& maker_;
  RankTrace& rank_;
  AssumptionLog& assumptions_;
  ObservedCalls observed_;
  std::vector<CallSite> sites_;
};

}  // namespace

Communication find_calls(Events& events, pytorch::CallMaker& maker, RankTrace& rank,
                         AssumptionLog& assumptions) {
  return CallFinder(events, maker, rank, assumptions).run();
}

}  // namespace inflight::kineto
