#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "testbenches/cli/collective_parts.h"
#include "testbenches/cli/declared_files.h"
#include "testbenches/cli/finished_parts.h"
#include "testbenches/cli/job_parts.h"
#include "testbenches/cli/second_run.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/workload_parts.h"
#include "testbenches/output/timeline.h"
#include "testbenches/run/collective_plan.h"
#include "testbenches/run/simulation.h"
#include "testbenches/system/command_files.h"

namespace inflight {
namespace {

/// Each job's time on the same fabric and nodes with nothing beside it, and without RTL.
std::vector<std::optional<Time>> times_alone(const JobSet& set, const FabricPlan& plan,
                                             Session& session) {
  std::vector<std::optional<Time>> times;
  std::vector<std::string> unfinished;
  for (const Job& job : set.jobs) {
    SecondRun alone([&](const std::string&) -> std::optional<std::string> {
      Simulation::Options options;
      options.seed = session.seed();
      options.limits = session.scenario().limits;
      Simulation simulation(plan, options);
      return std::to_string(
          replay(simulation, job.trace.workload, job.options(session.scenario())).end -
          job.replay.start);
    });
    const std::optional<std::string> answer = alone.ask(job.name);
    times.push_back(answer ? std::optional<Time>(std::stoll(*answer)) : std::nullopt);
    if (!answer) unfinished.push_back(job.name);
  }
  if (!unfinished.empty() && !session.scenario().limits.is_out_of_wall_time()) {
    session.warn({fmt::format(
        "job '{}' did not finish alone, so it has no slow-down{}", unfinished.front(),
        unfinished.size() > 1 ? fmt::format(" (and {} more alike)", unfinished.size() - 1) : "")});
  }
  return times;
}

struct SharedRun {
  std::vector<ReplayResult> jobs;
  std::vector<TrafficResult> storage;
  std::vector<ReplayOptions> options;  ///< Of the jobs.
};

SharedRun run_together(const JobSet& set, Simulation& simulation, Session& session) {
  std::deque<BackgroundTraffic> flows;
  for (const StorageFlows& each : set.storage) {
    TrafficOptions traffic = each.traffic();
    for (FlowSpec& flow : traffic.flows) {
      flow.source = simulation.fabric().first_hca_of(flow.source);
      flow.destination = simulation.fabric().first_hca_of(flow.destination);
    }
    flows.emplace_back(simulation, traffic, 0);
  }
  std::size_t running = set.jobs.size();
  std::vector<ReplayJob> jobs;
  for (const Job& job : set.jobs) {
    jobs.push_back({&job.trace.workload, job.options(session.scenario())});
    jobs.back().options.keeps_history = session.timeline() != nullptr;
    jobs.back().options.on_unfinished = [&](const FinishedWork& work) {
      add_finished_work(job, work, session.finished_work());
    };
    jobs.back().options.on_done = [&] {
      if (--running > 0) return;
      for (BackgroundTraffic& each : flows) each.stop();
    };
  }
  SharedRun run{replay(simulation, jobs), {}, {}};
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    run.options.push_back(jobs[job].options);
    if (session.timeline() != nullptr)
      session.timeline()->add_ranks(set.jobs[job].name, *jobs[job].workload, run.jobs[job]);
  }
  for (const BackgroundTraffic& each : flows) run.storage.push_back(each.result());
  return run;
}

/// All that the summary of a run looks at.
ReplayResult merged(const std::vector<ReplayResult>& results) {
  ReplayResult all;
  for (const ReplayResult& each : results) {
    all.end = std::max(all.end, each.end);
    all.nvlink_bytes += each.nvlink_bytes;
    all.collectives.insert(all.collectives.end(), each.collectives.begin(), each.collectives.end());
    add_score(each.score, all.score);
  }
  return all;
}

void add_jobs(const JobSet& set, const std::vector<JobReport>& reports,
              const std::vector<std::optional<Time>>& alone, Outcome& outcome) {
  Table table("lrrrrrrrr");
  table.add_heading(
      {"job", "ranks", "time", "alone", "slow-down", "steps", "median step", "p99", "longest"});
  json::array jobs;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    const Job& job = set.jobs[index];
    const JobReport& report = reports[index];
    json::object item{
        {"name", job.name}, {"ranks", job.gpus.size()}, {"time_ns", to_nanoseconds(report.time)}};
    std::vector<std::string> row{job.name, std::to_string(job.gpus.size()),
                                 readable_time(report.time), "", ""};
    if (const Time solo = alone[index].value_or(0); solo > 0) {
      const double slow_down = static_cast<double>(report.time) / static_cast<double>(solo);
      item["alone_ns"] = to_nanoseconds(solo);
      item["slow_down"] = slow_down;
      row[3] = readable_time(solo);
      row[4] = fmt::format("{:.3f}", slow_down);
    }
    if (job.trace.summary.has_times) {
      row.insert(row.end(),
                 {std::to_string(report.steps.size()), readable_time(report.step_percentile(0.5)),
                  readable_time(report.step_percentile(0.99)), readable_time(report.steps.back())});
    }
    table.add_row(row);
    for (const auto& field : report.fields) item[field.key()] = field.value();
    item["config"] = settings_json(job.settings);
    jobs.push_back(std::move(item));
    outcome.text += fmt::format("\n# Job '{}'\n{}", job.name, report.text);
  }
  outcome.fields["jobs"] = std::move(jobs);
  outcome.text += "\n" + table.text();
}

