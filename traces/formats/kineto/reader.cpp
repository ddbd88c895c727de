#include "traces/formats/kineto/reader.h"

#include <algorithm>
#include <map>
#include <set>

#include "models/base/text.h"
#include "traces/formats/kineto/call_work.h"
#include "traces/formats/kineto/calls.h"
#include "traces/formats/kineto/events.h"
#include "traces/formats/kineto/host_program.h"
#include "traces/formats/kineto/timeline.h"
#include "traces/formats/kineto/window.h"
#include "traces/formats/pytorch/rank_reader.h"
#include "traces/formats/pytorch/untimed_program.h"
#include "traces/workload/dependencies.h"

namespace inflight::kineto {
namespace {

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
  struct CommunicatorRank {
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
      seats_[file.path()] = {*events.nccl_devices.begin(), events.visible_gpus};
    }
    pytorch::CallMaker maker(rank, given_groups_, kRecapture, assumptions_);
    maker.configure(events.groups);
    if (events.is_host_job) {
      read_host_job(events, window, given_groups_, maker, rank, assumptions_);
      return std::nullopt;
    }
    if (events.device.empty()) {
      read_calls_alone(events, maker, rank);
      return std::nullopt;
    }
    join_work_of_calls(events, maker);
    return build_timeline(events, find_calls(events, maker, rank, assumptions_), rank);
  }

  void read_calls_alone(const Events& events, pytorch::CallMaker& maker, RankTrace& rank) {
    std::vector<pytorch::HostAction> actions;
    for (ObservedCall& call : observe_calls(events).calls) {
      if (events.is_before_chosen_steps(call.site.host.start)) continue;
      actions.push_back({std::move(call.record), std::nullopt, std::nullopt});
    }
    assumptions_.note("a gloo call beside NCCL's is not replayed",
                      std::count_if(events.gloo_annotations.begin(), events.gloo_annotations.end(),
                                    [&](const auto& call) {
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
    const bool is_shared = std::any_of(ranks.begin(), ranks.end(), [&](const RankTrace& rank) {
      const auto seat = seats_.find(rank.summary.file);
      return seat != seats_.end() && seat->second.devices > 1 &&
             !taken.emplace(rank.host, seat->second.device).second;
    });
    if (!is_shared) return;
    for (RankTrace& rank : ranks) rank.host.clear();
  }

  /// Launchers fill a host before the next, so with n on each, rank r has GPU r mod n. A process
  /// that is shown only its own GPU says nothing.
  void find_ranks_per_host(std::vector<RankTrace>& ranks) {
    if (seats_.size() != ranks.size()) return;
    const auto fits = [&](int per_host) {
      return std::all_of(ranks.begin(), ranks.end(), [&](const RankTrace& rank) {
        const CommunicatorRank& seat = seats_[rank.summary.file];
        return seat.devices >= std::max(per_host, 2) && rank.summary.rank % per_host == seat.device;
      });
    };
    int per_host = seats_.begin()->second.devices;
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

  std::map<std::string, CommunicatorRank> seats_;  ///< By file.
};

}  // namespace

TraceFormat format() {
  return {"kineto", [](std::string_view head) { return trim(head).substr(0, 1) == "{"; },
          new_reader<Reader>, TraceFormat::kSteps | TraceFormat::kGroups};
}

}  // namespace inflight::kineto
