// The communicator of a traced send decides its HCA and its channels.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

class TracedSend : public ::testing::Test {
 protected:
  std::string table(int ranks, int to, const std::string& group) const {
    return folder_.write("send.csv",
                         fmt::format("inflight,1\nranks,{}\nranks,operation,peer,size,group\n"
                                     "0,send,{},16MiB,{}\n{},receive,0,,\n",
                                     ranks, to, group, to));
  }

  static Result run(const std::string& trace, const std::string& more = "") {
    return simulate("run --counters --payload" + set("fabric.topology=rail node.gpus=8 " + more),
                    {"--trace", trace});
  }

  /// Rank 9 is on the second rail.
  bool leaves_on_own_rail(const std::string& group, const std::string& more = "") const {
    const Result result = run(table(16, 9, group), more);
    EXPECT_EQ(result["/payload/wrong"], 0);
    EXPECT_EQ(result["/payload/checked"], 16 * 1024 * 1024);
    const bool own = result.counter("node0_hca0.port1", "PortXmitPkts") >= 4096;
    EXPECT_EQ(result.counter("node0_hca1.port1", "PortXmitPkts") >= 4096, !own);
    return own;
  }

  ScratchFolder folder_;
};

TEST_F(TracedSend, TakesItsReceiversRailIfItsGroupHasAGpuThere) {
  EXPECT_FALSE(leaves_on_own_rail(""));
  EXPECT_FALSE(leaves_on_own_rail("0 1 9"));
  EXPECT_TRUE(leaves_on_own_rail("0 2 9"));
  EXPECT_TRUE(leaves_on_own_rail("", "collective.pxn=false"));
}

TEST_F(TracedSend, HasTheChannelsOfItsGroup) {
  // Among 80 ranks a peer has one channel. Without a group, the two ranks are taken to be alone.
  const double alone = run(table(80, 8, ""))["/time_ns"];
  const double among_all = run(table(80, 8, "all"))["/time_ns"];
  EXPECT_NEAR(alone, 16 * 1024 * 1024 / 50.0, 0.15 * alone);
  EXPECT_GT(among_all, 1.2 * alone);
  EXPECT_EQ(among_all, run(table(80, 8, "all"), "collective.channels_per_net_peer=1")["/time_ns"]);
}

TEST_F(TracedSend, KeepsItsGroupInAConvertedTable) {
  const std::string original = table(80, 8, "all");
  const std::string copy = folder_.path() / "copy.csv";
  ASSERT_EQ(run_inflight("trace convert", {original, "-o", copy}).code, 0);
  EXPECT_EQ(run(copy)["/time_ns"], run(original)["/time_ns"]);
}

TEST_F(TracedSend, MovesToItsReplicasGroupWhenTheJobIsWidened) {
  const std::string trace =
      folder_.write("pipeline.csv",
                    "inflight,1\nranks,4\nranks,operation,peer,size,group\n"
                    "0 1,group,,,pp\n2 3,group,,,pp\n0 2,group,,,dp\n1 3,group,,,dp\n"
                    "0 2,send,rank+1,1KiB,pp\n1 3,receive,rank-1,,\nall,all_reduce,,4B,dp\n");
  // A send in a group that lacks its ranks would be refused.
  const Result result = simulate("run --data-parallel 5 --payload", {"--trace", trace});
  EXPECT_EQ(result["/payload/checked"], 5 * 1024 + 10);
}

TEST_F(TracedSend, IsRefusedInAGroupThatLacksItsPeer) {
  const Finished refused = run_inflight("run", {"--trace", table(16, 9, "0..7")});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, Mentions("line 4", "rank 0 and its peer 9"));
}

}  // namespace
}  // namespace inflight::testing