void add_storage(const JobSet& set, const std::vector<TrafficResult>& results, Outcome& outcome) {
  json::array storage;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const StorageFlows& flows = set.storage[index];
    const TrafficResult& result = results[index];
    outcome.payload.add(result.payload);
    storage.push_back({{"from", flows.from},
                       {"to", flows.to},
                       {"flows", result.flows.size()},
                       {"mean_goodput_Gbps", result.mean_rate()}});
    outcome.text += fmt::format(
        "# Storage from nodes {} to {}: {} of {:.2f} Gb/s on average\n", flows.from, flows.to,
        counted(static_cast<std::int64_t>(result.flows.size()), "flow"), result.mean_rate());
  }
  outcome.fields["storage"] = std::move(storage);
}

std::vector<std::string> storage_doubts(const JobSet& set,
                                        const std::vector<TrafficResult>& results) {
  constexpr std::int64_t kEnoughWrites = 10;
  std::vector<std::string> doubts;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const std::vector<FlowResult>& flows = results[index].flows;
    if (std::all_of(flows.begin(), flows.end(),
                    [](const FlowResult& flow) { return flow.writes_measured >= kEnoughWrites; }))
      continue;
    doubts.push_back(
        fmt::format("a storage flow from nodes {} finished fewer than {} writes while the jobs "
                    "ran, so its load is not "
                    "what was asked; lower its message, or raise replay.repeat",
                    set.storage[index].from, kEnoughWrites));
  }
  return doubts;
}

std::string why_the_fabric_was_idle(const JobSet& set) {
  const bool has_calls = std::any_of(set.jobs.begin(), set.jobs.end(), [](const Job& job) {
    return !job.trace.workload.collectives.empty() || !job.trace.workload.messages.empty();
  });
  return has_calls ? "nothing crossed the fabric, since the ranks that communicate share a node; "
                     "set node.gpus=1 to give each its own"
                   : "nothing was simulated, since none of the trace's communication records a "
                     "size; this result says nothing about the fabric";
}

JobSet jobs_of(const RunArguments& arguments, const Scenario& scenario) {
  if (!arguments.jobs && arguments.trace.empty() && arguments.model.empty())
    throw InputError("run needs --trace PATH, --model NAME or --jobs FILE");
  JobSet set;
  set.algorithm = from_flag(
      "--algo", [&] { return require_algorithm(arguments.algorithm, scenario.algorithms); });
  if (arguments.jobs) {
    read_jobs_file(*arguments.jobs, scenario, set);
    return set;
  }
  Job& job = set.jobs.emplace_back(scenario, set.algorithm);
  job.path = arguments.trace;
  job.model = arguments.model;
  return set;
}

}  // namespace

ExitCode run_command(const RunArguments& arguments) {
  Session session("run", arguments.simulation);
  Scenario& scenario = session.scenario();
  JobSet set = jobs_of(arguments, scenario);
  if (arguments.jobs) {
    for (const Job& job : set.jobs) {
      protect_inputs_at(job.path, fmt::format("job '{}'", job.name));
      protect_paths_in(job.settings);
    }
  }
  begin_result();
  for (Job& job : set.jobs) {
    load_job(job, session.seed(), scenario.limits);
    for (const UnusedFeatures& unused : job.unused) {
      session.warn(job.settings.warnings_without({unused}));
      if (set.jobs.size() == 1) session.warn(scenario.settings.warnings_without({unused}));
    }
  }
  if (!arguments.jobs) scenario.training = set.jobs.front().training;
  const JobLayout layout = lay_out(set, scenario, session.seed());
  session.warn(layout.warnings);

  std::vector<std::optional<Time>> alone;
  if (arguments.jobs)
    session.before_building(
        [&](const FabricPlan& plan) { alone = times_alone(set, plan, session); });
  return session.simulate(layout.gpus, [&](Simulation& simulation) {
    const SharedRun run = run_together(set, simulation, session);
    const ReplayResult all = merged(run.jobs);
    session.warn_of_unused(all.collectives, set.algorithm);
    if (simulation.fabric().statistics().total(metric::kDataPacketsSent) == 0)
      session.warn({why_the_fabric_was_idle(set)});
    Outcome outcome{all.end, all.score.payload, {}, {}};
    outcome.activity = activity_of(run.jobs, run.options);
    if (!set.storage.empty())
      outcome.activity->communicating = outcome.activity->of_one_rank = all.end;
    const bool saves = arguments.simulation.out.has_value();
    const CallListing listing{arguments.lists_calls, saves || arguments.simulation.json, saves};
    const std::vector<JobReport> reports = report_jobs(set, run.jobs, scenario, listing, outcome);
    for (const JobReport& report : reports) session.warn(report.warnings);
    if (arguments.jobs) {
      add_jobs(set, reports, alone, outcome);
      add_storage(set, run.storage, outcome);
      session.warn(storage_doubts(set, run.storage));
    } else {
      for (const auto& field : reports.front().fields) outcome.fields[field.key()] = field.value();
      outcome.text += reports.front().text;
    }
    add_replay_summary(all, simulation, outcome);
    return outcome;
  });
}

}  // namespace inflight
