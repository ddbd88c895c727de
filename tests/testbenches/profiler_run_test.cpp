// Profiler traces with time that is easy to drop, to count twice or to take for compute.

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"
#include "tests/traces/recorder.h"

namespace inflight::testing {
namespace {

using ::testing::Not;

std::string profiler_trace(const std::string& name) {
  return source_path("tests/data/profiler/" + name);
}

Result replay_of(const std::string& name, const std::string& flags = "") {
  return simulate("run " + flags + " --trace", {profiler_trace(name)});
}

TEST(ProfilerRun, EveryStepOfAHostThatRanAheadCostsItsTenMilliseconds) {
  for (const std::string step : {"1", "4", "6"}) {
    const Result result = replay_of("host_runs_ahead", "--steps " + step);
    EXPECT_NEAR(result["/time_ns"], 10e6, 0.1e6) << step;
    EXPECT_EQ(result.text("/bottleneck/kind"), "host");
  }
  EXPECT_NEAR(replay_of("host_runs_ahead", "--steps 1..6")["/time_ns"], 60e6, 0.1e6);
}

TEST(ProfilerRun, AnotherLibrarysKernelsAreCommunicationAndTheResultNamesThem) {
  const Result result = replay_of("deepep_kernels");
  // Eight kernels of 900 us, among 810 us of compute.
  EXPECT_EQ(result["/step/unsimulated_ns"], 7200e3);
  EXPECT_EQ(result["/step/compute_ns"], 810e3);
  EXPECT_EQ(result["/critical_path/unsimulated_ns"], 7200e3);
  EXPECT_NEAR(result["/step/compute_ns"] + result["/step/exposed_ns"] + result["/step/waiting_ns"] +
                  result["/step/idle_ns"],
              result["/time_ns"], 1);
  EXPECT_NEAR(result["/unsimulated/share"], 0.9, 0.01);
  EXPECT_EQ(result.text("/unsimulated/kernels/0/name"), "deep_ep::internode::combine");
  EXPECT_EQ(result["/unsimulated/kernels/1/time_ns"], 3600e3);
  EXPECT_EQ(result.text("/bottleneck/kind"), "unsimulated");
  EXPECT_THAT(run_inflight("run --trace", {profiler_trace("deepep_kernels")}).out,
              Mentions("deep_ep::internode::dispatch", "44.7%"));
}

TEST(ProfilerRun, ATraceOfNothingElseHasAStepTimeAndSaysNothingOfTheFabric) {
  Recorder gpu;
  gpu.compute(100);
  gpu.compute(900, "deep_ep::internode::dispatch");
  const ScratchFolder folder;
  const std::string command = "run --mirror 2 --trace " + folder.write("trace.json", gpu.text());
  const Result result = simulate(command);
  EXPECT_EQ(result["/time_ns"], gpu.end() * 1000);
  EXPECT_EQ(result.text("/bottleneck/kind"), "unsimulated");
  EXPECT_TRUE(result.at("/bottleneck/others").as_array().empty());
  EXPECT_THAT(result.text("/warnings"), Mentions("says nothing about the fabric"));
  const Finished sweep = run_inflight("sweep --vary link.length=1m,2m -- " + command);
  EXPECT_EQ(sweep.code, 2);
  EXPECT_THAT(sweep.err, Mentions("no fabric changes its time"));
}

TEST(ProfilerRun, RailsSayWhenTheyPackATracesRanksOtherwiseThanTheyRan) {
  const std::string command = "run --trace " + source_path("traces/samples/pipeline.csv").string() +
                              set("fabric.topology=rail fabric.nodes=2");
  EXPECT_THAT(simulate(command).text("/warnings"), Mentions("had 4 ranks a host", "node.gpus"));
  EXPECT_THAT(simulate(command + set("node.gpus=8")).text("/warnings"), Not(Mentions("a host")));
}

TEST(ProfilerRun, ConvertingATraceKeepsWhatIsNotSimulated) {
  const ScratchFolder folder;
  const Result direct = replay_of("deepep_kernels");
  for (const std::string format : {"inflight", "chakra"}) {
    const std::string path = folder.path() / format;
    simulate("trace convert --to " + format, {profiler_trace("deepep_kernels"), "-o", path});
    EXPECT_EQ(simulate("run --trace", {path}).text("/unsimulated/kernels/0/name"),
              direct.text("/unsimulated/kernels/0/name"));
    EXPECT_EQ(simulate("run --trace", {path})["/step/unsimulated_ns"], 7200e3) << format;
  }
}

TEST(ProfilerRun, ACallThatTheCopyEngineCarriedOutIsNotAlsoCompute) {
  const Result result = replay_of("call_by_copy_engine");
  EXPECT_EQ(result["/step/compute_ns"], 1010e3);
  EXPECT_NEAR(result["/time_ns"], 1010e3 + transfer_time(result), 15e3);
  EXPECT_NEAR(result["/time_ns"], 1.3e6, 0.05e6);
}

TEST(ProfilerRun, AGraphsKernelsKeepTheirCapturedTime) {
  const Result result = replay_of("graph_dominates");
  EXPECT_NEAR(result["/time_ns"], 8.9e6, 0.1e6);
  EXPECT_THAT(result.text("/unsimulated/kernels/0/name"), Mentions("AllReduce", "CUDA graph"));
}

TEST(ProfilerRun, AJobThatIsAllGraphsIsToldSo) {
  const Finished finished =
      run_inflight("run --trace", {source_path("tests/data/pytorch_2.11/cuda_graph/kineto")});
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, Mentions("CUDA graphs turned off"));
  EXPECT_THAT(finished.err, Not(Mentions("record_shapes")));
}

TEST(ProfilerRun, AnUnescapedQuoteIsPutDownToItsCause) {
  const Finished finished = run_inflight("trace info", {profiler_trace("unescaped_quote")});
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, Mentions("rank0.json: line", "with_stack=True"));
}

