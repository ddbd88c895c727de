#include <algorithm>
#include <map>
#include <set>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "traces/formats/kineto/events.h"
#include "traces/formats/kineto/stages.h"
#include "traces/formats/pytorch/rank_reader.h"
#include "traces/formats/pytorch/untimed_program.h"
#include "traces/formats/trace_format.h"
#include "traces/workload/assumption_log.h"
#include "traces/workload/gpu_timeline.h"

namespace inflight::kineto {
namespace {

/// When the host handed the work over, as far as the file says.
Time launch_time(const DeviceEvent& event, const Events& events) {
  if (event.launch != kNone) return events.runtime_calls[event.launch].start;
  return event.early ? -kNever : event.start;
}

/// Drops what the host began after `window`, and marks the work that it launched before. Without a
/// window, all steps are replayed.
void keep_steps(Events& events, const std::optional<Range>& window, AssumptionLog& assumptions) {
  if (events.steps.empty()) return;
  if (!window) {
    events.step_span = {events.steps.front().start, events.steps.back().end};
    return;
  }
  const bool has_next = events.steps.back().start > window->last;
  events.step_span = {window->first, window->last + (has_next ? 1 : 0)};
  events.has_chosen_steps = true;

  erase_if(events.device,
           [&](const DeviceEvent& event) { return launch_time(event, events) > window->last; });
  std::int64_t without_launch = 0;
  for (DeviceEvent& event : events.device) {
    event.before_chosen_steps = launch_time(event, events) < window->first;
    if (event.launch == kNone && !event.before_chosen_steps) ++without_launch;
  }
  assumptions.note("work whose launch was not captured belongs to the step in which it started",
                   without_launch);
  const auto starts_later = [&](const auto& event) { return event.start > window->last; };
  erase_if(events.runtime_calls, starts_later);
  erase_if(events.annotations, starts_later);
  erase_if(events.operators, starts_later);
  erase_if(events.host_operators,
           [&](const Interval& event) { return !window->holds(event.start); });
  // A job on gloo alone pairs these with operators, across the window's edges.
  if (!events.is_host_job) erase_if(events.gloo_annotations, starts_later);
}

void summarize(const Events& events, RankTrace& rank) {
  rank.summary.rank = events.rank;
  rank.world_size = events.world_size;
  rank.gpu = events.gpu;
  rank.host = events.host;
  Time first = kNever;
  for (const DeviceEvent& event : events.device) {
    if (event.before_chosen_steps) continue;
    if (!event.is_copy) ++rank.summary.kernels;
    first = std::min(first, event.start);
    rank.summary.span = std::max(rank.summary.span, event.end - first);
  }
  if (events.nccl_devices.size() > 1) {
    rank.obstacle = "it communicates from several GPUs; capture with one process for each GPU";
  }
}

class Reader final : public pytorch::RankReader {
 public:
  using RankReader::RankReader;

  void read(InputFile& file) override {
    RankTrace rank;
    if (const auto timeline = read_timeline(file, rank))
      infer_program(*timeline, rank, assumptions_);
    reading_.ranks.push_back(std::move(rank));
  }

  Reading finish() override {
    Reading reading = RankReader::finish();
    forget_shared_host_names(reading.ranks);
    find_ranks_per_host(reading.ranks);
    return reading;
  }

 private:
  struct RankGpu {
    std::int64_t device = 0;  ///< The rank's GPU, among those that its process sees.
    int devices = 0;
  };

  /// None without NCCL kernels. The events are freed on return, before the graph is built.
  std::optional<GpuTimeline> read_timeline(InputFile& file, RankTrace& rank) {
    Events events = read_events(file);
    rank.summary.file = file.path();
    const auto window =
        pytorch::choose_steps(events.steps, options_.steps, file.path(), rank.summary.steps);
    keep_steps(events, window, assumptions_);
    rank.follows_earlier_step = window && events.steps.front().start < window->first;
    summarize(events, rank);
    if (events.nccl_devices.size() == 1) {
      gpus_[file.path()] = {*events.nccl_devices.begin(), events.visible_gpus};
    }
    pytorch::CallMaker maker(rank, events.groups, given_groups_, kRecapture, assumptions_);
    if (events.is_host_job) {
      read_host_job(events, window, given_groups_, maker, rank, assumptions_);
      return std::nullopt;
    }
    if (events.device.empty()) {
      read_calls_alone(events, maker, rank);
      return std::nullopt;
    }
    return build_timeline(events, find_calls(events, maker, rank, assumptions_), rank);
  }

  void read_calls_alone(Events& events, pytorch::CallMaker& maker, RankTrace& rank) {
    std::vector<pytorch::HostAction> actions;
    for (ObservedCall& call : observe_calls(events, maker).calls) {
      if (events.is_before_chosen_steps(call.site.host.start)) continue;
      actions.push_back({std::move(call.record), std::nullopt, std::nullopt});
    }
    assumptions_.note("a gloo call beside NCCL's is not replayed",
                      count_if(events.gloo_annotations, [&](const auto& call) {
                        return !events.is_before_chosen_steps(call.start);
                      }));
    assumptions_.note("a file without GPU activity gives the order of its calls, and no times");
    build_untimed_program(actions, maker, rank, assumptions_);
    reading_.has_times = false;
  }

  /// Containers on different hosts often share a host name. The names are dropped if two ranks
  /// claim the same GPU under one name, unless each was shown only its own GPU.
  void forget_shared_host_names(std::vector<RankTrace>& ranks) const {
    std::set<std::pair<std::string, std::int64_t>> taken;
    const bool is_shared = any_of(ranks, [&](const RankTrace& rank) {
      const auto gpu = gpus_.find(rank.summary.file);
      return gpu != gpus_.end() && gpu->second.devices > 1 &&
             !taken.emplace(rank.host, gpu->second.device).second;
    });
    if (!is_shared) return;
    for (RankTrace& rank : ranks) rank.host.clear();
  }

  /// Launchers fill a host before the next, so with n on each, rank r has GPU r mod n. A process
  /// that is shown only its own GPU says nothing.
  void find_ranks_per_host(std::vector<RankTrace>& ranks) {
    if (gpus_.size() != ranks.size()) return;
    const auto fits = [&](int per_host) {
      return all_of(ranks, [&](const RankTrace& rank) {
        const RankGpu& gpu = gpus_[rank.summary.file];
        return gpu.devices >= std::max(per_host, 2) && rank.summary.rank % per_host == gpu.device;
      });
    };
    int per_host = gpus_.begin()->second.devices;
    while (per_host > 0 && !fits(per_host)) --per_host;
    if (per_host == 0) return;
    for (RankTrace& rank : ranks) rank.ranks_per_host = per_host;
    const int world = ranks.front().world_size;
    for (int fewer = 1; fewer < (world > 0 ? std::min(per_host, world) : per_host); ++fewer) {
      if (!fits(fewer)) continue;
      assumptions_.note(
          "the hosts have a rank on each of their GPUs, though these files fit fewer");
      return;
    }
  }

  std::map<std::string, RankGpu> gpus_;  ///< By file.
};

}  // namespace

TraceFormat format() {
  return {"kineto", [](std::string_view head) { return trim(head).substr(0, 1) == "{"; },
          new_reader<Reader>, TraceFormat::kSteps | TraceFormat::kGroups};
}

}  // namespace inflight::kineto
