#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/explore/experiment.h"
#include "testbenches/cli/point_parts.h"
#include "testbenches/cli/program_scenario.h"
#include "testbenches/cli/progress_bar.h"
#include "testbenches/system/interrupts.h"

namespace inflight::explore {

/// What sweep and size share: their workloads, the runs behind them, warnings and the result.
class Exploration {
 public:
  /// Checks the commands. Throws InputError.
  Exploration(std::string command, ExploreArguments arguments);

  const std::vector<Strings>& workloads() const { return workloads_; }
  /// As that workload's command has them.
  const Settings& settings(std::size_t workload) const { return scenarios_[workload]->settings; }

  /// Refuses a key that a command would override, or that is there twice, and an input of `trials`
  /// that would be overwritten. Then opens the store, which `question` names if there is no --out.
  Experiment& begin(const Strings& keys, const Strings& question, const std::vector<Trial>& trials);

  /// To standard error.
  void say(const std::string& line);
  void warn(const std::string& warning);
  /// Passes on the warnings of their runs, each once.
  void warn_as(const std::vector<const Point*>& points);

  /// Settings that were added to the commands, to keep their GPUs the same.
  void hold(Assignment held) { held_ = std::move(held); }
  /// Standard output then has the points' CSV, and standard error the notes on them.
  void print_csv() { prints_csv_ = true; }

  /// Adds what the seeds decided and what else differs between the points. Then prints the result,
  /// and writes the --out folder.
  void finish(const PointSet& set, Output output);
  /// The same for the points that were finished when `cause` ended the work.
  void finish_partly(const PointSet& set, Output output, const Error& cause);

 private:
  void add_workload(Strings words);
  void warn_of_single_draws(const PointSet& set);
  void give_out(const PointSet& set, Output output, const char* json_file, const char* csv_file);

  std::string command_;
  ExploreArguments arguments_;
  Metric metric_;
  std::vector<Strings> workloads_;
  std::vector<std::unique_ptr<ProgramScenario>> scenarios_;
  std::optional<ProgressBar> bar_;
  std::optional<StoreFolder> folder_;
  std::unique_ptr<Experiment> experiment_;
  /// So that the finished points are given out, whenever an interrupt comes.
  std::optional<DeferredInterrupts> deferred_;
  Assignment held_;
  bool prints_csv_ = false;
  Strings warnings_;
};

/// Throws InputError for --out, --pcap and the like.
void refuse_files_of_one_run(const SimulationArguments& arguments);

/// Of the chip that a command describes. None if the model refuses its settings.
std::optional<double> area_of(const Strings& command);

}  // namespace inflight::explore