TEST(ProfilerRun, EachRankMayHaveAFolder) {
  EXPECT_EQ(
      simulate("trace info", {profiler_trace("folder_per_rank")}).at("/ranks").as_array().size(),
      2U);
}

TEST(ProfilerRun, OutputsInsideATracesFolderAreNotTakenForItsFiles) {
  for (const std::string name : {"folder_per_rank", "graph_dominates"}) {
    const ScratchFolder folder;
    std::filesystem::copy(profiler_trace(name), folder.path(),
                          std::filesystem::copy_options::recursive);
    const auto run = [&] {
      return simulate("run", {"--trace", folder.path(), "--out", folder.path() / "out",
                              "--timeline", folder.path() / "timeline.json"})
          .without_host();
    };
    const std::string first = run();
    EXPECT_EQ(run(), first) << name;
  }
}

TEST(ProfilerRun, ACapturesGpuBringsItsOwnNvlink) {
  const ScratchFolder folder;
  const auto time_on = [&](const std::string& gpu, const std::string& flags = "") {
    const std::string table = "inflight,1\nranks,8\nranks_per_host,8\ngpu," + gpu +
                              "\nranks,operation,size\nall,all_gather,1MiB\n";
    return simulate("run" + flags + " --trace", {folder.write("t.csv", table)})["/time_ns"];
  };
  EXPECT_EQ(time_on("NVIDIA H800"), time_on("NVIDIA H100", set("node.nvlink.rate=200GB/s")));
  EXPECT_GT(time_on("NVIDIA H800"), 1.3 * time_on("NVIDIA H100"));
}

TEST(ProfilerRun, NoFabricCanSaveTheComputeThatACallHid) {
  const Result result = simulate("run --mirror 16 --algo sharp --trace",
                                 {source_path("traces/samples/ddp_gradients.json")});
  // The sample has 3.9 ms of compute in one chain, though only 2.5 ms is on the critical path.
  EXPECT_NEAR(1 - 3.9e6 / result["/time_ns"], 0.12, 0.005);
  EXPECT_THAT(result.text("/bottleneck/evidence"),
              Mentions("11% is the most that any fabric could save"));
}

}  // namespace
}  // namespace inflight::testing
