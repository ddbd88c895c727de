#include "testbenches/run/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/gpu/former_settings.h"
#include "models/link/ethernet.h"
#include "models/presets/presets.h"
#include "models/topology/cluster.h"
#include "testbenches/run/collective_plan.h"
#include "testbenches/system/from_flag.h"

namespace inflight {

namespace {

/// The parts of a fabric that this one lacks.
std::vector<UnusedFeatures> unused_features(const FabricPlan& plan) {
  std::set<Tier> tiers;
  for (const Topology::Device& device : plan.topology.devices) {
    for (const Topology::Port& port : device.ports) tiers.insert(port.tier);
  }
  const FabricConfig& config = plan.config;
  const std::string shape = "fabric.topology is " + config.shape.topology;
  std::vector<UnusedFeatures> unused;
  if (!config.has_switches()) unused.push_back({{Feature::Switches}, shape});
  if (tiers.count(Tier::Uplink) + tiers.count(Tier::Core) == 0) {
    unused.push_back({{Feature::Uplinks}, shape});
    if (config.has_switches())
      unused.push_back({{Feature::SeveralSwitches}, "there is one switch"});
  }
  if (tiers.count(Tier::Core) == 0)
    unused.push_back({{Feature::CoreLinks}, "the fabric has no such cable"});
  if (config.link.is_ethernet() && parse_lane_set(config.link.pfc.priorities) == 0)
    unused.push_back({{Feature::Pfc}, "no priority is lossless"});
  return unused;
}

std::vector<std::string> idle_warnings(const Settings& settings, const FabricPlan& plan) {
  std::vector<IdleSetting> idle = settings.idle_by_values();
  append(idle, settings.idle_without(unused_features(plan)));
  stable_sort_by(idle, &IdleSetting::feature);
  return settings.warnings_about(idle);
}

}  // namespace

void ScenarioFields::declare(Settings& settings) {
  fabric.declare(settings);
  gpu.declare(settings);
  replay.declare(settings);
  training.declare(settings);
  area.declare(settings);
  limits.declare(settings);
}

void Scenario::use_preset(const std::string& name) {
  from_flag("--preset", [&] { apply_preset(settings, name); });
  preset = name;
}

void Scenario::set(const std::string& key, const std::string& value) {
  settings.set(key, value, "Scenario::set");
}

void Scenario::add_settings(const std::function<void(Settings&)>& declare_more) {
  const std::size_t first = settings.entries().size();
  declare_more(settings);
  for (std::size_t index = first; index < settings.entries().size(); ++index)
    settings.entries()[index].parse(settings.entries()[index].spec.initial);
}

void Scenario::use_algorithm(const std::string& name) {
  algorithm = from_flag("--algo", require_algorithm, name, algorithms);
}

bool Scenario::reads_cluster_file() const {
  return !fabric.shape.file.empty() &&
         (generator().reads_file() || !settings.set_by_user("fabric.topology"));
}

std::int64_t Scenario::hcas_per_node() const {
  constexpr std::int64_t kRackNodeGpus = 4;  // A compute tray of GB200.
  const TopologyConfig& shape = fabric.shape;
  if (reads_cluster_file() && (!cluster_ || cluster_->path != shape.file))
    cluster_ = read_cluster(shape.file);
  if (shape.hcas_per_node != kAuto) return shape.hcas_per_node;
  if (reads_cluster_file()) return count_rails(*cluster_, static_cast<int>(gpu.gpus));
  if (gpu.gpus != kAuto && generator().has_switches) return gpu.gpus;
  if (gpu.model().rack_gpus > 0 && generator().has_switches) return kRackNodeGpus;
  return std::max<std::int64_t>(generator().hcas_per_node, 1);
}

bool Scenario::fixes_gpus_per_node() const {
  return gpu.gpus != kAuto || fabric.shape.hcas_per_node != kAuto || hcas_per_node() > 1;
}

int Scenario::gpus_per_node() const {
  return static_cast<int>(gpu.gpus != kAuto ? gpu.gpus
                                            : std::min<std::int64_t>(hcas_per_node(), kMaxGpus));
}

void Scenario::choose_topology(std::optional<int> ranks) {
  TopologyConfig& shape = fabric.shape;
  shape.hcas_per_node = hcas_per_node();
  shape.cluster = reads_cluster_file() ? cluster_ : nullptr;
  gpu.gpus = gpus_per_node();
  if (ranks && shape.nodes == kAuto && generator().has_switches)
    shape.nodes = divide_up(*ranks, gpu.gpus);
  if (!settings.set_by_user("fabric.file_rates") && !shape.file.empty()) {
    if (settings.set_by_user("link.uplink.rate")) fabric.file_rates = "hosts";
    if (settings.set_by_user("link.rate")) fabric.file_rates = "none";
  }
  if (settings.set_by_user("fabric.topology")) return;
  const std::int64_t hcas = (shape.nodes == kAuto ? 1 : shape.nodes) * shape.hcas_per_node;
  if (!shape.file.empty()) {
    shape.topology = "file";
  } else if (shape.describes_a_tree() ||
             hcas > std::min<std::int64_t>(fabric.switches.ports * fabric.switches.split,
                                           Routes::kNone)) {
    shape.topology = "fat_tree";
  }
}

FabricPlan Scenario::fit(std::optional<int> ranks, bool calls_nccl) {
  choose_topology(ranks);
  FabricPlan plan = plan_fabric(fabric, policies, calls_nccl);
  fabric = plan.config;
  append(plan.warnings, migrate_former_settings(settings, gpu));
  gpu.resolve();
  append(plan.warnings, idle_warnings(settings, plan));
  if (ranks && fabric.shape.nodes * gpu.gpus < *ranks) {
    throw InputError(fmt::format(
        "the workload is placed over {} GPUs, {} a node, but the fabric has {} nodes; {}", *ranks,
        gpu.gpus, fabric.shape.nodes,
        fabric.has_switches() ? "raise fabric.nodes, or leave it unset"
                              : "choose another fabric.topology"));
  }
  return plan;
}

}  // namespace inflight
