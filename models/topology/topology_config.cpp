#include "models/topology/topology_config.h"

#include <algorithm>

#include "models/base/settings.h"
#include "models/topology/generator.h"

namespace inflight {

TopologyConfig::TopologyConfig() { apply_defaults(*this); }

void TopologyConfig::declare(Settings& settings) {
  std::vector<std::string> names = standard_topologies().names();
  names.emplace_back("...");
  settings.add(topology, names,
               {"fabric.topology", "single_switch", "", "", Origin::Scenario,
                "Unless it is set, a fat tree stands in where one switch is too small."});
  settings.add(nodes, Unit::Count,
               {"fabric.nodes", "auto", "1", "32768", Origin::Scenario,
                "auto: a trace's ranks; otherwise 8, or 2 back to back, 32 on rails, a file's "
                "GPU hosts, or all that a dragonfly of a given shape holds."});
  settings.add(hcas_per_node, Unit::Count,
               {"node.hcas", "auto", "1", "64", Origin::Scenario,
                "HCAs in a node, each with one port. auto: 8 on rails, the compute HCAs of a "
                "file's hosts, and otherwise 1."});
  const std::size_t first_optional = settings.entries().size();
  settings.add(nodes_per_leaf, Unit::Count,
               {"fabric.nodes_per_leaf", "auto", "1", "253", Origin::Scenario,
                "Nodes on a leaf, in a rail unit, or on a dragonfly's switch. auto: in a fat tree, "
                "what its uplinks leave room for, or half the nodes if that is fewer; up to 32 on "
                "rails; half of fabric.switches_per_group in a dragonfly."});
  settings.add(spines, Unit::Count,
               {"fabric.spines", "auto", "1", "253", Origin::Scenario,
                "Spines above a leaf: all of them with two levels, a pod's with three. auto: "
                "enough for fabric.oversubscription."});
  settings.add(links_per_spine, Unit::Count,
               {"fabric.links_per_spine", "auto", "1", "253", Origin::Scenario,
                "Parallel cables from a leaf to each spine. auto: 1 in a fat tree; on rails, as "
                "many as make the spines fewest."});
  settings.add(oversubscription,
               {"fabric.oversubscription", "1", "1", "253", Origin::Scenario,
                "A leaf's bandwidth to its HCAs over that to the spines, as 2 or 2:1. It sizes the "
                "uplinks where fabric.spines does not."});
  settings.add(levels, Unit::Count,
               {"fabric.levels", "auto", "2", "3", Origin::Scenario,
                "Levels of switches in a tree. auto: 3 if pods are described or two levels cannot "
                "hold the nodes, otherwise 2."});
  settings.add(leaves_per_pod, Unit::Count,
               {"fabric.leaves_per_pod", "auto", "1", "253", Origin::Scenario,
                "Leaves that share their spines, with three levels. auto: what a spine's uplinks "
                "leave room for, or half the leaves if that is fewer."});
  settings.add(spine_oversubscription,
               {"fabric.spine_oversubscription", "1", "1", "253", Origin::Scenario,
                "With three levels, a spine's bandwidth to its leaves over that to the cores."});
  settings.add(groups, Unit::Count,
               {"fabric.groups", "auto", "2", "4096", Origin::Scenario,
                "Groups of a dragonfly. auto: enough for the nodes."});
  settings.add(switches_per_group, Unit::Count,
               {"fabric.switches_per_group", "auto", "1", "253", Origin::Scenario,
                "Switches in a dragonfly's group, each cabled to all the others. auto: those of "
                "the smallest balanced dragonfly that holds the nodes."});
  settings.add(global_links, Unit::Count,
               {"fabric.global_links", "auto", "1", "253", Origin::Scenario,
                "Ports of a dragonfly's switch for cables to other groups. auto: as much bandwidth "
                "as its HCAs have, and enough to reach every group."});
  settings.add_path(file, {"fabric.file", "", "", "", Origin::Scenario,
                           "The saved output of ibnetdiscover, for fabric.topology=file."});
  settings.add_path(lfts, {"fabric.lfts", "", "", "", Origin::Scenario,
                           "That cluster's forwarding tables: opensm-lfts.dump, or the output of "
                           "dump_fts. Without it, the cluster is routed like any other topology."});
  for (std::size_t index = first_optional; index < settings.entries().size(); ++index) {
    const std::string key = settings.entries()[index].spec.key;
    const bool needs_pods =
        key == "fabric.leaves_per_pod" || key == "fabric.spine_oversubscription";
    const auto is_idle = [this, key, needs_pods](const Settings&) {
      return !uses(key) || (needs_pods && levels == 2);
    };
    settings.add_idle_rules(
        key, idle_if(is_idle, "fabric.topology is {fabric.topology}", Feature::Topology));
  }
}

bool TopologyConfig::uses(std::string_view key) const {
  return std::find(used_keys.begin(), used_keys.end(), key) != used_keys.end();
}

bool TopologyConfig::describes_a_tree() const {
  return nodes_per_leaf != kAuto || spines != kAuto || links_per_spine != kAuto ||
         oversubscription != 1 || levels != kAuto || leaves_per_pod != kAuto ||
         spine_oversubscription != 1;
}

}  // namespace inflight
