// Each block alone on its random stimulus, and what each costs a replay.

#include <benchmark/benchmark.h>

#include "testbenches/cosim/bench/stimulus.h"
#include "testbenches/cosim/rtl_block.h"
#include "testbenches/cosim/rtl_catalogue.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight {
namespace {

/// A request in every cycle, and no scoreboard.
void clock_alone(benchmark::State& state, const std::string& module) {
  const CatalogueEntry entry = RtlCatalogue().builds_of(module).at(0);
  const Contract contract = entry.contract();
  const auto group = entry.build->open();
  RtlInstance& instance = group->add(0);
  RandomStream random(1, module);
  std::vector<Episode> episodes;
  for (const Stimulus& stimulus : stimuli_of(module)) {
    if (stimulus.name == "random") episodes = stimulus.make(contract.shape, random);
  }
  std::int64_t cycles = 0;
  while (state.KeepRunning()) {
    for (const Episode& episode : episodes) {
      RtlBlock rtl(contract, instance, episode.statics);
      for (const Words& request : episode.requests) rtl.clock(cycles++, &request);
    }
  }
  state.counters["cycles_per_cpu_s"] = {static_cast<double>(cycles), benchmark::Counter::kIsRate};
}

testing::Result replay(const std::string& fabric, const std::vector<std::string>& rtl) {
  std::vector<std::string> more{"--exact", "--trace",
                                testing::source_path("traces/samples/incast")};
  more.insert(more.end(), rtl.begin(), rtl.end());
  return testing::simulate("run --set fabric.spines=2 " + fabric, more);
}

void slow_down(benchmark::State& state, const std::string& selection) {
  const std::string fabric =
      selection.rfind("admission", 0) == 0 ? "--preset roce" : "--algo sharp";
  while (state.KeepRunning()) {
    const double without = replay(fabric, {})["/host/cpu_s"];
    const double with = replay(fabric, {"--rtl", selection})["/host/cpu_s"];
    state.SetIterationTime(with);
    state.counters["slow_down"] = with / without;
  }
}

/// A whole run in which the device is busy, so the bridge and the fabric's cost count too.
void clock_in_fabric(benchmark::State& state, const std::string& command) {
  while (state.KeepRunning()) {
    const testing::Result result = testing::simulate(command);
    state.SetIterationTime(result["/host/cpu_s"]);
    state.counters["cycles_per_cpu_s"] = result["/cosim/blocks/0/cycles"] / result["/host/cpu_s"];
  }
}

}  // namespace
}  // namespace inflight

// The benches' library brings SystemC, and with it a main() that calls this.
extern "C" int sc_main(int argc, char* argv[]) {
  using namespace inflight;
  for (const std::string& module : module_names()) {
    benchmark::RegisterBenchmark(("alone/" + module).c_str(), clock_alone, module);
  }
  for (const auto& [name, command] :
       {std::pair("fabric/switch", "traffic uniform --duration 300us --payload --rtl switch:drive"),
        {"fabric/switch_one_flow", "perftest write_bw -s 1M -n 20 --payload --rtl switch:drive"},
        {"fabric/reducer",
         "collective all_reduce -b 8M -n 1 -w 0 -d bf16 --algo sharp --payload --rtl "
         "reducer:drive"}}) {
    benchmark::RegisterBenchmark(name, clock_in_fabric, command)
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kSecond);
  }
  std::vector<std::string> blocks = block_names();
  blocks.emplace_back("all");
  for (const std::string& block : blocks) {
    for (const char* mode : {":shadow", ":drive"}) {
      const std::string selection = block + mode;
      benchmark::RegisterBenchmark(("replay/" + selection).c_str(), slow_down, selection)
          ->UseManualTime()
          ->Iterations(1)
          ->Repetitions(3)
          ->DisplayAggregatesOnly()
          ->Unit(benchmark::kSecond);
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
