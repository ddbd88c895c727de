#include "testbenches/cli/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "testbenches/cli/declared_files.h"
#include "testbenches/cli/progress_bar.h"
#include "testbenches/cli/recorders.h"
#include "testbenches/cli/second_run.h"
#include "testbenches/cli/table.h"
#include "testbenches/cli/terminal.h"
#include "testbenches/cli/verdict_parts.h"
#include "testbenches/cli/warning_groups.h"
#include "testbenches/run/collective_plan.h"
#include "testbenches/run/simulation.h"
#include "testbenches/system/command_files.h"
#include "testbenches/system/huge_pages.h"
#include "testbenches/system/interrupts.h"

namespace inflight {
namespace {

/// Twins are clocked from the calendar too, so it is the program's only SystemC process.
constexpr Time kQuantum = 10 * kMicrosecond;
/// More than a run takes, as a rule.
constexpr Bytes kHeapForWorkload = 128 * kMiB;
constexpr Bytes kHeapForHca = 256 * kKiB;

/// Still reachable, for leak checkers.
Simulation* volatile abandoned = nullptr;

CableEnd captured_port(const SimulationArguments& arguments, const Topology& topology) {
  if (!arguments.pcap_at) return {};
  return from_flag("--pcap-at", [&] { return find_cable(topology, *arguments.pcap_at); });
}

/// Records are worth most when the run has failed, and must not hide that failure.
void save_after_failure(const std::function<void()>& save) {
  try {
    save();
  } catch (const InputError& error) {
    print_warning(error.what());
  }
}

void keep_capture(Recorders& recorders, std::string_view suffix = "") {
  save_after_failure([&] { recorders.save_capture(suffix); });
}

}  // namespace

Session::Session(std::string command, const SimulationArguments& arguments)
    : command_(std::move(command)),
      arguments_(arguments),
      seed_(parse_seed(arguments.seed)),
      cosimulation_({arguments.selections, arguments.rtl.libraries, arguments.rtl.scoreboard,
                     arguments.record, arguments.rtl.clocks_idle_cycles}),
      keeps_latencies_(arguments.counters || arguments.latencies) {
  prefer_huge_pages(kHeapForWorkload);
  apply_settings(scenario_, arguments.settings);
  if (scenario_.limits.wall_time > 0) enforce_wall_time(scenario_.limits.wall_time);
  if (arguments.timeline) timeline_ = std::make_shared<Timeline>();
  warn_without({Feature::ReceiverNotReady}, "every command keeps its receivers ready");
  if (command_ != "run") warn_without({Feature::Jobs}, "only run has a trace or a model");
}

ReplayOptions Session::replay_options(const std::string& algorithm) const {
  ReplayOptions options;
  options.algorithm = algorithm;
  options.algorithms = scenario_.algorithms;
  options.gpu = scenario_.gpu;
  options.keeps_history = timeline_ != nullptr;
  return options;
}

std::string Session::algorithm_named(const std::string& name) const {
  return from_flag("--algo", [&] { return require_algorithm(name, scenario_.algorithms); });
}

void Session::warn(const std::vector<std::string>& warnings) {
  std::vector<std::string> unseen;
  std::copy_if(warnings.begin(), warnings.end(), std::back_inserter(unseen),
               [&](const std::string& warning) { return warned_.insert(warning).second; });
  for (const std::string& warning : one_for_each_cause(unseen)) {
    if (clear_progress_) clear_progress_();
    print_warning(warning);
    warnings_.push_back(warning);
  }
}

void Session::warn_of_unused(const std::vector<CallRecord>& records, const std::string& algorithm) {
  const auto unused_if = [&](bool is_unused, Feature feature, const std::string& reason) {
    if (is_unused) warn_without({feature}, reason);
  };
  bool widens = false;
  bool has_the_protocol = false;
  std::set<std::string> trees;
  for (const CallRecord& record : records) {
    trees.insert(record.tree);
    widens = widens || record.widens;
    has_the_protocol =
        has_the_protocol || name_of(record.tuning.protocol) == scenario_.gpu.protocol;
  }
  warn(fallback_warnings(records));
  if (const std::int64_t hcas = scenario_.fabric.shape.hcas_per_node; hcas > scenario_.gpu.gpus) {
    warn({fmt::format("a GPU uses one HCA, so {} of each node's {} carried nothing",
                      hcas - scenario_.gpu.gpus, hcas)});
  }
  if (trees.count("streaming") + trees.count("low_latency") == 0) {
    warn_without({Feature::Sharp}, "nothing was offloaded to SHARP");
  } else {
    unused_if(trees.count("streaming") == 0, Feature::StreamingTree,
              "every call took the low-latency tree");
    unused_if(trees.count("low_latency") == 0, Feature::LowLatencyTree,
              "every call took the streaming tree");
    unused_if(!widens, Feature::WideSums,
              "no offloaded call sums floats narrower than the accumulator");
  }
  unused_if(!arguments_.payload, Feature::Payload, "--payload is not given");
  unused_if(!has_the_protocol, Feature::ProtocolChoice,
            "only ring and tree have a choice of protocol");
  unused_if(algorithm != "auto", Feature::AlgorithmChoice, "--algo is " + algorithm);
}

std::unique_ptr<Simulation> Session::build(FabricPlan plan,
                                           std::function<void(double)> on_progress) {
  Simulation::Options options;
  options.seed = seed_;
  options.payload = arguments_.payload;
  options.statistics = arguments_.counters;
  options.latencies = keeps_latencies_;
  options.occupancies = arguments_.out || arguments_.timeline || arguments_.vcd;
  options.prepare = [this](Runtime& runtime) {
    cosimulation_.install(
        runtime, [this](const PacketLabel& packet) { return simulation_->describe(packet); });
  };
  options.on_progress = std::move(on_progress);
  options.quantum = kQuantum;
  options.limits = scenario_.limits;
  options.is_interrupted = was_interrupted;
  prefer_huge_pages(kHeapForWorkload + plan.topology.hcas * kHeapForHca);
  auto simulation = std::make_unique<Simulation>(std::move(plan), options);
  simulation_ = simulation.get();
  cosimulation_.require_all_can_match();
  return simulation;
}

ExitCode Session::simulate(std::optional<int> ranks,
                           const std::function<Outcome(Simulation&)>& body) {
  FabricPlan plan = scenario_.fit(ranks);
  warn(plan.warnings);
  heading_ = fmt::format("# {}: {}, seed {}\n", arguments_.settings.preset, plan.describe(), seed_);
  if (arguments_.out) prepare_output_folder(*arguments_.out);
  begin_result();
  const CableEnd captured = captured_port(arguments_, plan.topology);
  if (arguments_.record) prepare_output_folder(*arguments_.record, "--record");
  if (before_building_) before_building_(plan);
  std::optional<SecondRun> second_run;
  if (cosimulation_.is_used()) {
    second_run.emplace([&](const std::string& request) {
      return collect_evidence(request, plan, body) ? std::optional<std::string>("") : std::nullopt;
    });
  }
  ProgressBar bar("simulating");
  clear_progress_ = [&] { bar.clear(); };
  std::unique_ptr<Simulation> built =
      build(std::move(plan), [&](double done) { bar.update(share_of_all(done)); });
  Simulation& simulation = *built;
  Recorders recorders(arguments_, simulation, timeline());
  warn(recorders.start_capture(captured));

  json::object result = start_result();
  Outcome outcome;
  const auto give_out_partial = [&](const UnfinishedRun& run) {
    bar.clear();
    warn(earlier_.warnings);
    print_on_abrupt_end("");
    save_after_failure([&] { give_out(run, simulation); });
  };
  try {
    const DeferredInterrupts deferred;
    if (series_ != nullptr) measure_in_copies(simulation, recorders, bar);
    outcome = body(simulation);
  } catch (const SiteMismatch& mismatch) {
    // No time is given: the run did not end.
    bar.clear();
    const std::string message = with_size(mismatch.what() + evidence_of(mismatch, *second_run));
    cosimulation_.finish();
    const std::string rows = add_finished_parts(result);
    result["error"] = message;
    const RunTotals totals = totals_with(simulation);
    finish_result(result, totals, simulation);
    keep_capture(recorders);
    print_on_abrupt_end("");
    save_and_print({[&] { save_result(result, {}, totals); }},
                   arguments_.json ? to_text(result) : printable(rows));
    throw MismatchError(message);
  } catch (const Error& error) {
    const auto* unfinished = dynamic_cast<const UnfinishedRun*>(&error);
    const std::string message = with_size(error.what());
    if (unfinished != nullptr) {
      give_out_partial({message, unfinished->progress});
    } else if (earlier_.count > 0) {
      give_out_partial({message, {"failure", 0, 0, {}}});
    }
    if (unfinished != nullptr && unfinished->was_stopped()) {
      keep_capture(recorders, kPartialSuffix);
    } else if (error.code() != ExitCode::BadInput) {
      keep_capture(recorders);
      save_after_failure([&] { cosimulation_.finish(); });
    }
    throw Error(error.code(), message);
  } catch (const std::bad_alloc&) {
    if (earlier_.count > 0) give_out_partial({with_size("out of memory"), {"failure", 0, 0, {}}});
    throw;
  }
  // The work is done, so an interrupt waits for its result.
  const DeferredInterrupts until_given_out;
  bar.clear();
  for (std::string& warning : simulation.fabric().warnings())
    earlier_.warnings.push_back(std::move(warning));
  warn(earlier_.warnings);
  if (arguments_.latencies && simulation.runtime().packet_latency.count() == 0)
    warn({"--latencies has none to show, since no packet went straight from one HCA to another"});
  cosimulation_.finish();
  warn(cosimulation_.warnings(arguments_.payload));

  if (!outcome.activity) outcome.activity = Activity{outcome.end, outcome.end};
  warn(recorders.finish(outcome));
  const std::string verdict = add_verdict(simulation.fabric(), outcome);
  result["time_ns"] = to_nanoseconds(outcome.end);
  for (auto& field : outcome.fields) result[field.key()] = std::move(field.value());
  result["payload"] = {{"checked", outcome.payload.checked}, {"wrong", outcome.payload.wrong}};
  const RunTotals totals = totals_with(simulation);
  finish_result(result, totals, simulation);
  const std::string text =
      heading_ + outcome.text + footer(totals, simulation, outcome.payload) + verdict;
  const auto save_capture = [&] {
    if (outcome.payload.wrong > 0) return keep_capture(recorders);
    recorders.save_capture();
  };
  print_on_abrupt_end("");
  save_and_print({[&] { save_result(result, std::move(outcome.files), totals); },
                  [&] { recorders.write_files(); }, save_capture},
                 arguments_.json ? to_text(result) : printable(text));
  if (outcome.payload.wrong > 0) {
    throw MismatchError(fmt::format("the payload has {}; the first is in {}",
                                    counted(outcome.payload.wrong, "wrong element"),
                                    outcome.payload.first_wrong));
  }
  // SystemC takes quadratic time to destroy its ports, and the process is about to end.
  if (!cosimulation_.is_used()) abandoned = built.release();
  return ExitCode::Done;
}

}  // namespace inflight
