#include "testbenches/run/supervisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/settings.h"

namespace inflight {
namespace {

constexpr std::size_t kMaxLines = 12;
/// A fabric that only waits, for however long, does not get through so many events.
constexpr std::int64_t kBusyHeartbeats = 64;

std::string listed(const std::vector<std::string>& lines) {
  std::string text;
  for (std::size_t index = 0; index < std::min(lines.size(), kMaxLines); ++index) {
    text += "\n  " + lines[index];
  }
  if (lines.size() > kMaxLines) text += fmt::format("\n  and {} more", lines.size() - kMaxLines);
  return text;
}

/// By then a connection has either got a packet through or failed.
Time longest_recovery(const FabricConfig& config) {
  const TransportConfig& transport = config.hca.transport;
  const Time watchdog = config.switches.watchdog;
  return 100 * kMillisecond + (transport.retries + 2) * transport.timeout +
         (watchdog > 0 ? 2 * watchdog + config.switches.watchdog_restore : 0);
}

}  // namespace

Supervisor::Supervisor(const Simulation::Options& options, const Simulation::Driver& driver,
                       const Fabric& fabric)
    : options_(options),
      driver_(driver),
      fabric_(fabric),
      clock_(fabric.job_clock()),
      livelock_time_(options.limits.livelock == kAuto ? longest_recovery(fabric.config())
                                                      : options.limits.livelock) {
  stop_if_out_of_wall_time();
  if (const Time limit = options.limits.simulated_time; limit > 0)
    time_up_.set(std::max(limit + 1, clock_.now()));
}

void Supervisor::on_heartbeat() {
  const double share_done = driver_.progress();
  if (options_.on_progress) options_.on_progress(share_done);
  if (options_.is_interrupted && options_.is_interrupted())
    stop_if_unfinished("interrupt", "was interrupted");
  stop_if_out_of_wall_time();
  if (is_time_up_) on_time_up();
  if (livelock_time_ > 0) look_for_livelock(share_done);
}

void Supervisor::stop_if_out_of_wall_time() {
  if (options_.limits.is_out_of_wall_time()) {
    stop_if_unfinished("wall_time", fmt::format("used up its limit.wall_time of {}",
                                                readable_time(options_.limits.wall_time)));
  }
}

void Supervisor::on_time_up() {
  is_time_up_ = true;
  stop_if_unfinished("simulated_time", "reached limit.simulated_time");
}

void Supervisor::look_for_livelock(double share_done) {
  const Time now = clock_.now();
  if (share_done != mark_.share_done || driver_.awaits_timer()) mark_ = {now, share_done};
  if (++mark_.heartbeats % kBusyHeartbeats != 0) return;
  // Once the work is done, all that is left is for the background's last messages to arrive.
  const bool has_work = !driver_.unfinished().empty();
  const std::int64_t acknowledged = fabric_.acknowledged_packets(has_work);
  if (acknowledged != mark_.acknowledged) mark_ = {now, share_done, acknowledged};
  if (now - mark_.at < livelock_time_) return;
  report_stall(
      "livelock",
      fmt::format(
          "the run is in a livelock at {}: the fabric is busy, but no work has "
          "advanced since {} or earlier. If it is only slow, raise limit.livelock. Waiting:",
          readable_time(now), readable_time(mark_.at)));
}

void Supervisor::on_failure(const StallError& failure) const {
  throw UnfinishedRun(failure.what(),
                      {"failure", clock_.now(), driver_.progress(), driver_.unfinished()});
}

void Supervisor::on_idle() const {
  if (!driver_.unfinished().empty()) {
    report_stall("deadlock", fmt::format("the run stalled at {}, with nothing left that can move:",
                                         readable_time(clock_.now())));
  }
  if (const std::vector<std::string> held = fabric_.unfinished(); !held.empty())
    throw InternalError("all work finished, but the fabric is not at rest:" + listed(held));
}

void Supervisor::stop_if_unfinished(const std::string& reason, const std::string& cause) {
  RunProgress progress{reason, clock_.now(), driver_.progress(), driver_.unfinished()};
  if (progress.unfinished.empty() && !driver_.awaits_timer()) {
    // The last acknowledgements are worth waiting for, but a background may drain for minutes.
    if (++stops_deferred_ <= kBusyHeartbeats) return;
    progress.unfinished = {"the work is done, but the fabric has not come to rest"};
  }
  throw UnfinishedRun(
      fmt::format("the run {} at {} of simulated time, with {}% of its messages or steps "
                  "finished. It is partial, so it gives no time or rate for what it had begun.{}",
                  cause, readable_time(progress.reached), std::floor(100 * progress.share_done),
                  listed(progress.unfinished)),
      progress);
}

void Supervisor::report_stall(const std::string& reason, const std::string& headline) const {
  const std::vector<std::string> waiting = driver_.unfinished();
  throw UnfinishedRun(headline + listed(waiting) + listed(fabric_.unfinished()),
                      {reason, clock_.now(), driver_.progress(), waiting});
}

}  // namespace inflight
