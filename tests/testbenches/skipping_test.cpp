// tests/trust/skipping.py compares random runs with --exact. These tests cover what it does not.
#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

constexpr double kPercent = 0.01;

std::string long_ring(const std::string& size = "64M") {
  return "collective all_reduce -n 1 -w 0 --algo ring -b " + size +
         set("fabric.nodes=4 collective.chunk=64KiB collective.channels=2");
}

std::string fsdp_step(const std::string& algorithm) {
  return "run --model custom --algo " + algorithm +
         set("model.layers=24 model.hidden=256 model.heads=8 model.vocabulary=1024 "
             "model.sequence=256 model.efficiency=0.005 parallel.data=4 parallel.zero=3");
}

void expect_close(const Result& result, const Result& exact, const std::string& pointer,
                  double tolerance = kPercent) {
  EXPECT_GT(exact[pointer], 0) << pointer;
  EXPECT_NEAR(result[pointer], exact[pointer], tolerance * exact[pointer]) << pointer;
}

TEST(Skipping, ALongRingTakesTheTimeOfItsBytesAtLineRate) {
  // Each of 4 ranks sends 3/2 of the buffer. Headers add under 1%.
  constexpr double kSent = 1.5 * 64 * 1024 * 1024 * 1024;
  const Result result = simulate("collective all_reduce -n 1 -w 0 --algo ring -b 64G" +
                                 set("fabric.nodes=4 link.rate=100Gb/s"));
  EXPECT_GT(result["/skipped/share"], 0.95);
  EXPECT_GT(result["/time_ns"], kSent * 8 / 100);
  EXPECT_LT(result["/time_ns"], kSent * 8 / 100 * 1.02);
  EXPECT_NEAR(result["/totals/data_packet_hops"], 4 * 2 * kSent / 4096,
              8 * kSent / 4096 * kPercent);
}

TEST(Skipping, CountersIncludeTheRoundsThatWereLeftOut) {
  const Result result = simulate(long_ring() + " --counters");
  const Result exact = simulate(long_ring() + " --counters --exact");
  EXPECT_GT(result["/skipped/share"], 0.5);
  EXPECT_EQ(exact["/skipped/share"], 0);
  for (const char* pointer : {"/time_ns", "/totals/data_packet_hops", "/tier_bytes/host"})
    expect_close(result, exact, pointer);
  for (const char* pointer : {"/latency/packets", "/latency/mean_ns", "/bottleneck/share"})
    expect_close(result, exact, pointer, 5 * kPercent);
  EXPECT_EQ(result.text("/bottleneck/kind"), exact.text("/bottleneck/kind"));
}

TEST(Skipping, AStepHasEveryCallAndItsCriticalPath) {
  for (const char* algorithm : {"ring", "sharp"}) {
    SCOPED_TRACE(algorithm);
    const Result result = simulate(fsdp_step(algorithm));
    const Result exact = simulate(fsdp_step(algorithm) + " --exact");
    EXPECT_GT(result["/skipped/share"], 0.5);
    EXPECT_EQ(result.at("/collectives").as_array().size(),
              exact.at("/collectives").as_array().size());
    EXPECT_NEAR(transfer_time(result), transfer_time(exact), kPercent * transfer_time(exact));
    for (const char* pointer : {"/time_ns", "/totals/data_packet_hops", "/tier_bytes/host",
                                "/critical_path/compute_ns", "/critical_path/communication_ns"})
      expect_close(result, exact, pointer);
  }
}

TEST(Skipping, GivesOneResultForOneSeed) {
  EXPECT_EQ(simulate(fsdp_step("ring")).without_host(), simulate(fsdp_step("ring")).without_host());
}

TEST(Skipping, AFaultInTheMiddleOfACallTakesEffectOnTime) {
  const double healthy = simulate(long_ring())["/time_ns"];
  const std::string command =
      long_ring() + set(fmt::format("fabric.faults=node1:rate=10Gb/s@{:.0f}ns", healthy / 2));
  const Result result = simulate(command);
  EXPECT_GT(result["/skipped/share"], 0.5);
  EXPECT_GT(result["/time_ns"], 2 * healthy);
  expect_close(result, simulate(command + " --exact"), "/time_ns");
}

TEST(Skipping, LossesHaveTheJobsTime) {
  const Result result = simulate("collective all_reduce -b 4G --algo ring" +
                                 set("fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=2 "
                                     "fabric.faults=leaf0.port5:down@120ms"));
  EXPECT_GT(result["/skipped/share"], 0.5);
  EXPECT_NEAR(result["/drops/0/first_ns"], 120.5e6, 0.5e6);
}

