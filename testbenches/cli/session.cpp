#include "testbenches/cli/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>

#include "models/base/settings_yaml.h"
#include "testbenches/cli/area_command.h"
#include "testbenches/cli/ethernet_parts.h"
#include "testbenches/cli/progress_bar.h"
#include "testbenches/cli/recorders.h"
#include "testbenches/cli/result_parts.h"
#include "testbenches/cli/second_run.h"
#include "testbenches/cli/table.h"
#include "testbenches/replay/collective_plan.h"
#include "testbenches/replay/simulation.h"
#include "testbenches/report/link_capture.h"
#include "testbenches/system/huge_pages.h"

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

/// A capture is worth most when the run has failed, and must not hide that failure.
void keep_after_failure(std::optional<LinkCapture>& capture) {
  try {
    if (capture) capture->finish();
  } catch (const InputError& error) {
    print_warning(error.what());
  }
}

}  // namespace

std::uint64_t parse_seed(const std::string& text) {
  std::uint64_t seed = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (failure != std::errc{} || end != text.data() + text.size()) {
    throw InputError(fmt::format("--seed: '{}' is not a whole number from 0 to 2^64 - 1", text));
  }
  return seed;
}

void apply_settings(Scenario& scenario, const SettingArguments& arguments) {
  from_flag("--preset", [&] { apply_preset(scenario.settings, arguments.preset); });
  for (const std::string& file : arguments.files) load_settings_file(scenario.settings, file);
  for (const std::string& assignment : arguments.assignments) scenario.settings.assign(assignment);
  for (const SettingArguments::Shorthand& each : arguments.shorthands)
    scenario.settings.set(each.key, each.value, each.flag);
}

json::object settings_json(const Settings& settings) {
  json::object values;
  for (const Settings::Entry& entry : settings.entries()) {
    std::visit([&](const auto& value) { values[entry.spec.key] = value; }, entry.value());
  }
  return values;
}

void print_warning(const std::string& warning) {
  fmt::print(stderr, "warning: {}\n", printable(warning));
}

Session::Session(std::string command, const SimulationArguments& arguments)
    : command_(std::move(command)),
      arguments_(arguments),
      seed_(parse_seed(arguments.seed)),
      cosimulation_({arguments.selections, arguments.rtl.libraries, arguments.rtl.scoreboard,
                     arguments.record, arguments.rtl.clocks_idle_cycles}),
      keeps_latencies_(arguments.counters || arguments.latencies) {
  prefer_huge_pages(kHeapForWorkload);
  apply_settings(scenario_, arguments.settings);
  if (arguments.timeline) timeline_ = std::make_shared<Timeline>();
  if (command_ != "run")
    warn(scenario_.unused({"replay.", "model.", "parallel."}, "only run has a trace or a model"));
}

ReplayOptions Session::replay_options(const std::string& algorithm) const {
  ReplayOptions options;
  options.algorithm = algorithm;
  options.gpu = scenario_.gpu;
  options.keeps_history = timeline_ != nullptr;
  return options;
}

std::string Session::algorithm_named(const std::string& name) {
  return from_flag("--algo", [&] { return require_algorithm(name, standard_algorithms()); });
}

void Session::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (std::find(warnings_.begin(), warnings_.end(), warning) != warnings_.end()) continue;
    if (clear_progress_) clear_progress_();
    print_warning(warning);
    warnings_.push_back(warning);
  }
}

