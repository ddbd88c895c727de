#include "models/topology/aggregation_manager.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "tests/models/topology/damaged_fabrics.h"

namespace inflight::testing {
namespace {

using ::testing::Contains;

using Slots = std::map<std::string, std::int64_t>;

Slots slots_of(const Topology& topology, const TreePlan& tree) {
  Slots slots;
  for (const auto& each : tree.switches) slots[topology.devices[each.device].name] = each.slots;
  return slots;
}

/// One streaming tree for each group.
std::vector<TreePlan> plan_trees(const Topology& topology,
                                 const std::vector<std::vector<int>>& groups, std::int64_t slots) {
  std::vector<TreeRequest> requests(groups.size());
  for (std::size_t index = 0; index < groups.size(); ++index)
    requests[index].rails = {groups[index]};
  AggregationLimits limits;
  limits.slots = slots;
  std::vector<TreePlan> trees;
  for (const TreeGrant& grant : grant_trees(topology, requests, limits)) {
    trees.push_back(grant.streaming.rails.empty() ? TreePlan{{}, {}, grant.streaming.refusal}
                                                  : grant.streaming.rails[0]);
  }
  return trees;
}

TEST(AggregationManager, KeepsToEachVersionsLimitsAndToEachJobsQuota) {
  const Topology topology = planned("topology=single_switch nodes=8");
  const std::vector<TreeRequest> requests{
      {{{0, 1}}, 0}, {{{2, 3}}, 0}, {{{4, 5}}, 1}, {{{0, 6}}, 2}};
  AggregationLimits limits{"v3", 254, 0.25, 120, 32, 8};
  std::vector<TreeGrant> grants = grant_trees(topology, requests, limits);
  EXPECT_EQ(grants[0].streaming.rails.at(0).switches[0].slots, 15);
  EXPECT_EQ(grants[2].streaming.rails.at(0).switches[0].slots, 30);
  EXPECT_THAT(grants[1].low_latency.refusal, Mentions("switch0", "sharp.job_quota"));
  // A port carries one streaming tree, but any number of low-latency ones.
  EXPECT_THAT(grants[3].streaming.refusal, Mentions("node0"));
  EXPECT_EQ(grants[3].low_latency.rails.at(0).switches[0].slots, 8);

  limits = {"v2", 254, 1, 120, 1000, 1};
  grants = grant_trees(topology, std::vector<TreeRequest>(64, requests[0]), limits);
  EXPECT_EQ(grants[62].low_latency.refusal, "");
  EXPECT_THAT(grants[63].low_latency.refusal, Mentions("63 trees"));
  EXPECT_THAT(grant_trees(topology, requests, limits)[1].streaming.refusal, Mentions("v2"));
  limits.radix = 1;
  EXPECT_THAT(grant_trees(topology, requests, limits)[0].streaming.refusal,
              Mentions("sharp.radix"));
}

TEST(AggregationManager, AGroupThatCannotHaveEveryRailHoldsNone) {
  const Topology topology = planned("topology=single_switch nodes=8");
  const std::vector<TreeGrant> grants =
      grant_trees(topology, {{{{0, 1}}}, {{{2, 3}, {1, 4}}}, {{{2, 3}}}}, {"v3", 254, 1, 12});
  EXPECT_THAT(grants[1].streaming.rails, ::testing::IsEmpty());
  EXPECT_EQ(grants[2].streaming.rails.at(0).switches[0].slots, 6);
}

TEST(AggregationManager, TreesShareNoCableAndSplitTheSlots) {
  const Topology topology = planned("topology=fat_tree nodes=8 spines=2");
  const std::vector<TreePlan> trees =
      plan_trees(topology, {{0, 4}, {1, 5}, {2, 6}, {2, 3}, {3, 7}}, 12);
  EXPECT_EQ(slots_of(topology, trees[0]), (Slots{{"leaf0", 4}, {"leaf1", 6}, {"spine0", 12}}));
  EXPECT_EQ(slots_of(topology, trees[1]), (Slots{{"leaf0", 4}, {"leaf1", 6}, {"spine1", 12}}));
  EXPECT_THAT(trees[2].refusal, Mentions("leaf0", "one tree"));
  EXPECT_EQ(slots_of(topology, trees[3]), (Slots{{"leaf0", 4}}));
  EXPECT_THAT(trees[4].refusal, Mentions("node3"));
}

TEST(AggregationManager, EveryRailGetsATreeOfItsOwn) {
  const Topology topology = planned("topology=rail nodes=64");
  std::vector<std::vector<int>> rails(8);
  for (int hca = 0; hca < topology.hcas; ++hca) rails[hca % 8].push_back(hca);
  for (const TreePlan& tree : plan_trees(topology, rails, 16)) {
    EXPECT_EQ(tree.edges.size(), 64 + 2);
    ASSERT_EQ(tree.switches.size(), 3);
    for (const auto& each : tree.switches) EXPECT_EQ(each.slots, 16);
  }
}

TEST(AggregationManager, TakesABusierRootWhenTheIdlestCannotBeReached) {
  Topology topology = planned("topology=fat_tree nodes=21 nodes_per_leaf=3 spines=2");
  cut(topology, "leaf1", "spine1");
  cut(topology, "leaf5", "spine1");
  // Two trees on spine0, then one on spine1 that holds its cable to leaf0.
  const std::vector<TreePlan> trees = plan_trees(topology, {{3, 6}, {15, 18}, {0, 9}, {1, 12}}, 8);
  EXPECT_THAT(slots_of(topology, trees[2]), Contains(::testing::Key("spine1")));
  EXPECT_THAT(slots_of(topology, trees[3]), Contains(::testing::Key("spine0")));
}

TEST(AggregationManager, SaysWhyItRefuses) {
  Topology topology = planned("topology=fat_tree nodes=8 spines=1");
  const auto refusal_of = [&](const std::vector<std::vector<int>>& groups) {
    return plan_trees(topology, groups, 1).back().refusal;
  };
  EXPECT_THAT(refusal_of({{0, 1}, {2, 3}}), Mentions("sharp.buffer", "leaf0"));
  EXPECT_THAT(refusal_of({{0, 1, 0}}), Mentions("node0", "twice"));
  cut(topology, "leaf1", "spine0");
  EXPECT_THAT(refusal_of({{0, 4}}), Mentions("no cables that are up"));
  cut(topology, "leaf0", "node1");
  EXPECT_THAT(refusal_of({{0, 1}}), Mentions("node1 has no link"));
  topology = planned("topology=back_to_back");
  EXPECT_THAT(refusal_of({{0, 1}}), Mentions("no switch"));
}

/// The cables from the farthest member to the best root, by trying every switch.
int least_depth(const Topology& topology, const std::vector<int>& members) {
  int least = topology.size();
  for (int root = topology.hcas; root < topology.size(); ++root) {
    const std::vector<int> distances = topology.distances_from(root);
    int depth = 0;
    for (const int hca : members) {
      depth = std::max(depth, distances[hca] < 0 ? topology.size() : distances[hca]);
    }
    least = std::min(least, depth);
  }
  return least;
}

/// Also adds the tree's ports to `held`, which must not have them yet.
void expect_shallow_tree(const Topology& topology, const std::vector<int>& members,
                         const TreePlan& tree, std::set<Output>& held) {
  std::map<int, int> parents;
  for (const auto& [child, port] : tree.edges) {
    const Topology::Port& cable = port_at(topology, {child, port});
    ASSERT_TRUE(cable.up && parents.emplace(child, cable.device).second);
    ASSERT_TRUE(held.emplace(child, port).second && held.emplace(cable.device, cable.port).second);
  }
  ASSERT_EQ(tree.edges.size() + 1, members.size() + tree.switches.size());
  std::set<int> roots;
  int depth = 0;
  for (int at : members) {
    int hops = 0;
    for (; parents.count(at) != 0 && hops < topology.size(); ++hops) at = parents[at];
    roots.insert(at);
    depth = std::max(depth, hops);
  }
  EXPECT_EQ(roots.size(), 1);
  EXPECT_EQ(depth, least_depth(topology, members));
}

TEST(AggregationManager, GrantsOnlyShallowDisjointTreesWithinTheSlots) {
  int granted = 0;
  for_damaged_topologies(300, [&](const Topology& topology, RandomStream& random) {
    std::vector<std::vector<int>> groups(1 + random.below(5));
    for (int hca = 0; hca < topology.hcas; ++hca)
      groups[random.below(groups.size())].push_back(hca);
    const std::int64_t slots = 1 + random.below(4);
    const std::vector<TreePlan> trees = plan_trees(topology, groups, slots);
    if (!groups[0].empty()) {
      EXPECT_EQ(trees[0].refusal.empty(), least_depth(topology, groups[0]) < topology.size());
    }
    std::set<Output> held;
    std::map<int, std::int64_t> reserved;
    for (std::size_t index = 0; index < trees.size(); ++index) {
      if (!trees[index].refusal.empty()) continue;
      ++granted;
      expect_shallow_tree(topology, groups[index], trees[index], held);
      for (const auto& each : trees[index].switches) {
        EXPECT_GE(each.slots, 1);
        EXPECT_LE(reserved[each.device] += each.slots, slots);
      }
    }
  });
  EXPECT_GT(granted, 200);
}

}  // namespace
}  // namespace inflight::testing
