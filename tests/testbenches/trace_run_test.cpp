// Parts of traces, changes to them, placement and plain RDMA, through the program.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/table_runs.h"

namespace inflight::testing {
namespace {

using TraceRun = TableRuns;

/// Three rounds on four ranks.
const std::string kRounds = R"(ranks,4
ranks,operation,time,size
all,gap,1ms,
all,compute,2ms,
all,all_reduce,,1MiB
all,compute,3ms,
all,all_reduce,,2MiB
all,compute,4ms,
all,all_reduce,,4MiB
)";

TEST_F(TraceRun, BlockingCollectivesThatTakeLongerLengthenTheStepByJustThat) {
  const Result fast = run(kRounds);
  const Result slow = run(kRounds, set("link.rate=100Gb/s"));
  EXPECT_GT(transfer_time(slow), 2 * transfer_time(fast));
  EXPECT_NEAR(slow["/time_ns"] - fast["/time_ns"], transfer_time(slow) - transfer_time(fast), 100);
  EXPECT_NEAR(fast["/time_ns"], 10e6 + transfer_time(fast), 100);
  EXPECT_NEAR(fast["/step/host_gaps_ns"], 1e6, 1);
}

TEST_F(TraceRun, ComputeIsScaledAndGapsAreDropped) {
  const double transfers = transfer_time(run(kRounds));
  EXPECT_NEAR(run(kRounds, "--compute-scale 0.5")["/time_ns"], 5.5e6 + transfers, 100);
  EXPECT_NEAR(run(kRounds, "--host-gaps drop")["/time_ns"], 9e6 + transfers, 100);
  EXPECT_NEAR(run(kRounds, "--host-gaps drop --compute-scale 0")["/time_ns"], transfers, 100);
}

TEST_F(TraceRun, AWindowKeepsItsCallsAndClipsItsCompute) {
  const Result result = run(kRounds, "--window 4ms..7500us");
  ASSERT_EQ(result.at("/collectives").as_array().size(), 1U);
  EXPECT_EQ(result["/collectives/0/bytes"], 2 << 20);
  EXPECT_EQ(result["/collectives/0/start_ns"], 2e6);
  EXPECT_NEAR(result["/step/compute_ns"], 3.5e6, 1);
  EXPECT_THAT(refusal(kRounds, "--window 7ms..8ms"), Mentions("no call starts", "10 ms"));
  EXPECT_THAT(refusal(kRounds, "--window 8ms..7ms"), Mentions("--window", "ends before"));
}

TEST_F(TraceRun, CallsComeWithTheWorkThatLeadsToThem) {
  const Result result = run(kRounds, "--calls 2..");
  EXPECT_EQ(result["/collectives/0/start_ns"], 3e6);
  EXPECT_EQ(result["/collectives/1/bytes"], 4 << 20);
  EXPECT_NEAR(run(kRounds, "--calls 1")["/step/compute_ns"], 2e6, 1);
  EXPECT_THAT(refusal(kRounds, "--calls 2 --window 1ms..9ms"), Mentions("give one of them"));
  EXPECT_THAT(refusal(kRounds, "--calls 4"), Mentions("no rank makes more than 3"));
  const Result mirrored = simulate("run --mirror 4 --calls 2..3 --trace",
                                   {source_path("traces/samples/ddp_gradients.json")});
  EXPECT_EQ(mirrored.at("/collectives").as_array().size(), 2U);
}

TEST_F(TraceRun, RepeatsAreStepsAndALateStartLengthensOnlyTheFirst) {
  const double step = run(kRounds)["/time_ns"];
  const Result result = run(kRounds, "--repeat 10 --delays 2:5ms");
  EXPECT_NEAR(result["/step_time/p50_ns"], step, 20000);
  EXPECT_NEAR(result["/step_time/p90_ns"], step, 20000);
  EXPECT_NEAR(result["/step_time/p99_ns"], step + 5e6, 20000);
  EXPECT_NEAR(result["/step/compute_ns"], 9e6, 1);
  EXPECT_THAT(refusal(kRounds, "--delays 4:1ms"), Mentions("replay.delays", "0 to 3"));
}

TEST_F(TraceRun, TheCriticalPathFollowsTheLastRankAndSkipsWhatOverlaps) {
  const Result result = run(R"(ranks,4
ranks,operation,time,size,stream
0..2,compute,1ms,,
3,compute,2ms,,
all,all_reduce,,1MiB,
all,all_gather,,1KiB,side
1,compute,5ms,,
)",
                            set("collective.stragglers=3:7us"));
  const auto segment = [&](int index) {
    const std::string at = fmt::format("/critical_path/segments/{}/", index);
    return fmt::format("{} {}", result.text(at + "kind"), result[at + "rank"]);
  };
  ASSERT_EQ(result.at("/critical_path/segments").as_array().size(), 4U);
  EXPECT_EQ(segment(0) + ", " + segment(1) + ", " + segment(2) + ", " + segment(3),
            "compute 3, gap 3, communication 1, compute 1");
  EXPECT_EQ(result["/critical_path/compute_ns"], 7e6);
  EXPECT_EQ(result["/critical_path/gaps_ns"], 7000);
  EXPECT_NEAR(result["/critical_path/communication_ns"], result["/time_ns"] - 7007000, 0.01);
}

