#include <algorithm>
#include <numeric>
#include <tuple>

#include "models/base/containers.h"
#include "traces/formats/kineto/stages.h"

namespace inflight::kineto {
namespace {

using Step = HostStep::Kind;
using Runtime = RuntimeCall::Kind;

/// The allocator also queries events, but a few at a time.
constexpr int kMinPolls = 4;

bool has_runtime_call(const Events& events, std::initializer_list<Runtime> kinds) {
  return any_of(events.runtime_calls, [&](const RuntimeCall& call) {
    return std::find(kinds.begin(), kinds.end(), call.kind) != kinds.end();
  });
}

bool has_launches(const Events& events) {
  return any_of(events.device, [](const DeviceEvent& event) {
    return event.kind != DeviceEvent::Kind::NcclKernel && event.launch != kNone;
  });
}

/// Without cudaStreamWaitEvent nothing tells how a stream of NCCL's own meets the others.
bool has_stream_waits(const Events& events) {
  if (has_runtime_call(events, {Runtime::StreamWait})) return true;
  std::vector<bool> computes(events.streams);
  for (const DeviceEvent& event : events.device) {
    if (event.kind != DeviceEvent::Kind::NcclKernel) computes[event.stream] = true;
  }
  return all_of(events.device, [&](const DeviceEvent& event) { return computes[event.stream]; });
}

/// The stream with the most compute in the chosen steps.
int main_stream(const Events& events) {
  std::vector<Time> compute(events.streams);
  for (const DeviceEvent& event : events.device) {
    if (event.before_chosen_steps || event.kind == DeviceEvent::Kind::NcclKernel) continue;
    compute[event.stream] = std::min(compute[event.stream] + event.end - event.start, kNever);
  }
  return static_cast<int>(std::max_element(compute.begin(), compute.end()) - compute.begin());
}

bool blocks_host(const DeviceEvent& event, const RuntimeCall& launch) {
  if (event.kind == DeviceEvent::Kind::CopyToPageable) return true;
  const bool may_block =
      launch.kind == Runtime::BlockingCopy || launch.end - launch.start > kSlowCall;
  // Under CUDA_LAUNCH_BLOCKING a collective's launch lasts as long as the collective.
  const bool moves_data = event.kind == DeviceEvent::Kind::Copy ||
                          event.kind == DeviceEvent::Kind::NcclKernel ||
                          event.kind == DeviceEvent::Kind::OtherCommunication;
  return moves_data && may_block && event.end <= launch.end;
}

class TimelineBuilder {
 public:
  TimelineBuilder(const Events& events, const Communication& communication, RankTrace& rank)
      : events_(events),
        sites_(communication.sites),
        bare_kernels_(communication.bare_kernels),
        rank_(rank),
        launches_work_(events.threads) {
    timeline_.streams = events.streams;
    timeline_.threads = std::max(events.threads, 1);
    timeline_.has_launches = has_launches(events);
    timeline_.has_stream_waits = timeline_.has_launches && has_stream_waits(events);
  }

  GpuTimeline build() {
    add_work();
    add_steps();
    add_calls();
    order_issues();
    if (timeline_.has_launches) {
      add_waits();
      add_gloo_calls();
      if (!has_runtime_call(events_, {Runtime::StreamWait, Runtime::StreamSync, Runtime::DeviceSync,
                                      Runtime::EventSync}))
        add_silences();
    }
    // A call that was blocked comes before the work that it then issues.
    const auto key = [](const HostStep& step) {
      return std::tuple(step.end, step.start, step.kind != Step::SlowCall);
    };
    stable_sort_by(timeline_.steps, key);

    const Time start = start_of_replay();
    for (Call& call : rank_.calls) call.end -= start;
    for (HostStep& step : timeline_.steps) {
      for (Time* time : {&step.start, &step.end, &step.last_miss}) *time -= origin_;
    }
    for (DeviceWork& work : timeline_.work) {
      work.start -= origin_;
      work.end -= origin_;
      if (work.launched) *work.launched -= origin_;
    }
    if (timeline_.host_end) *timeline_.host_end -= origin_;
    return std::move(timeline_);
  }

 private:
  /// In the capture: when the host had reached the chosen steps, and the GPU had too.
  Time start_of_replay() const {
    if (!timeline_.main_stream) return origin_;
    Time start = timeline_.has_launches ? events_.step_span->start : origin_;
    for (const DeviceWork& work : timeline_.work) {
      if (work.is_earlier && work.stream == timeline_.main_stream)
        start = std::max(start, work.end);
    }
    return start;
  }

