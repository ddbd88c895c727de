#include "models/topology/generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/base/settings.h"
#include "models/topology/cluster.h"
#include "models/topology/topology_shapes.h"

namespace inflight {
namespace {

constexpr std::int64_t kMaxNodes = 32768;
/// Bounds the memory of the forwarding tables, which are held here and again in the switches.
constexpr std::int64_t kMaxTableEntries = std::int64_t{1} << 29;

Topology plan_back_to_back(TopologyRequest& request) {
  TopologyConfig& config = request.config;
  config.nodes = given_or(config.nodes, 2);
  if (config.nodes != 2) {
    throw InputError(fmt::format(
        "back_to_back joins 2 nodes, not {}; set fabric.topology=single_switch", config.nodes));
  }
  if (config.hcas_per_node != 1) {
    throw InputError(fmt::format(
        "back_to_back is one cable, but node.hcas is {}; set fabric.topology=single_switch",
        config.hcas_per_node));
  }
  Topology topology = request.start();
  topology.cable(0, 1, Tier::Host);
  topology.shape = "back to back";
  return topology;
}

Topology plan_single_switch(TopologyRequest& request) {
  TopologyConfig& config = request.config;
  const std::int64_t room = std::min(request.limits.ports * request.limits.split, kMaxSwitchPorts);
  config.nodes = given_or(config.nodes,
                          std::clamp<std::int64_t>(room / config.hcas_per_node, 1, kDefaultNodes));
  if (config.nodes * config.hcas_per_node > room) {
    throw InputError(fmt::format(
        "{}{} do not fit one switch of {} ports; set fabric.topology=fat_tree",
        counted(config.nodes, "node"),
        config.hcas_per_node == 1 ? "" : fmt::format(" of {} HCAs", config.hcas_per_node), room));
  }
  Topology topology = request.start(1);
  const int only = topology.add("switch0");
  for (int hca = 0; hca < topology.hcas; ++hca) topology.cable(hca, only, Tier::Host);
  topology.shape = "on one switch";
  return topology;
}

Topology plan_file(TopologyRequest& request) {
  TopologyConfig& config = request.config;
  if (config.file.empty()) {
    throw InputError(
        "fabric.topology is file, but no file is named; set fabric.file to the saved output of "
        "ibnetdiscover");
  }
  const auto cluster = config.cluster ? config.cluster : read_cluster(config.file);
  config.hcas_per_node = given_or(config.hcas_per_node, count_rails(*cluster));
  Topology topology =
      cluster_topology(*cluster, static_cast<int>(config.hcas_per_node), request.warnings);
  config.nodes = given_or(config.nodes, std::min<std::int64_t>(topology.gpu_nodes(), kMaxNodes));
  if (config.nodes > topology.nodes()) {
    throw InputError(fmt::format(
        "{} nodes are needed, but {} has {} in {}; lower fabric.nodes, or run fewer ranks",
        config.nodes, config.file, counted(topology.hcas, "HCA"),
        counted(topology.nodes(), "host")));
  }
  return topology;
}

/// What is wrong with one device that a generator has made; empty if nothing is.
std::string problem_of(const Topology& topology, int device, const TopologyLimits& limits) {
  const auto& [name, ports, lid, guid] = topology.devices[device];
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.empty() || !all_of(name, is_allowed))
    return "needs a name of only letters, digits, '_' and '-'";
  if (!topology.is_switch(device) && ports.size() != 1)
    return fmt::format("has {} cables, but an HCA needs exactly one", ports.size());
  if (ports.empty()) return "has no cable";
  std::int64_t to_hcas = 0;
  for (const Topology::Port& port : ports) {
    const bool is_host_link = !topology.is_switch(std::min(device, port.device));
    if (is_host_link != (port.tier == Tier::Host))
      return "has a cable of the wrong tier: Tier::Host is for those of HCAs, and only those";
    to_hcas += is_host_link ? 1 : 0;
  }
  const std::int64_t to_switches = static_cast<std::int64_t>(ports.size()) - to_hcas;
  if (fits_switch(limits, to_hcas, to_switches)) return "";
  return port_shortage(limits, to_hcas, to_switches);
}

/// A mistake in a generator must not become a crash, or the result of some other fabric.
void check_generated(const Topology& topology, const TopologyRequest& request) {
  const TopologyConfig& config = request.config;
  const auto refuse = [&](const std::string& problem) {
    throw InputError(fmt::format("in fabric.topology={}, {}", config.topology, problem));
  };
  if (config.nodes == kAuto || topology.hcas < config.nodes * config.hcas_per_node ||
      topology.hcas_per_node != config.hcas_per_node)
    refuse("the HCAs are not those of the nodes; begin with TopologyRequest::start()");
  if (config.has_switches && topology.size() == topology.hcas) refuse("there is no switch");
  require_one_subnet(topology.hcas, topology.size() - topology.hcas);
  std::set<std::string_view> names;
  for (int device = 0; device < topology.size(); ++device) {
    const std::string& name = topology.devices[device].name;
    if (!names.insert(name).second) refuse(fmt::format("two devices are called '{}'", name));
    if (const std::string problem = problem_of(topology, device, request.limits); !problem.empty())
      refuse(fmt::format("'{}' {}", name, problem));
  }
}

Registry<TopologyGenerator> make_standard_topologies() {
  constexpr std::int64_t kRails = 8;
  const std::vector<std::string> tree_keys{
      "fabric.nodes_per_leaf",        "fabric.spines", "fabric.links_per_spine",
      "fabric.oversubscription",      "fabric.levels", "fabric.leaves_per_pod",
      "fabric.spine_oversubscription"};
  Registry<TopologyGenerator> generators("fabric.topology");
  generators.add("back_to_back", {plan_back_to_back, {}, 1, false});
  generators.add("single_switch", {plan_single_switch});
  generators.add("fat_tree", {plan_fat_tree, tree_keys});
  generators.add("rail", {plan_rails, tree_keys, kRails});
  generators.add("dragonfly", {plan_dragonfly,
                               {"fabric.nodes_per_leaf", "fabric.groups",
                                "fabric.switches_per_group", "fabric.global_links"}});
  generators.add("file", {plan_file, {"fabric.file", "fabric.lfts"}, kAuto});
  return generators;
}

}  // namespace