void Session::warn_of_unused(const std::vector<CallRecord>& records, const std::string& algorithm) {
  const auto unused_if = [&](bool is_unused, const std::vector<std::string>& keys,
                             const std::string& reason) {
    if (is_unused) warn(scenario_.unused(keys, reason));
  };
  bool widens = false;
  bool has_the_protocol = false;
  std::set<std::string> trees;
  for (const CallRecord& record : records) {
    trees.insert(record.tree);
    widens = widens || record.widens;
    has_the_protocol =
        has_the_protocol || name_of(record.tuning.protocol) == scenario_.gpu.protocol;
    if (record.fallback.empty()) continue;
    warn({fmt::format("{} ran as {}, since {}", name_of(record.kind), record.algorithm,
                      record.fallback)});
  }
  if (const std::int64_t hcas = scenario_.fabric.shape.hcas_per_node; hcas > scenario_.gpu.gpus) {
    warn({fmt::format("a GPU uses one HCA, so {} of each node's {} carried nothing",
                      hcas - scenario_.gpu.gpus, hcas)});
  }
  if (trees.count("streaming") + trees.count("low_latency") == 0) {
    warn(scenario_.unused({"sharp."}, "nothing was offloaded to SHARP"));
  } else {
    unused_if(trees.count("streaming") == 0, {"sharp.buffer", "sharp.slots"},
              "every call took the low-latency tree");
    unused_if(trees.count("low_latency") == 0,
              {"sharp.llt.payload", "sharp.llt.operations", "sharp.llt.group_operations"},
              "every call took the streaming tree");
    unused_if(!widens, {"sharp.accumulator", "sharp.partial_sums"},
              "no offloaded call sums floats narrower than the accumulator");
  }
  unused_if(!arguments_.payload, {"sharp.flush_subnormals", "sharp.saturate_fp8"},
            "--payload is not given");
  unused_if(!has_the_protocol, {"collective.protocol"},
            "only ring and tree have a choice of protocol");
  unused_if(algorithm != "auto", {"collective.collnet"}, "--algo is " + algorithm);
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
  prefer_huge_pages(kHeapForWorkload + plan.topology.hcas * kHeapForHca);
  auto simulation = std::make_unique<Simulation>(std::move(plan), options);
  simulation_ = simulation.get();
  cosimulation_.require_all_can_match();
  return simulation;
}

/// In the second run. The request has a line each for the site, its cycles and the files' stem.
bool Session::collect_evidence(const std::string& request, const FabricPlan& plan,
                               const Body& body) {
  std::istringstream lines(request);
  std::string site;
  std::string cycles;
  std::getline(std::getline(lines, site), cycles);
  cosimulation_.collect_evidence(site, std::stoll(cycles), request.substr(lines.tellg()));
  const std::unique_ptr<Simulation> simulation = build(plan, nullptr);
  try {
    body(*simulation);
  } catch (const SiteMismatch& again) {
    return again.site == site && again.cycles_clocked == std::stoll(cycles);
  }
  return false;
}

std::string Session::evidence_of(const SiteMismatch& mismatch, SecondRun& second_run) const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::string folder = arguments_.out
                           ? *arguments_.out
                           : (fs::temp_directory_path(ignored) / "inflight-XXXXXX").string();
  if (!arguments_.out && mkdtemp(folder.data()) == nullptr) {
    return "\n  There is no temporary folder for its waves and vectors; name one with --out.";
  }
  const std::string stem =
      (fs::absolute(folder) / ("mismatch." + mismatch.site)).lexically_normal();
  fs::remove(stem + ".fst", ignored);
  fmt::print(stderr, "{} is wrong. Running up to there again, to record it.\n",
             printable(mismatch.site));
  if (!second_run.ask(fmt::format("{}\n{}\n{}", mismatch.site, mismatch.cycles_clocked, stem))) {
    return fmt::format(
        "\n  A second run could not record it: {} is full, or the RTL does not do the same twice.",
        folder);
  }
  return fmt::format(
      "\n  waves:      {}\n  vectors:    {}.vectors\n  reproduce:  {}",
      fs::exists(stem + ".fst") ? stem + ".fst" : "none, since it was built with NO_WAVES", stem,
      verify_command_line({"--replay", stem + ".vectors"}, arguments_.rtl));
}

