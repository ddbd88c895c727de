// Reduce-scatter and all-gather through SHARP and NVSwitch.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/table_runs.h"

namespace inflight::testing {
namespace {

using SharpSegments = TableRuns;

const std::vector<std::string> kKinds{"reduce_scatter", "all_gather"};

// The segments are of 4 B to 100 kB, so they lie within a slot, across slots and across chunks.
// No reduce-scatter divides evenly, and the first leaves most ranks nothing.
constexpr const char* kCalls =
    "ranks,20\nranks,operation,time,size,type,reduction\n"
    "all,reduce_scatter,,12,fp32\nall,all_gather,,4,fp32\n"
    "all,reduce_scatter,,6002,fp16\nall,all_gather,,301,uint8\n"
    "all,reduce_scatter,,130004,int32\nall,all_gather,,6502,bf16\n"
    "all,reduce_scatter,,2000002,bf16\nall,all_gather,,100004,fp32\n";
constexpr double kElements = 3 + 3001 + 32501 + 1000001 + 20 * 20 * (1 + 301 + 3251 + 25001);

TEST_F(SharpSegments, AreRightWhereverTheirRanksAndSlotsLie) {
  const std::string tree = "fabric.check_links=true fabric.nodes_per_leaf=2 ";
  for (const std::string& flags :
       {"--algo collnet_direct" + set(tree + "node.gpus=1 fabric.leaves_per_pod=3"),
        "--algo collnet_direct --placement random" + set(tree + "node.gpus=4 fabric.topology=rail"),
        "--algo collnet_direct --placement cyclic" +
            set(tree + "node.gpus=2 fabric.topology=rail sharp.accumulator=fp32 "
                       "sharp.partial_sums=accumulator sharp.buffer=16KiB sharp.order=fixed"),
        "--algo collnet_direct --placement random" +
            set(tree + "node.gpus=1 link.bit_error_rate=1e-8 collective.chunk=1001B link.mtu=1KiB"),
        "--algo nvls" + set(tree + "node.gpus=4 fabric.topology=rail collective.skew=20us")}) {
    const Result result = run(kCalls, "--payload " + flags);
    EXPECT_EQ(result["/offloaded_share"], 1) << flags;
    EXPECT_EQ(result["/payload/checked"], kElements) << flags;
    EXPECT_EQ(result["/payload/wrong"], 0) << flags;
  }
}

TEST_F(SharpSegments, AveragesAreOffloadedButNotToNvswitch) {
  const std::string calls =
      "ranks,12\nranks,operation,time,size,type,reduction\n"
      "all,reduce_scatter,,200002,bf16,avg\nall,reduce_scatter,,5004,int32,avg\n";
  const std::string nodes = set("node.gpus=4 fabric.topology=rail");
  const Result result = run(calls, "--payload --algo sharp" + nodes);
  EXPECT_EQ(result["/offloaded_share"], 1);
  EXPECT_EQ(result["/payload/checked"], 100001 + 1251);
  EXPECT_THAT(run(calls, "--algo nvls" + nodes).text("/warnings"), Mentions("avg"));
}

// A rank sends the whole buffer and gets its own eighth, or the other way round. So do the two
// leaves, with halves.
TEST_F(SharpSegments, ACableCarriesOnlyWhatItsRanksGiveAndGet) {
  for (const std::string& kind : kKinds) {
    const Result result =
        simulate(fmt::format("collective {} -b 16M -n 1 -w 0 --algo sharp", kind) +
                 set("fabric.nodes=8 fabric.nodes_per_leaf=4"));
    const double buffer = (16 << 20) * 4138.0 / 4096;
    EXPECT_NEAR(result["/tier_bytes/host"] / buffer, 8 + 1, 0.05) << kind;
    EXPECT_NEAR(result["/tier_bytes/uplink"] / buffer, 2 + 1, 0.05) << kind;
  }
}

TEST_F(SharpSegments, TakeNoLongerThanTheAllReduceOfTheSameBuffer) {
  for (const std::string& nodes : {"--preset sharp-800g" + set("node.gpus=8 fabric.nodes=8"),
                                   "--preset quantum2" + set("node.gpus=1 fabric.nodes=64")}) {
    const auto sweep = [&](const std::string& kind) {
      return simulate(
          fmt::format("collective {} -b 1K -e 32M -f 32 -n 1 -w 0 --algo sharp {}", kind, nodes) +
          set("fabric.topology=rail fabric.nodes_per_leaf=4"));
    };
    const Result all_reduce = sweep("all_reduce");
    for (const std::string& kind : kKinds) {
      const Result result = sweep(kind);
      EXPECT_EQ(result["/offloaded_share"], 1);
      for (int row = 0; row < 4; ++row) {
        const std::string time = fmt::format("/rows/{}/time_ns", row);
        EXPECT_LE(result[time], all_reduce[time]) << kind << " " << nodes << ", row " << row;
      }
    }
  }
}

// Each channel has one slice here, and the result of each operation is one write.
TEST_F(SharpSegments, TheProxyJoinsEightChannelsIntoOneOperation) {
  for (const auto& [channels, operations] : std::map<int, int>{{1, 1}, {8, 1}, {9, 2}, {17, 3}}) {
    const Result result = simulate(
        "collective all_gather -b 16M -n 1 -w 0 --algo collnet_direct --counters" +
        set(fmt::format("fabric.nodes=2 collective.chunk=16MiB collective.channels={}", channels)));
    EXPECT_EQ(result.counter("node0", "rx_write_requests"), operations) << channels;
  }
}

TEST_F(SharpSegments, FallBackWhereNcclHasNone) {
  for (const auto& [flags, reason] : std::map<std::string, std::string>{
           {"--algo collnet_chain", "collnet_chain has no"},
           {"--algo collnet_direct" +
                set("node.gpu=gb200 node.gpus=4 node.nvlink.domain=12 fabric.nodes=6"),
            "at most 8"},
           {"--algo sharp" + set("node.gpus=4 node.hcas=2 fabric.topology=rail"),
            "an HCA for each GPU"}}) {
    for (const std::string& kind : kKinds) {
      const Result result = simulate(fmt::format("collective {} -b 64K {}", kind, flags));
      EXPECT_EQ(result["/offloaded_share"], 0) << flags;
      EXPECT_THAT(result.text("/rows/0/fallback"), Mentions(reason));
    }
  }
}

}  // namespace
}  // namespace inflight::testing
