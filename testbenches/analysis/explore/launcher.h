#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "testbenches/analysis/explore/fingerprint.h"
#include "testbenches/analysis/explore/run_store.h"

namespace inflight::explore {

struct KeyedRun {
  std::string key;
  RunRequest request;
};

struct LaunchOptions {
  std::optional<int> cores;  ///< Runs at one time.
  std::optional<Process::Seconds> timeout;
  std::function<void(double)> on_progress = [](double) {};
  std::function<void(const std::string&)> say = [](const std::string&) {};
};

/// Runs each simulating command in a process of its own, and passes on how it ended, with its
/// index. Returns how many have ended, which is all of them unless there was an interrupt.
std::size_t run_side_by_side(const std::vector<Strings>& commands, const LaunchOptions& options,
                             const std::function<void(std::size_t, const RunRecord&)>& on_end);

/// Makes runs, each in a process of its own, and leaves a record of each in a store. Returns when
/// all have ended. Throws InputError, or StallError after an interrupt.
using Launcher = std::function<void(const std::vector<KeyedRun>&, Fingerprints&)>;

Launcher local_launcher(const RunStore& store, const LaunchOptions& options);
/// Submits job arrays. It first waits for those that a killed sweep left running in that store.
Launcher slurm_launcher(const RunStore& store, LaunchOptions options, Strings sbatch_options);

/// The command that each task of those arrays runs, as `inflight sweep-task BATCH INDEX`.
constexpr const char* kSlurmTaskCommand = "sweep-task";
void run_slurm_task(const std::string& batch_file, std::size_t index);

}  // namespace inflight::explore
