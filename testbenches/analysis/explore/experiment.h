#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "testbenches/analysis/explore/command_words.h"
#include "testbenches/analysis/explore/draws.h"
#include "testbenches/analysis/explore/launcher.h"
#include "testbenches/analysis/explore/metric.h"
#include "testbenches/analysis/explore/packed_result.h"

namespace inflight::explore {

/// Simulating commands, and values for them all.
struct Trial {
  std::vector<Strings> workloads;
  Assignment values;
};

/// What came of a trial.
struct Point {
  Assignment values;
  ExitCode exit_code =
      ExitCode::Done;  ///< Of the first run that failed. If one did, only `error` is set.
  std::string error = {};
  double time_ns = 0;                      ///< The mean over seeds of the sum over workloads.
  std::optional<double> ci95_ns = {};      ///< Half the width; it needs two seeds.
  Draws seed_ns = {};                      ///< The sum over workloads, for each seed.
  std::vector<double> workload_ns = {};    ///< The mean over seeds, for each workload.
  std::vector<Draws> workload_draws = {};  ///< By workload and seed.
  std::vector<Draws> transfer_draws = {};  ///< The same for transfer time, if the metric is p99.
  Strings seed_dependence = {};            ///< What the seed decided in any of its runs.
  std::string label = {};                  ///< What the times measure.
  std::optional<Rate> rate = {};           ///< At the mean time, if there is one workload.
  std::vector<PackedResult> results = {};  ///< For each workload, with the first seed.
  std::int64_t headroom_drops = 0;         ///< The most in any of its runs.
  double area_mm2 = 0;                     ///< Of a chip that would do for every workload.
  bool has_skipped = false;                ///< In any of its runs.
  double seconds = 0;                      ///< The wall time of its runs.

  bool failed() const { return exit_code != ExitCode::Done; }
};

/// Turns trials into points, making only the runs that its store lacks. It runs a workload with
/// further seeds only if the first run drew a number that can change its times.
class Experiment {
 public:
  /// With fewer, Student's t is very wide, and an outcome as rare as one in three is often missed.
  static constexpr int kDefaultSeeds = 8;

  struct Inspection {
    Strings inputs;
    std::uint64_t seed;
  };
  /// Looks into a command without running it. Throws InputError if it could not run.
  using Inspector = std::function<Inspection(const Strings&)>;

  /// If `seeds` is given, a point that does not depend on them has as many equal draws.
  Experiment(RunStore store, Launcher launcher, Inspector inspect, Metric metric,
             std::optional<int> seeds);

  /// All of them side by side.
  std::vector<Point> measure(const std::vector<Trial>& trials);
  /// Only makes the runs, so that measuring them one by one later costs nothing.
  void prepare(const std::vector<Trial>& trials);
  /// The settings that the first run of a trial's first workload came to. None if it failed.
  std::optional<json::object> settings_of(const Trial& trial);

  /// After a failure or an interrupt: the points that were asked for and have a run of each
  /// workload, with the seeds that they got to. `workloads` keeps only the trials of those.
  std::vector<Point> finished(const std::optional<std::vector<Strings>>& workloads = {}) const;

  std::int64_t simulated() const { return simulated_; }
  /// Runs that an earlier sweep had made.
  std::int64_t reused() const { return static_cast<std::int64_t>(known_.size()) - simulated_; }

 private:
  /// The runs of one workload.
  struct Series {
    Strings words;
    Inspection inspection;
    std::vector<std::string> keys = {};  ///< For each seed.
  };
  struct Plan {
    Trial trial;
    std::vector<Series> series = {};
    std::string refusal = {};
  };

  Plan plan(const Trial& trial) const;
  void add_seed(Series& series, std::vector<KeyedRun>& missing);
  void launch(const std::vector<KeyedRun>& runs);
  /// None if a workload has no finished run.
  std::optional<Point> point_of(const Plan& plan) const;

  RunStore store_;
  Launcher launcher_;
  Inspector inspect_;
  Metric metric_;
  std::optional<int> seeds_;
  Fingerprints fingerprints_;
  std::vector<Plan> plans_;
  std::set<std::string> known_;
  std::int64_t simulated_ = 0;
};

}  // namespace inflight::explore