TEST(Skipping, ARepeatedCallHasOnlyItsOwnLatencies) {
  const ScratchFolder folder;
  folder.write("steady.csv", "inflight,1\nranks,2\nranks,operation,size\nall,all_reduce,4MiB\n");
  folder.write("burst.csv", "inflight,1\nranks,5\nranks,operation,size\nall,alltoall,8MiB\n");
  const std::string jobs = folder.write("jobs.yaml", R"(jobs:
  - {name: steady, trace: steady.csv, algo: ring, replay: {nodes: "0,1", repeat: 100}}
  - {name: burst, trace: burst.csv, replay: {nodes: "2-6"}}
)");
  const std::string command =
      "run --latencies --jobs " + jobs + set("fabric.nodes=8 fabric.faults=node6:rate=50Gb/s@0ns");
  const Result result = simulate(command);
  const Result exact = simulate(command + " --exact");
  EXPECT_GT(result["/skipped/share"], 0.5);
  for (const char* pointer : {"/latency/packets", "/latency/mean_ns", "/latency/p90_ns"})
    expect_close(result, exact, pointer);
}

TEST(Skipping, AQueuesDepthsCoverTheRunOnce) {
  const ScratchFolder folder;
  const std::string command =
      "run --preset roce --algo ring --latencies --repeat 40 --trace " +
      folder.write("a.csv", "inflight,1\nranks,2\nranks,operation,size\nall,all_reduce,16MiB\n");
  const Result result = simulate(command);
  EXPECT_GT(result["/skipped/share"], 0.5);
  expect_close(result, simulate(command + " --exact"), "/queues/0/mean_bytes");
}

// A rank sends the whole buffer, and gets its own eighth.
TEST(Skipping, AReduceScatterLoadsItsCablesInOneDirection) {
  const Result result =
      simulate("collective reduce_scatter -b 1G --algo sharp --counters" + set("fabric.nodes=8"));
  const double words = (1 << 30) / 4.0 * 4138 / 4096;
  EXPECT_GT(result["/skipped/share"], 0.5);
  EXPECT_NEAR(result.counter("node1.port1", "PortXmitData"), words, kPercent * words);
  EXPECT_NEAR(result.counter("node1.port1", "PortRcvData"), words / 8, kPercent * words);
  EXPECT_EQ(result.text("/bottleneck/kind"), "link");
}

// The first call runs in lockstep, and the second settles on a pace that is a tenth slower.
TEST(Skipping, TheFabricsFirstCallDoesNotStandForTheNext) {
  const std::string command = "collective reduce -b 128M --algo sharp -n 2 -w 0" +
                              set("fabric.nodes=12 fabric.topology=dragonfly sharp.alu.count=2 "
                                  "collective.chunk=128KiB collective.channels=1");
  expect_close(simulate(command), simulate(command + " --exact"), "/rows/0/time_ns");
}

TEST(Skipping, ALimitOnSimulatedTimeIsNotSkippedOver) {
  const Finished run = run_inflight(long_ring("1G") + " --json --set limit.simulated_time=5ms");
  ASSERT_EQ(run.code, 3) << run.err;
  const Result result(run.out);
  EXPECT_NEAR(result["/partial/reached_ns"], 5e6, 5e6 * kPercent);
  EXPECT_EQ(result["/skipped/late_calls"], 0);
}

TEST(Skipping, IsOffForWhatNeedsEveryPacket) {
  const ScratchFolder folder;
  const std::string command = long_ring();
  EXPECT_GT(simulate(command)["/skipped/share"], 0);
  for (const std::string& flags :
       {std::string(" --payload"), std::string(" --rtl voq"), set("link.bit_error_rate=1e-12"),
        " --pcap " + (folder.path() / "a.pcap").string(),
        " --watch node0.port1.load --vcd " + (folder.path() / "a.vcd").string()})
    EXPECT_EQ(simulate(command + flags)["/skipped/share"], 0) << flags;
}

TEST(Skipping, LeavesASmallRunExact) {
  const std::string command = "collective all_reduce -b 1M -n 8" + set("fabric.nodes=4");
  EXPECT_EQ(simulate(command).without_host(), simulate(command + " --exact").without_host());
}

TEST(Skipping, LeavesSmallCallsOnALargeFabricExact) {
  const Result result = simulate(
      "run --model llama-70b" +
      set("parallel.data=16 fabric.topology=rail model.layers=4 model.hidden=256 model.ffn=512 "
          "model.heads=8 model.vocabulary=1024 model.sequence=64 model.micro_batches=4"));
  EXPECT_EQ(result["/skipped/share"] + result["/skipped/late_calls"], 0);
}

TEST(Skipping, ASweepPassesExactOnToItsPoints) {
  const auto share_with = [](const std::string& flags) {
    return simulate("sweep --vary link.length=5m,10m" + flags + " -- " +
                    long_ring())["/points/1/result/skipped/share"];
  };
  EXPECT_GT(share_with(""), 0);
  EXPECT_EQ(share_with(" --exact"), 0);
}

}  // namespace
}  // namespace inflight::testing
