#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/base/text.h"
#include "models/topology/topology_shapes.h"

namespace inflight {
namespace {

constexpr std::int64_t kNodesPerUnit = 32;

/// Sizes a tree from the leaves up, and cables it. A unit is the nodes that share their leaves:
/// one leaf in a fat tree, and one for each of a node's HCAs on rails.
class TreeShape {
 public:
  TreeShape(TopologyRequest& request, bool is_rail)
      : request_(request),
        config_(request.config),
        limits_(request.limits),
        is_rail_(is_rail),
        rails_(is_rail_ ? config_.hcas_per_node : 1),
        ports_(std::min(limits_.ports, kMaxSwitchPorts)) {}

  Topology plan() {
    config_.nodes =
        given_or(config_.nodes, is_rail_ ? kNodesPerUnit : std::min(kDefaultNodes, ports_));
    if (config_.nodes_per_leaf == kAuto) config_.nodes_per_leaf = choose_nodes_per_leaf();
    leaves_ = divide_up(config_.nodes, config_.nodes_per_leaf) * rails_;
    const bool needs_pods = config_.leaves_per_pod != kAuto ||
                            config_.spine_oversubscription != 1 ||
                            leaves_ * given_or(config_.links_per_spine, 1) > ports_;
    config_.levels = given_or(config_.levels, needs_pods ? 3 : 2);
    plan_uplinks();
    check_leaf();
    if (config_.levels == 2) {
      check_top_spine();
    } else {
      plan_pods();
    }
    return build();
  }

 private:
  std::int64_t hcas_on_leaf(std::int64_t nodes) const {
    return nodes * config_.hcas_per_node / rails_;
  }
  /// How many HCAs one uplink stands for.
  double uplink_worth() const { return limits_.uplink_over_host_rate * config_.oversubscription; }
  std::int64_t uplinks_for(std::int64_t nodes) const {
    return links_to_carry(hcas_on_leaf(nodes), uplink_worth());
  }
  bool uplinks_are_given() const {
    return config_.spines != kAuto && (!is_rail_ || config_.links_per_spine != kAuto);
  }

  std::int64_t choose_nodes_per_leaf() const {
    const std::int64_t links = given_or(config_.links_per_spine, 1);
    std::int64_t most =
        is_rail_ ? std::min(kNodesPerUnit, config_.nodes) : divide_up(config_.nodes, 2);
    if (config_.oversubscription == 1) {
      most = std::min(most, ports_ / 2 * limits_.split / hcas_on_leaf(1));
    } else if (uplinks_are_given() && !is_rail_) {
      most = config_.nodes;
      while (most > 1 && uplinks_for(most) > config_.spines * links) --most;
    }
    const auto fits = [&](std::int64_t nodes) {
      const std::int64_t spines =
          uplinks_are_given() ? config_.spines : divide_up(uplinks_for(nodes), links);
      return fits_switch(limits_, hcas_on_leaf(nodes), spines * links);
    };
    while (most > 1 && !fits(most)) --most;
    return std::max<std::int64_t>(most, 1);
  }

  /// Spare uplinks are harmless in a non-blocking tree, but would change any other ratio.
  std::int64_t links_for_fewest_spines(std::int64_t uplinks) const {
    for (std::int64_t spines = 1; spines < uplinks; ++spines) {
      const std::int64_t links = divide_up(uplinks, spines);
      const bool may_have_spares = config_.oversubscription == 1 && leaves_ == rails_;
      if ((may_have_spares || uplinks % spines == 0) && links * leaves_ <= ports_ &&
          fits_switch(limits_, hcas_on_leaf(config_.nodes_per_leaf), spines * links)) {
        return links;
      }
    }
    return 1;
  }

