// Rows, rates and shares that must not depend on how they were asked for.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

/// `alone` is the command for one size, but for the size at its end.
void expect_rows_as_alone(const std::string& series, const std::string& alone, int stride = 1) {
  const Result all = simulate(series);
  const int rows = static_cast<int>(all.at("/rows").as_array().size());
  ASSERT_GT(rows, 1) << series;
  for (int row = rows - 1; row >= 0; row -= stride) {
    const Result one =
        simulate(fmt::format("{} {}", alone, all[fmt::format("/rows/{}/bytes", row)]));
    EXPECT_EQ(all.at(fmt::format("/rows/{}", row)), one.at("/rows/0")) << series;
    if (row == rows - 1) {
      EXPECT_EQ(all.at("/bottleneck"), one.at("/bottleneck")) << series;
    }
  }
}

TEST(Sizes, EachRowOfACollectiveIsThatSizeAlone) {
  const std::string leaves = set("fabric.nodes=8 fabric.nodes_per_leaf=2");
  for (const std::string& flags :
       {"--preset roce" + set("fabric.nodes=32 fabric.nodes_per_leaf=8"),
        "--preset spectrum-x" + leaves, "--preset quantum" + leaves,
        "--preset sharp-800g --algo sharp" + leaves,
        "--background permutation" + set("fabric.nodes=4 collective.skew=3us"),
        set("link.bit_error_rate=1e-7 hca.timeout=100us")}) {
    const std::string command = "collective all_reduce " + flags;
    expect_rows_as_alone(command + " -b 16K -e 4M -f 16", command + " -b");
  }
}

TEST(Sizes, EachRowOfPerftestIsThatSizeAlone) {
  for (const std::string command : {"perftest write_bw -n 5 -q 2 --preset roce --set "
                                    "fabric.nodes=8 --set fabric.nodes_per_leaf=4",
                                    "perftest read_lat -n 5"})
    expect_rows_as_alone(command + " -a", command + " -s", 7);
}

TEST(Sizes, CountsAreTheSumsOfThoseAlone) {
  const std::string command =
      "collective all_reduce --algo sharp -d bf16 --payload --counters --rtl credit@node0*" +
      set("fabric.nodes=4 node.gpus=2 link.bit_error_rate=1e-6 hca.timeout=100us");
  const Result both = simulate(command + " -b 64K -e 256K -f 4");
  const Result small = simulate(command + " -b 64K");
  const Result large = simulate(command + " -b 256K");
  for (const char* count : {"/time_ns", "/totals/data_packet_hops", "/totals/dropped_packets",
                            "/tier_bytes/host", "/tier_bytes/nvlink", "/payload/checked",
                            "/cosim/compared", "/numerical_error/sharp/elements"}) {
    EXPECT_GT(small[count], 0) << count;
    EXPECT_NEAR(both[count], small[count] + large[count], 1e-6) << count;
  }
  const auto sent = [](const Result& run) { return run.counter("switch0.port1", "PortXmitPkts"); };
  EXPECT_EQ(sent(both), sent(small) + sent(large));
  const auto peak = [](const Result& run) { return run.counter("switch0.sharp", "peak_slots"); };
  EXPECT_EQ(peak(both), std::max(peak(small), peak(large)));
  double dropped = 0;
  for (const auto& drop : both.at("/drops").as_array())
    dropped += drop.at("packets").to_number<double>();
  EXPECT_EQ(dropped, both["/totals/dropped_packets"]);
}

TEST(Sizes, TheHistoryAndTheVectorsAreThoseOfTheLastSizeAlone) {
  const ScratchFolder scratch;
  const auto record = [&](const std::string& sizes, const std::string& name) {
    const std::string out = scratch.path() / name;
    return run_inflight("collective all_reduce --rtl credit.sender@node0 " + sizes,
                        {"--out", out, "--record", out});
  };
  EXPECT_THAT(record("-b 1K -e 64K -f 8", "all").err, Mentions("only the last, 64 KiB"));
  EXPECT_THAT(record("-b 64K", "one").err, ::testing::Not(Mentions("only the last")));
  for (const char* name : {"history.json", "credit.sender@node0.port1.vectors"})
    EXPECT_EQ(read_file(scratch.path() / "all" / name), read_file(scratch.path() / "one" / name));
}

