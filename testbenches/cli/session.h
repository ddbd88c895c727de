#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/cli/program_scenario.h"
#include "testbenches/cosim/cosimulation.h"
#include "testbenches/diagnosis/diagnosis.h"
#include "testbenches/replay/replayer.h"

namespace inflight {

class SecondRun;
class Simulation;
class Timeline;

/// What a simulating command found.
struct Outcome {
  Time end = 0;
  PayloadScore payload;
  json::object fields;                            ///< Its own part of the result.
  std::string text;                               ///< The same, for reading.
  std::map<std::string, std::string> files = {};  ///< For the --out folder, by name.
  std::optional<Activity> activity = {};  ///< If it did not just communicate from start to end.
};

/// What all simulating commands share: settings, RTL, warnings, progress and the result.
class Session {
 public:
  /// Checks all that can be checked without the workload, so that a slip costs no waiting.
  Session(std::string command, const SimulationArguments& arguments);

  Scenario& scenario() { return scenario_; }
  std::uint64_t seed() const { return seed_; }
  /// Ask for them once the fabric is built.
  ReplayOptions replay_options(const std::string& algorithm) const;
  /// Throws InputError for an unknown one. Returns its own spelling.
  static std::string algorithm_named(const std::string& name);

  /// Makes the result give packet latencies, as --counters does.
  void keep_latencies() { keeps_latencies_ = true; }

  /// `action` is called once the fabric is planned, while the process can still be copied.
  void before_building(std::function<void(const FabricPlan&)> action) {
    before_building_ = std::move(action);
  }

  /// Null unless one is wanted. A replay then needs to keep its history.
  Timeline* timeline() const { return timeline_.get(); }

  void carry_payload() { arguments_.payload = true; }

  /// Goes to standard error now, and into the result. A repeat is dropped.
  void warn(const std::vector<std::string>& warnings);
  /// Of settings and algorithms that were asked for and not used.
  void warn_of_unused(const std::vector<CallRecord>& records, const std::string& algorithm);

  /// Builds the fabric, for `ranks` if the workload fixes them, runs `body` and gives out the
  /// result.
  ExitCode simulate(std::optional<int> ranks, const std::function<Outcome(Simulation&)>& body);

 private:
  using Body = std::function<Outcome(Simulation&)>;

  std::unique_ptr<Simulation> build(FabricPlan plan, std::function<void(double)> on_progress);
  bool collect_evidence(const std::string& request, const FabricPlan& plan, const Body& body);
  std::string evidence_of(const SiteMismatch& mismatch, SecondRun& second_run) const;
  json::object start_result() const;
  void finish_result(json::object& result, Simulation& simulation) const;
  std::string footer(Simulation& simulation, const PayloadScore& payload) const;
  void save_result(const json::object& result, std::map<std::string, std::string> files,
                   Simulation& simulation) const;
  void give_out_partial(const UnfinishedRun& run, Simulation& simulation) const;

  std::string command_;
  SimulationArguments arguments_;
  std::uint64_t seed_;
  ProgramScenario scenario_;
  Cosimulation cosimulation_;
  std::shared_ptr<Timeline> timeline_;
  Simulation* simulation_ = nullptr;  ///< While it runs.
  bool keeps_latencies_;
  std::vector<std::string> warnings_;
  std::function<void()> clear_progress_;
  std::function<void(const FabricPlan&)> before_building_;
};

}  // namespace inflight
