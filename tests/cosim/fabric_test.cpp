// RTL that is right, in a fabric.

#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

void expect_every_module_agrees(const Result& result) {
  EXPECT_EQ(result["/cosim/mismatches"], 0);
  EXPECT_EQ(result["/payload/wrong"], 0);
  EXPECT_EQ(result.at("/cosim/blocks").as_array().size(), 9);
  for (const boost::json::value& module : result.at("/cosim/blocks").as_array()) {
    EXPECT_GT(module.at("compared").as_int64(), 0) << module;
    EXPECT_LE(module.at("cycle_error_p99").as_int64(), 2) << module;
  }
}

TEST(Cosimulation, ACapturedStepRunsWithAllTheRtl) {
  SKIP_WITHOUT_CAPTURES();
  const std::string run = "run --algo sharp --payload" + set("node.gpus=1");
  const std::string trace = capture_path("kineto/dlrm_8xV100");
  const Result model = simulate(run, {"--trace", trace});
  const Result shadow = simulate(run + " --rtl all:shadow", {"--trace", trace});
  const Result drive = simulate(run + " --rtl all:drive", {"--trace", trace});
  expect_every_module_agrees(shadow);
  expect_every_module_agrees(drive);
  EXPECT_EQ(transfer_time(shadow), transfer_time(model));
  EXPECT_NEAR(transfer_time(drive), transfer_time(model), 0.02 * transfer_time(model));
}

/// Each offloaded algorithm, and each way of keeping sums.
class OffloadedRuns : public ::testing::TestWithParam<const char*> {};

TEST_P(OffloadedRuns, ShadowChangesNoTimeAndDriveHardlyAny) {
  const std::string run = std::string("collective ") + GetParam() + " --algo sharp --payload" +
                          set("fabric.nodes=6 fabric.spines=2");
  const Result model = simulate(run);
  const Result shadow = simulate(run + " --rtl all");
  const Result drive = simulate(run + " --rtl all:drive");
  EXPECT_EQ(shadow["/time_ns"], model["/time_ns"]);
  EXPECT_NEAR(drive["/time_ns"], model["/time_ns"], 0.02 * model["/time_ns"]);
  EXPECT_EQ(drive["/payload/checked"], model["/payload/checked"]);
  EXPECT_GT(module_of(drive, "aggregator").at("compared").as_int64(), 0);
}

INSTANTIATE_TEST_SUITE_P(
    Cosimulation, OffloadedRuns,
    ::testing::Values(
        "all_reduce -b 8 -e 64K -f 8",
        "all_reduce -b 100001 -d int8 -o max --set sharp.order=fixed --set sharp.slots=2",
        "all_reduce -b 200K -d bf16 --set sharp.accumulator=fp32 --set sharp.buffer=32KiB",
        "all_reduce -b 200K -d fp8_e4m3 --set sharp.offloads=all --set sharp.accumulator=fp32 "
        "--set sharp.partial_sums=accumulator",
        "all_reduce -b 200K -d fp16 --set sharp.alu.placement=per_port --set sharp.alu.width=24B "
        "--set sharp.alu.cycles=fp16:2",
        "reduce_scatter -b 600K", "all_gather -b 600K", "barrier"));

/// Traffic that SHARP never makes: reads, atomics, datagrams, multicast, lanes that contend,
/// and reordering.
class OtherRuns : public ::testing::TestWithParam<const char*> {};

TEST_P(OtherRuns, ShadowChangesNothingAndDriveFinishes) {
  const Result model = simulate(GetParam());
  const Result shadow = simulate(GetParam(), {"--rtl", "all"});
  const Result drive = simulate(GetParam(), {"--rtl", "all:drive"});
  EXPECT_EQ(shadow["/time_ns"], model["/time_ns"]);
  EXPECT_EQ(shadow.at("/totals"), model.at("/totals"));
  EXPECT_NEAR(drive["/time_ns"], model["/time_ns"], 0.03 * model["/time_ns"]);
  const double hops = model["/totals/data_packet_hops"];
  EXPECT_NEAR(drive["/totals/data_packet_hops"], hops, 0.03 * hops);
  EXPECT_GT(drive["/cosim/compared"], hops);
}

