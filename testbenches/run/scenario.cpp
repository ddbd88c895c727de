#include "testbenches/run/scenario.h"

#include <fmt/core.h>

#include <set>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/link/ethernet.h"
#include "models/topology/cluster.h"

namespace inflight {

namespace {

/// Keys, and why they are idle.
std::vector<std::pair<std::vector<std::string>, std::string>> idle_on_layer(
    const FabricConfig& config) {
  if (!config.link.is_ethernet()) {
    return {
        {{"link.vlan", "link.vxlan", "link.pfc.", "switch.buffer.", "switch.ecn.", "switch.pfc."},
         "link.layer is infiniband"}};
  }
  std::vector<std::pair<std::vector<std::string>, std::string>> idle{
      {{"link.credit_block", "link.credit_bits", "link.credit_interval", "switch.vl_buffer",
        "switch.shared_buffer", "switch.output_buffer", "switch.head_lifetime", "switch.fecn.",
        "switch.queueing", "switch.speedup", "switch.cell", "switch.allocator",
        "switch.allocator_iterations", "area.sram.column_um2"},
       "link.layer is ethernet"}};
  if (parse_lane_set(config.link.pfc.priorities) == 0) {
    idle.push_back(
        {{"link.pfc.quanta", "link.pfc.reaction", "switch.pfc.", "switch.buffer.headroom",
          "switch.buffer.alpha", "switch.buffer.xon_offset", "switch.buffer.lossy_share"},
         "no priority is lossless"});
  } else if (config.switches.watchdog == 0) {
    idle.push_back({{"switch.pfc.restore"}, "switch.pfc.watchdog is 0"});
  }
  if (!config.switches.ecn.marks)
    idle.push_back(
        {{"switch.ecn.kmin", "switch.ecn.kmax", "switch.ecn.pmax"}, "switch.ecn.marks is false"});
  return idle;
}

}  // namespace

Scenario::Scenario() {
  fabric.declare(settings);
  gpu.declare(settings);
  replay.declare(settings);
  training.declare(settings);
  area.declare(settings);
  limits.declare(settings);
}

bool Scenario::reads_cluster_file() const {
  return !fabric.shape.file.empty() &&
         (fabric.shape.topology == "file" || !settings.set_by_user("fabric.topology"));
}

std::int64_t Scenario::hcas_per_node() const {
  const TopologyConfig& shape = fabric.shape;
  if (reads_cluster_file() && (!cluster_ || cluster_->path != shape.file))
    cluster_ = read_cluster(shape.file);
  if (shape.hcas_per_node != kAuto) return shape.hcas_per_node;
  if (reads_cluster_file()) return count_rails(*cluster_, static_cast<int>(gpu.gpus));
  if (gpu.gpus != kAuto && fabric.has_switches()) return gpu.gpus;
  return shape.topology == "rail" ? kMaxGpus : 1;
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
  if (ranks && shape.nodes == kAuto && fabric.has_switches())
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

FabricPlan Scenario::fit(std::optional<int> ranks, const FabricPolicies& other_policies) {
  choose_topology(ranks);
  FabricPlan plan = plan_fabric(fabric, other_policies);
  // Asked before "auto" is resolved, which would pass for the user's choice.
  for (std::string& warning : idle_settings(plan)) plan.warnings.push_back(std::move(warning));
  fabric = plan.config;
  gpu.resolve();
  if (!settings.set_by_user("node.nvlink.efficiency") && gpu.model().generation < GpuModel::kHopper)
    gpu.nvlink_efficiency = kEarlyNvlinkEfficiency;
  if (ranks && fabric.shape.nodes * gpu.gpus < *ranks) {
    throw InputError(fmt::format(
        "the workload is placed over {} GPUs, {} a node, but the fabric has {} nodes; {}", *ranks,
        gpu.gpus, fabric.shape.nodes,
        fabric.has_switches() ? "raise fabric.nodes, or leave it unset"
                              : "choose another fabric.topology"));
  }
  return plan;
}

std::vector<std::string> Scenario::idle_settings(const FabricPlan& plan) const {
  const FabricConfig& planned = plan.config;
  std::vector<std::string> warnings;
  const auto idle_if = [&](bool idle, const std::vector<std::string>& prefixes,
                           const std::string& reason) {
    if (!idle) return;
    for (std::string& warning : unused(prefixes, reason)) warnings.push_back(std::move(warning));
  };
  std::set<Tier> tiers;
  for (const Topology::Device& device : plan.topology.devices) {
    for (const Topology::Port& port : device.ports) tiers.insert(port.tier);
  }
  const bool from_file = planned.shape.topology == "file";
  const std::string shape = "fabric.topology is " + planned.shape.topology;
  idle_if(true, planned.shape.idle_keys(), shape);
  idle_if(!from_file, {"fabric.file_rates"}, shape);
  idle_if(from_file && planned.file_rates == "all", {"link.rate", "link.uplink.rate"},
          "fabric.file_rates is all");
  idle_if(!planned.has_switches(),
          {"switch.", "sharp.", "area.", "fabric.routing", "fabric.reroute_delay"}, shape);
  idle_if(tiers.count(Tier::Uplink) + tiers.count(Tier::Core) == 0, {"link.uplink."}, shape);
  idle_if(planned.has_switches() && tiers.count(Tier::Uplink) + tiers.count(Tier::Core) == 0,
          {"sharp.partial_sums"}, "there is one switch");
  idle_if(tiers.count(Tier::Core) == 0, {"link.core."}, "the fabric has no such cable");
  idle_if(gpu.gpus == 1, {"node.nvlink.", "collective.pxn"}, "a node has one GPU");
  idle_if(planned.sharp.alu.placement != "pooled", {"sharp.alu.count"}, "each port has one ALU");
  idle_if(planned.sharp.accumulator == "element", {"sharp.partial_sums"},
          "sharp.accumulator is element");
  idle_if(plan.faults.empty(), {"fabric.reroute_delay"}, "fabric.faults is none");
  idle_if(planned.switches.shared_buffer == 0, {"switch.shared_alpha"},
          "switch.shared_buffer is 0");
  idle_if(planned.switches.fecn.threshold == 0, {"switch.fecn.gap", "switch.fecn.least_packet"},
          "switch.fecn.threshold is 0");
  idle_if(planned.switches.allocator == "oldest_first", {"switch.allocator_iterations"},
          "switch.allocator is oldest_first");
  const TransportConfig& transport = planned.hca.transport;
  for (const std::string control : {"becn", "dcqcn", "swift"}) {
    idle_if(transport.congestion_control != control, {"hca." + control + "."},
            "hca.congestion_control is " + transport.congestion_control);
  }
  idle_if(transport.retransmission != "selective", {"hca.reorder_timeout"},
          "hca.retransmission is " + transport.retransmission);
  idle_if(planned.routing != "adaptive", {"switch.load_grade"},
          "fabric.routing is " + planned.routing);
  idle_if(planned.routing != "flowlet", {"switch.flowlet_gap"},
          "fabric.routing is " + planned.routing);
  idle_if(planned.routing == "static" || planned.routing == "ecmp",
          {"switch.notification_interval"}, "fabric.routing is " + planned.routing);
  idle_if(planned.failed_uplinks == 0, {"fabric.failure_seed"}, "fabric.failed_uplinks is 0");
  for (const auto& [keys, reason] : idle_on_layer(planned)) idle_if(true, keys, reason);
  idle_if(fabric.hca.pcie.rate != kAuto, {"pcie.lanes"}, "pcie.rate is set");
  idle_if(fabric.hca.pcie.rate != kAuto && planned.hca.pcie.generation < 6, {"pcie.generation"},
          "pcie.rate is set");
  idle_if(planned.hca.pcie.generation >= 6, {"pcie.link_overhead"},
          "Gen6 carries that in its flits");
  return warnings;
}

std::vector<std::string> unused_settings(const Settings& settings,
                                         const std::vector<std::string>& prefixes,
                                         const std::string& reason) {
  std::vector<std::string> warnings;
  for (const Settings::Entry& entry : settings.entries()) {
    for (const std::string& prefix : prefixes) {
      const bool is_section = prefix.back() == '.';
      if ((is_section ? starts_with(entry.spec.key, prefix) : entry.spec.key == prefix) &&
          entry.set_by_user && entry.text() != entry.spec.initial) {
        warnings.push_back(fmt::format("{} has no effect, since {}", entry.spec.key, reason));
      }
    }
  }
  return warnings;
}

}  // namespace inflight
