#include <fmt/core.h>
#include <sched.h>

#include <cerrno>
#include <list>

#include "models/base/containers.h"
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
  Running(std::size_t its_index, const Strings& words, std::optional<Process::Seconds> timeout)
      : index(its_index), process(kThisProgram, command_line(words), timeout) {}

  std::size_t index;
  Process process;
};

}  // namespace

std::size_t run_side_by_side(const std::vector<Strings>& commands, const LaunchOptions& options,
                             const std::function<void(std::size_t, const RunRecord&)>& on_end) {
  const auto cores = static_cast<std::size_t>(options.cores.value_or(usable_cores()));
  std::list<Running> running;
  std::size_t started = 0;
  std::size_t finished = 0;
  const DeferredInterrupts deferred;
  while (finished < commands.size()) {
    for (; started < commands.size() && running.size() < cores; ++started)
      running.emplace_back(started, commands[started], options.timeout);
    Process::nap(running.back().process.age());
    if (was_interrupted()) break;
    running.remove_if([&](Running& each) {
      const std::optional<Process::Ending> ending = each.process.poll();
      if (ending) on_end(each.index, RunRecord::of(*ending));
      return ending.has_value();
    });
    finished = started - running.size();
    options.on_progress(static_cast<double>(finished) / static_cast<double>(commands.size()));
  }
  return finished;
}

Launcher local_launcher(const RunStore& store, const LaunchOptions& options) {
  return [store, options](const std::vector<KeyedRun>& runs, Fingerprints& fingerprints) {
    const std::size_t finished =
        run_side_by_side(transformed(runs, [](const KeyedRun& run) { return run.request.words; }),
                         options, [&](std::size_t index, const RunRecord& record) {
                           // This throws if an input has changed, before the result goes under the
                           // old input's key.
                           const std::string key = fingerprints.key_of(runs[index].request);
                           store.save(key, runs[index].request.words, record);
                         });
    if (finished == runs.size()) return;
    throw StallError(
        fmt::format("interrupted with {} of these {} runs finished. The result is partial; the "
                    "same command goes on from there",
                    finished, runs.size()));
  };
}

}  // namespace inflight::explore