/// Tensor-parallel pairs, and two replicas.
const std::string kReplicas = R"(ranks,4
ranks,operation,time,size,group
0..1,group,,,left
2..3,group,,,right
0 2,group,,,even
1 3,group,,,odd
left,all_reduce,,64KiB,left
right,all_reduce,,64KiB,right
even,reduce_scatter,,1MiB,even
odd,reduce_scatter,,1MiB,odd
even,all_gather,,512KiB,even
odd,all_gather,,512KiB,odd
)";

TEST_F(TraceRun, WideningCopiesReplicasAndGrowsTheirCommonGroups) {
  EXPECT_THAT(refusal(kReplicas, "--data-parallel 8"),
              Mentions("replay.data_parallel_group", "'left'", "'even'"));
  const Result result =
      run(kReplicas, "--data-parallel 8 --payload" + set("replay.data_parallel_group=even"));
  std::map<std::string, int> calls;
  for (const boost::json::value& row : result.at("/collectives").as_array())
    ++calls[fmt::format("{} {} {}", row.at("kind").as_string().c_str(), row.at("ranks").as_int64(),
                        row.at("bytes").as_int64())];
  EXPECT_EQ(calls, (std::map<std::string, int>{{"all_reduce 2 65536", 8},
                                               {"reduce_scatter 8 1048576", 2},
                                               {"all_gather 8 131072", 2}}));
}

TEST_F(TraceRun, WideningKeepsEachRanksInputAndNeverGuessesATensorGroup) {
  const std::string uneven =
      "ranks,2\nranks,operation,size,group,parts\nall,all_reduce,8\n0,alltoall,,all,0 "
      "4MiB\n1,alltoall,,all,1MiB 0\n";
  const Result wide = simulate("trace convert --data-parallel 4",
                               {write(uneven), "-o", scratch_.path() / "wide.csv"});
  EXPECT_EQ(wide["/ranks/2/collectives/alltoall/bytes"], 4 << 20);
  EXPECT_EQ(wide["/ranks/3/collectives/alltoall/bytes"], 1 << 20);
  EXPECT_EQ(run(uneven, "--data-parallel 2")["/time_ns"], run(uneven)["/time_ns"]);
  EXPECT_THAT(refusal("ranks,2\nranks,operation,size,group\nall,group,,tp\nall,all_reduce,8,tp\n",
                      "--data-parallel 4"),
              Mentions("replay.data_parallel_group"));
}

