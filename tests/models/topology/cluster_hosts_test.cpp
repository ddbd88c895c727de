// How a cluster file's HCAs become hosts and rails.

#include <set>

#include "models/base/errors.h"
#include "models/topology/cluster.h"
#include "models/topology/generator.h"
#include "models/topology/hca_description.h"
#include "tests/models/topology/cluster_text.h"
#include "tests/models/topology/fabrics.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/property.h"

namespace inflight::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::SizeIs;
using Form = ClusterText::Form;

class ClusterHosts : public ::testing::Test {
 protected:
  /// Puts the host's HCA mlx5_N on leaf `rail`, for each rail whose N is not -1.
  void add_host(const std::string& host, const std::vector<int>& numbers) {
    for (std::size_t rail = 0; rail < numbers.size(); ++rail) {
      if (numbers[rail] >= 0)
        add(fmt::format("{} mlx5_{}", host, numbers[rail]), fmt::format("leaf{}", rail));
    }
  }

  void add(const std::string& description, const std::string& leaf,
           const std::string& speed = "4xNDR", int ports = 1) {
    if (leaves_.insert(leaf).second && leaf != "spine") cluster_.add_cable(leaf, "spine");
    cluster_.add_hca(description, leaf, speed, ports);
  }

  Topology read(const std::string& text, const std::string& settings = "") {
    TopologyConfig config = config_of("topology=file " + settings);
    config.file = folder_.write("cluster.txt", text);
    warnings_.clear();
    return plan_topology(config, {}, warnings_);
  }

  /// Each node as the HCAs of its rails, and a "|" after those with GPUs. All forms must agree.
  std::vector<std::string> nodes(const std::string& settings = "") {
    std::vector<std::string> plain;
    for (int form = 0; form < ClusterText::kForms; ++form) {
      const Topology topology = read(cluster_.print(static_cast<Form>(form), form), settings);
      std::vector<std::string> lines;
      for (int node = 0; node < topology.nodes(); ++node) {
        if (node == topology.gpu_nodes()) lines.emplace_back("|");
        std::vector<std::string> names;
        for (int rail = 0; rail < (node < topology.gpu_nodes() ? topology.hcas_per_node : 1);
             ++rail) {
          const int hca = node < topology.gpu_nodes() ? topology.nearest_hca(node, rail).hca
                                                      : topology.first_hca_of(node);
          EXPECT_EQ(topology.node_of(hca), node);
          const std::string& name = topology.devices[hca].name;
          names.push_back(rail == 0 ? name : name.substr(name.rfind('_') + 1));
        }
        lines.push_back(join(names, " "));
      }
      if (form == 0) plain = lines;
      EXPECT_EQ(lines, plain) << "form " << form;
    }
    return plain;
  }

  ClusterText cluster_;
  std::set<std::string> leaves_;
  ScratchFolder folder_;
  std::vector<std::string> warnings_;
};

TEST(HcaDescriptions, NameTheHostAndTheDevice) {
  const std::map<std::string, std::string> expected{
      {"gpu7 mlx5_0", "gpu7|mlx5_0"},
      {"GPU7  HCA-1", "gpu7|hca-1"},
      {"gpu7.example.org ibp24s0", "gpu7.example.org|ibp24s0"},
      {"hpc-ib1 mlx5_3", "hpc-ib1|mlx5_3"},
      {"gpu7 compute0", "gpu7|compute0"},
      {"gpu7/mlx5_2", "gpu7|mlx5_2"},
      {"node3_hca1", "node3|hca1"},
      {"rack 2 gpu7 mlx5_0", "rack 2 gpu7|mlx5_0"},
      {"mlx5_4 gpu7", "gpu7|mlx5_4"},
      {"gpu7/U2", "gpu7|u2"},
      {"gpu7 NIC 2", "gpu7|nic 2"},
      {"gpu7 port 2", "gpu7|port 2"},
      {"gpu7 ConnectX-7 mlx5_2", "gpu7|connectx-7 mlx5_2"},
      {"gpu7 mlx5_2 ConnectX-7", "gpu7|mlx5_2 connectx-7"},
      {"MT4129 ConnectX7", "|"},
      {"gpu7", "gpu7|"},
      {"node 7", "node 7|"},
      {"rack1 node7", "rack1 node7|"},
      {"MT4129 ConnectX7   Mellanox Technologies", "|"},
      {"MT25408 ConnectX Mellanox Technologies", "|"},
      {"Mellanox Technologies", "|"},
      {"localhost mlx5_0", "|"},
      {"localhost.localdomain HCA-1", "|"},
      {"(none) HCA-1", "|"},
      {" mlx5_0", "|mlx5_0"},
      {"", "|"}};
  for (const auto& [description, parts] : expected) {
    const HcaDescription parsed = parse_hca_description(description);
    EXPECT_EQ(parsed.host + "|" + parsed.device, parts) << description;
  }
}

