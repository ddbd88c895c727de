// NCCL's algorithms on nodes of several GPUs.

#include <fmt/core.h>

#include <map>

#include "models/nccl/algorithm_parts.h"
#include "tests/support/checks.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

double bus(const std::string& flags, const std::string& settings) {
  return simulate("collective " + flags + set(settings))["/rows/0/busbw_GBps"];
}

/// Runs every collective with every algorithm that carries it. Other pairs fall back to one of
/// these.
void expect_right_payloads(int nodes, int gpus, const std::string& more = "") {
  const std::vector<std::string> chains{"ring", "collnet_chain"};
  const std::vector<std::string> in_segments{"ring", "collnet_direct", "nvls"};
  const bool shares_hcas = more.find("node.hcas") != std::string::npos;
  const std::vector<std::string> all{"ring",           "tree", "collnet_chain",
                                     "collnet_direct", "nvls", "nvls_tree"};
  const int ranks = nodes * gpus;
  std::int64_t sent_again = 0;
  for (const auto& [kind, algorithms] : std::map<std::string, std::vector<std::string>>{
           {"all_reduce", all},
           {"barrier", all},
           {"all_gather", in_segments},
           {"reduce_scatter", in_segments},
           {fmt::format("broadcast -r {}", ranks - 1), chains},
           {fmt::format("reduce -r {}", ranks / 2), chains},
           {"alltoall", {"pairwise"}},
           {"sendrecv", {"pairwise"}}}) {
    for (const std::string& algorithm : algorithms) {
      const std::string command =
          fmt::format("collective {} --algo {} -d bf16 --payload -b 14 -e 400000 -f 163 -n 1 -w 0",
                      kind, algorithm) +
          set(fmt::format(
              "fabric.nodes={} node.gpus={} link.bit_error_rate={} hca.timeout=300us {}", nodes,
              gpus, ranks < 10 ? 1e-6 : 1e-7, more));
      const Result result = simulate(command);
      EXPECT_EQ(result["/payload/wrong"], 0) << command;
      EXPECT_GE(result["/payload/checked"], kind == "barrier" ? ranks : 185000) << command;
      const bool can_run = ranks > 1 && (algorithm.find("collnet") != 0 || nodes > 1) &&
                           (algorithm.find("nvls") != 0 || gpus > 1) &&
                           !(shares_hcas && algorithms == in_segments && algorithm != "ring");
      EXPECT_EQ(result.at("/rows/0/algorithm").as_string() == algorithm, can_run) << command;
      sent_again += static_cast<std::int64_t>(result["/totals/retransmitted_packets"]);
    }
  }
  EXPECT_EQ(sent_again > 0, nodes > 1);
}

TEST(EveryAlgorithm, IsRightOnOneTwoAndThreeRanks) {
  for (const int ranks : {1, 2, 3}) expect_right_payloads(ranks, 1);
  for (const int ranks : {2, 3}) expect_right_payloads(1, ranks);
}

TEST(EveryAlgorithm, IsRightOnSevenRanks) {
  // Over six cables, the usual rate loses so many packets that a connection can run out of retries.
  expect_right_payloads(7, 1, "fabric.nodes_per_leaf=2 fabric.levels=3 link.bit_error_rate=5e-7");
  expect_right_payloads(1, 7);
}

TEST(EveryAlgorithm, IsRightWhereGpusShareHcas) { expect_right_payloads(3, 5, "node.hcas=2"); }
TEST(EveryAlgorithm, IsRightOn64Ranks) {
  expect_right_payloads(8, 8, "fabric.topology=rail fabric.nodes_per_leaf=4");
}
TEST(EveryAlgorithm, IsRightOn100Ranks) { expect_right_payloads(25, 4); }

TEST(LongEveryAlgorithm, IsRightOn64And100NodesOfOneGpu) {
  expect_right_payloads(64, 1);
  expect_right_payloads(100, 1);
}

