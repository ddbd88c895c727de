#include <fmt/core.h>

#include <map>
#include <set>

#include "models/base/errors.h"
#include "models/base/random.h"
#include "tests/models/topology/fabrics.h"
#include "tests/support/checks.h"

namespace inflight::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

int switches(const Topology& topology, const std::string& kind) {
  int count = 0;
  for (const Topology::Device& device : topology.devices) count += device.name.find(kind) == 0;
  return count;
}

int cables(const Topology& topology, Tier tier) {
  int ends = 0;
  for (const Topology::Device& device : topology.devices) {
    for (const Topology::Port& port : device.ports) ends += port.tier == tier;
  }
  return ends / 2;
}

/// Leaves, spines, core switches, and the cables above the leaves and above the spines.
std::vector<int> census(const Topology& topology) {
  return {switches(topology, "leaf"), switches(topology, "spine"), switches(topology, "core"),
          cables(topology, Tier::Uplink), cables(topology, Tier::Core)};
}

std::vector<std::string> warnings_of(const std::string& assignments) {
  TopologyConfig config = config_of(assignments);
  std::vector<std::string> warnings;
  plan_topology(config, {}, warnings);
  return warnings;
}

std::string refusal_of(const std::string& assignments, const TopologyLimits& limits = {}) {
  return message_of<InputError>([&] { planned(assignments, limits); });
}

TEST(SmallTopologies, BackToBackIsOneCable) {
  const Topology topology = planned("topology=back_to_back");
  EXPECT_EQ(topology.size(), 2);
  EXPECT_THAT(cables_of(topology, "node0"), ElementsAre("1>node1.1"));
  EXPECT_EQ(find_unreachable(topology, route_topology(topology)), "");
}

TEST(SmallTopologies, OneSwitchTakesTheHcasInOrder) {
  EXPECT_THAT(cables_of(planned("nodes=2 node.hcas=2"), "switch0"),
              ElementsAre("1>node0_hca0.1", "2>node0_hca1.1", "3>node1_hca0.1", "4>node1_hca1.1"));
  EXPECT_EQ(planned("nodes=128", {64, 2}).hcas, 128);
}

TEST(FatTree, TwoLevelsOfRadixKHoldHalfKSquaredNodes) {
  for (const int k : {4, 8, 40, 64}) {
    const int nodes = k * k / 2;
    EXPECT_THAT(census(planned(fmt::format("topology=fat_tree nodes={}", nodes), {k})),
                ElementsAre(k, k / 2, 0, nodes, 0));
    EXPECT_GT(switches(planned(fmt::format("topology=fat_tree nodes={}", nodes + 1), {k}), "core"),
              0);
  }
}

TEST(FatTree, ThreeLevelsOfRadixKHoldAQuarterKCubedNodes) {
  for (const int k : {4, 8, 16}) {
    const int nodes = k * k * k / 4;
    EXPECT_THAT(census(planned(fmt::format("topology=fat_tree nodes={}", nodes), {k})),
                ElementsAre(k * k / 2, k * k / 2, k * k / 4, nodes, nodes));
    EXPECT_THAT(refusal_of(fmt::format("topology=fat_tree nodes={}", nodes + 1), {k}),
                Mentions("pods", "switch.ports"));
  }
}

TEST(FatTree, OversubscriptionDividesTheCablesAbove) {
  EXPECT_THAT(census(planned("topology=fat_tree nodes=960 oversubscription=3")),
              ElementsAre(960 / 48, 16, 0, 960 / 3, 0));
  const Topology both = planned(
      "topology=fat_tree nodes=288 nodes_per_leaf=8 oversubscription=2 leaves_per_pod=9 "
      "spine_oversubscription=3",
      {12});
  EXPECT_EQ(cables(both, Tier::Uplink), 288 / 2);
  EXPECT_EQ(cables(both, Tier::Core), 288 / 2 / 3);
}

TEST(FatTree, FasterUplinksAreFewer) {
  EXPECT_EQ(cables(planned("topology=fat_tree nodes=128", {64, 1, 2}), Tier::Uplink), 64);
  // Split ports: 64 HCAs at half the rate on 32 of a leaf's ports.
  EXPECT_THAT(census(planned("topology=fat_tree nodes=256", {64, 2, 2})),
              ElementsAre(4, 32, 0, 128, 0));
}