TEST(Sizes, ALastSizeThatCannotRunIsRefusedBeforeTheOthersRun) {
  const Finished run = run_inflight("collective all_reduce --payload -b 1M -e 1024G");
  EXPECT_EQ(run.code, 2);
  EXPECT_EQ(run.out, "");
  EXPECT_THAT(run.err, Mentions("payload"));
}

TEST(FlowRates, AStallCountsForTheRestOfTheWindow) {
  const std::string command = "traffic flows --flow 0:5 --flow 2:3" +
                              set("fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=2");
  const double rate = simulate(command)["/flows/0/goodput_Gbps"];
  const Result cut = simulate(command + set("fabric.faults=leaf0.port5:down@150us"));
  // All that it delivered, less the 100 us of warm-up at the full rate, over the other 400 us.
  const double stalled = (8 * cut["/flows/0/bytes"] - rate * 100e3) / 400e3;
  EXPECT_NEAR(cut["/flows/0/goodput_Gbps"], stalled, 5);
  EXPECT_NEAR(cut["/flows/0/goodput_Gbps"], 91, 2);
  EXPECT_NEAR(cut["/mean_goodput_Gbps"], (91 + rate) / 2, 2);
  EXPECT_NEAR(cut["/fairness"], (91 + rate) * (91 + rate) / 2 / (91 * 91 + rate * rate), 0.01);
}

TEST(FlowRates, APacedFlowHasItsLoadUnlessItStalls) {
  const std::string command =
      "traffic flows --flow 0:5" + set("fabric.nodes=8 fabric.nodes_per_leaf=4 fabric.spines=2");
  const double rate = simulate(command)["/flows/0/goodput_Gbps"];
  for (const double load : {0.02, 0.5}) {
    EXPECT_NEAR(simulate(fmt::format("{} --load {}", command, load))["/flows/0/goodput_Gbps"],
                load * rate, 0.01 * load * rate);
  }
  const Result cut =
      simulate(command + " --load 0.5 --warmup 0ns" + set("fabric.faults=leaf0.port5:down@150us"));
  EXPECT_NEAR(cut["/flows/0/goodput_Gbps"], 8 * cut["/flows/0/bytes"] / 500e3, 2);
}

class OffloadedShare : public ::testing::Test {
 protected:
  Finished run(const std::string& rows, const std::string& settings) {
    const std::string table = scratch_.write(
        "step.csv",
        "inflight,1\nranks,16\nranks_per_host,1\nranks,operation,size,type,group\n" + rows);
    return run_inflight("run --json --algo sharp --preset sharp-800g" + set(settings),
                        {"--trace", table});
  }

  ScratchFolder scratch_;
};

TEST_F(OffloadedShare, IsOfTheBytesMoved) {
  // A cable carries one streaming tree, so the second group gets none.
  const std::string groups = "0..15,group,,,a\n0..15,group,,,b\n";
  const auto share = [&](const std::string& calls) {
    return Result(run(groups + calls, "").out)["/offloaded_share"];
  };
  EXPECT_DOUBLE_EQ(share("all,reduce_scatter,1MiB,bf16,a\nall,all_gather,64KiB,bf16,b\n"), 0.5);
  // An all-reduce is a reduce-scatter and an all-gather.
  EXPECT_DOUBLE_EQ(share("all,all_reduce,1MiB,bf16,a\nall,all_gather,64KiB,bf16,b\n"), 2.0 / 3);
}

TEST_F(OffloadedShare, OneCauseGivesOneWarningWithACount) {
  std::string rows;
  for (const char* group : {"a", "b"}) {
    for (int first = 0; first < 16; first += 4)
      rows += fmt::format("{}..{},group,,,{}\n", first, first + 3, group);
  }
  rows += "all,all_reduce,1MiB,bf16,a\nall,reduce_scatter,256KiB,bf16,b\n";
  const Result result(run(rows, "fabric.nodes_per_leaf=4").out);
  ASSERT_EQ(result.at("/warnings").as_array().size(), 1) << result.text("/warnings");
  EXPECT_THAT(result.text("/warnings/0"), Mentions("reduce_scatter ran as pat", "(4 calls"));
}

}  // namespace
}  // namespace inflight::testing
