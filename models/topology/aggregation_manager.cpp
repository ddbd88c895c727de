#include "models/topology/aggregation_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "models/base/containers.h"
#include "models/topology/switch_graph.h"

namespace inflight {
namespace {

using Link = SwitchGraph::Link;

/// What limits the trees of one kind.
struct TreeRules {
  std::int64_t trees_per_switch;
  std::int64_t job_trees_per_switch;
  std::int64_t trees_per_subnet;
  std::int64_t radix;
  bool locks_ports;
  std::string shortage;  ///< Why a switch takes no more trees.
};

/// A breadth-first search that costs only as much as it reaches.
class Neighbourhood {
 public:
  struct Visit {
    int distance = -1;
    int from = 0;  ///< The switch before this one on the path.
    int port = 0;  ///< The port of that switch.
  };

  explicit Neighbourhood(const SwitchGraph& graph) : graph_(graph), visits_(graph.size()) {}

  template <class MayTake>
  const std::vector<int>& explore(int origin, int radius, MayTake may_take) {
    for (const int at : reached_) visits_[at].distance = -1;
    reached_ = {origin};
    visits_[origin].distance = 0;
    for (std::size_t next = 0; next < reached_.size(); ++next) {
      const int at = reached_[next];
      if (visits_[at].distance == radius || reached_.size() == visits_.size()) break;
      for (const Link& link : graph_.links[at]) {
        if (visits_[link.peer].distance >= 0 || !may_take(at, link)) continue;
        visits_[link.peer] = {visits_[at].distance + 1, at, link.port};
        reached_.push_back(link.peer);
      }
    }
    return reached_;
  }

  const Visit& visit(int at) const { return visits_[at]; }

 private:
  const SwitchGraph& graph_;
  std::vector<Visit> visits_;
  std::vector<int> reached_;
};

/// Lays trees one after another on the cables that are up, and keeps account of what they hold.
class TreePlanner {
 public:
  TreePlanner(const Topology& topology, TreeRules rules)
      : topology_(topology),
        graph_(topology, cable_is_up),
        around_(graph_),
        rules_(std::move(rules)),
        trees_(graph_.size(), 0),
        locked_(topology.size()) {}

  /// The reservations of the plan have no slots yet: grant_trees() divides those.
  TreePlan plan(const std::vector<int>& hcas, int job) {
    job_ = &trees_of_job_.try_emplace(job, graph_.size(), 0).first->second;
    if (graph_.size() == 0) return refused("the fabric has no switch");
    if (in_subnet_ == rules_.trees_per_subnet)
      return refused(fmt::format("the subnet has all of its {} trees in use", in_subnet_));
    if (hcas.empty()) return refused("the group is empty");
    std::set<int> members;
    std::set<int> leaves;
    for (const int hca : hcas) {
      if (!members.insert(hca).second) {
        return refused(fmt::format("{} is in the group twice", name(hca)));
      }
      const int leaf = leaf_of(topology_, hca);
      if (leaf < 0) return refused(fmt::format("{} has no link to a switch", name(hca)));
      if (locked_[hca].any()) return link_is_held(hca);
      if (is_full(leaf)) return no_slot(leaf);
      leaves.insert(leaf);
    }
    int depth = 0;
    const std::vector<int> roots = best_roots(leaves, depth);
    if (roots.empty()) return refused("no cables that are up join the group's switches");
    TreePlan tree = grow(hcas, roots[0], depth);
    if (!tree.refusal.empty()) {
      const int root = first_open_root(roots, leaves, depth);
      if (root < 0) return tree;
      tree = grow(hcas, root, depth);
    }
    if (const int wide = beyond_radix(tree); wide >= 0) {
      return refused(fmt::format("the tree would have more children in {} than sharp.radix, {}",
                                 name(wide), rules_.radix));
    }
    hold(tree, job, +1);
    return tree;
  }

  /// Replaces TreeRules::job_trees_per_switch for the trees that follow.
  void limit_job(std::int64_t trees) { rules_.job_trees_per_switch = trees; }

  /// `step` is +1 to take what the tree needs, and -1 to give it back.
  void hold(const TreePlan& tree, int job, int step) {
    for (const TreePlan::Edge& edge : tree.edges) {
      const Topology::Port& parent = topology_.devices[edge.child].ports[edge.port];
      locked_[edge.child][edge.port] = locked_[parent.device][parent.port] =
          rules_.locks_ports && step > 0;
    }
    for (const TreePlan::Reservation& each : tree.switches) {
      trees_[each.device - topology_.hcas] += step;
      trees_of_job_[job][each.device - topology_.hcas] += step;
    }
    in_subnet_ += step;
  }