INSTANTIATE_TEST_SUITE_P(
    Cosimulation, OtherRuns,
    ::testing::Values(
        "perftest read_bw -s 64K -n 50 --payload", "perftest atomic_lat -n 20",
        "perftest send_lat -n 20 -c UD", "perftest send_bw -s 64 -n 500 -q 4",
        "traffic multicast --size 100K --set fabric.nodes=8",
        "traffic uniform --duration 60us --set fabric.nodes=8 --set switch.queueing=fifo "
        "--counters",
        "traffic incast --size 200K --flow 0:7:1 --flow 1:7:2 --set fabric.nodes=8 --set "
        "switch.allocator_iterations=3",
        "traffic incast --size 400K --payload --preset roce --set switch.buffer.size=4MiB",
        "collective alltoall -b 1M --payload --preset spectrum-x --set fabric.nodes=8 --set "
        "fabric.spines=2",
        "traffic permutation --size 400K --set fabric.nodes=8 --set fabric.spines=2 --set "
        "fabric.routing=adaptive"));

TEST(Cosimulation, ASaturatingAllReduceWithIncastSkewAndLossesReachesTheCorners) {
  const std::string run = "run --algo sharp --payload" +
                          set("fabric.spines=2 collective.skew=5us sharp.slots=64 "
                              "link.bit_error_rate=1e-8 hca.timeout=16us") +
                          " --seed 2";
  const std::string trace = source_path("traces/samples/incast");
  const double model = transfer_time(simulate(run, {"--trace", trace}));
  for (const char* selection : {"all:shadow", "all:drive"}) {
    const Result result = simulate(run, {"--trace", trace, "--rtl", selection});
    EXPECT_NEAR(transfer_time(result), model, 0.02 * model);
    expect_every_module_agrees(result);
    EXPECT_GT(hits(result, "responder", "cp_nak"), 0);
    EXPECT_GT(hits(result, "responder", "cp_duplicate"), 0);
    EXPECT_GT(hits(result, "aggregator", "cp_slots_full"), 0);
    EXPECT_GT(hits(result, "credit.sender", "cp_credit_wrap"), 0);
    EXPECT_GT(hits(result, "icrc", "cp_bad_crc"), 0);
  }
}

TEST(Cosimulation, DelayingAnyBlockSlowsDriveMode) {
  for (const std::string& block : kBlocks) {
    const std::vector<std::string> drive{"--rtl", block + ":drive"};
    const Result slow = simulate(small_run_through(block), with_library("slow", drive));
    EXPECT_GE(slow["/time_ns"], simulate(small_run_through(block), drive)["/time_ns"] + 30)
        << block;
    EXPECT_THAT(slow.text("/warnings"), Mentions(block, "cycle error"));
  }
}

TEST(Cosimulation, TheVerdictNamesRtlThatIsSlowerThanItsModel) {
  const std::string run = "perftest write_bw -s 1M -n 2 --rtl icrc@node7:drive";
  const Result slow = simulate(run, with_library("throttled"));
  // 128 bytes in 16 ns, less the headers.
  EXPECT_NEAR(slow["/rows/0/bandwidth_Gbps"], 62, 2);
  EXPECT_EQ(slow.text("/bottleneck/kind"), "rtl");
  EXPECT_EQ(slow.text("/bottleneck/place"), "icrc@node7");
  EXPECT_EQ(simulate(run).text("/bottleneck/kind"), "link");
}

