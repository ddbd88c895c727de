#include "testbenches/run/run.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/stats/latency_histogram.h"
#include "testbenches/cosim/unreached.h"
#include "testbenches/run/mismatch_recorder.h"
#include "testbenches/run/simulation.h"
#include "testbenches/run/size_series.h"
#include "testbenches/run/usable_memory.h"
#include "testbenches/system/host.h"
#include "testbenches/system/output_files.h"

namespace inflight {
namespace {

/// RTL is clocked from the calendar too, so the calendar is the run's only SystemC process.
constexpr Time kQuantum = 10 * kMicrosecond;
/// More than a run takes, as a rule.
constexpr Bytes kHeapForWorkload = 128 * kMiB;
constexpr Bytes kHeapForHca = 256 * kKiB;

bool has_elaborated = false;
/// Keeps a simulation that is never destroyed reachable, for leak checkers.
Simulation* volatile abandoned = nullptr;

std::unique_ptr<WorkloadDriver> driver_for(RunContext& context) {
  Scenario& scenario = context.scenario;
  scenario.limits.started = std::chrono::steady_clock::now();
  scenario.use_algorithm(scenario.algorithm);
  context.warn_without({Feature::ReceiverNotReady}, "every command keeps its receivers ready");
  if (auto* sweep = std::get_if<CollectiveSweep>(&scenario.workload))
    return collective_driver(context, *sweep);
  if (auto* perftest = std::get_if<PerftestOptions>(&scenario.workload))
    return perftest_driver(context, *perftest);
  if (auto* traffic = std::get_if<TrafficOptions>(&scenario.workload))
    return traffic_driver(context, *traffic);
  return jobs_driver(context);
}

/// One run: it loads the workload, plans and builds the fabric, simulates, and gathers the result.
class Run {
 public:
  Run(Scenario scenario, const RunControl& control)
      : context_(std::move(scenario), control),
        cosimulation_(scenario_.rtl),
        driver_(driver_for(context_)),
        series_(context_, *driver_, cosimulation_) {}