  std::int64_t trees_on(int device) const { return trees_[device - topology_.hcas]; }
  std::int64_t trees_on(int device, int job) const {
    return trees_of_job_.at(job)[device - topology_.hcas];
  }

 private:
  /// A switch with too many children, or -1.
  int beyond_radix(const TreePlan& tree) const {
    std::map<int, std::int64_t> children;
    for (const TreePlan::Edge& edge : tree.edges) {
      const int parent = topology_.devices[edge.child].ports[edge.port].device;
      if (++children[parent] > rules_.radix) return parent;
    }
    return -1;
  }

  const std::string& name(int device) const { return topology_.devices[device].name; }
  bool is_full(int at) const {
    return trees_[at] >= rules_.trees_per_switch || (*job_)[at] >= rules_.job_trees_per_switch;
  }
  bool is_locked(int at, const Link& link) const { return locked_[topology_.hcas + at][link.port]; }

  static TreePlan refused(std::string reason) { return {{}, {}, std::move(reason)}; }
  TreePlan link_is_held(int device) const {
    return refused(fmt::format(
        "the tree of another group or rail holds the link of {}, and a port carries one tree",
        name(device)));
  }
  TreePlan no_slot(int at) const {
    return refused(fmt::format("{} is full: {}", name(topology_.hcas + at),
                               trees_[at] >= rules_.trees_per_switch
                                   ? rules_.shortage
                                   : "the job has used its sharp.job_quota"));
  }

  /// The switches whose farthest leaf is nearest, and that distance.
  std::vector<int> best_roots(const std::set<int>& leaves, int& depth) {
    std::size_t reached_before = 0;
    for (depth = 0;; ++depth) {
      std::vector<std::size_t> leaves_near(graph_.size(), 0);
      std::vector<int> total_distance(graph_.size(), 0);
      std::vector<int> roots;
      std::size_t reached = 0;
      for (const int leaf : leaves) {
        for (const int at : around_.explore(leaf, depth, [](int, const Link&) { return true; })) {
          ++reached;
          total_distance[at] += around_.visit(at).distance;
          if (++leaves_near[at] == leaves.size()) roots.push_back(at);
        }
      }
      if (!roots.empty()) return by_preference(std::move(roots), total_distance);
      if (std::exchange(reached_before, reached) == reached) return {};
    }
  }

  /// Orders roots: the nearest first, then those with the fewest trees on and around them.
  std::vector<int> by_preference(std::vector<int> roots,
                                 const std::vector<int>& total_distance) const {
    std::vector<std::tuple<int, std::int64_t, std::int64_t, int>> order;
    for (const int root : roots) {
      std::int64_t nearby = 0;
      for (const Link& link : graph_.links[root]) nearby += trees_[link.peer];
      order.emplace_back(total_distance[root], trees_[root], nearby, root);
    }
    std::sort(order.begin(), order.end());
    std::transform(order.begin(), order.end(), roots.begin(),
                   [](const auto& each) { return std::get<3>(each); });
    return roots;
  }

  /// The first of `roots` that every leaf can reach by the ports that earlier trees left free, or
  /// -1. A large dragonfly has thousands of equal roots, too many to try one by one.
  int first_open_root(const std::vector<int>& roots, const std::set<int>& leaves, int depth) {
    const auto is_open = [&](int at, const Link& link) {
      return !is_locked(at, link) && !is_full(link.peer);
    };
    std::vector<std::size_t> leaves_near(graph_.size(), 0);
    for (const int leaf : leaves) {
      for (const int at : around_.explore(leaf, depth, is_open)) ++leaves_near[at];
    }
    const auto found = find_if(roots, [&](int root) { return leaves_near[root] == leaves.size(); });
    return found == roots.end() ? -1 : *found;
  }