TEST(Cosimulation, ASlowAluIsAsBusyAndHoldsAsManySlotsAsAnEquallySlowModel) {
  const std::string run = "collective all_reduce -b 512K -n 1 -w 0 -d bf16 --algo sharp" +
                          set("fabric.nodes=2 sharp.alu.width=8B sharp.alu.count=4 "
                              "switch.vl_buffer=32KiB");
  const Result rtl = simulate(run + " --rtl alu:drive", with_library("throttled"));
  const Result model = simulate(run + set("sharp.alu.cycles=bf16:4"));
  for (const char* figure : {"/time_ns", "/aggregation/0/alu_use", "/aggregation/0/mean_slots"})
    EXPECT_NEAR(rtl[figure], model[figure], 0.03 * model[figure]) << figure;
  EXPECT_EQ(model.text("/bottleneck/kind"), "alu");
  EXPECT_THAT(rtl.text("/bottleneck/place"), ::testing::StartsWith("alu@switch0.sharp.alu"));
  // At the model's pace, it is their number that is short.
  EXPECT_EQ(simulate(run + " --rtl alu:drive", with_library("slow")).text("/bottleneck/advice/key"),
            "sharp.alu.count");
}

TEST(Cosimulation, ASlowerCreditSenderLengthensTheCreditLoopByItsCycles) {
  // With room for one packet, each waits for the credit of the one before.
  const std::string run =
      "perftest write_bw -s 4K -n 500 --rtl credit@node0:drive" + set("switch.vl_buffer=5KiB");
  EXPECT_NEAR(
      simulate(run, with_library("slow"))["/rows/0/time_ns"] - simulate(run)["/rows/0/time_ns"], 40,
      1);
}

TEST(Cosimulation, EachBlockInThePathAddsJustItsExtraCycles) {
  const std::string run = "perftest write_lat -n 20";
  const double model = simulate(run)["/rows/0/time_ns"];
  for (const auto& [block, passes] :
       {std::pair("vl_arbiter", 2), {"allocator", 1}, {"voq", 1}, {"icrc", 1}, {"responder", 1}}) {
    const std::vector<std::string> drive{"--rtl", std::string(block) + ":drive"};
    EXPECT_NEAR(simulate(run, drive)["/rows/0/time_ns"], model, 1) << block;
    EXPECT_NEAR(simulate(run, with_library("slow", drive))["/rows/0/time_ns"], model + 40 * passes,
                1)
        << block;
  }
}

TEST(Cosimulation, ADrivenArbiterGoesOnAfterAShortPause) {
  // So slow a host with so small a buffer ends each pause before the switch has obeyed it.
  for (const char* seed : {"1", "2", "4", "6"}) {
    const std::string run =
        "traffic multicast --duration 20us --load 0.6 --preset roce" +
        set("fabric.nodes=3 link.mtu=256B pcie.generation=3 hca.rx_buffer=5KiB") + " --seed " +
        seed;
    const Result model = simulate(run);
    const Result drive = simulate(run + " --rtl vl_arbiter:drive");
    EXPECT_GT(drive["/totals/pause_frames"], 0);
    EXPECT_NEAR(drive["/time_ns"], model["/time_ns"], 0.02 * model["/time_ns"]) << seed;
  }
}

TEST(Cosimulation, ADrivenArbiterCountsAllItsTimePaused) {
  const std::string run = "traffic incast --size 300K --preset roce" +
                          set("fabric.nodes=3 link.mtu=1KiB pcie.generation=3 hca.rx_buffer=32KiB");
  const auto percent_paused = [](const Result& result) {
    const std::string evidence = result.text("/bottleneck/evidence/0");
    EXPECT_THAT(evidence, Mentions("switch0.port3", "was paused"));
    return std::stod(evidence.substr(evidence.find("paused") + 6));
  };
  EXPECT_NEAR(percent_paused(simulate(run + " --rtl vl_arbiter:drive")),
              percent_paused(simulate(run)), 2);
}

