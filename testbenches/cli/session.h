#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "testbenches/analysis/verdict/diagnosis.h"
#include "testbenches/cli/program_scenario.h"
#include "testbenches/cli/run_totals.h"
#include "testbenches/cosim/cosimulation.h"
#include "testbenches/run/replayer.h"

namespace inflight {

class ProgressBar;
class Recorders;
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

/// A command that gives a row for each size. It keeps the rows itself.
struct SizeSeries {
  std::vector<Bytes> sizes;
  /// Adds that size's row. Nothing has used the simulation yet.
  std::function<void(Simulation&, Bytes)> measure;
  /// Packs or unpacks all rows.
  std::function<void(Archive&)> archive_rows;
  /// Of the rows so far. Its end is the sum of their runs.
  std::function<Outcome()> describe_rows;
  /// If set, adds what only a whole result has. The simulation is that of the last size.
  std::function<void(Simulation&, Outcome&)> complete;
};

void archive_fields(Archive& archive, PayloadScore& score);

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
  std::string algorithm_named(const std::string& name) const;

  /// Makes the result give packet latencies, as --counters does.
  void keep_latencies() { keeps_latencies_ = true; }

  /// `action` is called once the fabric is planned, while the process can still be copied.
  void before_building(std::function<void(const FabricPlan&)> action) {
    before_building_ = std::move(action);
  }

  /// Null unless one is wanted. A replay then needs to keep its history.
  Timeline* timeline() const { return timeline_.get(); }

  void carry_payload() { arguments_.payload = true; }

  /// Goes to standard error now, and into the result. A repeat is dropped, and those of one
  /// cause become one.
  void warn(const std::vector<std::string>& warnings);
  void warn_without(std::vector<Feature> features, const std::string& reason) {
    warn(scenario_.settings.warnings_without({{std::move(features), reason}}));
  }
  /// Of settings and algorithms that were asked for and not used.
  void warn_of_unused(const std::vector<CallRecord>& records, const std::string& algorithm);

  /// Builds the fabric, for `ranks` if the workload fixes them, runs `body` and gives out the
  /// result.
  ExitCode simulate(std::optional<int> ranks, const std::function<Outcome(Simulation&)>& body);
  /// The same, with an untouched fabric for each size, so that its row is what it gives alone. If
  /// one does not finish, the rows before it are still given out.
  ExitCode simulate(std::optional<int> ranks, const SizeSeries& series);
  /// For the fields and the text of what a run that does not end had finished.
  Outcome& finished_work() { return finished_work_; }
  /// Of the sizes before the one that runs.
  const RunTotals& earlier_totals() const { return earlier_.totals; }

 private:
  using Body = std::function<Outcome(Simulation&)>;

  /// What the finished sizes of a series leave, beside their rows.
  struct EarlierSizes {
    std::size_t count = 0;
    Time time = 0;
    RunTotals totals;
    std::vector<std::string> warnings;
    double cpu_seconds = 0;
    Bytes peak_memory = 0;
  };

  /// Throws the InputError that it would, before the others have cost any time.
  void check_last_size(Simulation& simulation) const;
  /// Runs all sizes but the last, each in a copy of this process.
  void measure_in_copies(Simulation& simulation, Recorders& recorders, ProgressBar& bar);
  std::string measure_in_this_copy(Simulation& simulation, Recorders& recorders);
  void measure_next_size(Simulation& simulation);
  void archive_sizes(Archive& archive, Recorders& recorders);
  /// Of all the work, from that of the size that runs.
  double share_of_all(double share_done) const;
  /// Says which size `message` is about, if there are several.
  std::string with_size(const std::string& message) const;

  std::unique_ptr<Simulation> build(FabricPlan plan, std::function<void(double)> on_progress);
  bool collect_evidence(const std::string& request, const FabricPlan& plan, const Body& body);
  std::string evidence_of(const SiteMismatch& mismatch, SecondRun& second_run) const;
  json::object start_result() const;
  json::object host() const;
  RunTotals totals_with(Simulation& simulation) const;
  void finish_result(json::object& result, const RunTotals& totals, Simulation& simulation) const;
  std::string footer(const RunTotals& totals, Simulation& simulation,
                     const PayloadScore& payload) const;
  void save_result(const json::object& result, std::map<std::string, std::string> files,
                   const RunTotals& totals) const;
  /// Adds the sizes or the work that are finished, if any are, and returns them for reading.
  std::string add_finished_parts(json::object& result) const;
  /// As JSON, and as what to print.
  std::pair<json::object, std::string> partial_result(const UnfinishedRun& run,
                                                      Simulation& simulation) const;
  void save_partial(const json::object& result) const;
  void give_out(const UnfinishedRun& run, Simulation& simulation) const;

  std::string command_;
  SimulationArguments arguments_;
  std::uint64_t seed_;
  ProgramScenario scenario_;
  Cosimulation cosimulation_;
  std::shared_ptr<Timeline> timeline_;
  Simulation* simulation_ = nullptr;  ///< While it runs.
  bool keeps_latencies_;
  std::string heading_;
  const SizeSeries* series_ = nullptr;
  EarlierSizes earlier_;
  Outcome finished_work_;
  std::vector<std::string> warnings_;
  std::set<std::string> warned_;  ///< As they were before any were joined.
  std::function<void()> clear_progress_;
  std::function<void(const FabricPlan&)> before_building_;
};

}  // namespace inflight