TEST_F(ClusterHosts, HostsAndHcasAreInNaturalOrder) {
  add_host("gpu10", {2, 9, 10, 11});
  add_host("gpu9", {2, 9, 10, 11});
  EXPECT_THAT(nodes(), ElementsAre("gpu9_mlx5_2 9 10 11", "gpu10_mlx5_2 9 10 11"));
  EXPECT_THAT(warnings_, ElementsAre(Mentions("skipped 2 lines")));
  EXPECT_THAT(nodes("node.hcas=2"), ElementsAre("gpu9_mlx5_2 9", "gpu10_mlx5_2 9"));
  EXPECT_THAT(message_of<InputError>([&] { read(cluster_.print(), "node.hcas=8"); }),
              Mentions("node.hcas is 8", "cluster.txt", "lower node.hcas"));
}

TEST_F(ClusterHosts, SlowerHcasBetweenTheComputeOnesAreSpare) {
  for (const std::string host : {"dgx1", "dgx2"}) {
    add_host(host, {0, 3, 4, 5, 6, 9, 10, 11});
    for (const char* device : {" mlx5_1", " mlx5_7"}) add(host + device, "leaf8", "4xHDR");
  }
  add("dgx2 mlx5_2", "leaf0", "4xEDR");
  EXPECT_THAT(nodes(), ElementsAre("dgx1_mlx5_0 3 4 5 6 9 10 11", "dgx2_mlx5_0 3 4 5 6 9 10 11"));
  EXPECT_THAT(warnings_, Contains(Mentions("5 HCAs", "dgx1_mlx5_1", "node.hcas")));
  EXPECT_THAT(nodes("node.hcas=10"),
              ElementsAre("dgx1_mlx5_0 1 3 4 5 6 7 9 10 11", "dgx2_mlx5_0 1 3 4 5 6 7 9 10 11"));
}

TEST_F(ClusterHosts, StorageHcasAsFastAsTheOthersAreKnownByTheirLeaf) {
  const auto with_storage = [&](const std::function<void(const std::string&)>& add_storage) {
    cluster_ = {};
    leaves_.clear();
    for (const std::string host : {"gpu0", "gpu1"}) {
      add_host(host, {0, 2, 3, 5});
      add_storage(host);
    }
    EXPECT_THAT(nodes(), ::testing::IsSupersetOf({"gpu0_mlx5_0 2 3 5", "gpu1_mlx5_0 2 3 5"}));
  };
  with_storage([&](const std::string& host) { add(host + " mlx5_1", "storage-leaf"); });
  with_storage([&](const std::string& host) {
    add(host + " mlx5_1", "leaf4");
    add(host + " mlx5_4", "leaf4");
  });
  with_storage([&](const std::string& host) {
    add(host + " mlx5_1", "leaf4");
    if (host == "gpu0") add("ddn0 mlx5_0", "leaf4");
  });
  with_storage([&](const std::string& host) {
    if (host == "gpu0") add(host + " mlx5_1", "leaf4");
  });
  with_storage([&](const std::string& host) { add(host + " mlx5_1", "leaf0"); });
  with_storage(
      [&](const std::string& host) { add(host + " mlx5_1", host == "gpu0" ? "leaf1" : "leaf2"); });
  with_storage([&](const std::string& host) {
    add(host + " mlx5_1", "leaf0");
    add(host + " mlx5_4", "leaf2");
  });
  with_storage([&](const std::string& host) { add(host + " mlx5_6", "leaf4"); });
}

