// What a replay knows of its own limits: compute, the host, late ranks and the GPUs.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/evidence.h"

namespace inflight {
namespace {

/// A share of the ranks' time.
constexpr double kNotableWaiting = 0.15;

Time union_of(std::vector<std::pair<Time, Time>> spans) {
  std::sort(spans.begin(), spans.end());
  Time total = 0;
  Time covered = 0;
  for (const auto& [start, end] : spans) {
    total += std::max<Time>(end - std::max(start, covered), 0);
    covered = std::max(covered, end);
  }
  return total;
}

Advice against_lateness(const ReplayOptions& options) {
  if (options.gpu.stragglers != "none")
    return {"collective.stragglers makes it late", "collective.stragglers", "none"};
  if (!options.delays.empty()) return {"replay.delays makes it late", "replay.delays", "none"};
  if (options.gpu.skew > 0) return {"collective.skew makes ranks late", "collective.skew", "0ns"};
  return {"look at what runs there before those calls; no fabric can make up for it"};
}

std::optional<Finding> straggler(const ReplayResult& result, const ReplayOptions& options) {
  const double waiting = share_of(result.mean_split().waiting, result.end - options.start);
  std::map<int, Time> by_rank;
  Time total = 0;
  for (const CallRecord& call : result.collectives) {
    by_rank[call.last_rank] += call.start - call.first_ready;
    total += call.start - call.first_ready;
  }
  // Ranks also wait for messages, as in a pipeline that fills.
  const double share = std::min(waiting, share_of(total, result.end - options.start));
  if (share < kNotableWaiting) return {};
  const auto worst = max_by(by_rank, [](const auto& each) { return each.second; });
  return Finding{"straggler", fmt::format("rank {}", worst->first), share,
                 fmt::format("ranks spent {} of the time waiting for the last to reach a "
                             "collective, and for {} of that it was rank {}",
                             percent(share), percent(share_of(worst->second, total)), worst->first),
                 against_lateness(options)};
}

std::optional<Finding> local_work(const ReplayResult& result, const ReplayOptions& options) {
  const CriticalPath& path = result.critical_path;
  const Time whole = result.end - options.start;
  if (!result.with_free_communication) return {};
  const Time free = std::min(*result.with_free_communication, whole);
  const std::string rest = fmt::format(
      "with free communication it would take {}, so {} is the most that any fabric could save",
      readable_time(free / options.steps), percent(share_of(whole - free, whole)));
  if (path.compute >= path.gaps) {
    return Finding{
        "compute",
        "",
        share_of(path.compute, whole),
        fmt::format("compute is {} of the critical path", percent(share_of(path.compute, whole))),
        {"size the fabric by transfer time, or see what faster GPUs would need",
         "replay.compute_scale", fmt::format("{:g}", options.compute_scale / 2)},
        {rest}};
  }
  return Finding{
      "host",
      "",
      share_of(path.gaps, whole),
      fmt::format("host gaps and late starts are {} of the critical path",
                  percent(share_of(path.gaps, whole))),
      {"size the fabric by transfer time, or leave the host out", "replay.host_gaps", "drop"},
      {rest}};
}

std::optional<Finding> unsimulated_work(const ReplayResult& result, const ReplayOptions& options) {
  const CriticalPath& path = result.critical_path;
  if (path.unsimulated == 0 ||
      path.unsimulated < std::max({path.compute, path.gaps, path.communication - path.unsimulated}))
    return {};
  const double share = share_of(path.unsimulated, result.end - options.start);
  return Finding{"unsimulated",
                 "",
                 share,
                 fmt::format("communication that was not simulated, and keeps its captured time on "
                             "any fabric, is {} of the critical path",
                             percent(share)),
                 {"capture with these calls made through torch.distributed and outside CUDA "
                  "graphs, or give their sizes in a trace table"}};
}

void add_gpu_findings(const ReplayResult& result, const ReplayOptions& options,
                      Activity& activity) {
  GpuConfig gpu = options.gpu;
  gpu.resolve();
  const auto add = [&](const char* kind, std::initializer_list<Metric> times, const char* what,
                       Advice advice) {
    Time longest = 0;
    std::string place = "GPU 0";
    for (const auto& [name, node] : result.gpus.children()) {
      for (const Metric& time : times) {
        if (node[time] <= longest) continue;
        longest = node[time];
        place = "GPU " + name.substr(name.find_first_of("0123456789"));
      }
    }
    const double share = share_of(longest, activity.of_one_rank);
    activity.on_gpus.push_back({kind, place, share,
                                fmt::format("{}'s {} {} of the time", place, what, percent(share)),
                                std::move(advice)});
  };
  add("nvlink", {metric::kNvlinkSending, metric::kNvlinkReceiving}, "NVLink was busy",
      advise_raising("node.nvlink.rate", gpu.nvlink_rate, Unit::Rate));
  add("gpu", {metric::kCopying}, "thread blocks were loading and storing",
      advise_raising("node.channel_rate", gpu.channel_rate, Unit::Rate));
  add("proxy", {metric::kInProxy}, "proxy thread was busy",
      {"send fewer and larger messages, or use a faster CPU", "collective.proxy_time",
       format_quantity(gpu.proxy_time / 2, Unit::Duration)});
}

}  // namespace

Activity activity_of(const std::vector<ReplayResult>& results,
                     const std::vector<ReplayOptions>& options) {
  Activity activity;
  std::vector<std::pair<Time, Time>> spans;
  std::size_t last = 0;
  for (std::size_t job = 0; job < results.size(); ++job) {
    const ReplayResult& result = results[job];
    for (const std::vector<CallRecord>* calls : {&result.collectives, &result.messages}) {
      for (const CallRecord& call : *calls) spans.emplace_back(call.start, call.end);
    }
    for (const TimeSplit& rank : result.ranks)
      activity.of_one_rank =
          std::max(activity.of_one_rank, rank.exposed - rank.unsimulated + rank.overlapped);
    if (result.end > results[last].end) last = job;
  }
  activity.communicating = union_of(std::move(spans));
  for (std::size_t job = 0; job < results.size(); ++job)
    add_gpu_findings(results[job], options[job], activity);

  const std::optional<Finding> late = straggler(results[last], options[last]);
  const std::optional<Finding> local = local_work(results[last], options[last]);
  // A delay that a setting has added also counts as a host gap, but the straggler names it.
  const bool is_added = late && !late->advice.key.empty() && local && local->kind == "host";
  for (const std::optional<Finding>& finding :
       {unsimulated_work(results[last], options[last]), late, is_added ? std::nullopt : local}) {
    if (!finding) continue;
    activity.of_the_step.push_back(*finding);
    if (!options[last].name.empty())
      activity.of_the_step.back().text =
          fmt::format("in job '{}', which ended last, {}", options[last].name, finding->text);
  }
  return activity;
}

}  // namespace inflight