TEST(FatTree, ARatioThatWholeCablesCannotGiveIsReported) {
  EXPECT_THAT(warnings_of("topology=fat_tree nodes=10 oversubscription=2"),
              ElementsAre(Mentions("5 down and 3 up", "1.67:1")));
  EXPECT_THAT(warnings_of("topology=fat_tree nodes=8 oversubscription=1.333"), IsEmpty());
}

TEST(FatTree, PortsAreNumberedFromTheHcasUp) {
  const Topology topology = planned("topology=fat_tree nodes=8", {4});
  EXPECT_THAT(cables_of(topology, "leaf1"),
              ElementsAre("1>node2.1", "2>node3.1", "3>spine0.2", "4>spine1.2"));
  EXPECT_THAT(cables_of(planned("topology=fat_tree nodes=16", {4}), "spine3"),
              ElementsAre("1>leaf2.4", "2>leaf3.4", "3>core2.2", "4>core3.2"));
}

// The figures are those of NVIDIA's DGX SuperPOD reference architecture.
TEST(Rails, ScalableUnitsHaveThePublishedSwitchesAndCables) {
  EXPECT_THAT(census(planned("topology=rail")), ElementsAre(8, 4, 0, 256, 0));
  EXPECT_THAT(census(planned("topology=rail nodes=64")), ElementsAre(16, 8, 0, 512, 0));
  EXPECT_THAT(census(planned("topology=rail nodes=128")), ElementsAre(32, 16, 0, 1024, 0));
}

TEST(Rails, ALeafServesOneRailOfOneUnit) {
  const Topology topology = planned("topology=rail nodes=64");
  for (int node = 0; node < 64; ++node) {
    for (int rail = 0; rail < 8; ++rail) {
      EXPECT_THAT(cables_of(topology, fmt::format("node{}_hca{}", node, rail)),
                  ElementsAre(fmt::format("1>leaf{}.{}", node / 32 * 8 + rail, node % 32 + 1)));
    }
  }
}

// Kim, Dally, Scott and Abts: a = 2p = 2h, and g = ah + 1.
TEST(Dragonfly, ABalancedOneHasOneCableBetweenEveryTwoGroups) {
  for (const int h : {1, 2, 4}) {
    const int a = 2 * h;
    const int g = a * h + 1;
    const Topology topology = planned(fmt::format("topology=dragonfly global_links={}", h));
    EXPECT_EQ(topology.hcas, g * a * h);
    EXPECT_EQ(switches(topology, "group"), g * a);
    EXPECT_EQ(cables(topology, Tier::Uplink), g * a * (a - 1) / 2);
    EXPECT_EQ(cables(topology, Tier::Core), g * (g - 1) / 2);
    std::set<std::pair<int, int>> joined;
    for (int device = topology.hcas; device < topology.size(); ++device) {
      EXPECT_EQ(topology.devices[device].ports.size(), h + (a - 1) + h);
      for (const Topology::Port& port : topology.devices[device].ports) {
        if (port.tier != Tier::Core) continue;
        joined.emplace((device - topology.hcas) / a, (port.device - topology.hcas) / a);
      }
    }
    EXPECT_EQ(joined.size(), g * (g - 1));
  }
}

TEST(Dragonfly, GlobalLinksLeftOverAreReported) {
  const std::string shape = "topology=dragonfly switches_per_group=4 global_links=2 ";
  EXPECT_THAT(warnings_of(shape + "groups=4"), ElementsAre(Mentions("6 of a group's 8")));
  EXPECT_THAT(warnings_of(shape + "groups=5"), IsEmpty());
}

TEST(Planning, AShapeThatCannotBeBuiltNamesTheSettingToChange) {
  EXPECT_THAT(refusal_of("topology=back_to_back nodes=3"), Mentions("not 3", "single_switch"));
  EXPECT_THAT(refusal_of("nodes=65"), Mentions("64 ports", "fat_tree"));
  EXPECT_THAT(refusal_of("topology=fat_tree nodes=80 nodes_per_leaf=40"),
              Mentions("needs 80 ports", "fabric.nodes_per_leaf"));
  EXPECT_THAT(refusal_of("topology=fat_tree node.hcas=40"), Mentions("lower node.hcas"));
  EXPECT_THAT(refusal_of("topology=fat_tree nodes=4096 levels=2"),
              Mentions("128 leaves", "fabric.levels=3"));
  EXPECT_THAT(refusal_of("topology=fat_tree nodes_per_leaf=4 spines=4 oversubscription=2"),
              Mentions("2 uplinks", "only one of the two"));
  EXPECT_THAT(refusal_of("topology=rail nodes=8192"), Mentions("LIDs", "fabric.nodes"));
  EXPECT_THAT(refusal_of("topology=dragonfly groups=9 switches_per_group=2 global_links=1"),
              Mentions("8 others", "fabric.global_links"));
  EXPECT_THAT(refusal_of("topology=dragonfly nodes=1000", {8}), Mentions("switch.ports is 8"));
  EXPECT_THAT(refusal_of("topology=file"), Mentions("set fabric.file"));
}

