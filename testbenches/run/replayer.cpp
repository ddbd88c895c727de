#include "testbenches/run/replayer.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "testbenches/run/job_runner.h"
#include "testbenches/run/skipping/skipper.h"
#include "traces/workload/workload_check.h"

namespace inflight {
namespace {

/// A smaller run takes a tenth of a second, so it may as well be exact.
constexpr double kLeastWorkToSkip = 128 * kMiB;
/// A call between nodes may use any cable between switches. Keeping track of one takes about as
/// long as simulating this much.
constexpr double kWorkToTrackAPort = 8 * kKiB;

/// Traffic that is not made of calls.
bool has_other_traffic(const ReplayJob& job) {
  return job.options.has_background || any_of(job.workload->messages, [](const Message& message) {
           return message.mode != Message::Mode::Library;
         });
}

/// As work. Many small calls on a large fabric are quicker to simulate than to skip.
double cost_of_skipping(const std::vector<CollectivePlan*>& plans, const Topology& topology) {
  const auto ports = static_cast<double>(count_if(topology.all_ports(), [&](const CableEnd& end) {
    return topology.port(end).tier != Tier::Host;
  }));
  double calls = 0;
  for (const CollectivePlan* plan : plans)
    calls += static_cast<double>(count_if(plan->calls, std::mem_fn(&PlannedCall::spans_nodes)));
  return calls * ports * kWorkToTrackAPort;
}

class Jobs final : public Simulation::Driver {
 public:
  Jobs(Simulation& simulation, const std::vector<ReplayJob>& jobs)
      : simulation_(simulation), jobs_(jobs) {
    std::vector<CollectivePlan*> plans;
    plans.reserve(jobs.size());
    for (const ReplayJob& job : jobs)
      plans.push_back(&runners_.emplace_back(simulation, *job.workload, job.options).plan());
    grant_trees(plans, simulation.fabric());
    for (JobRunner& runner : runners_)
      runner.prepare(jobs.size() > 1 || jobs.front().options.has_background);
    if (!simulation.may_skip() || any_of(jobs, has_other_traffic) ||
        work() <
            std::max(kLeastWorkToSkip, cost_of_skipping(plans, simulation.fabric().topology())))
      return;
    const Time limit = simulation.limits().simulated_time;
    skipper_.emplace(simulation.fabric(), limit > 0 ? limit : kNever, simulation.on_skipped());
    for (JobRunner& runner : runners_) runner.use(*skipper_);
  }

  double progress() const override {
    double done = 0;
    for (const JobRunner& runner : runners_) done += runner.progress() * runner.work();
    const double all = work();
    return all > 0 ? done / all : 1;
  }

  std::vector<std::string> unfinished() const override {
    return lines_of([](const JobRunner& runner) { return runner.unfinished(); });
  }

  bool awaits_timer() const override {
    return any_of(runners_, std::mem_fn(&JobRunner::awaits_timer));
  }

  std::string owner_of(const PacketLabel& packet) const override {
    return join(lines_of([&](const JobRunner& runner) { return runner.owners_of(packet); }),
                ", or ");
  }

  std::vector<ReplayResult> results() { return transformed(runners_, &JobRunner::result); }

  void hand_over_skipped_work() {
    if (!skipper_) return;
    Statistics counts;
    skipper_->add_to(counts);
    simulation_.add_skipped(counts, skipper_->skipped());
  }

  void hand_over_finished_work() {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (jobs_[job].options.on_unfinished)
        jobs_[job].options.on_unfinished(runners_[job].finished_work());
    }
  }

 private:
  double work() const {
    double all = 0;
    for (const JobRunner& runner : runners_) all += runner.work();
    return all;
  }

  template <class Ask>
  std::vector<std::string> lines_of(const Ask& ask) const {
    std::vector<std::string> lines;
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      const std::string& name = jobs_[job].options.name;
      for (const std::string& line : ask(runners_[job]))
        lines.push_back(name.empty() ? line : fmt::format("job '{}': {}", name, line));
    }
    return lines;
  }

  Simulation& simulation_;
  const std::vector<ReplayJob>& jobs_;
  std::optional<Skipper> skipper_;
  std::deque<JobRunner> runners_;
};

}  // namespace

void add_score(const CallScore& part, CallScore& whole) {
  whole.payload.add(part.payload);
  whole.checksum = 31 * whole.checksum + part.checksum;
  whole.error.add(part.error);
  whole.ring_error.add(part.ring_error);
}

std::string CallRecord::name() const {
  if (algorithm == kPlainRdma) return "RDMA messages";
  const char* const reach = spans_nodes ? "" : " within a node";
  if (kind == CollectiveKind::SendRecv && ranks <= 2) return fmt::format("messages{}", reach);
  return fmt::format("{} of {}{}", name_of(kind), counted(ranks, "rank"), reach);
}

const CallRecord* ReplayResult::call_of(const CriticalPath::Segment& segment) const {
  using Kind = Operation::Kind;
  if (segment.kind == Kind::Collective) return &collectives[segment.index];
  const bool is_message = segment.kind == Kind::Send || segment.kind == Kind::Receive;
  return is_message ? &messages[segment.index] : nullptr;
}

TimeSplit ReplayResult::mean_split() const {
  TimeSplit mean;
  for (const auto part : {&TimeSplit::compute, &TimeSplit::exposed, &TimeSplit::waiting,
                          &TimeSplit::idle, &TimeSplit::overlapped, &TimeSplit::host_gaps,
                          &TimeSplit::unsimulated, &TimeSplit::any_unsimulated}) {
    long double sum = 0;
    for (const TimeSplit& rank : ranks) sum += static_cast<long double>(rank.*part);
    mean.*part = static_cast<Time>(sum / static_cast<long double>(ranks.size()));
  }
  return mean;
}

ReplayResult replay(Simulation& simulation, const Workload& workload,
                    const ReplayOptions& options) {
  return std::move(replay(simulation, {{&workload, options}}).front());
}

std::vector<ReplayResult> replay(Simulation& simulation, const std::vector<ReplayJob>& jobs) {
  for (const ReplayJob& job : jobs) check_workload(*job.workload);
  Jobs driver(simulation, jobs);
  try {
    simulation.run(driver);
  } catch (const UnfinishedRun&) {
    driver.hand_over_skipped_work();
    driver.hand_over_finished_work();
    throw;
  }
  driver.hand_over_skipped_work();
  std::vector<ReplayResult> results = driver.results();
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const CriticalPath& path = results[job].critical_path;
    const Time local = path.compute + path.gaps;
    if (path.communication >= local) continue;
    // The path's gaps include the lateness that settings add to calls, which the graph lacks.
    results[job].with_free_communication = std::max(
        local, time_with_free_communication(*jobs[job].workload, jobs[job].options.delays));
  }
  return results;
}

}  // namespace inflight