  void add_steps() {
    if (!events_.step_span) return;
    const Interval& span = *events_.step_span;
    const bool has_earlier_work =
        any_of(timeline_.work, [](const DeviceWork& work) { return work.is_earlier; });
    if (has_earlier_work) timeline_.main_stream = main_stream(events_);
    if (!timeline_.has_launches) return;
    origin_ = std::min(origin_, span.start);
    timeline_.host_end = span.end;
    if (has_earlier_work)
      timeline_.steps.push_back({Step::FirstChosenStep, 0, kNone, span.start, span.start});
  }

  void add_gloo_calls() {
    for (const pytorch::GlooEvent& call : events_.gloo_annotations) {
      HostStep step{Step::HostCall, 0, kNone, call.start, call.end};
      step.unsimulated = name_index(rank_.unsimulated, "gloo " + call.record.name.substr(0, 40));
      timeline_.steps.push_back(step);
    }
  }

  /// Adds a step for each long stretch in which the host made no CUDA call.
  void add_silences() {
    Time busy_until = origin_;
    const auto add_until = [&](Time end) {
      if (end - busy_until > kSlowCall)
        timeline_.steps.push_back({Step::Silence, 0, kNone, busy_until, end});
    };
    for (const RuntimeCall& call : events_.runtime_calls) {
      add_until(call.start);
      busy_until = std::max(busy_until, call.end);
    }
    if (timeline_.host_end) add_until(*timeline_.host_end);
  }

  void add_work() {
    for (const DeviceEvent& event : events_.device) {
      DeviceWork& work = timeline_.work.emplace_back();
      work.start = event.start;
      work.end = event.end;
      work.stream = event.stream;
      work.communicates = event.kind == DeviceEvent::Kind::NcclKernel;
      work.is_earlier = event.before_chosen_steps;
      if (event.kind == DeviceEvent::Kind::OtherCommunication)
        work.unsimulated = name_index(rank_.unsimulated, events_.names[event.name]);
      origin_ = std::min(origin_, event.start);
      if (event.launch == kNone) continue;
      const RuntimeCall& launch = events_.runtime_calls[event.launch];
      // An idle GPU starts a kernel about when its launch returns, so what remains of the latency
      // is small whichever of the two is late in a replay.
      work.launched = blocks_host(event, launch)
                          ? launch.start
                          : std::clamp(event.start, launch.start, launch.end);
      work.thread = launch.thread;
      launches_work_[launch.thread] = true;
      origin_ = std::min(origin_, launch.start);
    }
    for (const int index : bare_kernels_) {
      const DeviceEvent& kernel = events_.device[index];
      const char* place = is_in_graph(kernel, events_) ? " in a CUDA graph"
                          : kernel.early               ? " launched before the capture"
                                                       : " without a recorded call";
      timeline_.work[index].unsimulated =
          name_index(rank_.unsimulated, events_.names[kernel.name] + place);
    }
  }

  void add_calls() {
    std::vector<Time> stream_free(events_.streams);
    for (const CallSite& site : sites_) {
      if (site.call == kNone) continue;
      DeviceWork& work =
          site.kernel != kNone ? timeline_.work[site.kernel] : timeline_.work.emplace_back();
      if (site.kernel == kNone) {
        work.start = work.end = std::max({site.host.end, stream_free[site.stream], origin_});
        work.stream = site.stream;
        work.communicates = true;
        work.launched = site.host.end;
        work.thread = site.host.thread;
      }
      work.calls.push_back(site.call);
      stream_free[site.stream] = work.end;
    }
  }

  /// By launch, but never against the order in which a stream ran its work.
  void order_issues() {
    const std::vector<DeviceWork>& work = timeline_.work;
    std::vector<int> by_start(work.size());
    std::iota(by_start.begin(), by_start.end(), 0);
    stable_sort_by(by_start,
                   [&](int index) { return std::tie(work[index].start, work[index].end); });
    const std::size_t first = timeline_.steps.size();
    timeline_.steps.resize(first + work.size());
    std::vector<std::pair<Time, Time>> next_issue(events_.streams, {kNever, kNever});
    for (std::size_t position = work.size(); position-- > 0;) {
      const int index = by_start[position];
      std::pair issue(work[index].start, work[index].start);  // The step's end and start.
      if (timeline_.has_launches) {
        issue.first = issue.second = work[index].launched.value_or(work[index].start);
        if (index < static_cast<int>(events_.device.size())) {
          const DeviceEvent& event = events_.device[index];
          if (event.launch != kNone) issue.second = events_.runtime_calls[event.launch].start;
          if (event.early) issue.first = issue.second = origin_ - 1;
        }
      }
      issue = next_issue[work[index].stream] = std::min(issue, next_issue[work[index].stream]);
      timeline_.steps[first + position] = {Step::Issue, work[index].thread, index, issue.second,
                                           issue.first};
    }
  }

