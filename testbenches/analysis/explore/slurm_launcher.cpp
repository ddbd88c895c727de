#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>
#include <map>
#include <thread>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/text.h"
#include "testbenches/analysis/explore/launcher.h"
#include "testbenches/system/interrupts.h"
#include "testbenches/system/output_files.h"

namespace inflight::explore {
namespace {

namespace fs = std::filesystem;
using Seconds = Process::Seconds;

constexpr int kBatchSchema = 1;
/// Slurm's default MaxArraySize allows no more.
constexpr std::size_t kMaxArray = 1000;
constexpr Seconds kMaxAnswer{120};

Strings words_in(const json::value& list) {
  Strings words;
  for (const json::value& word : list.as_array()) words.emplace_back(word.as_string());
  return words;
}

/// Runs one of Slurm's programs, and returns its output. Throws InputError.
std::string ask_slurm(const Strings& command) {
  const Process::Ending ending = Process(command.front(), command, kMaxAnswer).wait();
  if (ending.exit_code == 0) return ending.output;
  throw InputError(fmt::format(
      "--slurm: {} failed ({}); check that it works here, or leave --slurm out to use this "
      "machine's cores",
      command.front(), ending.timed_out ? "no answer" : trim(ending.errors)));
}

class SlurmLauncher {
 public:
  SlurmLauncher(RunStore store, LaunchOptions options, Strings sbatch_options)
      : store_(std::move(store)),
        options_(std::move(options)),
        sbatch_options_(std::move(sbatch_options)),
        name_("inflight-" + digest_of({store_.folder().string()}).substr(0, 12)) {
    if (queued().empty()) return;
    options_.say(fmt::format(
        "Waiting for the tasks of an earlier sweep in this folder; 'scancel -n {}' ends them.",
        name_));
    wait_for_queue(0);
  }

  void operator()(const std::vector<KeyedRun>& runs, Fingerprints& fingerprints) {
    for (std::size_t first = 0; first < runs.size(); first += kMaxArray) {
      const auto begin = runs.begin() + static_cast<std::ptrdiff_t>(first);
      const auto count = static_cast<std::ptrdiff_t>(std::min(kMaxArray, runs.size() - first));
      run_array({begin, begin + count});
    }
    for (const KeyedRun& each : runs) fingerprints.key_of(each.request);
  }

 private:
  void run_array(const std::vector<KeyedRun>& runs) {
    const fs::path folder = store_.folder() / "slurm";
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    prepare_output_folder(folder);
    // A name of its own keeps a node from reading an earlier batch out of its cache.
    const fs::path batch = folder / (digest_of(transformed(runs, &KeyedRun::key)) + ".batch");
    write_text_file(batch, batch_text(runs), "--out");
    write_text_file(
        folder / "task.sh",
        fmt::format("#!/bin/sh\nexec {} \"$SLURM_ARRAY_TASK_ID\"\n",
                    shell_line({fs::read_symlink(kThisProgram), kSlurmTaskCommand, batch})),
        "--out");

    Strings command = sbatch_options_;
    command.insert(command.begin(), "sbatch");
    command.insert(command.end(),
                   {"--parsable", "--job-name=" + name_,
                    fmt::format("--array=0-{}{}", runs.size() - 1,
                                options_.cores ? fmt::format("%{}", *options_.cores) : ""),
                    "--output=" + boost::replace_all_copy(folder.string(), "%", "%%") + "/%a.log",
                    folder / "task.sh"});
    const std::string job(trim(ask_slurm(command)));
    options_.say(fmt::format("Slurm job {} has {}.", job, counted(runs.size(), "task")));
    wait_for_queue(runs.size());
    record_lost_tasks(runs, folder);
  }

  std::string batch_text(const std::vector<KeyedRun>& runs) const {
    json::array tasks;
    for (const auto& [key, request] : runs) {
      tasks.push_back({{"key", key},
                       {"arguments", json::array(request.words.begin(), request.words.end())},
                       {"inputs", json::array(request.inputs.begin(), request.inputs.end())}});
    }
    json::object batch{{"schema", kBatchSchema}, {"tasks", std::move(tasks)}};
    if (options_.timeout) batch["timeout_s"] = options_.timeout->count();
    return json::serialize(batch);
  }