  TreePlan grow(const std::vector<int>& hcas, int root, int depth) {
    if (is_full(root)) return no_slot(root);
    int full = -1;
    around_.explore(root, depth, [&](int at, const Link& link) {
      if (is_locked(at, link)) return false;
      if (is_full(link.peer)) full = link.peer;
      return !is_full(link.peer);
    });
    TreePlan tree;
    std::set<int> switches{root};
    for (const int hca : hcas) {
      int at = leaf_of(topology_, hca);
      if (around_.visit(at).distance < 0) {
        // With one hop to go, a full switch elsewhere is not what stands in the way.
        return full >= 0 && depth > 1 ? no_slot(full) : link_is_held(topology_.hcas + at);
      }
      tree.edges.push_back({hca, 0});
      for (; switches.insert(at).second; at = around_.visit(at).from) {
        const Neighbourhood::Visit& visit = around_.visit(at);
        const Topology::Port& down =
            topology_.devices[topology_.hcas + visit.from].ports[visit.port];
        tree.edges.push_back({down.device, down.port});
      }
    }
    for (const int at : switches) tree.switches.push_back({topology_.hcas + at, 0});
    return tree;
  }

  const Topology& topology_;
  SwitchGraph graph_;
  Neighbourhood around_;
  TreeRules rules_;
  std::int64_t in_subnet_ = 0;
  std::map<int, std::vector<std::int64_t>> trees_of_job_;
  const std::vector<std::int64_t>* job_ = nullptr;  ///< The trees of the current job, by switch.
  std::vector<std::int64_t> trees_;                 ///< By switch.
  std::vector<std::bitset<256>> locked_;            ///< By device, then by port.
};

std::int64_t quota_of(const AggregationLimits& limits, std::int64_t whole) {
  return static_cast<std::int64_t>(limits.job_quota * static_cast<double>(whole) + 1e-9);
}

std::int64_t trees_per_subnet(const AggregationLimits& limits) {
  return limits.version == "v2" ? 63 : 511;
}

TreeRules streaming_rules(const AggregationLimits& limits) {
  TreeRules rules{limits.slots,
                  quota_of(limits, limits.slots),
                  trees_per_subnet(limits),
                  limits.radix,
                  true,
                  "sharp.buffer and sharp.slots leave no slot for another tree"};
  if (limits.version == "v2") {
    rules.trees_per_switch = 1;
    rules.shortage = "SHARP v2 locks a whole switch for one streaming tree";
  }
  return rules;
}

TreeRules low_latency_rules(const AggregationLimits& limits) {
  return {limits.operations / limits.group_operations,
          quota_of(limits, limits.operations) / limits.group_operations,
          trees_per_subnet(limits),
          limits.radix,
          false,
          "sharp.llt.operations are all granted"};
}

TreeGrant::Kind grant(TreePlanner& planner, const TreeRequest& request) {
  TreeGrant::Kind granted;
  for (const std::vector<int>& hcas : request.rails) {
    TreePlan tree = planner.plan(hcas, request.job);
    if (!tree.refusal.empty()) {
      for (const TreePlan& earlier : granted.rails) planner.hold(earlier, request.job, -1);
      return {{}, tree.refusal};
    }
    granted.rails.push_back(std::move(tree));
  }
  return granted;
}

}  // namespace

std::vector<TreeGrant> grant_trees(const Topology& topology,
                                   const std::vector<TreeRequest>& requests,
                                   const AggregationLimits& limits) {
  TreePlanner streaming(topology, streaming_rules(limits));
  TreePlanner low_latency(topology, low_latency_rules(limits));
  std::vector<TreeGrant> grants(requests.size());
  const auto limits_of = [&](const TreeRequest& request) {
    AggregationLimits own = limits;
    own.job_quota = request.job_quota.value_or(limits.job_quota);
    return own;
  };
  for (std::size_t index = 0; index < requests.size(); ++index) {
    streaming.limit_job(streaming_rules(limits_of(requests[index])).job_trees_per_switch);
    low_latency.limit_job(low_latency_rules(limits_of(requests[index])).job_trees_per_switch);
    if (requests[index].wants_streaming)
      grants[index].streaming = grant(streaming, requests[index]);
    if (requests[index].wants_low_latency)
      grants[index].low_latency = grant(low_latency, requests[index]);
  }
  for (std::size_t index = 0; index < requests.size(); ++index) {
    for (TreePlan& tree : grants[index].streaming.rails) {
      for (auto& [device, slots] : tree.switches) {
        slots = std::min(limits.slots / streaming.trees_on(device),
                         quota_of(limits_of(requests[index]), limits.slots) /
                             streaming.trees_on(device, requests[index].job));
      }
    }
    for (TreePlan& tree : grants[index].low_latency.rails) {
      for (TreePlan::Reservation& each : tree.switches) each.slots = limits.group_operations;
    }
  }
  return grants;
}

}  // namespace inflight
