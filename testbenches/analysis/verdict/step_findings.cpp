// What limits a step besides its communication: compute, the host, late ranks and a pipeline's
// bubble.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/base/containers.h"
#include "testbenches/analysis/verdict/diagnosis.h"

namespace inflight {
namespace {

/// A share of the ranks' time.
constexpr double kNotableWaiting = 0.15;

Advice faster_gpus(const Adviser& adviser) {
  Advice advice = adviser.lower("replay.compute_scale");
  advice.text = "or to see what faster GPUs would do, " + advice.text;
  return advice;
}

/// Nothing if no setting makes a rank late.
std::optional<Advice> against_lateness(const ReplayOptions& options, const Adviser& adviser) {
  if (options.gpu.stragglers != "none")
    return adviser.choose("collective.stragglers makes it late", "collective.stragglers", "none");
  if (!options.delays.empty())
    return adviser.choose("replay.delays makes it late", "replay.delays", "none");
  if (options.gpu.skew > 0)
    return adviser.choose("collective.skew makes ranks late", "collective.skew", "0ns");
  return {};
}

std::optional<Finding> straggler(const ReplayResult& result, const ReplayOptions& options,
                                 const Adviser& adviser) {
  std::map<int, Time> by_rank;
  Time total = 0;
  Time waited = 0;
  for (const CallRecord& call : result.collectives) {
    // In such a call the later stages wait for the pipeline to drain.
    if (call.joins_stages) continue;
    by_rank[call.last_rank] += call.start - call.first_ready;
    total += call.start - call.first_ready;
    waited += call.waited / static_cast<Time>(result.ranks.size());
  }
  // A rank that computes meanwhile loses nothing, and one that is still in the call before is not
  // late unless a setting makes it so.
  const Time local = against_lateness(options, adviser)
                         ? kNever
                         : result.critical_path.compute + result.critical_path.gaps;
  const double share =
      share_of(std::min({result.mean_split().waiting, waited, local}), result.end - options.start);
  if (share < kNotableWaiting) return {};
  const auto worst = max_by(by_rank, [](const auto& each) { return each.second; });
  return Finding{
      "straggler", fmt::format("rank {}", worst->first), share,
      fmt::format("ranks spent {} of the time waiting for the last to reach a "
                  "collective, and for {} of that it was rank {}",
                  percent(share), percent(share_of(worst->second, total)), worst->first),
      against_lateness(options, adviser)
          .value_or(Advice{
              "look at what runs there before those calls; in the fabric, no one change helps"})};
}

/// While a pipeline fills and drains, the critical path has the compute of other stages beside all
/// that of the busiest one.
std::optional<Finding> bubble(const ReplayResult& result, const ReplayOptions& options,
                              const Adviser& adviser) {
  const CriticalPath& path = result.critical_path;
  const auto is_message = [](const CriticalPath::Segment& segment) {
    return segment.kind == Operation::Kind::Send || segment.kind == Operation::Kind::Receive;
  };
  if (none_of(path.segments, is_message)) return {};
  const Time busiest = max_by(result.ranks, std::mem_fn(&TimeSplit::compute))->compute;
  const double share = share_of(path.compute - busiest, result.end - options.start);
  if (share < kNotableWaiting) return {};
  return Finding{
      "bubble", "", share,
      fmt::format("even the busiest stage of the pipeline spent {} of the time waiting "
                  "for others to compute",
                  percent(share)),
      because("use more and smaller micro-batches, or fewer stages", faster_gpus(adviser))};
}

std::optional<Finding> local_work(const ReplayResult& result, const ReplayOptions& options,
                                  const Adviser& adviser) {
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
        because("size the fabric by transfer time", faster_gpus(adviser)),
        {rest}};
  }
  return Finding{"host",
                 "",
                 share_of(path.gaps, whole),
                 fmt::format("host gaps and late starts are {} of the critical path",
                             percent(share_of(path.gaps, whole))),
                 adviser.choose("size the fabric by transfer time, or leave the host out",
                                "replay.host_gaps", "drop"),
                 {rest}};
}

std::optional<Finding> unsimulated_work(const ReplayResult& result, const ReplayOptions& options) {
  const CriticalPath& path = result.critical_path;
  if (path.unsimulated == 0 ||
      path.unsimulated < std::max({path.compute, path.gaps, path.communication - path.unsimulated}))
    return {};
  const double share = share_of(path.unsimulated, result.end - options.start);
  return Finding{
      "unsimulated",
      "",
      share,
      fmt::format("communication that was not simulated, and keeps its captured time on "
                  "any fabric, is {} of the critical path",
                  percent(share)),
      {"capture with these calls made through torch.distributed and outside CUDA "
       "graphs, or give their sizes in a trace table; in the fabric, no one change helps"}};
}

}  // namespace

std::vector<Finding> step_findings(const ReplayResult& job, const ReplayOptions& options,
                                   const Adviser& adviser) {
  const std::optional<Finding> late = straggler(job, options, adviser);
  const std::optional<Finding> local = local_work(job, options, adviser);
  // A delay that a setting has added also counts as a host gap, but the straggler names it.
  const bool is_added =
      late && against_lateness(options, adviser) && local && local->kind == "host";
  std::vector<Finding> findings;
  for (const std::optional<Finding>& finding :
       {unsimulated_work(job, options), late, bubble(job, options, adviser),
        is_added ? std::nullopt : local}) {
    if (!finding) continue;
    findings.push_back(*finding);
    if (!options.name.empty()) {
      findings.back().text =
          fmt::format("in job '{}', which ended last, {}", options.name, finding->text);
    }
  }
  return findings;
}

}  // namespace inflight