  void plan_uplinks() {
    const std::int64_t wanted = uplinks_for(config_.nodes_per_leaf);
    std::int64_t& links = config_.links_per_spine;
    if (links == kAuto && is_rail_ && config_.spines != kAuto) {
      links = divide_up(wanted, config_.spines);
    } else if (links == kAuto) {
      links = is_rail_ && config_.levels == 2 ? links_for_fewest_spines(wanted) : 1;
    }
    config_.spines = given_or(config_.spines, divide_up(wanted, links));
    if (config_.oversubscription == 1) return;

    const std::int64_t hcas = hcas_on_leaf(config_.nodes_per_leaf);
    const std::int64_t uplinks = config_.spines * links;
    if (config_.spines != divide_up(wanted, links) &&
        !(is_rail_ && links == divide_up(wanted, config_.spines))) {
      throw InputError(fmt::format(
          "fabric.oversubscription={} gives a leaf of {} {}, but fabric.spines={} gives it {}; set "
          "only one of the two",
          config_.oversubscription, counted(hcas, "HCA"), counted(wanted, "uplink"), config_.spines,
          uplinks));
    }
    warn_if_rounded("fabric.oversubscription", config_.oversubscription, "leaf", hcas, uplinks,
                    limits_.uplink_over_host_rate);
  }

  void warn_if_rounded(const char* key, double wanted, const char* device, std::int64_t down,
                       std::int64_t up, double up_over_down_rate) {
    const double ratio = static_cast<double>(down) / (static_cast<double>(up) * up_over_down_rate);
    if (std::abs(ratio / wanted - 1) < 0.01) return;
    request_.warnings.push_back(fmt::format(
        "{} is {}, but cables come whole: a {} has {} down and {} up, which is {:.3g}:1", key,
        wanted, device, down, up, ratio));
  }

  void check_leaf() const {
    const std::int64_t hcas = hcas_on_leaf(config_.nodes_per_leaf);
    const std::int64_t links = config_.links_per_spine;
    if (fits_switch(limits_, hcas, config_.spines * links)) return;
    throw InputError(fmt::format(
        "a leaf with {} and {}{} {}; lower {} or {}, or raise switch.ports",
        counted(hcas, config_.hcas_per_node == 1 ? "node" : "HCA"),
        links == 1 ? "" : fmt::format("{} links to each of ", links),
        counted(config_.spines, "spine"), port_shortage(limits_, hcas, config_.spines * links),
        config_.nodes_per_leaf == 1 && hcas > 1 ? "node.hcas" : "fabric.nodes_per_leaf",
        links == 1 ? "fabric.spines" : "fabric.links_per_spine"));
  }

  void check_top_spine() const {
    if (leaves_ > ports_) {
      throw InputError(fmt::format(
          "{} nodes at {} a leaf need {} leaves, but a spine has {} ports; set fabric.levels=3, "
          "raise fabric.nodes_per_leaf or switch.ports, or lower fabric.nodes",
          config_.nodes, config_.nodes_per_leaf, leaves_, ports_));
    }
    if (leaves_ * config_.links_per_spine > ports_) {
      throw InputError(fmt::format(
          "a spine with {} links to each of {} leaves {}; raise fabric.spines, or set "
          "fabric.links_per_spine={}",
          config_.links_per_spine, leaves_,
          port_shortage(limits_, 0, leaves_ * config_.links_per_spine), ports_ / leaves_));
    }
  }

  std::int64_t core_links_for(std::int64_t leaves) const {
    return links_to_carry(leaves * config_.links_per_spine,
                          limits_.core_over_uplink_rate * config_.spine_oversubscription);
  }
  std::int64_t spine_ports_for(std::int64_t leaves) const {
    return leaves * config_.links_per_spine + core_links_for(leaves);
  }