bool TopologyGenerator::reads_file() const {
  return std::count(keys.begin(), keys.end(), "fabric.file") > 0;
}

const Registry<TopologyGenerator>& standard_topologies() {
  static const Registry<TopologyGenerator> generators = make_standard_topologies();
  return generators;
}

Topology plan_topology(TopologyConfig& config, const TopologyLimits& limits,
                       std::vector<std::string>& warnings,
                       const Registry<TopologyGenerator>& generators) {
  const TopologyGenerator& generator = generators.find(config.topology);
  if (generator.reads_file() && limits.split != 1) {
    throw InputError(
        "switch.split does not apply to fabric.file, which lists each part of a split port; leave "
        "it at 1");
  }
  config.hcas_per_node = given_or(config.hcas_per_node, generator.hcas_per_node);
  config.used_keys = generator.keys;
  config.has_switches = generator.has_switches;
  TopologyRequest request{config, limits, warnings};
  Topology topology = generator.build(request);
  // A real cluster is taken as it is, and its reader has checked it.
  if (topology.hosts.empty()) check_generated(topology, request);
  if (topology.shape.empty()) topology.shape = "in the topology " + config.topology;
  return topology;
}

std::int64_t given_or(std::int64_t setting, std::int64_t otherwise) {
  return setting == kAuto ? otherwise : setting;
}

bool fits_switch(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables) {
  return divide_up(hcas, limits.split) + cables <= limits.ports && hcas + cables <= kMaxSwitchPorts;
}

std::string port_shortage(const TopologyLimits& limits, std::int64_t hcas, std::int64_t cables) {
  const std::int64_t whole_ports = divide_up(hcas, limits.split) + cables;
  if (whole_ports > limits.ports) {
    return fmt::format("needs {} ports, but switch.ports is {}", whole_ports, limits.ports);
  }
  return fmt::format("needs {} port numbers, but a switch has at most {}", hcas + cables,
                     kMaxSwitchPorts);
}

std::int64_t links_to_carry(std::int64_t links, double worth) {
  // The margin keeps a ratio such as 1.333 from costing a link.
  constexpr double kMargin = 0.999;
  return static_cast<std::int64_t>(std::ceil(kMargin * static_cast<double>(links) / worth));
}

void require_one_subnet(std::int64_t hcas, std::int64_t switches, const std::string& file) {
  const std::string place = file.empty() ? "" : file + ": ";
  const char* const cut = "describe a part of the cluster";
  if (hcas + switches > kLastUnicastLid) {
    throw InputError(fmt::format("{}{} HCAs and {} switches need more than a subnet's {} LIDs; {}",
                                 place, hcas, switches, kLastUnicastLid,
                                 file.empty() ? "lower fabric.nodes" : cut));
  }
  if (hcas * switches > kMaxTableEntries) {
    throw InputError(
        fmt::format("{}the forwarding tables of {} switches for {} HCAs would take {}; {}", place,
                    switches, hcas, readable_bytes(hcas * switches),
                    file.empty() ? "raise fabric.nodes_per_leaf, or lower fabric.nodes" : cut));
  }
}

Topology TopologyRequest::start(std::int64_t switches) {
  config.nodes = given_or(config.nodes, kDefaultNodes);
  const std::int64_t hcas = config.nodes * config.hcas_per_node;
  require_one_subnet(hcas, switches);
  Topology topology;
  topology.hcas = static_cast<int>(hcas);
  topology.hcas_per_node = static_cast<int>(config.hcas_per_node);
  for (int node = 0; node < config.nodes; ++node) {
    for (int hca = 0; hca < topology.hcas_per_node; ++hca) {
      topology.add(topology.hcas_per_node == 1 ? fmt::format("node{}", node)
                                               : fmt::format("node{}_hca{}", node, hca));
    }
  }
  return topology;
}

}  // namespace inflight