TEST(Planning, KnowsWhichSettingsHaveNoEffect) {
  EXPECT_FALSE(config_of("nodes=100").describes_a_tree());
  EXPECT_TRUE(config_of("spines=2").describes_a_tree());
  TopologyConfig config = config_of("topology=rail levels=2");
  std::vector<std::string> warnings;
  plan_topology(config, {}, warnings);
  Settings settings;
  config.declare(settings);
  std::vector<std::string> idle;
  for (const IdleSetting& each : settings.idle_by_values()) idle.push_back(each.key);
  EXPECT_THAT(idle, Contains("fabric.leaves_per_pod"));
  EXPECT_THAT(idle, Contains("fabric.groups"));
  EXPECT_THAT(idle, Not(Contains("fabric.spines")));
}

std::string random_settings(RandomStream& random) {
  const std::vector<std::string> kinds{"single_switch", "fat_tree", "rail", "dragonfly"};
  std::string words = "topology=" + kinds[random.below(kinds.size())];
  const std::map<std::string, int> highest{
      {"node.hcas", 4},          {"nodes_per_leaf", 8},         {"spines", 6},
      {"links_per_spine", 3},    {"oversubscription", 4},       {"leaves_per_pod", 6},
      {"switches_per_group", 6}, {"spine_oversubscription", 3}, {"global_links", 4}};
  for (const auto& [key, most] : highest) {
    if (random.below(4) == 0) words += fmt::format(" {}={}", key, 1 + random.below(most));
  }
  if (random.below(4) != 0) words += fmt::format(" nodes={}", 1 + random.below(100));
  if (random.below(4) == 0) words += fmt::format(" levels={}", 2 + random.below(2));
  if (random.below(4) == 0) words += fmt::format(" groups={}", 2 + random.below(8));
  return words;
}

void expect_buildable(const Topology& topology, const TopologyLimits& limits) {
  std::set<std::string> names;
  for (int device = 0; device < topology.size(); ++device) {
    names.insert(topology.devices[device].name);
    int hcas = 0;
    int index = 0;
    for (const Topology::Port& port : topology.devices[device].ports) {
      const Topology::Port& back = topology.devices[port.device].ports[port.port];
      ASSERT_TRUE(back.device == device && back.port == index++ && back.tier == port.tier);
      hcas += topology.is_switch(port.device) ? 0 : 1;
    }
    ASSERT_LE(divide_up(hcas, limits.split) + index - hcas,
              topology.is_switch(device) ? limits.ports : 1);
  }
  EXPECT_EQ(names.size(), topology.size());
  EXPECT_THAT(topology.distances_from(0), Not(Contains(-1)));
}

TEST(Planning, AnySettingsAreRefusedOrFitTheSwitchesAndPlanTheSameAgain) {
  RandomStream random(1, "settings");
  int built = 0;
  for (int round = 0; round < 1500 && !HasFailure(); ++round) {
    const std::string words = random_settings(random);
    const TopologyLimits limits{2 + random.below(30), 1 + random.below(2),
                                0.5 * (1 << random.below(3)), 0.5 * (1 << random.below(3))};
    SCOPED_TRACE(fmt::format("{} on {} ports, split {}, rates {} and {}", words, limits.ports,
                             limits.split, limits.uplink_over_host_rate,
                             limits.core_over_uplink_rate));
    TopologyConfig config = config_of(words);
    std::vector<std::string> warnings;
    Topology topology;
    try {
      topology = plan_topology(config, limits, warnings);
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), Mentions("; ", "fabric."));
      continue;
    }
    ++built;
    EXPECT_EQ(topology.hcas, config.nodes * config.hcas_per_node);
    expect_buildable(topology, limits);
    const Topology again = plan_topology(config, limits, warnings);
    EXPECT_EQ(again.shape, topology.shape);
    EXPECT_EQ(census(again), census(topology));
  }
  EXPECT_GT(built, 500);
}

}  // namespace
}  // namespace inflight::testing
