// The RTL reducer, in a fabric. The payload check is an oracle that shares no code with the ALUs.

#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

class ReducedInRtl : public ::testing::TestWithParam<std::string> {};

TEST_P(ReducedInRtl, IsRightInBothModes) {
  const std::string run = "collective " + GetParam() + " -n 1 -w 0 --algo sharp --payload" +
                          set("fabric.nodes=6 fabric.spines=2 fabric.nodes_per_leaf=3");
  const Result model = simulate(run);
  const Result shadow = simulate(run + " --rtl reducer --require-compared");
  const Result drive = simulate(run + " --rtl reducer:drive --require-compared");
  EXPECT_EQ(shadow["/time_ns"], model["/time_ns"]);
  EXPECT_NEAR(drive["/time_ns"], model["/time_ns"], 0.1 * model["/time_ns"]);
  EXPECT_EQ(drive["/payload/checked"], model["/payload/checked"]);
  EXPECT_EQ(drive["/payload/wrong"], 0);
  EXPECT_EQ(module_of(drive, "reducer").at("compared"),
            module_of(shadow, "reducer").at("compared"));
}

INSTANTIATE_TEST_SUITE_P(
    Reducer, ReducedInRtl,
    ::testing::Values(
        "all_reduce -b 100000 -d bf16", "all_reduce -b 3000 -d fp16 -o max",
        "all_reduce -b 4 -d int32", "reduce_scatter -b 120000 -o avg",
        "all_reduce -b 64K --set sharp.order=fixed",
        "all_reduce -b 64K --set link.mtu=1KiB --set sharp.slots=2",
        "all_reduce -b 50000 -d bf16 --set sharp.accumulator=fp32",
        "all_reduce -b 30000 -d fp8_e4m3" +
            set("sharp.offloads=all sharp.accumulator=fp32 sharp.partial_sums=accumulator")));

TEST(Reducer, OneAluAddsABeatInEachCycle) {
  const auto time_of = [](const std::string& size) {
    return simulate(
        "collective all_reduce -n 1 -w 0 --algo sharp --set sharp.alu.count=1 --rtl reducer:drive "
        "-b " +
        size)["/time_ns"];
  };
  // Eight children each bring 128 more packets of 64 beats, with a cycle between packets.
  EXPECT_NEAR(time_of("1M") - time_of("512K"), 8 * 128 * 65, 65);
}

TEST(Reducer, TheVerdictNamesAStreamThatIsTheLimit) {
  for (const char* cause : {"link.mtu=256B", "sharp.alu.clock=300MHz"}) {
    const Result result = simulate(
        "collective all_reduce -b 1M -n 1 -w 0 --algo sharp_host --rtl reducer:drive" + set(cause));
    EXPECT_EQ(result.text("/bottleneck/kind"), "alu") << cause;
    EXPECT_EQ(result.text("/bottleneck/advice/key"), "sharp.alu.clock") << cause;
  }
}

TEST(Reducer, EachOfSeveralJobsIsAlsoTimedAlone) {
  const ScratchFolder scratch;
  scratch.write("t.csv", "inflight,1\nranks,4\nranks,operation,time,size\nall,all_reduce,,64KiB\n");
  const Finished run = run_inflight(
      "run --algo sharp --rtl reducer:drive --jobs",
      {scratch.write("jobs.yaml",
                     "version: 1\njobs: [{name: a, trace: t.csv}, {name: b, trace: t.csv}]")});
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(run.out, Mentions("reducer in drive mode"));
  EXPECT_THAT(run.err, ::testing::Not(Mentions("alone")));
}

TEST(Reducer, AWrongSumEndsTheRunWithItsPlaceAndWaves) {
  const ScratchFolder scratch;
  const std::string run =
      "collective all_reduce -b 32K -d bf16 --algo sharp --payload --rtl reducer:drive" +
      set("fabric.nodes=3 sharp.alu.width=8B sharp.alu.count=1 sharp.buffer=64KiB");
  const Finished failed =
      run_inflight(run, with_library("faulty_reducer", {"--out", scratch.path()}));
  EXPECT_EQ(failed.code, 4);
  EXPECT_THAT(failed.err,
              Mentions("reducer of switch0", "a sum of bf16 from 3 ports", "collective 0"));
  EXPECT_GT(std::filesystem::file_size(scratch.path() / "mismatch.reducer@switch0.fst"), 500);
  EXPECT_EQ(run_inflight("verify", with_library("faulty_reducer")).code, 4);
}

TEST(Reducer, WhatItCannotDoIsRefusedWithTheRemedy) {
  for (const auto& [arguments, message] : {std::pair("--set fabric.nodes=9", "Alus=9 Ports=9"),
                                           {"--set sharp.alu.width=128B", "Bytes=128"},
                                           {"--set sharp.alu.depth=9", "Stages=9"},
                                           {"--set sharp.buffer=9MiB", "Slots=4096"},
                                           {"--set sharp.alu.cycles=fp32:2", "sharp.alu.cycles"},
                                           {"--set sharp.accumulator=fp64", "sharp.accumulator"},
                                           {"-d fp64", "Fp64=1"}}) {
    const Finished run = run_inflight(
        std::string("collective all_reduce -b 64K --algo sharp --rtl reducer ") + arguments);
    EXPECT_EQ(run.code, 2) << arguments;
    EXPECT_THAT(run.err, Mentions(message)) << arguments;
  }
}

}  // namespace
}  // namespace inflight::testing