ExitCode Session::simulate(std::optional<int> ranks,
                           const std::function<Outcome(Simulation&)>& body) {
  FabricPlan plan = scenario_.fit(ranks);
  warn(plan.warnings);
  const std::string fabric_text = plan.describe();
  if (arguments_.out) prepare_output_folder(*arguments_.out);
  const CableEnd captured = captured_port(arguments_, plan.topology);
  if (arguments_.record) prepare_output_folder(*arguments_.record, "--record");
  if (before_building_) before_building_(plan);
  std::optional<SecondRun> second_run;
  if (cosimulation_.is_used()) {
    second_run.emplace([&](const std::string& request) {
      return collect_evidence(request, plan, body) ? std::optional<std::string>("") : std::nullopt;
    });
  }
  std::optional<LinkCapture> capture;
  if (arguments_.pcap) capture.emplace(*arguments_.pcap, plan.config.link.framing());
  ProgressBar bar("simulating");
  clear_progress_ = [&] { bar.clear(); };
  std::unique_ptr<Simulation> built =
      build(std::move(plan), [&](double done) { bar.update(done); });
  Simulation& simulation = *built;
  if (capture) warn(capture->attach(simulation.fabric(), captured));

  Recorders recorders(arguments_, simulation);

  json::object result = start_result();
  Outcome outcome;
  try {
    outcome = body(simulation);
  } catch (const SiteMismatch& mismatch) {
    // No time is given: the run did not end.
    bar.clear();
    const std::string message = mismatch.what() + evidence_of(mismatch, *second_run);
    cosimulation_.finish();
    result["error"] = message;
    finish_result(result, simulation);
    keep_after_failure(capture);
    give_out(result, "", simulation);
    throw MismatchError(message);
  } catch (const Error& error) {
    bar.clear();
    if (error.code() != ExitCode::BadInput) keep_after_failure(capture);
    throw;
  }
  bar.clear();
  warn(simulation.fabric().warnings());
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
  finish_result(result, simulation);
  give_out(result,
           fmt::format("# {}: {}, seed {}\n{}{}{}", arguments_.settings.preset, fabric_text, seed_,
                       outcome.text, footer(simulation, outcome.payload), verdict),
           simulation);
  recorders.write_files(outcome, timeline());
  if (outcome.payload.wrong > 0) {
    keep_after_failure(capture);
    throw MismatchError(fmt::format("the payload has {}; the first is in {}",
                                    counted(outcome.payload.wrong, "wrong element"),
                                    outcome.payload.first_wrong));
  }
  if (capture) capture->finish();
  // SystemC takes quadratic time to destroy its ports, and the process is about to end.
  if (!cosimulation_.is_used()) abandoned = built.release();
  return ExitCode::Done;
}

json::object Session::start_result() const {
  return {{"schema", kResultSchema},
          {"command", command_},
          {"seed", seed_},
          {"config", settings_json(scenario_.settings)}};
}

void Session::finish_result(json::object& result, Simulation& simulation) const {
  const Runtime& runtime = simulation.runtime();
  if (runtime.packet_latency.count() > 0) result["latency"] = latency_json(runtime.packet_latency);

  result["totals"] = {{"data_packet_hops", simulation.fabric().data_packet_hops()},
                      {"dropped_packets", runtime.dropped_packets},
                      {"retransmitted_packets", simulation.fabric().retransmitted_packets()},
                      {"pause_frames", simulation.fabric().pause_frames()}};
  result["drops"] = drops_json(simulation.fabric());
  if (json::array queues = queues_json(simulation.fabric()); !queues.empty())
    result["queues"] = std::move(queues);
  if (arguments_.counters) result["counters"] = counters_json(simulation.fabric().counters());
  result["area"] =
      area_json(estimate_area(scenario_.fabric, simulation.fabric().topology(), scenario_.area));
  result["cosim"] = cosim_json(cosimulation_);
  result["warnings"] = json::array(warnings_.begin(), warnings_.end());
  result["host"] = host_json();
}

std::string Session::footer(Simulation& simulation, const PayloadScore& payload) const {
  const Runtime& runtime = simulation.runtime();
  std::string text;
  if (runtime.packet_latency.count() > 0) text += latency_text(runtime.packet_latency);
  text += queues_text(simulation.fabric());
  if (arguments_.counters) text += counters_text(simulation.fabric().counters());
  if (const std::int64_t again = simulation.fabric().retransmitted_packets();
      runtime.dropped_packets + again > 0) {
    text += fmt::format("# {} dropped, {} sent again\n", counted(runtime.dropped_packets, "packet"),
                        again);
    text += drops_text(simulation.fabric());
  }
  if (arguments_.payload) {
    text += fmt::format("# Payload: {} checked, {} wrong\n", counted(payload.checked, "element"),
                        payload.wrong);
  }
  return text + cosim_text(cosimulation_) +
         fmt::format("# Simulated {} in {:.2f} s of CPU time\n",
                     counted(simulation.fabric().data_packet_hops(), "data-packet hop"),
                     host_json().at("cpu_s").as_double());
}

void Session::give_out(const json::object& result, const std::string& text,
                       Simulation& simulation) const {
  // Standard output comes first, so that a full disk does not cost the result.
  fmt::print("{}", arguments_.json ? to_text(result) : printable(text));
  if (!arguments_.out) return;
  const std::filesystem::path folder = *arguments_.out;
  write_json_file(folder / "counters.json",
                  json::object{{"schema", kResultSchema},
                               {"counters", counters_json(simulation.fabric().counters())}});
  write_json_file(folder / "result.json", result);
}

}  // namespace inflight
