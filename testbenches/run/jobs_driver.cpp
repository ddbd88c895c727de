// Replays jobs, with the storage flows beside them.

#include <fmt/core.h>

#include <algorithm>

#include "models/base/containers.h"
#include "testbenches/run/job_setup.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/times_alone.h"
#include "testbenches/run/traffic.h"
#include "testbenches/run/workload_driver.h"
#include "traces/workload/workload_check.h"
#include "traces/workload/workload_summary.h"

namespace inflight {
namespace {

/// Takes the scenario's workload, unless that is a JobSet or a benchmark.
std::optional<Job> only_job_of(Scenario& scenario) {
  Job job(scenario);
  if (const auto* file = std::get_if<TraceFile>(&scenario.workload)) {
    job.path = file->path;
  } else if (const auto* step = std::get_if<TrainingStep>(&scenario.workload)) {
    job.model = step->model;
  } else if (auto* workload = std::get_if<Workload>(&scenario.workload)) {
    job.trace.workload = std::move(*workload);
  } else {
    return {};
  }
  return job;
}

std::vector<UnusedFeatures> load(Job& job, const RunContext& context) {
  context.enter(RunPhase::Reading);
  try {
    return load_job(job, context.scenario.seed, [&](double done) {
      context.note_progress(done);
      if (!context.scenario.limits.is_out_of_wall_time()) return;
      throw StallError(
          fmt::format("limit.wall_time was used up with {:.0f}% of the workload read", 100 * done));
    });
  } catch (const InputError& error) {
    if (job.name.empty()) throw;
    throw InputError(fmt::format("job '{}': {}", job.name, error.what()));
  }
}

class JobsDriver final : public WorkloadDriver {
 public:
  explicit JobsDriver(RunContext& context)
      : context_(context),
        scenario_(context.scenario),
        set_(jobs_of(scenario_)),
        result_(context.result.workload.emplace<JobsResult>()) {
    for (Job& job : set_.jobs) {
      for (const UnusedFeatures& unused : load(job, context)) {
        context.warn(job.settings.warnings_without({unused}));
        if (set_.jobs.size() == 1) context.warn(scenario_.settings.warnings_without({unused}));
      }
    }
    if (is_single()) scenario_.training = set_.jobs.front().training;
    const JobLayout layout = lay_out(set_, scenario_);
    context.warn(layout.warnings);
    gpus_ = layout.gpus;
  }

  std::optional<int> ranks() const override { return gpus_; }

  bool calls_nccl() const override {
    return any_of(set_.jobs, [](const Job& job) {
      const Workload& workload = job.trace.workload;
      return !workload.collectives.empty() || any_of(workload.messages, [](const Message& message) {
        return message.mode == Message::Mode::Library;
      });
    });
  }

  void before_building() override {
    if (is_single()) return;
    // Storage flows keep the shared run from skipping, and its times are compared with these.
    const bool exact = context_.is_exact() || !set_.storage.empty();
    result_.alone = times_alone(set_.jobs, exact, context_.result);
    std::vector<std::string> unfinished;
    for (std::size_t job = 0; job < set_.jobs.size(); ++job) {
      if (!result_.alone[job]) unfinished.push_back(set_.jobs[job].name);
    }
    if (unfinished.empty() || scenario_.limits.is_out_of_wall_time()) return;
    context_.warn({fmt::format(
        "job '{}' did not finish alone, so it has no slow-down{}", unfinished.front(),
        unfinished.size() > 1 ? fmt::format(" (and {} more alike)", unfinished.size() - 1) : "")});
  }

  Time measure(Simulation& simulation, Bytes /*size*/) override {
    std::deque<BackgroundTraffic> flows = start_storage(simulation);
    std::size_t running = set_.jobs.size();
    std::vector<ReplayJob> jobs;
    for (const Job& job : set_.jobs) {
      jobs.push_back({&job.trace.workload, replay_options(job, scenario_)});
      jobs.back().options.has_background = !flows.empty();
      jobs.back().options.on_unfinished = [&](const FinishedWork& work) {
        result_.finished.push_back(work);
      };
      jobs.back().options.on_done = [&] {
        if (--running > 0) return;
        for (BackgroundTraffic& each : flows) each.stop();
      };
    }
    result_.jobs = replay(simulation, jobs);

    Time end = 0;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      const ReplayResult& replayed = result_.jobs[job];
      end = std::max(end, replayed.end);
      context_.result.payload.add(replayed.score.payload);
      for (Observer* observer : context_.control.observers)
        observer->on_replay(set_.jobs[job].name, *jobs[job].workload, replayed);
    }
    for (const BackgroundTraffic& each : flows)
      context_.result.payload.add(result_.storage.emplace_back(each.result()).payload);
    return end;
  }