TEST_F(ClusterHosts, AThirdHcaOnOneOfTwoRailsIsSpare) {
  for (const std::string host : {"gpu0", "gpu1"}) {
    add_host(host, {0, 1});
    add(host + " mlx5_2", "leaf0");
  }
  EXPECT_THAT(nodes(), ElementsAre("gpu0_mlx5_0 1", "gpu1_mlx5_0 1"));
}

TEST_F(ClusterHosts, RailsWinATieWithAsMuchBandwidthOnOneLeaf) {
  for (const std::string host : {"gpu0", "gpu1"}) {
    for (int rail = 0; rail < 4; ++rail)
      add(fmt::format("{} mlx5_{}", host, rail + 2), fmt::format("leaf{}", rail), "4xHDR");
    for (const char* device : {" mlx5_0", " mlx5_1"}) add(host + device, "leaf4");
  }
  EXPECT_THAT(nodes(), ElementsAre("gpu0_mlx5_2 3 4 5", "gpu1_mlx5_2 3 4 5"));
}

TEST_F(ClusterHosts, RailsWinATieWithAsManyHcasOnOneLeaf) {
  for (const std::string host : {"gpu0", "gpu1"}) {
    add_host(host, {1, 3, 5, 7});
    for (const int device : {0, 2, 4, 6}) add(fmt::format("{} mlx5_{}", host, device), "leaf4");
  }
  EXPECT_THAT(nodes("node.hcas=4"), ElementsAre("gpu0_mlx5_1 3 5 7", "gpu1_mlx5_1 3 5 7"));
}

TEST_F(ClusterHosts, AFewGpuHostsAreFoundAmongManyOthers) {
  const auto among_others = [&](const std::string& family, const std::vector<int>& leaves) {
    cluster_ = {};
    leaves_.clear();
    for (int host = 0; host < 50; ++host) add(fmt::format("cn{} mlx5_0", host), "leaf9");
    for (int host = 0; host < 2; ++host) {
      for (std::size_t hca = 0; hca < leaves.size(); ++hca)
        add(fmt::format("{}{} mlx5_{}", family, host, hca), fmt::format("leaf{}", leaves[hca]));
    }
    return read_cluster(folder_.write("cluster.txt", cluster_.print()));
  };
  EXPECT_EQ(count_rails(*among_others("x", {0, 1, 2, 3})), 4);
  EXPECT_EQ(read(cluster_.print()).gpu_nodes(), 2);
  EXPECT_EQ(count_rails(*among_others("gpu", {0, 0})), 2);
  EXPECT_EQ(count_rails(*among_others("x", {0, 0, 0, 0})), 1);
  EXPECT_EQ(read(cluster_.print(), "node.hcas=4").gpu_nodes(), 2);
}

TEST_F(ClusterHosts, ServersWithPlainNamesAreKnownByTheirCables) {
  for (const char* host : {"n1.mgmt.example.org", "n2", "n3", "n4"}) add_host(host, {0, 1, 2, 3});
  for (int hca = 0; hca < 4; ++hca) {
    add(fmt::format("box mlx5_{}", hca), "leaf4");
    add(fmt::format("filer mlx5_{}", hca), fmt::format("leaf{}", hca), "4xEDR");
  }
  add_host("extra", {0, 1, 2, 3});
  const Topology topology = read(cluster_.print());
  EXPECT_EQ(topology.gpu_nodes(), 5);
  EXPECT_THAT(warnings_, Contains(Mentions("2 hosts (box, filer)", "without GPUs")));
}

