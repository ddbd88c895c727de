#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/study/study_result.h"
#include "testbenches/run/scenario.h"
#include "testbenches/system/interrupts.h"

// A study is a sweep or a size search. Each of its runs is a command line in a process of its own.

namespace inflight::explore {

/// What a study must know of a simulating command without running it.
struct Command {
  /// Its settings and seed, without its workload. Throws InputError.
  std::function<Scenario()> scenario;
  Strings files;  ///< Settings files and RTL libraries.
  std::string trace;
  std::optional<std::string> jobs;
  std::optional<std::string> tensors;
  /// Each flag that is short for a setting, with that setting's key.
  std::vector<std::pair<std::string, std::string>> shorthands = {};
  std::string output_flag = {};  ///< The first that writes a file, such as --pcap, if there is one.
};

/// The words start with the command's name. Throws InputError.
using CommandParser = std::function<Command(const Strings&)>;

struct StudyRequest {
  std::vector<Strings> workloads;
  CommandParser parse;
  Metric metric = Metric::Transfer;
  std::optional<int> seeds;
  LaunchOptions launch;  ///< Its `say` gets the warnings too.
  bool on_slurm = false;
  Strings sbatch_options;
  std::optional<std::string> out;  ///< Where the runs are kept, to resume from.
};

/// What a sweep and a search share: their commands, the runs behind them, and the warnings. From
/// begin() until it is destroyed, an interrupt only stops the runs, so that the finished points can
/// be given out.
class Study {
 public:
  /// Checks the commands. Throws InputError.
  Study(std::string name, StudyRequest request);

  const StudyRequest& request() const { return request_; }
  /// As that workload's command has them.
  const Settings& settings(std::size_t workload) const { return scenarios_[workload].settings; }
  std::vector<const Settings*> all_settings() const;
  /// Throws InputError if it would write a file, since every run would write the same.
  Command checked_command(const Strings& words) const;

  /// Refuses a key that is there twice, and an input of `trials`
  /// that would be overwritten. Then opens the store, which `question` names if there is no `out`.
  Experiment& begin(const Strings& keys, const Strings& question, const std::vector<Trial>& trials);

  void warn(const std::string& warning);
  /// Passes on the warnings of their runs, each once.
  void warn_as(const std::vector<const Point*>& points);
  void hold(Assignment held) { held_ = std::move(held); }

  StudyResult result(PointSet set);
  /// Of the points that were finished when `cause` ended the work. Throws that again if there are
  /// none to show.
  StudyResult partial_result(PointSet set, const Error& cause);
  /// Once a whole result has been given out. Removes runs that were kept only to resume from.
  void finish();

 private:
  Experiment::Inspection inspect(const Strings& words) const;
  void protect_inputs_of(const Trial& trial) const;
  void warn_of_single_draws(const PointSet& set);
  void warn_of_different_gpus(const PointSet& set, const std::vector<Difference>& differences);
  StudyResult gather(PointSet set);

  std::string name_;
  StudyRequest request_;
  std::deque<Scenario> scenarios_;
  std::optional<StoreFolder> folder_;
  std::unique_ptr<Experiment> experiment_;
  std::optional<DeferredInterrupts> deferred_;
  Assignment held_;
  Strings warnings_;
};

struct SweepRequest {
  Strings varied;         ///< Each as parse_axis() reads it.
  bool own_gpus = false;  ///< Whether a point keeps the GPUs that its preset or topology implies.
};

/// Runs the study's command at every combination of the values.
StudyResult sweep(Study& study, const SweepRequest& request);

struct SizeRequest {
  Strings minimized;           ///< Each as parse_ladder() reads it.
  double within = 0;           ///< The share by which it may be slower than the reference.
  std::optional<Time> target;  ///< The longest that it may take, in place of that.
  std::string target_text;     ///< See SizeAnswer::target.
  bool measures_sensitivity = false;
};

/// Finds the least values at which the study's commands meet the target.
StudyResult find_least_sizes(Study& study, const SizeRequest& request);

}  // namespace inflight::explore