  void add_waits() {
    std::vector<int> first_work(events_.runtime_calls.size(), kNone);
    for (std::size_t index = events_.device.size(); index-- > 0;) {
      const int launch = events_.device[index].launch;
      if (launch != kNone) first_work[launch] = static_cast<int>(index);
    }
    std::vector<std::vector<int>> by_thread(events_.threads);
    for (std::size_t index = 0; index < events_.runtime_calls.size(); ++index) {
      by_thread[events_.runtime_calls[index].thread].push_back(static_cast<int>(index));
    }
    std::vector<std::vector<const CallSite*>> sites(events_.threads);
    for (const CallSite& site : sites_) {
      if (site.host.thread != kNone) sites[site.host.thread].push_back(&site);
    }
    for (int thread = 0; thread < events_.threads; ++thread) {
      // What a watchdog waits for delays no launch.
      if (!launches_work_[thread]) continue;
      const std::vector<int>& calls = by_thread[thread];
      for (std::size_t position = 0; position < calls.size(); ++position) {
        const RuntimeCall& call = events_.runtime_calls[calls[position]];
        if (call.kind == Runtime::Query) {
          position = add_polling(calls, position);
        } else if (call.kind == Runtime::StreamWait) {
          const Time next = position + 1 < calls.size()
                                ? events_.runtime_calls[calls[position + 1]].start
                                : kNever;
          if (!belongs_to_call(call, next, sites[thread])) add(Step::StreamWait, call, call.start);
        } else {
          add_blocking(call, first_work[calls[position]]);
        }
      }
    }
  }

  /// Such a wait makes NCCL's stream follow the caller's, not the other way round.
  static bool belongs_to_call(const RuntimeCall& wait, Time next_runtime_call,
                              const std::vector<const CallSite*>& sites) {
    const auto next = std::partition_point(sites.begin(), sites.end(), [&](const CallSite* site) {
      return site->host.start <= wait.start;
    });
    if (next != sites.begin() && wait.start < (*std::prev(next))->host.end) return true;
    // It comes just before the annotation.
    return next != sites.end() && !(*next)->has_operator &&
           (*next)->host.start <= std::min(next_runtime_call, wait.end + kSlowCall);
  }

  /// Returns the position of the last query in the run that starts at `first`.
  std::size_t add_polling(const std::vector<int>& calls, std::size_t first) {
    const auto at = [&](std::size_t position) -> const RuntimeCall& {
      return events_.runtime_calls[calls[position]];
    };
    std::size_t last = first;
    while (last + 1 < calls.size() && at(last + 1).kind == Runtime::Query) ++last;
    if (last - first + 1 >= kMinPolls && at(last).end - at(first).start > kSlowCall) {
      add(Step::Polling, at(first), at(last).end).last_miss = at(last - 1).start;
    }
    return last;
  }

  void add_blocking(const RuntimeCall& call, int work) {
    if (call.kind == Runtime::StreamSync) {
      add(Step::StreamSync, call, call.end);
    } else if (call.kind == Runtime::DeviceSync) {
      add(Step::DeviceSync, call, call.end);
    } else if (call.kind == Runtime::EventSync) {
      add(Step::EventSync, call, call.end);
    } else if (work != kNone && blocks_host(events_.device[work], call)) {
      add(Step::WorkSync, call, call.end).work = work;
    } else if (call.end - call.start > kSlowCall) {
      add(Step::SlowCall, call,
          work != kNone ? timeline_.work[work].launched.value_or(call.end) : call.end);
    }
  }

  HostStep& add(Step kind, const RuntimeCall& call, Time end) {
    timeline_.steps.push_back({kind, call.thread, kNone, call.start, end});
    return timeline_.steps.back();
  }

  const Events& events_;
  const std::vector<CallSite>& sites_;
  const std::vector<int>& bare_kernels_;
  RankTrace& rank_;
  GpuTimeline timeline_;
  std::vector<bool> launches_work_;  ///< By thread.
  Time origin_ = kNever;
};

}  // namespace

GpuTimeline build_timeline(const Events& events, const Communication& communication,
                           RankTrace& rank) {
  return TimelineBuilder(events, communication, rank).build();
}

}  // namespace inflight::kineto
