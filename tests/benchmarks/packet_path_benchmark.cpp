// Each case is a whole run of the program, start-up and checks included. "Time" is its CPU time.

#include <benchmark/benchmark.h>

#include "tests/support/program.h"

namespace {

void run(benchmark::State& state, const std::string& command) {
  while (state.KeepRunning()) {
    const inflight::testing::Result result = inflight::testing::simulate(command + " --exact");
    const double seconds = result["/host/cpu_s"];
    state.SetIterationTime(seconds);
    state.counters["hops_per_cpu_s"] = result["/totals/data_packet_hops"] / seconds;
    state.counters["peak_MiB"] = result["/host/peak_rss_bytes"] / (1 << 20);
  }
}

void repeated(benchmark::internal::Benchmark* each) {
  each->UseManualTime()->Iterations(1)->Repetitions(5)->DisplayAggregatesOnly()->Unit(
      benchmark::kSecond);
}

void once(benchmark::internal::Benchmark* each) {
  each->UseManualTime()->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(run, ring128_64MiB,
                  "collective all_reduce --algo ring -b 64M --set fabric.nodes=128")
    ->Apply(repeated);
BENCHMARK_CAPTURE(run, ring128_640MiB,
                  "collective all_reduce --algo ring -b 640M --set fabric.nodes=128")
    ->Apply(once);
BENCHMARK_CAPTURE(run, sharp128_64MiB,
                  "collective all_reduce --algo sharp -b 64M --set fabric.nodes=128")
    ->Apply(repeated);
BENCHMARK_CAPTURE(run, alltoall128_16MiB, "collective alltoall -b 16M --set fabric.nodes=128")
    ->Apply(repeated);
BENCHMARK_CAPTURE(run, payload8_bf16,
                  "collective all_reduce --algo ring -b 16M -d bf16 --payload --set fabric.nodes=8")
    ->Apply(repeated);
BENCHMARK_CAPTURE(
    run, payload8_fp8,
    "collective all_reduce --algo ring -b 16M -d fp8_e4m3 --payload --set fabric.nodes=8")
    ->Apply(repeated);

}  // namespace