TEST_F(TraceRun, TotalsAreOneRanks) {
  EXPECT_THAT(run_inflight("run --trace", {write(kReplicas)}).out,
              ::testing::ContainsRegex("all_reduce +[a-z]+ +2 +1 +64 KiB"));
}

TEST_F(TraceRun, PlacementDecidesWhatCrossesNvlink) {
  const std::string pairs =
      "ranks,4\nranks_per_host,2\nranks,operation,size,peer\n0 2,send,1MiB,rank+1\n1 3,"
      "receive,,rank-1\n";
  const Result packed = run(pairs);
  EXPECT_EQ(packed["/tier_bytes/nvlink"], 2 << 20);
  EXPECT_EQ(packed["/tier_bytes/host"], 0);
  EXPECT_THAT(packed.text("/warnings"), Mentions("nothing crossed the fabric"));
  const Result cyclic = run(pairs, "--placement cyclic --nodes 5,2");
  EXPECT_EQ(cyclic.text("/rank_nodes"), "[5,2,5,2]");
  EXPECT_EQ(cyclic["/tier_bytes/nvlink"], 0);
  EXPECT_EQ(run(pairs, "--placement 1,0,0,1").text("/rank_nodes"), "[1,0,0,1]");
  EXPECT_EQ(run(pairs, set("node.gpus=1")).text("/rank_nodes"), "[0,1,2,3]");
  const std::string random = "--placement random" + set("fabric.nodes=32");
  EXPECT_NE(run(pairs, random).text("/rank_nodes"),
            run(pairs, random + " --seed 2").text("/rank_nodes"));
  EXPECT_THAT(refusal(pairs, "--nodes 3"), Mentions("2 of the 4 ranks"));
  EXPECT_THAT(refusal(pairs, "--placement 0,0,0,1"), Mentions("node 0 has no GPU left"));
  EXPECT_THAT(run(kRounds).text("/warnings"), Mentions("does not say which ranks shared a host"));
}

TEST_F(TraceRun, TheGpuIsTheTracesUnlessSet) {
  const std::string trace = "gpu,NVIDIA A100-SXM4-80GB\n" + kRounds;
  EXPECT_EQ(run(trace).text("/config/node.gpu"), "a100");
  EXPECT_EQ(run(trace, set("node.gpu=b200")).text("/config/node.gpu"), "b200");
  EXPECT_THAT(run("gpu,MI300X\n" + kRounds).text("/warnings"), Mentions("'MI300X'", "h100"));
}

TEST_F(TraceRun, ARowForEachCallIsPrintedAndSavedAsText) {
  const std::string trace =
      write("ranks,2\nranks,operation,size,group\nall,group,,=cmd\nall,all_reduce,8,=cmd\n");
  const Finished done =
      run_inflight("run --list --trace", {trace, "--out", scratch_.path() / "out"});
  EXPECT_THAT(done.out, Mentions("captured", "=cmd"));
  EXPECT_THAT(read_file(scratch_.path() / "out/collectives.csv"),
              Mentions("all_reduce,'=cmd,2,8,"));
}

TEST_F(TraceRun, ATraceWithoutTimesGivesNoStepTime) {
  const std::string flows = scratch_.write("flows.cm", R"(Nodes 4
Connections 3
Triggers 1
0->1 id 1 start 0 size 5000000 send_done_trigger 1
2->3 id 2 start 0 size 3000000000 send_done_trigger 1
1->0 id 3 trigger 1 size 1000
trigger id 1 barrier count 2
)");
  EXPECT_LT(run("times,no\nranks,2\nranks,operation,time,size\nall,compute,1s\nall,all_reduce,,8\n")
                ["/time_ns"],
            1e5);
  const Result result = simulate("run --trace", {flows});
  EXPECT_FALSE(result.at("").as_object().contains("step"));
  EXPECT_NEAR(result["/collectives/1/end_ns"], 3e9 / 50 * 4122 / 4096, 0.002 * 6e7);
  EXPECT_EQ(result["/collectives/2/start_ns"], result["/collectives/1/end_ns"]);
  EXPECT_EQ(result["/communication_ns"], result["/time_ns"]);
  EXPECT_THAT(run_inflight("run --trace", {flows}).out, ::testing::Not(Mentions("  step time")));
}