  void plan_pods() {
    std::int64_t& leaves = config_.leaves_per_pod;
    if (leaves == kAuto) {
      leaves = divide_up(leaves_, 2);
      while (leaves > 1 && spine_ports_for(leaves) > ports_) --leaves;
      // A unit stays in one pod where it can.
      const std::int64_t whole_units = leaves - leaves % rails_;
      if (whole_units > 0 && divide_up(leaves_, whole_units) <= ports_) leaves = whole_units;
    }
    const std::int64_t up = core_links_for(leaves);
    if (spine_ports_for(leaves) > ports_) {
      throw InputError(
          fmt::format("a spine with {} down and {} up {}; lower fabric.leaves_per_pod or "
                      "fabric.links_per_spine, or raise fabric.spine_oversubscription",
                      counted(leaves * config_.links_per_spine, "link"), up,
                      port_shortage(limits_, 0, spine_ports_for(leaves))));
    }
    pods_ = divide_up(leaves_, leaves);
    if (pods_ > ports_) {
      throw InputError(fmt::format(
          "{} nodes need {} leaves, which at {} a pod are {} pods, but a core switch has {} ports; "
          "raise switch.ports, fabric.nodes_per_leaf or fabric.leaves_per_pod, or lower "
          "fabric.nodes",
          config_.nodes, leaves_, leaves, pods_, ports_));
    }
    links_per_core_ = std::min(up, ports_ / pods_);
    while (up % links_per_core_ != 0) --links_per_core_;
    cores_per_spine_ = up / links_per_core_;
    if (config_.spine_oversubscription != 1) {
      warn_if_rounded("fabric.spine_oversubscription", config_.spine_oversubscription, "spine",
                      leaves * config_.links_per_spine, up, limits_.core_over_uplink_rate);
    }
  }

  Topology build() const {
    const std::int64_t spines = config_.spines * pods_;
    const std::int64_t cores = config_.spines * cores_per_spine_;
    Topology topology = request_.start(leaves_ + spines + cores);
    const auto add_all = [&](const char* kind, std::int64_t count) {
      const int first = topology.size();
      for (int index = 0; index < count; ++index) topology.add(fmt::format("{}{}", kind, index));
      return first;
    };
    const auto cable = [&](std::int64_t below, std::int64_t above, std::int64_t links, Tier tier) {
      while (links-- > 0) topology.cable(static_cast<int>(below), static_cast<int>(above), tier);
    };
    const int first_leaf = add_all("leaf", leaves_);
    const int first_spine = add_all("spine", spines);
    const int first_core = add_all("core", cores);

    for (int hca = 0; hca < topology.hcas; ++hca) {
      const std::int64_t unit = hca / config_.hcas_per_node / config_.nodes_per_leaf;
      cable(hca, first_leaf + unit * rails_ + hca % rails_, 1, Tier::Host);
    }
    for (int leaf = 0; leaf < leaves_; ++leaf) {
      const std::int64_t pod = config_.levels == 2 ? 0 : leaf / config_.leaves_per_pod;
      for (int spine = 0; spine < config_.spines; ++spine) {
        cable(first_leaf + leaf, first_spine + pod * config_.spines + spine,
              config_.links_per_spine, Tier::Uplink);
      }
    }
    for (int spine = 0; spine < spines; ++spine) {
      const std::int64_t plane = spine % config_.spines;
      for (int core = 0; core < cores_per_spine_; ++core) {
        cable(first_spine + spine, first_core + plane * cores_per_spine_ + core, links_per_core_,
              Tier::Core);
      }
    }
    topology.shape = fmt::format(
        "{} of {}{} {}{}", is_rail_ ? "in a rail-optimised tree" : "in a fat tree",
        counted(leaves_, "leaf", "leaves"), cores == 0 ? " and" : ",", counted(spines, "spine"),
        cores == 0 ? "" : " and " + counted(cores, "core switch", "core switches"));
    return topology;
  }

  TopologyRequest& request_;
  TopologyConfig& config_;
  const TopologyLimits& limits_;
  bool is_rail_;
  std::int64_t rails_;
  std::int64_t ports_;
  std::int64_t leaves_ = 0;
  std::int64_t pods_ = 1;
  std::int64_t cores_per_spine_ = 0;
  std::int64_t links_per_core_ = 0;
};

}  // namespace

Topology plan_fat_tree(TopologyRequest& request) { return TreeShape(request, false).plan(); }

Topology plan_rails(TopologyRequest& request) { return TreeShape(request, true).plan(); }

}  // namespace inflight
