// Each kind of bottleneck is built, named, and relieved by the advice that comes with it.

#include <fmt/core.h>

#include "tests/diagnosis/advice.h"
#include "tests/support/checks.h"
#include "tests/support/table_runs.h"

namespace inflight::testing {
namespace {

struct Case {
  std::string name;
  std::string command;
  std::string settings;
  std::string kind;
  std::string place;  ///< Its start.
  std::string key;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

const std::string kSharp = "collective all_reduce -b 16M --algo sharp";
const std::string kBig = " --preset sharp-800g --set link.length=50m";
const std::string kTwoLevels = "fabric.nodes=16 fabric.nodes_per_leaf=8 ";

class Bottleneck : public ::testing::TestWithParam<Case> {};

TEST_P(Bottleneck, IsNamedAndItsAdviceHelps) {
  const Case& each = GetParam();
  const std::string command = each.command + set(each.settings);
  const Result before = simulate(command);
  EXPECT_EQ(before.text("/bottleneck/kind"), each.kind) << before.text("/bottleneck");
  EXPECT_THAT(before.text("/bottleneck/place"), ::testing::StartsWith(each.place));
  ASSERT_EQ(before.text("/bottleneck/advice/key"), each.key);
  const Result after = simulate(command + advised_flags(before));
  EXPECT_LT(after["/time_ns"], 0.92 * before["/time_ns"]);
}

INSTANTIATE_TEST_SUITE_P(
    Every, Bottleneck,
    ::testing::Values(
        Case{"HostLink", "traffic incast --size 1M", "link.rate=100Gb/s", "link", "switch0.port8",
             "link.rate"},
        Case{"IncastBehindTwoSwitches", "traffic incast --senders 8 --size 1M",
             kTwoLevels + "link.rate=100Gb/s", "link", "leaf1.port8", "link.rate"},
        Case{"Uplink", "collective alltoall -b 8M", kTwoLevels + "fabric.oversubscription=4",
             "link", "", "fabric.oversubscription"},
        Case{"FewSpines", "collective alltoall -b 8M", kTwoLevels + "fabric.spines=2", "link", "",
             "link.uplink.rate"},
        Case{"NonBlockingTree", "traffic permutation --size 4M",
             kTwoLevels + "link.rate=100Gb/s fabric.routing=adaptive", "link", "", "link.rate"},
        Case{"Collisions", "traffic permutation --size 4M", kTwoLevels + "fabric.routing=ecmp",
             "link", "", "fabric.routing"},
        Case{"SlowCable", "collective all_reduce -b 16M", "fabric.faults=node3:rate=50Gb/s@0ns",
             "link", "", "fabric.faults"},
        Case{"Credit", "perftest write_bw -s 1M -n 20", "link.length=300m switch.vl_buffer=64KiB",
             "credit", "node0.port1", "switch.vl_buffer"},
        Case{"CreditBetweenSwitches", "collective all_reduce -b 32M --algo ring",
             kTwoLevels + "link.uplink.length=1000m fabric.routing=static", "credit", "leaf",
             "switch.vl_buffer"},
        Case{"Bursts", "traffic uniform --size 8M", "fabric.nodes=32 switch.vl_buffer=24KiB",
             "credit", "node", "switch.vl_buffer"},
        Case{"HeadOfLine", "traffic uniform --size 2M",
             "fabric.nodes=32 switch.speedup=1 switch.queueing=fifo", "crossbar", "switch0",
             "switch.queueing"},
        Case{"PacketRate", "traffic permutation --size 1M", "switch.packet_rate=40M/s", "crossbar",
             "switch0", "switch.packet_rate"},
        Case{"Alu", kSharp, "sharp.alu.count=2", "alu", "switch0.sharp", "sharp.alu.count"},
        Case{"AluOnAPort", kSharp, "sharp.alu.placement=per_port sharp.alu.width=8B", "alu",
             "switch0.sharp", "sharp.alu.width"},
        Case{"AluOfALeaf", kSharp, kTwoLevels + "sharp.alu.count=2", "alu", "leaf",
             "sharp.alu.count"},
        Case{"AggregationMemory", kSharp, "sharp.memory.banks=1", "aggregation_memory",
             "switch0.sharp", "sharp.memory.banks"},
        Case{"AggregationBuffer", kSharp, "sharp.buffer=32KiB", "aggregation_buffer",
             "switch0.sharp", "sharp.buffer"},
        Case{"AggregationSlots", kSharp, kTwoLevels + "sharp.slots=8", "aggregation_buffer", "",
             "sharp.slots"},
        Case{"PcieOfTheSender", "perftest write_bw -s 1M -n 20", "pcie.generation=4", "pcie",
             "node", "pcie.generation"},
        Case{"PcieOfTheReceiver", "traffic incast --size 1M", "pcie.generation=3", "pcie", "node7",
             "pcie.generation"},
        Case{"Nvlink", "collective all_reduce -b 64M --algo ring",
             "fabric.nodes=1 node.gpus=8 node.gpu=a100", "nvlink", "GPU", "node.nvlink.rate"},
        Case{"ThreadBlocks", "collective all_reduce -b 64M --algo ring",
             "fabric.nodes=1 node.gpus=8 collective.channels=2", "gpu", "GPU", "node.channel_rate"},
        Case{"Proxy", "collective alltoall -b 64K", "fabric.nodes=8 node.gpus=8", "proxy", "GPU",
             "collective.proxy_time"},
        Case{"Pfc", "traffic incast --senders 2 --size 32M --window 16M --preset roce",
             "hca.congestion_control=none link.length=1000m switch.buffer.size=14MB "
             "switch.buffer.alpha=1/64",
             "pfc", "node", "switch.buffer.size"},
        Case{"Straggler", "collective all_reduce -b 1M", "collective.stragglers=3:200us",
             "straggler", "rank 3", "collective.stragglers"},
        Case{"Compute", "run --model resnet50", "parallel.data=2", "compute", "",
             "replay.compute_scale"},
        Case{"Cpu", "perftest write_bw -s 2", "host.post_time=400ns", "hca", "node0",
             "host.post_time"},
        Case{"SendBuffer", "perftest write_bw -s 1M -n 20", "hca.tx_buffer=8KiB", "hca", "node0",
             "hca.tx_buffer"},
        Case{"PcieTags", "perftest write_bw -s 1M -n 10", "pcie.outstanding_reads=2", "hca",
             "node0", "pcie.outstanding_reads"},
        Case{"Dcqcn", "traffic incast --size 1M --preset roce", "", "rate_control", "node",
             "hca.congestion_control"},
        Case{"HeadOfLineWithSpeedup", "traffic uniform --size 8M",
             "fabric.nodes=32 switch.queueing=fifo", "crossbar", "switch0", "switch.queueing"},
        Case{"FewSlotsInARoomyBuffer", kSharp, "sharp.slots=8 sharp.buffer=60KiB",
             "aggregation_buffer", "", "sharp.slots"},
        Case{"Timeouts", "traffic permutation --size 4M",
             "link.bit_error_rate=1e-7 fabric.routing=adaptive hca.timeout=1ms", "loss", "",
             "hca.timeout"},
        Case{"SlotsOfAWholeChip", "collective all_reduce -b 16M -d bf16 --algo sharp" + kBig,
             "fabric.nodes=64 sharp.buffer=192KiB", "aggregation_buffer", "switch0.sharp",
             "sharp.buffer"},
        Case{"AluWidth", kSharp, "sharp.alu.width=1B sharp.alu.count=1024", "alu", "switch0.sharp",
             "sharp.alu.width"},
        Case{"LinkThatNcclWouldPlanWorseFor", "collective all_reduce -b 4M", "", "link", "switch0",
             "link.rate"},
        Case{"PostingInAnAllToAll", "collective alltoall -b 4M" + kBig,
             "fabric.nodes=32 host.post_time=4us", "hca", "node", "host.post_time"},
        Case{"UplinkOfATree", "collective all_reduce -b 8M -d bf16 --algo sharp" + kBig,
             "fabric.topology=fat_tree fabric.nodes=256 sharp.accumulator=fp32 "
             "sharp.partial_sums=accumulator",
             "link", "leaf", "sharp.partial_sums"},
        Case{"Clock", "traffic uniform --message 8 --size 48K" + kBig,
             "fabric.nodes=64 hca.message_rate=10G/s pcie.rate=12800Gb/s", "crossbar", "switch0",
             "switch.clock"},
        Case{"NewestPcie", "perftest write_bw -s 1M -n 20" + kBig, "pcie.lanes=8", "pcie", "node",
             "pcie.lanes"},
        Case{"ReadWindow", "perftest read_bw -s 4K", "link.length=300m", "window", "node0",
             "hca.outstanding_reads"},
        Case{"ConnectionSlots", "collective sendrecv -b 16M",
             "link.length=5km switch.vl_buffer=8MiB collective.chunk=32KiB", "window", "GPU",
             "collective.chunk"},
        Case{"LowLatencyOperations", "collective all_reduce -b 8K --algo sharp_host",
             "link.length=300m sharp.llt.group_operations=1", "window", "GPU",
             "sharp.llt.group_operations"},
        Case{"HostLibrary", "collective all_reduce -b 8K --algo sharp_host", "", "proxy", "GPU",
             "sharp.host.operation_time"},
        Case{"Contexts", "perftest write_bw -s 512 -q 64 -n 50", "hca.cached_contexts=8", "hca",
             "node", "hca.cached_contexts"},
        Case{"MessageRate", "perftest write_bw -s 4K", "hca.message_rate=1M/s", "hca", "node0",
             "hca.message_rate"},
        Case{"Atomics", "perftest atomic_bw", "", "hca", "node7", "pcie.latency"},
        Case{"ShortCounters", "perftest write_bw -s 1M -n 20",
             "link.length=500m switch.vl_buffer=128KiB link.credit_bits=12", "credit", "switch0",
             "switch.vl_buffer"},
        Case{"FaultThatEnded", "perftest write_bw -s 1M -n 50",
             "fabric.faults=node0:rate=100Gb/s@0us,node0:rate=400Gb/s@3ms", "link", "",
             "fabric.faults"},
        Case{"SlowCableBeforeTheNextCall", "collective all_reduce -b 8M -n 4",
             "fabric.faults=node3:rate=10Gb/s@0us", "link", "", "fabric.faults"},
        Case{"LinkWhoseHeadroomWouldNotFit", "perftest write_bw -s 1M -n 50 --preset roce",
             "link.length=1km fabric.nodes=64", "link", "", "link.rate"},
        Case{"SlowMemoryUnderAtomics", "perftest atomic_bw",
             "pcie.latency=0ns host.memory_latency=5us", "hca", "node7", "host.memory_latency"},
        Case{"DcqcnBesideAnUnusedTenant", "traffic incast --size 1M --preset roce",
             "hca.tenant_rates=3:10Gb/s", "rate_control", "node", "hca.congestion_control"},
        Case{"TenantRate", "traffic permutation --size 1M", "hca.tenant_rates=0:50Gb/s",
             "rate_control", "node", "hca.tenant_rates"}),
    [](const auto& each) { return each.param.name; });

TEST(Verdict, SaysWhatTheRoundTripNeeds) {
  // 2 x 300 m at 5 ns, FEC and the pipeline come to about 3.25 us, in which 400 Gb/s carries 159
  // KiB.
  const std::string command =
      "perftest write_bw -s 1M -n 20" + set("link.length=300m switch.vl_buffer=64KiB");
  EXPECT_THAT(
      run_inflight(command).out,
      ::testing::ContainsRegex("Limited by credit: node0.port1 lane 0 waited for credit 6.% of the "
                               "time; its round trip needs 170 KiB and it has 64"));
}

TEST(Verdict, FollowsBackPressureFromPortToPort) {
  const Result result = simulate("traffic incast --senders 8 --size 4M --window 1M" +
                                 set(kTwoLevels + "fabric.routing=adaptive"));
  EXPECT_THAT(
      result.text("/bottleneck/evidence"),
      ::testing::ContainsRegex("node.*waited for credit.*leaf0.port.*spine.*waited for credit"));
}

TEST(Verdict, TellsAnIncastFromCollisionsThoughBothFillAnUplink) {
  const Result incast = simulate("traffic incast --senders 8 --window 1M" + set(kTwoLevels));
  EXPECT_EQ(incast.text("/bottleneck/place"), "leaf1.port8");
  EXPECT_THAT(incast.text("/bottleneck/evidence"), Mentions("waited for credit", "leaf0.port"));
  const Result collisions =
      simulate("traffic permutation --window 1M" + set(kTwoLevels + "fabric.routing=ecmp"));
  EXPECT_EQ(collisions.text("/bottleneck/advice/key"), "fabric.routing");
}

TEST(Verdict, NamesABufferThatIsOnlyALittleShort) {
  EXPECT_EQ(simulate(kSharp + set("sharp.buffer=48KiB")).text("/bottleneck/kind"),
            "aggregation_buffer");
  const Result result =
      simulate("perftest write_bw -s 4M -n 16" + set("link.length=1km switch.vl_buffer=512KiB"));
  EXPECT_EQ(result.text("/bottleneck/kind"), "link");
  EXPECT_THAT(result.text("/bottleneck/others"), Mentions("switch.vl_buffer"));
}

TEST(Verdict, RanksASlowCrossbarAndAShortBufferAsTheirGainsDo) {
  const std::string command =
      "traffic uniform --size 8M" + set("fabric.nodes=32 switch.speedup=1 switch.vl_buffer=28KiB");
  const Result result = simulate(command);
  EXPECT_EQ(result.text("/bottleneck/kind"), "credit");
  EXPECT_EQ(result.text("/bottleneck/others/0/kind"), "crossbar");
  EXPECT_EQ(result.text("/bottleneck/others/0/advice/key"), "switch.speedup");
  const double faster =
      simulate(command + advised_flags(result, "/bottleneck/others/0"))["/time_ns"];
  EXPECT_LT(faster, 0.92 * result["/time_ns"]);
  EXPECT_LT(simulate(command + advised_flags(result))["/time_ns"], faster);
}

TEST(Verdict, NamesNoResourceWhereNoneIsFull) {
  EXPECT_EQ(simulate("collective all_reduce -b 1K").text("/bottleneck/kind"), "latency");
  EXPECT_EQ(simulate("perftest write_lat").text("/bottleneck/kind"), "latency");
  EXPECT_EQ(simulate("traffic uniform --load 0.6").text("/bottleneck/kind"), "offered_load");
  EXPECT_EQ(simulate(kSharp).text("/bottleneck/kind"), "link");
}

TEST(Verdict, NamesTheDepthThatABenchmarkAllows) {
  for (const char* command : {"perftest write_bw -s 4K -t 2", "traffic permutation --window 64K"}) {
    EXPECT_EQ(simulate(command + set("link.length=100m")).text("/bottleneck/kind"), "window")
        << command;
  }
}

TEST(Verdict, SaysSoWhereASettingIsAtItsLimit) {
  const Result result = simulate(
      "perftest read_bw -s 4K" +
      set("link.length=20km switch.vl_buffer=32MiB hca.outstanding_reads=255") + " -t 1000");
  EXPECT_EQ(result.text("/bottleneck/kind"), "window");
  EXPECT_EQ(advised_flags(result), "");
  EXPECT_THAT(result.text("/bottleneck/advice/text"), Mentions("at its limit", "queue pairs"));
}

TEST(Verdict, NamesNoWindowThatMoreRoomWouldNotOpen) {
  for (const char* flags : {" --algo sharp", " --set collective.protocol=simple"}) {
    const Result result = simulate("collective all_reduce -b 16M" +
                                   set("link.length=10km switch.vl_buffer=64MiB") + flags);
    EXPECT_THAT(result.text("/bottleneck/kind"), ::testing::AnyOf("link", "latency")) << flags;
  }
}

TEST(Verdict, PrintsTheFlagsOfItsAdviceAndTheyOverrideAShorthand) {
  for (const char* command : {"collective all_reduce -b 4M",
                              "run --model resnet50 --compute-scale 2 --set parallel.data=2"}) {
    const Result before = simulate(command);
    const std::string flags = advised_flags(before);
    EXPECT_THAT(run_inflight(command).out, Mentions("(" + flags.substr(1) + ")"));
    EXPECT_THAT(flags, ::testing::StartsWith(set(before.text("/bottleneck/advice/key") + "=" +
                                                 before.text("/bottleneck/advice/value"))));
    EXPECT_LT(simulate(command + flags)["/time_ns"], 0.92 * before["/time_ns"]);
  }
}

TEST(Verdict, SaysWhatAllPortsNeedAtLineRate) {
  const Result result =
      simulate("collective all_reduce -b 1M -d bf16 --algo sharp" + kBig + set("fabric.nodes=4"));
  // 64 ports of 100 bytes a nanosecond, of which 1% are headers, and ALUs of 64.
  EXPECT_NEAR(std::stod(result.text("/line_rate/sharp.alu.count")), 64 * 99.0 / 64, 1);
}

using StepVerdict = TableRuns;

TEST_F(StepVerdict, LongComputeDoesNotHideAStarvedAlu) {
  const Result result =
      run("ranks,8\nranks,operation,time,size\nall,gap,20ms\nall,all_reduce,,16MiB\n",
          "--algo sharp" + set("sharp.alu.count=1"));
  EXPECT_EQ(result.text("/bottleneck/kind"), "host");
  EXPECT_EQ(result.text("/bottleneck/others/0/kind"), "alu");
}

TEST_F(StepVerdict, EachKindOfCallHasItsOwnAndTheLongestOnTheCriticalPathLeads) {
  const auto step = [&](const char* exchanged, const char* flags) {
    std::string rows = "ranks,8\nranks,operation,time,size\n";
    for (int layer = 0; layer < 6; ++layer)
      rows += fmt::format("all,alltoall,,{}\nall,all_reduce,,4MiB\n", exchanged);
    return run(rows, std::string(flags) + " --algo sharp" + set("sharp.alu.count=2"));
  };
  for (const char* flags : {"", "--exact"}) {
    const Result result = step("8MiB", flags);
    EXPECT_EQ(result.text("/bottleneck/kind"), "alu");
    EXPECT_EQ(result.text("/bottleneck/calls/0/call"), "all_reduce of 8 ranks");
    EXPECT_EQ(result.text("/bottleneck/calls/0/kind"), "alu");
    EXPECT_EQ(result.text("/bottleneck/calls/1/kind"), "link");
    EXPECT_NEAR(result["/bottleneck/calls/0/weight"] + result["/bottleneck/calls/1/weight"], 1,
                1e-6);
  }
  const Result result = step("64MiB", "");
  EXPECT_EQ(result.text("/bottleneck/kind"), "link");
  EXPECT_EQ(result.text("/bottleneck/calls/1/kind"), "alu");
}

TEST_F(StepVerdict, ATimeoutThatIsTooShortIsToldFromLoss) {
  const Result result =
      run("ranks,64\nranks,operation,time,size\nall,alltoall,,8MiB\nall,all_gather,,16KiB\n",
          set("hca.timeout=2200ns"));
  EXPECT_EQ(result.text("/bottleneck/kind"), "loss");
  EXPECT_THAT(advised_flags(result), ::testing::StartsWith(set("hca.timeout=4400ns")));
}

TEST_F(StepVerdict, AJobsOwnSettingIsChangedInItsFile) {
  write("ranks,2\nranks,operation,time,size\nall,compute,100ms\nall,all_reduce,,1KiB\n");
  const Result result =
      simulate("run --confirm --jobs",
               {scratch_.write(
                   "jobs.yaml",
                   "version: 1\njobs: [{name: a, trace: trace.csv, replay.compute_scale: 0.1}]")});
  EXPECT_EQ(result.text("/bottleneck/kind"), "compute");
  EXPECT_EQ(advised_flags(result), "");
  EXPECT_THAT(result.text("/bottleneck/advice/text"),
              Mentions("replay.compute_scale: 0.05 in the jobs file"));
}

TEST_F(StepVerdict, AFlowThatSharesNothingWithTheJobIsNotItsLimit) {
  write("ranks,2\nranks,operation,time,size\nall,all_reduce,,64KiB\n");
  const auto limit = [&](const std::string& storage) {
    const std::string jobs =
        "version: 1\njobs: [{name: a, trace: trace.csv, replay.repeat: 50}]\n" + storage;
    return simulate("run" + set("fabric.nodes=6") + " --jobs", {scratch_.write("jobs.yaml", jobs)})
        .text("/bottleneck/kind");
  };
  EXPECT_EQ(limit("storage: [{from: 2, to: 4}]"), limit(""));
  EXPECT_EQ(limit("storage: [{from: 2, to: 1}]"), "link");
}

TEST(Verdict, APipelinesBubbleIsCalledThatAndHasItsClosedForm) {
  const Result result = simulate(
      "run --model custom" +
      set("model.layers=16 model.hidden=512 model.heads=8 model.vocabulary=64 model.sequence=512 "
          "model.efficiency=0.01 model.micro_batches=4 parallel.pipeline=4 parallel.data=2"));
  EXPECT_EQ(result.text("/bottleneck/kind"), "bubble");
  // (p - 1) / (m + p - 1)
  EXPECT_NEAR(result["/bottleneck/share"], 3.0 / 7, 0.03);
  EXPECT_THAT(result.text("/bottleneck"), ::testing::Not(Mentions("straggler")));
}

TEST_F(StepVerdict, ARankWithMoreWorkIsAStraggler) {
  const Result result = run(
      "ranks,4\nranks,operation,time,size\nall,compute,1ms\n2,compute,1ms\nall,all_reduce,,1MiB\n");
  EXPECT_EQ(result.text("/bottleneck/place"), "rank 2");
}

}  // namespace
}  // namespace inflight::testing
