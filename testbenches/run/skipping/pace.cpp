#include "testbenches/run/skipping/pace.h"

#include <cmath>

namespace inflight {
namespace {

/// How far a pass may lie off the straight line, as a share of all the time that was watched.
constexpr double kTolerance = 0.002;
/// How far the pace of most workers may differ from that of the last.
constexpr double kSpreading = 0.005;

}  // namespace

std::optional<double> steady_pace(const std::vector<Strand::Pass>& passes, std::size_t at_least) {
  if (passes.size() <= at_least) return {};
  const Strand::Pass& first = passes.front();
  const Strand::Pass& last = passes.back();
  const auto time = static_cast<double>(last.last - first.last);
  const double pace = time / static_cast<double>(last.round - first.round);
  // The first ranks run ahead until their FIFOs are full, and a late rank catches up.
  if (time <= 0 || std::abs(static_cast<double>(last.mean - first.mean) - time) > kSpreading * time)
    return {};
  double bow = 0;
  for (const Strand::Pass& pass : passes) {
    const double off = static_cast<double>(pass.last - first.last) -
                       pace * static_cast<double>(pass.round - first.round);
    if (std::abs(off) > kTolerance * time) return {};
    bow += off / static_cast<double>(passes.size());
  }
  // A pace that drifts bends the line, with all passes on one side.
  if (std::abs(bow) > kTolerance / 2 * time) return {};
  return pace;
}

}  // namespace inflight