TEST(Cosimulation, SkippingIdleCyclesChangesNothing) {
  const std::string run =
      "run --algo sharp --payload --rtl all:drive --rtl alu:model --rtl alu@*.alu0:drive" +
      set("fabric.spines=2");
  const std::string trace = source_path("traces/samples/incast");
  const Result skipped = simulate(run, {"--trace", trace});
  const Result clocked = simulate(run + " --clock-idle", {"--trace", trace});
  EXPECT_EQ(clocked.at("/collectives"), skipped.at("/collectives"));
  for (const boost::json::value& module : skipped.at("/cosim/blocks").as_array()) {
    const boost::json::value& other = module_of(clocked, module.at("block").as_string().c_str());
    EXPECT_GT(other.at("cycles").as_int64(), module.at("cycles").as_int64());
    for (const char* field : {"compared", "cycle_error_max", "cover"})
      EXPECT_EQ(other.at(field), module.at(field));
  }
}

TEST(Cosimulation, TheBuiltRtlFitsEveryPreset) {
  for (const char* preset : {"quantum", "quantum-x800", "sharp-800g"}) {
    EXPECT_GT(simulate("collective all_reduce -b 256K --algo sharp --rtl all --preset",
                       {preset})["/cosim/compared"],
              0);
  }
}

TEST(Cosimulation, InstancesAreChosenByNameDeviceOrGlob) {
  const auto instances = [](const std::string& selection) {
    return simulate("collective barrier --algo sharp" + set("fabric.nodes=12") + " --rtl " +
                    selection)["/cosim/blocks/0/instances"];
  };
  EXPECT_EQ(instances("credit@switch0.port1"), 1);
  EXPECT_EQ(instances("icrc@node1:drive"), 1);
  EXPECT_EQ(instances("responder@node1*"), 3);
  EXPECT_EQ(instances("alu@switch0.sharp.alu1?"), 10);
  EXPECT_EQ(instances("aggregator@switch0"), 1);
  EXPECT_EQ(instances("all"), 24);
  EXPECT_EQ(instances("voq --rtl voq@*.port1:model"), 11);
}

TEST(Cosimulation, RtlThatNothingReachesIsPointedOut) {
  EXPECT_THAT(simulate("collective barrier --algo ring --rtl alu").text("/warnings"),
              Mentions("--rtl alu matched nothing"));
  EXPECT_THAT(simulate("collective barrier --algo sharp --rtl voq --rtl alu").text("/warnings"),
              Mentions("voq", "nothing was compared", "all zeros"));
  EXPECT_THAT(simulate("collective barrier --rtl icrc",
                       with_library("slow", {"--scoreboard", "window:44..50"}))
                  .text("/warnings"),
              Mentions("ifl_voq", "was not used"));
}

TEST(Cosimulation, WhatTheRtlLacksIsRefusedWithTheRemedy) {
  const std::string sharp = "collective all_reduce -b 64K --algo sharp --rtl all ";
  for (const auto& [run, remedy] : std::vector<std::pair<std::string, std::string>>{
           {sharp + "-d fp64", "-DBLOCK=alu -DPARAMETERS=\"Bytes=64 Fp64=1 Stages=8\""},
           {sharp + set("sharp.alu.width=128B"), "Bytes=128"},
           {sharp + set("sharp.alu.depth=12"), "Stages=12"},
           {sharp + set("sharp.buffer=64MiB"), "Slots=16384"},
           {sharp + set("switch.ports=128 fabric.nodes=65"), "Ports=65"},
           {sharp + set("switch.allocator_iterations=5"), "Iterations=5"},
           {sharp + set("switch.allocator=oldest_first"), "--rtl allocator:model"},
           {sharp + "-o minloc" + set("sharp.offloads=all"), "has no minloc"},
           {sharp + "-d bf16" + set("sharp.accumulator=fp64"), "does not accumulate bf16 in fp64"},
           {"perftest write_bw -s 2 -n 1 -q 1100 --rtl responder", "QueuePairs=2048"},
           {"perftest write_bw --preset roce --rtl admission" + set("switch.buffer.clock=75GHz"),
            "switch.buffer.clock (auto is switch.clock) gives it 13 ps"},
           {"perftest write_bw --rtl icrc" + set("link.clock=5GHz"), "link.clock gives it 200 ps"},
           {"perftest write_bw --rtl voq" + set("fabric.topology=back_to_back"),
            "this fabric has none"},
           {"perftest write_bw --rtl alu@swich0", "such as switch0"}}) {
    const Finished refused = run_inflight(run);
    EXPECT_EQ(refused.code, 2) << run;
    EXPECT_THAT(refused.err, Mentions(remedy));
  }
}

