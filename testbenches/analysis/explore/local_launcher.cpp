#include <fmt/core.h>
#include <sched.h>

#include <cerrno>
#include <list>

#include "models/base/errors.h"
#include "testbenches/analysis/explore/launcher.h"
#include "testbenches/system/interrupts.h"

namespace inflight::explore {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

Strings command_line(Strings words) {
  words.insert(words.begin(), program_invocation_name);
  words.emplace_back("--json");
  return words;
}

struct Running {
  Running(const KeyedRun& its_run, std::optional<Process::Seconds> timeout)
      : run(its_run), process(kThisProgram, command_line(run.request.words), timeout) {}

  /// Returns whether it has ended.
  bool collect(const RunStore& store, Fingerprints& fingerprints) {
    const std::optional<Process::Ending> ending = process.poll();
    if (!ending) return false;
    // This throws if an input has changed, before the result goes under the old input's key.
    const std::string key = fingerprints.key_of(run.request);
    store.save(key, run.request.words, RunRecord::of(*ending));
    return true;
  }

  const KeyedRun& run;
  Process process;
};

}  // namespace

Launcher local_launcher(const RunStore& store, const LaunchOptions& options) {
  return [store, options](const std::vector<KeyedRun>& runs, Fingerprints& fingerprints) {
    const auto cores = static_cast<std::size_t>(options.cores.value_or(usable_cores()));
    std::list<Running> running;
    std::size_t started = 0;
    std::size_t finished = 0;
    const DeferredInterrupts deferred;
    while (finished < runs.size()) {
      while (started < runs.size() && running.size() < cores)
        running.emplace_back(runs[started++], options.timeout);
      Process::nap(running.back().process.age());
      if (was_interrupted()) {
        throw StallError(
            fmt::format("interrupted with {} of these {} runs finished. The result is partial; the "
                        "same command goes on from there",
                        finished, runs.size()));
      }
      running.remove_if([&](Running& each) { return each.collect(store, fingerprints); });
      finished = started - running.size();
      options.on_progress(static_cast<double>(finished) / static_cast<double>(runs.size()));
    }
  };
}

}  // namespace inflight::explore
