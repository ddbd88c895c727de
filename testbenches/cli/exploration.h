#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/cli/program_scenario.h"
#include "testbenches/cli/progress_bar.h"
#include "testbenches/explore/experiment.h"

namespace inflight::explore {

/// What sweep and size share: their workloads, the runs behind them, warnings and the result.
class Exploration {
 public:
  /// Checks the commands. Throws InputError.
  Exploration(std::string command, ExploreArguments arguments);

  const std::vector<Strings>& workloads() const { return workloads_; }
  /// As that workload's command has them.
  const Settings& settings(std::size_t workload) const { return scenarios_[workload]->settings; }

  /// Refuses a key that a command would override, or that is there twice. Then opens the store,
  /// which `question` names if there is no --out.
  Experiment& begin(const Strings& keys, const Strings& question);

  /// To standard error.
  void say(const std::string& line);
  void warn(const std::string& warning);
  /// Runs that point with a second seed, unless it has had one, and warns if that changes it.
  void warn_if_random(const Point& point);
  /// Passes on the warnings of their runs, each once.
  void warn_as(const std::vector<const Point*>& points);

  /// Adds `fields` to the result, prints it or `text`, and writes the --out folder.
  void finish(const std::string& label, const json::object& fields, const std::string& text,
              const std::string& csv);

 private:
  void add_workload(Strings words);

  std::string command_;
  ExploreArguments arguments_;
  Metric metric_;
  std::vector<Strings> workloads_;
  std::vector<std::unique_ptr<ProgramScenario>> scenarios_;
  std::optional<ProgressBar> bar_;
  std::optional<StoreFolder> folder_;
  std::unique_ptr<Experiment> experiment_;
  Strings warnings_;
};

/// Throws InputError for --out, --pcap and the like.
void refuse_files_of_one_run(const SimulationArguments& arguments);

/// Of the chip that a command describes. None if the model refuses its settings.
std::optional<double> area_of(const Strings& command);

}  // namespace inflight::explore