TEST_F(ClusterHosts, WideServersDoNotOutweighHostsNamedForTheirGpus) {
  for (const char* host : {"gpu1", "gpu2", "gpu3", "gpu4", "cpu1"}) add_host(host, {0});
  for (int hca = 0; hca < 8; ++hca) add(fmt::format("box{} mlx5_{}", hca / 4, hca % 4), "leaf1");
  add("head mlx5_0", "leaf0", "4xEDR");
  const Topology topology = read(cluster_.print());
  EXPECT_EQ(topology.hcas_per_node, 1);
  EXPECT_EQ(topology.gpu_nodes(), 4);
}

TEST_F(ClusterHosts, ALogMayHaveTheTimeOnEachLine) {
  add_host("gpu0", {0, 1});
  add_host("gpu1", {0, 1});
  for (const Form form : {Form::Plain, Form::Ports}) {
    std::string log;
    for (const std::string& line : split(cluster_.print(form), "\n"))
      log += "[2025-03-01 12:01:02.345] " + line + "\n[2025-03-01 12:01:02.346]\n";
    EXPECT_EQ(read(log).gpu_nodes(), 2);
    EXPECT_THAT(warnings_, ElementsAre(Mentions("skipped 2 lines")));
  }
}

TEST_F(ClusterHosts, TheNumberOfGpusSettlesATie) {
  for (const std::string host : {"gpu0", "gpu1"}) {
    add_host(host, {1, 3});
    add(host + " mlx5_0", "leaf2");
    add(host + " mlx5_2", "leaf3");
  }
  for (const char* leaf : {"leaf0", "leaf1"}) cluster_.add_cable(leaf, "spine");
  const auto cluster = read_cluster(folder_.write("cluster.txt", cluster_.print()));
  EXPECT_EQ(count_rails(*cluster), 4);
  EXPECT_EQ(count_rails(*cluster, 2), 2);
  EXPECT_THAT(nodes("node.hcas=2"), ElementsAre("gpu0_mlx5_1 3", "gpu1_mlx5_1 3"));
}

TEST_F(ClusterHosts, AMissingHcaLeavesTheOtherRailsInPlace) {
  add_host("gpu0", {0, -1, 3, 4});
  add_host("gpu1", {0, 2, 3, 4});
  for (const std::string host : {"gpu0", "gpu1"}) add(host + " mlx5_1", "leaf4", "4xHDR");
  EXPECT_THAT(nodes(), ElementsAre("gpu0_mlx5_0 0 3 4", "gpu1_mlx5_0 2 3 4"));
  EXPECT_THAT(warnings_, Contains(Mentions("1 host (gpu0)", "share")));
}

TEST_F(ClusterHosts, WithoutRailsAMissingHcaIsKnownByItsName) {
  for (const char* hca :
       {"a mlx5_0", "a mlx5_1", "a mlx5_2", "a mlx5_3", "b mlx5_1", "b mlx5_2", "b mlx5_3"})
    add(hca, "leaf0");
  EXPECT_THAT(nodes(), ElementsAre("a_mlx5_0 1 2 3", "b_mlx5_1 1 2 3"));
}

TEST_F(ClusterHosts, ALinkThatTrainedBadlyIsStillARail) {
  add_host("gpu0", {0, 1, -1, 3});
  add("gpu0 mlx5_2", "leaf2", "1xSDR");
  add_host("gpu1", {0, 1, 2, 3});
  EXPECT_THAT(nodes(), ElementsAre("gpu0_mlx5_0 1 2 3", "gpu1_mlx5_0 1 2 3"));
}

TEST_F(ClusterHosts, OneSlowRailOfFourIsStillARail) {
  for (const std::string host : {"gpu0", "gpu1"}) {
    add_host(host, {0, 1, -1, 3});
    add(host + " mlx5_2", "leaf2", "4xHDR");
  }
  EXPECT_THAT(nodes(), ElementsAre("gpu0_mlx5_0 1 2 3", "gpu1_mlx5_0 1 2 3"));
}

