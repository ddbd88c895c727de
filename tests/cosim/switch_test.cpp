// Our whole RTL switch, in a fabric.

#include "models/kernel/calendar.h"
#include "testbenches/cosim/devices/transit_ledger.h"
#include "tests/cosim/fabrics.h"

namespace inflight::testing {
namespace {

const std::string kRtlSwitch = " --rtl switch:drive";
const std::string kTwoRtlLeaves = set("fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=2");

/// With the settings that follow from the RTL, which the RTL itself does not need.
Result simulate_as_rtl(const std::string& command) {
  return simulate(command + " --exact", {"--config", source_path("docs/examples/rtl_switch.yaml")});
}

class CapturedStep : public ::testing::TestWithParam<std::string> {};

TEST_P(CapturedStep, ArrivesWhole) {
  SKIP_WITHOUT_CAPTURES();
  const Result result =
      simulate("run --payload --require-compared" + set("node.gpus=1") + GetParam(),
               {"--trace", capture_path("kineto/dlrm_8xV100")});
  EXPECT_GT(result["/payload/checked"], 5e6);
  EXPECT_EQ(result["/payload/wrong"], 0);
  EXPECT_EQ(result["/totals/dropped_packets"] > 0, GetParam().find("error") != std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(
    RtlSwitch, CapturedStep,
    ::testing::Values(" --algo ring" + kRtlSwitch, " --algo sharp --rtl reducer:drive" + kRtlSwitch,
                      " --algo ring --rtl switch@leaf0:drive --set link.bit_error_rate=1e-7" +
                          kTwoRtlLeaves));

TEST(RtlSwitch, APortCarriesWhatItsLinkDoes) {
  const Result result = simulate("traffic permutation --duration 30us" + kRtlSwitch);
  EXPECT_GT(400 * result["/throughput"], 395);
}

TEST(RtlSwitch, EveryKindOfPacketPasses) {
  for (const char* test : {"write_lat", "send_lat", "read_lat", "atomic_lat"}) {
    const std::string run = std::string("perftest ") + test + " -n 20 --payload";
    EXPECT_NEAR(simulate(run + kRtlSwitch)["/time_ns"], simulate_as_rtl(run)["/time_ns"], 2)
        << test;
  }
}

TEST(RtlSwitch, ASlowLinkAddsNothingOfTheBridge) {
  // At this rate a packet outlasts its cable, so the RTL runs ahead of the calendar.
  for (const char* run : {"perftest write_lat -s 4K -n 10",
                          "collective all_reduce -b 64K -n 1 -w 0 --algo sharp --payload"}) {
    const std::string slow = run + set("link.rate=200Gb/s");
    EXPECT_NEAR(simulate_as_rtl(slow + kRtlSwitch)["/time_ns"], simulate_as_rtl(slow)["/time_ns"],
                20)
        << run;
  }
}

TEST(RtlSwitch, AFabricOfThemReducesDespiteBitErrors) {
  const Result result = simulate(
      "collective all_reduce -b 256K -n 2 --algo sharp --payload --set link.bit_error_rate=2e-6" +
      kTwoRtlLeaves + kRtlSwitch);
  EXPECT_EQ(module_of(result, "switch").at("instances"), 4);
  EXPECT_EQ(result["/offloaded_share"], 1);
  EXPECT_GT(result["/totals/dropped_packets"], 20);
  EXPECT_EQ(result["/payload/wrong"], 0);
}

TEST(RtlSwitch, LostFlowControlIsRepeated) {
  // With room for one packet, any credit that stayed lost would stall the run.
  const Result result =
      simulate("traffic uniform --size 40K --message 64" +
               set("link.bit_error_rate=1e-4 link.mtu=256B switch.vl_buffer=384B") + kRtlSwitch);
  EXPECT_GT(result["/totals/dropped_packets"], 100);
  EXPECT_EQ(result["/datagrams/sent"],
            result["/datagrams/received"] + result["/totals/dropped_packets"]);
}

TEST(RtlSwitch, ItsTableFollowsTheSubnetManager) {
  const Result result =
      simulate("traffic flows --flow 0:4 --flow 1:5 --size 1M --payload --rtl switch@leaf0:drive" +
               kTwoRtlLeaves + set("fabric.faults=leaf1.port5:down@5us fabric.reroute_delay=5us"));
  EXPECT_GT(result["/totals/dropped_packets"], 0);
  EXPECT_EQ(result["/payload/wrong"], 0);
}

TEST(RtlSwitch, SkippingIdleCyclesChangesNothing) {
  const std::string run =
      "collective all_reduce -b 64K -n 1 --algo sharp --rtl reducer:drive" + kRtlSwitch;
  const Result skipped = simulate(run);
  const Result clocked = simulate(run + " --clock-idle");
  EXPECT_EQ(skipped["/time_ns"], clocked["/time_ns"]);
  for (const char* cycles : {"/cosim/blocks/0/cycles", "/cosim/blocks/1/cycles"})
    EXPECT_GT(clocked[cycles], 2 * skipped[cycles]);
}

TEST(RtlSwitch, TheVerdictFollowsWaitsThroughIt) {
  const auto kind = [](const std::string& run) {
    return simulate(run + kRtlSwitch).text("/bottleneck/kind");
  };
  EXPECT_EQ(kind("traffic incast --duration 20us"), "link");
  EXPECT_EQ(kind("perftest write_bw -n 20 --set hca.rx_buffer=8KiB"), "credit");
  // At this clock a packet crosses more slowly than it arrives.
  EXPECT_EQ(kind("traffic uniform --duration 10us --message 1K --set switch.clock=800MHz"), "rtl");
}

TEST(RtlSwitch, AFollowedPacketHasNoneOfTheModelsStages) {
  const Finished run = run_inflight("perftest write_lat -n 2 --follow node0:1" + kRtlSwitch);
  EXPECT_THAT(run.out, Mentions("inside"));
  EXPECT_THAT(run.out, ::testing::Not(Mentions("allocate")));
}

TEST(RtlSwitch, ARetransmissionIsNotTakenForTheCopyThatWasDropped) {
  Calendar calendar("ledger_calendar");
  Runtime runtime(calendar);
  const Framing framing{true, true};
  TransitLedger ledger(framing, runtime);
  const std::array<Packet*, 2> copies{&runtime.packets.take(), &runtime.packets.take()};
  Frame latest;
  for (Packet* copy : copies) {
    copy->wire_bytes =
        static_cast<std::uint16_t>(wire_size(copy->opcode, 0) + framing.extra_bytes());
    latest = ledger.enter({copy, 0, 1});
  }
  EXPECT_EQ(ledger.leave(latest, *copies[0]).packet, copies[1]);
}

TEST(RtlSwitch, OneThatWaitsLongForCreditIsNotClockedMeanwhile) {
  // The root's slots fill while one rank is late, so the other leaf runs out of credit.
  const std::string run = "collective all_reduce -b 1M -n 1 -w 0 --algo sharp_host --payload" +
                          kTwoRtlLeaves + set("collective.stragglers=0:5ms switch.vl_buffer=9KiB") +
                          " --rtl switch@leaf1:drive";
  const Result result = simulate(run);
  EXPECT_GT(result["/time_ns"], 5e6);
  EXPECT_LT(result["/cosim/blocks/0/cycles"], 1e6);
  EXPECT_EQ(result["/payload/wrong"], 0);
}

TEST(RtlSwitch, ALaterChoiceLeavesOneToTheModel) {
  const Result result = simulate("traffic uniform --duration 5us" + kTwoRtlLeaves + kRtlSwitch +
                                 " --rtl switch@spine*:model");
  EXPECT_EQ(module_of(result, "switch").at("instances"), 2);
}

TEST(RtlSwitch, ASettingThatItIgnoresIsPointedOut) {
  const Finished run =
      run_inflight("traffic uniform --duration 5us" + kRtlSwitch +
                   set("switch.speedup=3 switch.vl_buffer=64KiB link.arbitration.high_limit=4"));
  EXPECT_THAT(run.err, Mentions("switch.speedup has no effect", "link.arbitration"));
  EXPECT_THAT(run.err, ::testing::Not(Mentions("vl_buffer")));
}

TEST(RtlSwitch, WhatItCannotDoIsRefusedWithTheRemedy) {
  for (const auto& [arguments, message] :
       {std::pair("uniform --rtl switch", ":drive"),
        {"uniform --rtl switch@leaf9:drive", "leaf9"},
        {"uniform --set fabric.nodes=9", "Ports=9"},
        {"uniform --set link.rate=800Gb/s", "Bytes=128"},
        {"uniform --set link.lanes=6", "Lanes=8"},
        {"uniform --set switch.output_buffer=32KiB", "OutputBlocks=512"},
        {"uniform --set switch.vl_buffer=256KiB", "128KiB"},
        {"uniform --set link.rate=100Gb/s", "make the cables 18m long"},
        {"uniform --set link.rate=200Gb/s --set fabric.nodes_per_leaf=4 --set fabric.spines=2",
         "make the cables 18m long"},
        {"uniform --set link.rate=100Gb/s --set fabric.nodes_per_leaf=4",
         "make the cables 51m long"},
        {"uniform --set switch.shared_buffer=64KiB", "switch.shared_buffer=0B"},
        {"uniform --set switch.clock=5GHz", "4GHz"},
        {"uniform --preset roce", "Ethernet=1"},
        {"uniform --set fabric.faults=node0:down@1us", "takes no faults"},
        {"uniform --rtl voq", "not RTL as a whole"},
        {"multicast", "multicast"}}) {
    const Finished run =
        run_inflight(std::string("traffic ") + arguments + " --duration 5us" + kRtlSwitch);
    EXPECT_EQ(run.code, 2) << arguments;
    EXPECT_THAT(run.err, Mentions(message)) << arguments;
  }
}

}  // namespace
}  // namespace inflight::testing
