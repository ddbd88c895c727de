// NVLink domains that span nodes, and how rings keep to their rails.

#include <fmt/core.h>

#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

TEST(Domain, OfSeveralNodesIsLikeOneNodeOfThatManyGpus) {
  for (const std::string call : {"all_reduce", "all_gather", "alltoall"}) {
    const std::string run = "collective " + call + " -b 64M";
    const Result joined = simulate(run + set("fabric.nodes=4 node.gpus=2 node.nvlink.domain=8"));
    EXPECT_EQ(joined["/tier_bytes/host"], 0) << call;
    EXPECT_EQ(joined["/time_ns"], simulate(run + set("fabric.nodes=1 node.gpus=8"))["/time_ns"]);
  }
}

TEST(Domain, OfGb200HoldsEighteenNodesOfFour) {
  const auto on_the_fabric = [](int nodes) {
    return simulate("collective all_gather -b 76M --algo ring" +
                    set(fmt::format("node.gpu=gb200 collective.protocol=simple fabric.nodes={}",
                                    nodes)))["/tier_bytes/host"];
  };
  EXPECT_EQ(on_the_fabric(18), 0);
  // All but one of 76 segments cross each of two borders, over two cables.
  EXPECT_NEAR(on_the_fabric(19) / (75.0 * (1 << 20) * 2 * 2), 1.02, 0.02);
}

TEST(Domain, CarriesEveryCollectiveRight) {
  for (const std::string call :
       {"all_reduce --algo ring", "all_reduce --algo tree", "all_reduce --algo nvls_tree",
        "all_reduce --algo sharp", "reduce_scatter", "all_gather --algo sharp", "alltoall"}) {
    for (const int nodes : {10, 20, 22}) {
      const Result result =
          simulate("collective " + call + " -b 300000 -d bf16 --payload" +
                   set(fmt::format("node.gpu=gb200 node.nvlink.domain=40 fabric.nodes={}", nodes)));
      EXPECT_EQ(result["/payload/wrong"], 0) << call << nodes;
      EXPECT_GT(result["/payload/checked"], 140000) << call << nodes;
    }
  }
}

TEST(Domain, GivesASmallNvlsCallToOneHead) {
  const Result result = simulate("collective all_reduce -b 4 -e 4K -f 32 --algo nvls" +
                                 set("node.gpu=gb200 fabric.nodes=18"));
  EXPECT_NEAR(result["/rows/2/time_ns"] / result["/rows/0/time_ns"], 1, 0.03);
}

TEST(Domain, MustBeWholeNodes) {
  const Finished run =
      run_inflight("collective all_reduce" + set("node.gpus=8 node.nvlink.domain=12"));
  EXPECT_EQ(run.code, 2);
  EXPECT_THAT(run.err, Mentions("node.nvlink.domain", "multiple of node.gpus"));
}

TEST(Rings, KeepToTheirRailsWithAndWithoutPxn) {
  for (const std::string gpu : {"a100", "h100", "b200"}) {
    for (const std::string pxn : {"true", "false"}) {
      const Result result = simulate(
          "collective all_reduce -b 16M --algo ring" +
          set(fmt::format("fabric.topology=rail fabric.nodes=4 node.gpu={} collective.pxn={}", gpu,
                          pxn)));
      EXPECT_GT(result["/tier_bytes/host"], 16 << 20);
      EXPECT_EQ(result["/tier_bytes/uplink"], 0) << gpu << " " << pxn;
    }
  }
}

TEST(Fp8, IsNotReducedByNvlsNorByALongRing) {
  const auto choice = [](const std::string& type, const std::string& settings) {
    return simulate("collective all_reduce -b 64M -d " + type + set(settings))
        .at("/rows/0/algorithm")
        .as_string();
  };
  const std::string node = "node.gpu=b200 node.gpus=8 fabric.nodes=1";
  EXPECT_EQ(choice("bf16", node), "nvls");
  EXPECT_EQ(choice("fp8_e4m3", node), "ring");
  EXPECT_EQ(choice("bf16", "fabric.nodes=9"), "ring");
  EXPECT_EQ(choice("fp8_e4m3", "fabric.nodes=9"), "tree");
  EXPECT_EQ(choice("fp8_e4m3", "fabric.nodes=8"), "ring");
}

TEST(Channels, GetAtLeast32KiBOfTraffic) {
  const auto channels = [](const std::string& size) {
    return simulate(
        "collective all_reduce --algo ring -b " + size +
        set("fabric.nodes=1 node.gpus=8 collective.protocol=ll128"))["/rows/0/channels"];
  };
  // An all-reduce counts twice its size. 32 cells go two to a channel, since there are only 24.
  EXPECT_EQ(channels("64K"), 4);
  EXPECT_EQ(channels("384K"), 24);
  EXPECT_EQ(channels("512K"), 16);
}

}  // namespace
}  // namespace inflight::testing
