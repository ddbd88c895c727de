#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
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

class LocalLauncher : public Launcher {
 public:
  LocalLauncher(RunStore store, LaunchOptions options)
      : store_(std::move(store)), options_(std::move(options)) {}

  void run(const std::vector<KeyedRun>& runs, Fingerprints& fingerprints) override {
    const auto cores = static_cast<std::size_t>(options_.cores.value_or(usable_cores()));
    std::list<Running> running;
    std::size_t started = 0;
    std::size_t finished = 0;
    const DeferredInterrupts deferred;
    while (finished < runs.size()) {
      while (started < runs.size() && running.size() < cores)
        running.emplace_back(runs[started++], options_.timeout);
      Process::nap(running.back().process.age());
      if (was_interrupted()) {
        throw StallError(
            fmt::format("interrupted with {} of these {} runs finished. The result is partial; the "
                        "same command goes on from there",
                        finished, runs.size()));
      }
      running.remove_if([&](Running& each) { return collect(each, fingerprints); });
      finished = started - running.size();
      options_.on_progress(static_cast<double>(finished) / static_cast<double>(runs.size()));
    }
  }

 private:
  struct Running {
    Running(const KeyedRun& its_run, std::optional<Process::Seconds> timeout)
        : run(its_run), process(kThisProgram, command_line(run.request.words), timeout) {}

    const KeyedRun& run;
    Process process;
  };

  bool collect(Running& running, Fingerprints& fingerprints) {
    const std::optional<Process::Ending> ending = running.process.poll();
    if (!ending) return false;
    // This throws if an input has changed, before the result goes under the old input's key.
    const std::string key = fingerprints.key_of(running.run.request);
    store_.save(key, running.run.request.words, RunRecord::of(*ending));
    return true;
  }

  RunStore store_;
  LaunchOptions options_;
};

}  // namespace

std::unique_ptr<Launcher> local_launcher(const RunStore& store, LaunchOptions options) {
  return std::make_unique<LocalLauncher>(store, std::move(options));
}

}  // namespace inflight::explore