  /// A line for each task that is left, with its state.
  Strings queued() const {
    return split(ask_slurm({"squeue", "--noheader", "--array", "--all", "--name=" + name_,
                            fmt::format("--user={}", getuid()), "--format=%T (%r)"}),
                 "\n");
  }

  /// A controller may be away for a while, and the tasks go on without it.
  Strings queued_with_retries() const {
    constexpr int kTries = 5;
    for (int tries = 1;; ++tries) {
      try {
        return queued();
      } catch (const InputError&) {
        if (tries == kTries) throw;
        options_.say("Slurm does not answer; asking again.");
        std::this_thread::sleep_for(Seconds(tries));
      }
    }
  }

  void wait_for_queue(std::size_t tasks) const {
    constexpr Seconds kMinPause{0.25};
    Seconds waited{0};
    Seconds next_report{15};
    for (Strings left = queued_with_retries(); !left.empty(); left = queued_with_retries()) {
      if (left.size() < tasks)
        options_.on_progress(1 - static_cast<double>(left.size()) / static_cast<double>(tasks));
      if (waited >= next_report) {
        next_report *= 2;
        options_.say("Slurm: " + summary_of(left));
      }
      const Seconds pause = std::clamp(waited / 10, kMinPause, Seconds(15));
      const DeferredInterrupts deferred;
      for (Seconds slept{0}; slept < pause && !was_interrupted(); slept += kMinPause)
        std::this_thread::sleep_for(kMinPause);
      if (was_interrupted()) {
        throw StallError(fmt::format(
            "interrupted with {} left in Slurm, where they go on. The result is partial; "
            "the same command waits for them, and 'scancel --name={}' ends them",
            counted(left.size(), "task"), name_));
      }
      waited += pause;
    }
  }

  static std::string summary_of(const Strings& states) {
    std::map<std::string, int> counts;
    for (const std::string& state : states) ++counts[boost::replace_all_copy(state, " (None)", "")];
    Strings parts;
    for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
    return join(parts);
  }

  void record_lost_tasks(const std::vector<KeyedRun>& runs, const fs::path& logs) const {
    // A shared file system can take a moment to show another node's file.
    int seconds_to_wait = 5;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const KeyedRun& run = runs[index];
      for (; !store_.find(run.key) && seconds_to_wait > 0; --seconds_to_wait)
        std::this_thread::sleep_for(Seconds(1));
      if (store_.find(run.key)) continue;
      const std::string log(trim(read_back(logs / fmt::format("{}.log", index))));
      store_.save(run.key, run.request.words,
                  {ExitCode::Internal,
                   "its Slurm task left no result: " +
                       (log.empty() ? "it was cancelled, or its node does not share this folder; "
                                      "give an --out that every node sees"
                                    : log)});
    }
  }

  RunStore store_;
  LaunchOptions options_;
  Strings sbatch_options_;
  std::string name_;
};

}  // namespace

Launcher slurm_launcher(const RunStore& store, LaunchOptions options, Strings sbatch_options) {
  return SlurmLauncher(store, std::move(options), std::move(sbatch_options));
}

void run_slurm_task(const std::string& batch_file, std::size_t index) {
  json::object batch = parse_object(read_back(batch_file)).value_or(json::object());
  if (batch["schema"] != kBatchSchema || !batch["tasks"].is_array() ||
      index >= batch["tasks"].get_array().size()) {
    throw InputError(fmt::format(
        "{} has no task {}; only 'inflight sweep --slurm' gives this command", batch_file, index));
  }
  const json::value& task = batch["tasks"].at(index);
  const KeyedRun run{text_at(task, "key"),
                     {words_in(task.at("arguments")), words_in(task.at("inputs"))}};
  Fingerprints fingerprints;
  if (fingerprints.key_of(run.request) != run.key) {
    throw InputError(
        "this node sees another program or other inputs than the sweep began with; put them where "
        "every node sees them, and give the command again");
  }
  LaunchOptions options;
  if (batch.contains("timeout_s"))
    options.timeout = Seconds(batch["timeout_s"].to_number<double>());
  const RunStore store(fs::path(batch_file).parent_path().parent_path());
  local_launcher(store, options)({run}, fingerprints);
}

}  // namespace inflight::explore