  ~Run() {
    for (Observer* observer : observers_) observer->detach();
    // SystemC takes quadratic time to destroy its ports, and cannot build another fabric anyway.
    if (!cosimulation_.is_used() && simulation_) abandoned = simulation_.release();
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  Result execute() {
    plan();
    if (cosimulation_.is_used()) {
      mismatch_recorder_.emplace(cosimulation_, [this](std::size_t finished_sizes) {
        build(nullptr);
        series_.repeat(*simulation_, finished_sizes);
      });
    }
    build([this](double done) { context_.note_progress(series_.share_of_all(done)); });
    for (Observer* observer : observers_)
      context_.warn(observer->attach(simulation_->fabric(), simulation_->scheduler()));
    if (simulate()) finish();
    return std::move(result_);
  }

 private:
  void plan() {
    cosimulation_.devices().add_to(scenario_.policies.devices);
    result_.plan = scenario_.fit(driver_->ranks(), driver_->calls_nccl());
    context_.warn(result_.plan.warnings);
    context_.enter(RunPhase::Building);
    for (Observer* observer : observers_) observer->prepare(result_.plan, scenario_.recording);
    if (const auto& folder = scenario_.rtl.record_folder)
      prepare_output_folder(*folder, "--record");
    if (const auto& folder = scenario_.rtl.mismatch_folder; folder && cosimulation_.is_used())
      prepare_output_folder(*folder);
    driver_->before_building();
  }

  void build(std::function<void(double)> on_progress) {
    const Recording& recording = scenario_.recording;
    Simulation::Options options;
    options.seed = scenario_.seed;
    options.payload = scenario_.payload;
    options.exact = context_.is_exact();
    if (any_of(observers_, std::mem_fn(&Observer::wants_skipped_work))) {
      options.on_skipped = [this](const SkippedWork& work) {
        for (Observer* observer : observers_) observer->on_skipped(work);
      };
    }
    options.statistics = recording.counters;
    options.latencies = recording.counters || recording.latencies ||
                        std::holds_alternative<TrafficOptions>(scenario_.workload);
    options.occupancies = recording.occupancies;
    options.prepare = [this](Runtime& runtime) {
      cosimulation_.install(
          runtime, [this](const PacketLabel& packet) { return simulation_->describe(packet); });
    };
    options.on_progress = std::move(on_progress);
    options.quantum = kQuantum;
    options.limits = scenario_.limits;
    options.is_interrupted = context_.control.is_interrupted;
    prefer_huge_pages(kHeapForWorkload + result_.plan.topology.hcas * kHeapForHca);
    has_elaborated = true;
    simulation_ = std::make_unique<Simulation>(result_.plan, options);
    cosimulation_.require_all_can_match();
  }

  /// Returns whether all work finished. If not, the result says how the run ended.
  bool simulate() {
    context_.enter(RunPhase::Simulating);
    try {
      series_.measure_all(*simulation_);
      return true;
    } catch (const SiteMismatch& mismatch) {
      end_by(mismatch);
    } catch (const UnfinishedRun& run) {
      end_early(series_.partial_ending(run.code(), run.what(), run.progress));
    } catch (const Error& error) {
      if (series_.finished() == 0 && error.code() == ExitCode::BadInput) throw;
      end_by_failure(error.code(), error.what());
    } catch (const std::bad_alloc&) {
      if (series_.finished() == 0) throw;
      end_by_failure(ExitCode::BadInput, out_of_memory_message());
    }
    return false;
  }

  void end_by(const SiteMismatch& mismatch) {
    context_.enter(RunPhase::Stopping);
    if (const auto& on_note = context_.control.on_note)
      on_note(mismatch.site + " is wrong. Running up to there again, to record it.");
    const std::string files =
        mismatch_recorder_->record(mismatch, series_.finished(), scenario_.rtl);
    result_.ending = {Ending::Kind::RtlMismatch, ExitCode::Mismatch,
                      series_.with_size(mismatch.what() + files)};
    cosimulation_.finish();
    collect();
  }

  void end_by_failure(ExitCode code, const std::string& message) {
    end_early(series_.finished() > 0 ? series_.partial_ending(code, message, {"failure"})
                                     : Ending{Ending::Kind::Failed, code, message});
  }

  void end_early(Ending ending) {
    context_.enter(RunPhase::Stopping);
    result_.ending = std::move(ending);
    context_.warn(series_.fabric_warnings());
    // The vectors are worth most when the run has failed, but must not hide that failure.
    try {
      if (result_.ending.code != ExitCode::BadInput && !result_.ending.was_stopped())
        cosimulation_.finish();
    } catch (const InputError& error) {
      context_.warn({error.what()});
    }
    collect();
  }

  void finish() {
    context_.enter(RunPhase::Finishing);
    cosimulation_.finish();
    collect();
    driver_->warn_of_result();
    context_.warn(series_.fabric_warnings());
    if (scenario_.recording.latencies &&
        LatencyHistogram(result_.last_statistics()[kPacketLatencyNode]).count() == 0) {
      context_.warn(
          {"--latencies has none to show, since no packet went straight from one HCA to another"});
    }
    context_.warn(cosimulation_.warnings(scenario_.payload));
    const Settings& settings = scenario_.settings;
    context_.warn(settings.warnings_about(cosimulation_.devices().idle_settings(settings)));
    for (Observer* observer : observers_) context_.warn(observer->finish(result_));
    if (const PayloadScore& payload = result_.payload; payload.wrong > 0) {
      result_.ending = {Ending::Kind::Finished, ExitCode::Mismatch,
                        fmt::format("the payload has {}; the first is in {}",
                                    counted(payload.wrong, "wrong element"), payload.first_wrong)};
    } else if (scenario_.rtl.requires_compared) {
      const std::string lack = why_too_little_was_compared(scenario_.rtl.selections, result_.rtl);
      if (!lack.empty()) result_.ending = {Ending::Kind::Finished, ExitCode::Mismatch, lack};
    }
  }

  /// Copies all that the result needs out of the fabric and the RTL.
  void collect() {
    result_.plan = simulation_->fabric().plan();
    series_.collect_statistics(*simulation_);
    result_.rtl = cosimulation_.tallies();
    result_.seed_dependence = seed_dependence();
  }

  RunContext context_;
  Result& result_ = context_.result;
  Scenario& scenario_ = context_.scenario;
  const std::vector<Observer*>& observers_ = context_.control.observers;
  Cosimulation cosimulation_;
  std::unique_ptr<WorkloadDriver> driver_;
  SizeSeries series_;
  std::optional<MismatchRecorder> mismatch_recorder_;
  std::unique_ptr<Simulation> simulation_;
};

}  // namespace

Result run(Scenario scenario, const RunControl& control) {
  if (has_elaborated) {
    throw InputError(
        "this process has built a fabric already, and SystemC can elaborate only once; give each "
        "run a process of its own, as by calling fork() before run()");
  }
  prefer_huge_pages(kHeapForWorkload);
  drawn_chances = 0;
  return Run(std::move(scenario), control).execute();
}

}  // namespace inflight
