// A job runs on a cluster file as it does on the equal built-in topology.

#include <fmt/core.h>

#include "tests/models/topology/cluster_text.h"
#include "tests/models/topology/fabrics.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace inflight::testing {
namespace {

std::string cluster_file(const std::string& name) {
  return source_path("tests/data/clusters/" + name).string();
}

Result simulate_on(const std::string& path, const std::string& command) {
  return simulate(command, {"--set", "fabric.file=" + path});
}

double row_time(const Result& result) { return result["/rows/0/time_ns"]; }

/// Hosts of four rails, with one cable from each leaf to the spine for each of its HCAs.
ClusterText four_rails(int hosts) {
  return {planned(fmt::format("topology=rail node.hcas=4 nodes={} spines=1", hosts)),
          [](int node, int hca) { return fmt::format("gpu{} mlx5_{}", node, hca); }};
}

TEST(Clusters, HostsRunOnTheirRails) {
  const auto time_on = [](const std::string& fabric, const std::string& gpus) {
    return transfer_time(simulate("run --algo ring" + set(gpus),
                                  {"--trace", cluster_file("rails_step.csv"), "--set", fabric}));
  };
  const double built_in = time_on("fabric.topology=rail", "node.gpus=4");
  EXPECT_NEAR(built_in, 980e3, 10e3);
  for (const char* gpus : {"node.gpus=4 fabric.topology=file", ""})
    EXPECT_EQ(time_on("fabric.file=" + cluster_file("rails.ibnetdiscover"), gpus), built_in);
}

TEST(Clusters, ALoopBackCableAListOfPortsAndLostTabsGiveOneSwitch) {
  const double built_in = row_time(simulate("perftest write_lat -n 20" + set("fabric.nodes=2")));
  for (const std::string name : {"loopback", "ports_list", "tabs_lost"}) {
    const Result result =
        simulate_on(cluster_file(name + ".ibnetdiscover"), "perftest write_lat -n 20");
    EXPECT_EQ(row_time(result), built_in) << name;
    EXPECT_EQ(result["/config/fabric.nodes"], 2) << name;
  }
  const std::string faulty = set("fabric.faults=leaf.port5:down@5us fabric.check_links=true");
  EXPECT_EQ(row_time(simulate_on(cluster_file("loopback.ibnetdiscover"),
                                 "perftest write_lat -n 20" + faulty)),
            built_in);
}

TEST(Clusters, ABuiltInTopologyRunsAlikeFromEachFormOfFile) {
  const ScratchFolder folder;
  const std::vector<std::string> shapes{
      "topology=rail node.hcas=4 nodes=4 nodes_per_leaf=2",
      "topology=rail node.hcas=8 nodes=2",
      "topology=rail node.hcas=2 nodes=8 nodes_per_leaf=2 levels=3",
      "topology=rail node.hcas=3 nodes=4 nodes_per_leaf=2 spines=2",
      "topology=fat_tree node.hcas=2 nodes=6 nodes_per_leaf=2 spines=2 links_per_spine=2",
      "topology=fat_tree nodes=12 nodes_per_leaf=4 oversubscription=2",
      "topology=fat_tree node.hcas=4 nodes=4 nodes_per_leaf=1 levels=3"};
  RandomStream random(15);
  for (int round = 0; round < 2 * ClusterText::kForms; ++round) {
    const std::string& shape = shapes[(round + round / ClusterText::kForms) % shapes.size()];
    const Topology topology = planned(shape);
    const std::string device = round % 2 == 0 ? " mlx5_" : " HCA-";
    ClusterText cluster(topology, [&](int node, int hca) {
      return fmt::format("gpu{}{}{}", node + 8, device, 2 * hca + 7);
    });
    if (round >= ClusterText::kForms) {
      for (int node = 0; node < topology.nodes(); ++node) {
        if (random.below(4) > 0)
          cluster.add_hca(fmt::format("gpu{}{}8", node + 8, device), "far", "4xEDR");
      }
      cluster.add_hca("login mlx5_0", "leaf0");
      cluster.add_hca("ufm HCA-1", "spine0");
      cluster.add_cable("far", "spine0");
      cluster.add_cable("leaf1", "leaf1");
    }
    const std::string path = folder.write(
        "cluster.txt",
        cluster.print(static_cast<ClusterText::Form>(round % ClusterText::kForms), random.next()));
    const std::string trace = folder.write(
        "step.csv", fmt::format("inflight,1\nranks,{}\nranks,operation,size\nall,all_gather,16KiB\n"
                                "all,alltoall,256KiB\n",
                                topology.hcas));
    std::string settings;
    for (const std::string& word : split(shape, " "))
      settings += set(starts_with(word, "node.") ? word : "fabric." + word);
    // Adaptive routing breaks ties by the ports' numbers, which each form of file shuffles.
    const std::string routes = set("fabric.routing=static");
    SCOPED_TRACE(fmt::format("round {}: {}", round, shape));
    for (const std::string algorithm : {"ring", "sharp"}) {
      const std::string command =
          fmt::format("collective all_reduce -b 1M --algo {}{}", algorithm, routes);
      EXPECT_EQ(row_time(simulate_on(path, command)), row_time(simulate(command + settings)))
          << algorithm;
    }
    EXPECT_EQ(
        transfer_time(simulate("run" + routes, {"--trace", trace, "--set", "fabric.file=" + path})),
        transfer_time(simulate(fmt::format("run{}{}", routes, settings), {"--trace", trace})));
  }
}

TEST(Clusters, TwoGpusShareAnHcaWhereOneIsMissing) {
  const ScratchFolder folder;
  ClusterText cluster = four_rails(1);
  for (const int rail : {0, 1, 3})
    cluster.add_hca(fmt::format("gpu1 mlx5_{}", rail), fmt::format("leaf{}", rail));
  for (const char* leaf : {"leaf0", "leaf1", "leaf2", "leaf3"}) cluster.add_cable(leaf, "spine0");
  const std::string path = folder.write("cluster.txt", cluster.print());
  const std::string command = "collective all_reduce -b 32M --algo ring";
  const double whole =
      row_time(simulate(command + set("fabric.topology=rail node.gpus=4 fabric.nodes=2")));
  // Three HCAs carry what four would, and at worst one of them carries two shares.
  EXPECT_GT(row_time(simulate_on(path, command)), 1.2 * whole);
  EXPECT_LT(row_time(simulate_on(path, command)), 2 * whole);
  for (const std::string call : {"alltoall", "all_reduce --algo sharp", "all_reduce --algo tree"})
    EXPECT_EQ(simulate_on(path, "collective " + call + " -b 64K --payload")["/payload/wrong"], 0);
}

TEST(Clusters, AServerTakesTrafficButNoRank) {
  const ScratchFolder folder;
  ClusterText cluster = four_rails(2);
  cluster.add_hca("ddn0 mlx5_0", "leaf0", "4xEDR");
  const std::string path = folder.write("cluster.txt", cluster.print());
  const std::string all = set("fabric.nodes=3");
  const double gbits =
      8.0 * (1 << 20) / row_time(simulate_on(path, "perftest write_bw -s 1M -n 20" + all));
  EXPECT_NEAR(gbits, 98, 2);
  const Finished refused =
      run_inflight("collective all_reduce" + all, {"--set", "fabric.file=" + path});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, Mentions("only 2 GPU hosts", "ddn0_mlx5_0", "fewer nodes"));
}

}  // namespace
}  // namespace inflight::testing