TEST_F(ClusterHosts, RailsFollowTheCablesWhereNamesDiffer) {
  add_host("gpu0", {0, 1, 2, 3});
  add_host("gpu1", {4, 0, 7, 1});
  add_host("gpu2", {0, 1, 2, 3});
  EXPECT_THAT(nodes(), ElementsAre("gpu0_mlx5_0 1 2 3", "gpu1_mlx5_4 0 7 1", "gpu2_mlx5_0 1 2 3"));
}

TEST_F(ClusterHosts, ServersComeAfterTheGpuHosts) {
  add_host("node1", {0, 1, 2, 3});
  add_host("node2", {0, 1, 2, 3});
  add("ddn1 HCA-1", "leaf4", "4xHDR", 2);
  add_host("login1", {0, 1, 2, 3});
  add("node0 mlx5_0", "leaf0");
  add("ufm mlx5_0", "spine");
  add("Mellanox Technologies Aggregation Node", "spine");
  cluster_.add_hca("island mlx5_0", "other-subnet");
  const Topology topology = read(cluster_.print(Form::Ports));
  EXPECT_EQ(topology.gpu_nodes(), 2);
  EXPECT_THAT(warnings_, Contains(Mentions("4 hosts (ddn1, login1, node0", "without GPUs")));
  EXPECT_THAT(warnings_, Contains(Mentions("skipped 2 devices")));
  EXPECT_EQ(topology.devices[topology.first_hca_of(2)].name, "ddn1_HCA-1_port1");
  EXPECT_EQ(find_unreachable(topology, route_topology(topology)), "");
}

TEST_F(ClusterHosts, AFewDualPortServersDoNotMakeRails) {
  for (int host = 0; host < 6; ++host) add_host(fmt::format("n{}", host), {0});
  add("io mlx4_0", "leaf0", "4xNDR", 2);
  EXPECT_THAT(nodes(), SizeIs(7));
}

TEST_F(ClusterHosts, DescriptionsThatNameNoHostAreNotMerged) {
  for (const char* description : {"MT4129 ConnectX7   Mellanox Technologies", "localhost mlx5_0",
                                  "ubuntu mlx5_0", "ubuntu", ""}) {
    cluster_ = {};
    for (int hca = 0; hca < 4; ++hca) cluster_.add_hca(description, "leaf");
    for (const Form form : {Form::Plain, Form::Ports}) {
      EXPECT_EQ(read(cluster_.print(form)).gpu_nodes(), 4) << description;
      EXPECT_THAT(warnings_, Contains(Mentions("4 HCAs", "--node-name-map")));
    }
  }
}

TEST_F(ClusterHosts, ListsAndDifferencesAreRefusedWithTheRemedy) {
  const auto refusal = [&](const std::string& text) {
    return message_of<InputError>([&] { read(text); });
  };
  for (const std::string start : {"Ca\t", "Switch\t", "Router\t", "Ca"}) {
    EXPECT_THAT(
        refusal(start + " : 0x00000000000000b0 ports 1 devid 0x0 vendid 0x0 \"a mlx5_0\"\n"),
        Mentions("cluster.txt:1:", "no cables", "without options"));
  }
  EXPECT_THAT(refusal("Switch\t8 \"S-1\"\n< [1]\t\"H-2\"[1](2)\n"),
              Mentions("cluster.txt:2:", "--diff", "without options"));
  add_host("gpu0", {0, 1});
  const std::string rows = cluster_.print(Form::Ports);
  EXPECT_THAT(refusal(rows.substr(0, rows.size() - 20)), Mentions("cluster.txt:", "; save"));
  EXPECT_THAT(refusal(rows.substr(0, rows.rfind('\n', rows.size() - 2))),
              Mentions("cluster.txt:", "whole output"));
}