TEST(DoubleBinaryTree, SpansTheNodesAndGivesNoneChildrenInBoth) {
  for (int nodes = 2; nodes <= 70; ++nodes) {
    int inner_in_both = 0;
    for (int node = 0; node < nodes; ++node) {
      for (const bool second : {false, true}) {
        int depth = 0;
        int at = node;
        for (; place_in_double_tree(nodes, at, second).parent && depth < nodes; ++depth) {
          const int parent = *place_in_double_tree(nodes, at, second).parent;
          ASSERT_THAT(place_in_double_tree(nodes, parent, second).children,
                      ::testing::Contains(at));
          at = parent;
        }
        EXPECT_LT(1 << depth, 2 * nodes);
      }
      inner_in_both += !place_in_double_tree(nodes, node, false).children.empty() &&
                       !place_in_double_tree(nodes, node, true).children.empty();
    }
    EXPECT_LE(inner_in_both, nodes % 2) << nodes;
  }
}

TEST(Protocols, PayForTheirFlagsOnTheWire) {
  const auto bytes = [](const std::string& protocol) {
    return simulate("collective all_gather -b 32M --algo ring" +
                    set("collective.protocol=" + protocol))["/tier_bytes/host"];
  };
  EXPECT_NEAR(bytes("ll") / bytes("simple"), 2, 0.01);
  EXPECT_NEAR(bytes("ll128") / bytes("simple"), 128 / 120.0, 0.002);
}

TEST(Node, PxnKeepsAllToAllOnItsRails) {
  const auto spine_bytes = [](const std::string& pxn) {
    return simulate(
        "collective alltoall -b 4M" +
        set("fabric.topology=rail fabric.nodes=4 collective.pxn=" + pxn))["/tier_bytes/uplink"];
  };
  EXPECT_EQ(spine_bytes("true"), 0);
  // From each of 32 GPUs to the 21 on other nodes and rails, up and down.
  EXPECT_NEAR(spine_bytes("false") / (32 * 21 * 2 * (128 << 10)), 1.01, 0.01);
}

TEST(Tuner, ChoosesAsNcclDoes) {
  const auto choice = [](const std::string& size, const std::string& settings) {
    const Result result = simulate("collective all_reduce -b " + size + set(settings));
    return fmt::format("{} {}", result.at("/rows/0/algorithm").as_string().c_str(),
                       result.at("/rows/0/protocol").as_string().c_str());
  };
  EXPECT_EQ(choice("1K", "fabric.nodes=16"), "tree ll");
  EXPECT_EQ(choice("4M", "fabric.nodes=8"), "ring ll128");
  EXPECT_EQ(choice("256M", "fabric.nodes=4"), "ring simple");
  EXPECT_EQ(choice("256M", "fabric.nodes=4 collective.collnet=true"), "collnet_chain simple");
  EXPECT_EQ(choice("256M", "fabric.nodes=1 node.gpus=8"), "nvls simple");
  EXPECT_EQ(choice("256M", "fabric.nodes=1 node.gpus=8 node.gpu=a100"), "ring simple");
  EXPECT_EQ(choice("1G", "fabric.nodes=2 node.gpus=8"), "nvls_tree simple");
  // Between two nodes a tree has more than the ring's rate.
  EXPECT_EQ(choice("64M", "fabric.nodes=2 node.gpus=2 collective.nccl=2.18"), "ring simple");
  EXPECT_EQ(choice("128M", "fabric.nodes=2 node.gpus=2 collective.nccl=2.18"), "tree simple");
  // With two heads, NVLS tree plans on 48 x 0.85 x 2 x 4 / 6 = 54 GB/s, and the tree on 56.
  EXPECT_EQ(choice("128M", "fabric.nodes=2 node.gpus=2"), "tree simple");
  EXPECT_EQ(choice("128M", "fabric.nodes=2 node.gpus=4"), "nvls_tree simple");
}

// tests/validation holds each algorithm to its measured rate.
TEST(B200, NvlsTreeBeatsSharpOnTwoNodes) {
  const std::string nodes = "node.gpu=b200 node.gpus=8 fabric.nodes=2";
  EXPECT_GT(bus("all_reduce -b 1G --algo nvls_tree", nodes),
            1.1 * bus("all_reduce -b 1G --algo collnet_direct", nodes));
}

TEST(B200, OneGpuANodeStillFillsItsLink) {
  EXPECT_GT(bus("all_reduce -b 256M --algo sharp", "node.gpu=b200 fabric.nodes=4") / 1.5,
            0.97 * 50);
}

}  // namespace
}  // namespace inflight::testing