  void warn_of_result() override {
    std::vector<const CallRecord*> calls;
    std::vector<const CallRecord*> messages;
    for (const ReplayResult& job : result_.jobs) {
      for (const CallRecord& call : job.collectives) calls.push_back(&call);
      for (const CallRecord& message : job.messages) messages.push_back(&message);
    }
    context_.warn_of_calls(calls, messages);
    if (context_.result.statistics.total(metric::kDataPacketsSent) == 0) warn_of_idle_fabric();
    for (std::size_t job = 0; job < set_.jobs.size(); ++job)
      warn_of_unsimulated(set_.jobs[job], result_.jobs[job]);
    warn_of_short_storage();
  }

 private:
  static JobSet& jobs_of(Scenario& scenario) {
    if (std::optional<Job> job = only_job_of(scenario)) {
      scenario.workload.emplace<JobSet>().jobs.push_back(std::move(*job));
    } else {
      check_jobs(std::get<JobSet>(scenario.workload));
    }
    return std::get<JobSet>(scenario.workload);
  }

  /// Whether the scenario had one workload, and not a JobSet.
  bool is_single() const { return set_.jobs.front().name.empty(); }

  std::deque<BackgroundTraffic> start_storage(Simulation& simulation) const {
    std::deque<BackgroundTraffic> flows;
    for (const StorageFlows& each : set_.storage) {
      TrafficOptions traffic = each.traffic();
      for (FlowSpec& flow : traffic.flows) {
        flow.source = simulation.fabric().first_hca_of(flow.source);
        flow.destination = simulation.fabric().first_hca_of(flow.destination);
      }
      flows.emplace_back(simulation, traffic, 0);
    }
    return flows;
  }

  void warn_of_idle_fabric() {
    const bool has_calls = any_of(set_.jobs, [](const Job& job) {
      return !job.trace.workload.collectives.empty() || !job.trace.workload.messages.empty();
    });
    context_.warn({has_calls ? "nothing crossed the fabric, since the ranks that communicate share "
                               "a node; set node.gpus=1 to give each its own"
                             : "nothing was simulated, since none of the trace's communication "
                               "records a size; this result says nothing about the fabric"});
  }

  void warn_of_unsimulated(const Job& job, const ReplayResult& result) {
    constexpr double kNotableShare = 0.005;
    const auto kernels = unsimulated_kernels(job.trace.workload);
    if (kernels.empty()) return;
    const double share = static_cast<double>(result.mean_split().any_unsimulated) /
                         static_cast<double>(result.end - job.replay.start);
    if (share < kNotableShare) return;
    context_.warn({fmt::format(
        "for {:.1f}% of {}, a rank is in communication that was not simulated, most of all in {}; "
        "it keeps its captured time on any fabric",
        100 * share, job.name.empty() ? "the step" : fmt::format("job '{}'", job.name),
        kernels.front().first)});
  }

  void warn_of_short_storage() {
    constexpr std::int64_t kMinWrites = 10;
    const auto is_short = [](const FlowResult& flow) { return flow.writes_measured < kMinWrites; };
    std::vector<std::string> warnings;
    for (std::size_t index = 0; index < result_.storage.size(); ++index) {
      const std::vector<FlowResult>& flows = result_.storage[index].flows;
      if (none_of(flows, is_short)) continue;
      warnings.push_back(fmt::format(
          "a storage flow from nodes {} finished fewer than {} writes while the jobs ran, so its "
          "load is not what was asked; lower its message, or raise replay.repeat",
          set_.storage[index].from, kMinWrites));
    }
    context_.warn(warnings);
  }

  RunContext& context_;
  Scenario& scenario_;
  JobSet& set_;
  JobsResult& result_;
  int gpus_ = 0;
};

}  // namespace

std::unique_ptr<WorkloadDriver> jobs_driver(RunContext& context) {
  return std::make_unique<JobsDriver>(context);
}

Trace trace_of(const Scenario& scenario, const RunControl& control) {
  RunContext context(scenario, control);
  std::optional<Job> job = only_job_of(context.scenario);
  if (!job) throw InputError("only a TraceFile, a TrainingStep or a Workload has one trace");
  std::vector<UnusedFeatures> unused = load(*job, context);
  for (const Feature feature : {Feature::Placement, Feature::Hardware})
    unused.push_back({{feature}, "a trace does not record it"});
  for (const std::string& warning : scenario.settings.warnings_without(unused))
    context.warn({warning});

  auto& [summary, workload] = job->trace;
  check_workload(workload);
  summary.world_size = static_cast<int>(workload.programs.size());
  summary.ranks_per_host =
      scenario.fixes_gpus_per_node() ? scenario.gpus_per_node() : job->gpus_per_node;
  if (scenario.fixes_gpus_per_node()) summary.hosts.clear();
  if (scenario.settings.set_by_user("node.gpu")) summary.gpu = scenario.gpu.gpu;
  return std::move(job->trace);
}

}  // namespace inflight