TEST_F(ClusterHosts, AChassisMayListASwitchTwice) {
  const std::string leaf = "Switch 8 \"S-1\" # \"leaf\"\n[1] \"H-2\"[1]\n";
  EXPECT_EQ(read("# Line Nodes\n" + leaf + "# Chassis Switches\n" + leaf +
                 "# Chassis CAs\nCa 1 \"H-2\" # \"a\"\n[1] \"S-1\"[1]\n")
                .size(),
            2);
}

TEST_F(ClusterHosts, ServersAnywhereLeaveTheGpusRoutesAsOnTheBuiltInTree) {
  check_property([&] {
    const Topology built_in =
        planned(fmt::format("topology={} node.hcas={} nodes={} nodes_per_leaf=2 levels={}",
                            *rc::gen::element("rail", "fat_tree"), *rc::gen::element(1, 2, 4),
                            *rc::gen::element(4, 6, 8), *rc::gen::element(2, 3)));
    cluster_ = {built_in, [](int node, int hca) { return fmt::format("n{} mlx5_{}", node, hca); }};
    const auto any_switch = [&] {
      return built_in.devices[*rc::gen::inRange(built_in.hcas, built_in.size())].name;
    };
    for (int server = *rc::gen::inRange(0, 4); server > 0; --server)
      cluster_.add_hca(fmt::format("ufm{} mlx5_0", server), any_switch());
    for (int leaf = *rc::gen::inRange(0, 3); leaf > 0; --leaf) {
      const std::string name = fmt::format("far{}", leaf);
      for (int node = 0; node < built_in.nodes(); ++node)
        cluster_.add_hca(fmt::format("n{} mlx5_1{}", node, leaf), name, "4xEDR");
      cluster_.add_cable(name, "spine0");
    }
    const Topology file = read(cluster_.print(Form::Plain, *rc::gen::inRange(0, 100)));
    const Routes own = route_topology(built_in);
    const Routes routes = route_topology(file);
    RC_ASSERT(find_unreachable(file, routes).empty());
    RC_ASSERT(find_credit_loop(file, routes, true).empty());
    const auto hops = [](const Topology& topology, const Routes& tables, int from, int to) {
      std::string text;
      for (const auto& [device, port] : path_of(topology, tables, from, to))
        text += fmt::format("{}.{} ", topology.devices[device].name, port);
      return text;
    };
    for (int from = 0; from < built_in.hcas; ++from) {
      for (int to = 0; to < built_in.hcas; ++to)
        RC_ASSERT(hops(file, routes, from, to) == hops(built_in, own, from, to));
    }
  });
}

TEST_F(ClusterHosts, AnyClusterKeepsEachHcaOnceAndPlansAlikeAgain) {
  check_property([&] {
    cluster_ = {};
    leaves_.clear();
    const int hcas = *rc::gen::inRange(1, 30);
    for (int hca = 0; hca < hcas; ++hca) {
      add(fmt::format("{}{} mlx5_{}", *rc::gen::element("gpu", "gpu", "ufm"),
                      *rc::gen::inRange(0, 4), hca),
          fmt::format("{}{}", *rc::gen::element("leaf", "leaf", "storage"),
                      *rc::gen::inRange(0, 4)),
          *rc::gen::element("4xNDR", "4xNDR", "4xHDR"));
    }
    const Topology topology = read(cluster_.print());
    RC_ASSERT(topology.hcas == hcas);
    RC_ASSERT(topology.gpu_nodes() > 0);
    RC_ASSERT(find_unreachable(topology, route_topology(topology)).empty());
    const Topology again =
        read(cluster_.print(Form::Ports, 2), fmt::format("node.hcas={}", topology.hcas_per_node));
    for (int hca = 0; hca < hcas; ++hca) {
      RC_ASSERT(again.devices[hca].name == topology.devices[hca].name);
      RC_ASSERT(topology.node_of(hca) < topology.nodes());
    }
  });
}

}  // namespace
}  // namespace inflight::testing