TEST_F(TraceRun, AnEagerSendNeedsNoReceiverAndComputeSharesItsUnit) {
  const auto exchange = [&](int bytes) {
    std::string text = "num_ranks 2\n";
    for (const int rank : {0, 1}) {
      text += fmt::format(
          "rank {} {{\ns: send {}b to {}\nr: recv {}b from {}\nr requires s\na: calc 1000000\nb: "
          "calc 2000000\n}}\n",
          rank, bytes, 1 - rank, bytes, 1 - rank);
    }
    return scratch_.write("exchange.goal", text);
  };
  for (const char* node : {"1", "2"}) {
    const Result result = simulate(
        "run --payload" + set(std::string("node.gpus=") + node) + " --trace", {exchange(1000)});
    EXPECT_EQ(result["/time_ns"], 3e6);
    EXPECT_EQ(result["/payload/checked"], node[0] == '1' ? 2000 : 0);
  }
  const Finished stuck = run_inflight("run --trace", {exchange(100000)});
  EXPECT_EQ(stuck.code, 3);
  EXPECT_THAT(stuck.err, Mentions("deadlock", "from rank 0 to rank 1"));
}

TEST_F(TraceRun, AConvertedOrSavedStepReplaysAlike) {
  const std::string shape =
      set("model.layers=2 model.hidden=256 model.vocabulary=1024 model.sequence=128 "
          "parallel.tensor=2 parallel.pipeline=2 parallel.data=2");
  const double direct = simulate("run --model custom" + shape)["/time_ns"];
  const std::string table = scratch_.path() / "step.csv";
  const std::string chakra = scratch_.path() / "chakra/step";
  simulate("trace generate custom" + shape + " -o", {table});
  simulate("trace convert --to chakra", {table, "-o", chakra});
  EXPECT_NEAR(simulate("run --trace", {table})["/time_ns"], direct, 1e-3 * direct);
  EXPECT_NEAR(simulate("run --trace", {chakra})["/time_ns"], direct, 1e-3 * direct);
  EXPECT_THAT(run_inflight("trace convert", {table, "-o", table}).err,
              Mentions("would overwrite", "read for the trace"));
}

TEST_F(TraceRun, AnOptionThatCannotApplyIsRefusedOrPointedOut) {
  EXPECT_THAT(refusal(kRounds, "--size-scale 2"), Mentions("--size-scale does not apply"));
  EXPECT_THAT(refusal(kRounds, "--mirror 8"), Mentions("--data-parallel"));
  EXPECT_THAT(run(kRounds, set("model.layers=3")).text("/warnings"),
              Mentions("model.layers has no effect"));
  EXPECT_THAT(simulate("collective barrier" + set("replay.repeat=2")).text("/warnings"),
              Mentions("replay.repeat has no effect"));
}

TEST(CapturedRun, MegatronOnItsOwnNodeSpansWhatWasCaptured) {
  SKIP_WITHOUT_CAPTURES();
  const Result result = simulate("run --trace", {capture_path("kineto/megatron_tp8_8xA100")});
  EXPECT_EQ(result.text("/config/node.gpu"), "a100");
  EXPECT_EQ(result["/config/node.gpus"], 8);
  EXPECT_NEAR(result["/time_ns"], 633.7e6, 0.02 * 633.7e6);
  // docs/traces.md explains why they are this much too short.
  EXPECT_NEAR(transfer_time(result), 50.1e6, 0.18 * 50.1e6);
}

}  // namespace
}  // namespace inflight::testing