TEST(Cosimulation, AVoqThatIsTooSmallNamesASizeThatSuffices) {
  // The queues pass the small build's 256 cells, and then the next power of two.
  const std::string run =
      "traffic incast --size 200K --message 64 --window 200K --rtl voq" + set("fabric.nodes=8");
  const Finished full = run_inflight(run, with_library("slow", {"--scoreboard", "window:1..99"}));
  EXPECT_EQ(full.code, 2);
  // Four lanes of 128 KiB, in blocks of 64 bytes, which is the size of the built-in voq.
  EXPECT_THAT(full.err, Mentions("needs Cells=8192"));
  EXPECT_EQ(run_inflight(run).code, 0);
  const Finished smaller = run_inflight(run + set("link.lanes=1 switch.vl_buffer=64KiB"),
                                        with_library("slow", {"--scoreboard", "window:1..99"}));
  EXPECT_THAT(smaller.err, Mentions("needs Cells=1024"));
}

TEST(Cosimulation, APipelinedAllocatorKeepsUpWithTheSmallestPackets) {
  const std::string flood = "traffic uniform --duration 10us --message 64" + set("fabric.nodes=8");
  const auto expect_keeps_up = [](const std::string& run, const std::vector<std::string>& more) {
    const double model = simulate(run)["/throughput"];
    EXPECT_GT(model, 0.5);
    EXPECT_NEAR(simulate(run + " --rtl allocator:drive", more)["/throughput"], model, 0.005) << run;
  };
  const std::string four_rounds = flood + set("switch.allocator_iterations=4");
  expect_keeps_up(four_rounds, {});
  expect_keeps_up(four_rounds, {"--scoreboard", "legal"});
  // Forty more cycles delay each packet, but it still takes requests in every cycle.
  expect_keeps_up(flood, with_library("slow"));
}

TEST(Cosimulation, AUsersTreeOfGatesInOneVectorIsCompiledRight) {
  const Result run =
      simulate("collective alltoall -b 8K --rtl allocator:drive" + set("fabric.nodes=8"),
               with_library("tree"));
  EXPECT_GE(run["/cosim/blocks/0/compared"], 8 * 7);
  EXPECT_EQ(run["/cosim/mismatches"], 0);
}

TEST(Cosimulation, AdmissionRunsOnTheSwitchsClockUnlessItHasItsOwn) {
  const auto added_by_forty_cycles = [](const std::string& settings) {
    const std::string run =
        "perftest write_lat -n 20 --preset roce --rtl admission:drive" + set(settings);
    return simulate(run, with_library("slow"))["/rows/0/time_ns"] -
           simulate(run)["/rows/0/time_ns"];
  };
  EXPECT_NEAR(added_by_forty_cycles("fabric.nodes=2 switch.clock=1GHz"), 40, 1);
  EXPECT_NEAR(added_by_forty_cycles("fabric.nodes=2 switch.clock=500MHz"), 80, 2);
  EXPECT_NEAR(added_by_forty_cycles("fabric.nodes=2 switch.buffer.clock=2GHz"), 20, 1);
}

}  // namespace
}  // namespace inflight::testing
