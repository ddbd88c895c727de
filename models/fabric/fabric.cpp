#include "models/fabric/fabric.h"
#include "models/fabric/fabric_statistics.h"

#include <fmt/core.h>

#include <utility>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/fabric/cables.h"
#include "models/fabric/pause_cycle.h"
#include "models/fabric/reduction_trees.h"
#include "models/fabric/subnet_manager.h"
#include "models/hca/hca.h"
#include "models/hca/memory_module.h"
#include "models/kernel/report.h"
#include "models/sharp/aggregation_node.h"
#include "models/switch/switch.h"

namespace inflight {

SwitchPlan plan_switch(const FabricPlan& fabric, int device) {
  const FabricConfig& config = fabric.config;
  SwitchPlan plan{{},
                  config.largest_packet(),
                  fabric.make_allocator,
                  fabric.routing,
                  fabric.faults.empty(),
                  fabric.make_buffer_policy};
  const bool steps = fabric.topology.steps_lanes;
  for (const Topology::Port& cable : fabric.topology.devices.at(device).ports) {
    const bool faces_hca = cable.tier == Tier::Host;
    plan.ports.push_back({config.link_at(cable), cable.number,
                          faces_hca ? config.switches.split : 1, faces_hca,
                          steps && cable.tier == Tier::Core, steps && cable.tier == Tier::Uplink});
  }
  return plan;
}

Fabric::Fabric(FabricPlan plan, Runtime& runtime)
    : plan_(std::move(plan)),
      runtime_(runtime),
      job_clock_(std::make_unique<JobClock>(runtime.calendar)),
      trees_(std::make_unique<ReductionTrees>(*this)) {
  for (const std::string& warning : plan_.warnings)
    SC_REPORT_WARNING(report_type::kPlan, warning.c_str());
  for (int device = 0; device < topology().size(); ++device) {
    const DeviceSite site{plan_, device, topology().devices[device], runtime};
    if (topology().is_switch(device)) {
      devices_.push_back(switches_.emplace_back(make_switch(site)).get());
      if (auto* const ports = switches_.back()->agent_ports()) trees_->add_node(device, *ports);
    } else {
      // No device has a '+' in its name.
      memories_.push_back(std::make_unique<MemoryModule>((site.device.name + "+memory").c_str(),
                                                         config().hca, runtime.payload));
      devices_.push_back(hcas_.emplace_back(make_hca(site)).get());
      hcas_.back()->dma_socket().bind(memories_.back()->socket);
    }
  }
  cables_ = std::make_unique<Cables>(
      plan_, devices_, runtime, *job_clock_,
      [this](const CableEnd& end, bool up) { subnet_->on_cable_change(end, up); });
  subnet_ = std::make_unique<SubnetManager>(plan_, runtime.calendar,
                                            [this](int device) -> ForwardingTable& {
                                              return switches_[device - topology().hcas]->table();
                                            });
  runtime.on_standing_pause = [this] { look_for_deadlock(); };
  // A user's device may have SystemC processes, which must not fall behind the calendar.
  if (!plan_.devices.empty()) runtime.calendar.keep_in_step();
}

Fabric::~Fabric() { runtime_.on_standing_pause = nullptr; }

std::unique_ptr<HcaDevice> Fabric::make_hca(const DeviceSite& site) const {
  if (const auto* const entry = plan_.devices.find(topology(), site.index))
    return entry->make_hca(site);
  return std::make_unique<Hca>(site.device.name.c_str(), config().hca,
                               config().link_at(site.device.ports[0]), site.device.lid, runtime_,
                               plan_.make_congestion_control);
}

std::unique_ptr<SwitchDevice> Fabric::make_switch(const DeviceSite& site) const {
  if (const auto* const entry = plan_.devices.find(topology(), site.index))
    return entry->make_switch(site);
  return std::make_unique<Switch>(site.device.name.c_str(), config().switches,
                                  plan_switch(plan_, site.index), runtime_);
}

Switch* Fabric::our_switch(int device) const { return dynamic_cast<Switch*>(devices_[device]); }

std::size_t Fabric::faults_done() const { return cables_->faults_done(); }

Time Fabric::next_fault() const {
  return faults_done() < plan_.faults.size() ? plan_.faults[faults_done()].at : kNever;
}

bool Fabric::is_rerouting() const { return subnet_->is_rerouting(); }

Verbs& Fabric::hca(int index) { return *hcas_.at(index); }

Memory& Fabric::memory(int hca) { return memories_.at(hca)->memory(); }

Lid Fabric::add_multicast_group(std::vector<int> hcas) {
  return subnet_->add_multicast_group(std::move(hcas));
}

std::string Fabric::pause_cycle() const {
  if (!config().link.is_ethernet()) return "";
  return find_pause_cycle(topology(), [this](int device) { return our_switch(device); });
}

void Fabric::look_for_deadlock() {
  constexpr Time kBetweenChecks = 100 * kMicrosecond;
  const Time now = runtime_.calendar.now();
  if (now < next_deadlock_check_ || !first_deadlock_.empty()) return;
  next_deadlock_check_ = now + kBetweenChecks;
  const std::string cycle = pause_cycle();
  if (cycle.empty()) return;
  first_deadlock_ =
      fmt::format("at {} there was {}", readable_time(runtime_.calendar.job_time()), cycle);
  if (config().switches.watchdog > 0)
    return SC_REPORT_WARNING(report_type::kDeadlock, first_deadlock_.c_str());
  throw StallError(
      first_deadlock_ +
      "; change the routes, or set switch.pfc.watchdog to have the switches drop their way out");
}

void Fabric::observe(const CableEnd& sender, WireObserver& observer) {
  cables_->monitor(sender).observe(observer);
}

BitRate Fabric::rate(const CableEnd& sender) const { return cables_->rate(sender); }

Time Fabric::path_latency(int from, int to) const {
  const SwitchConfig& switches = config().switches;
  Time latency = 0;
  for (CableEnd end{from, 0}; end.port != Routes::kNone;) {
    const LinkConfig link = config().link_at(topology().devices[end.device].ports[end.port]);
    latency += link.latency() +
               Serializer(static_cast<double>(rate(end))).time_for(config().largest_packet());
    const int device = far_end(end).device;
    if (!topology().is_switch(device)) break;
    latency += Clock(switches.clock).cycles(switches.stages.total());
    end = {device, plan_.routes.port(device, to)};
  }
  return latency;
}

Statistics Fabric::statistics() const {
  Statistics tree;
  for (int device = 0; device < topology().size(); ++device) {
    sample(device, Sample::Everything,
           tree.child(kDevicesNode).child(topology().devices[device].name));
  }
  report_whole(tree);
  gather_latencies(topology(), tree);
  return tree;
}

void Fabric::report_whole(Statistics& tree) const { runtime_.drops.report(tree.child(kDropsNode)); }

void Fabric::sample(int device, Sample part, Statistics& node) const {
  AggregationNode* const aggregator = trees_->node(device);
  if (part == Sample::Everything) {
    devices_[device]->report(node);
    if (aggregator != nullptr) aggregator->report(node.child(kAggregationNode));
  } else {
    devices_[device]->sample(node, part);
    if (aggregator != nullptr) aggregator->sample(node.child(kAggregationNode), part);
  }
  cables_->report_other_ports(device, node);
}

std::int64_t Fabric::acknowledged_packets(bool only_measured) const {
  std::int64_t packets = 0;
  for (const auto& each : hcas_) packets += each->acknowledged_packets(only_measured);
  return packets;
}

std::vector<std::string> Fabric::warnings() const {
  std::vector<std::string> warnings = plan_.warnings;
  for (const Fault& fault : cables_->faults_ahead())
    warnings.push_back(fmt::format("the run ended before the fault '{}'", fault.text));
  if (!first_deadlock_.empty())
    warnings.push_back(first_deadlock_ + "; the times include waiting for the watchdog");
  std::int64_t expired = 0;
  std::map<std::string, std::int64_t> by_port;
  for (const auto& [key, count] : runtime_.drops.counts()) {
    if (key.reason != DropReason::HeadLifetime) continue;
    expired += count.packets;
    by_port[key.place] += count.packets;
  }
  if (expired > 0) {
    std::string worst;
    for (const CableEnd& end : topology().all_ports()) {
      if (by_port[topology().port_path(end)] > by_port[worst]) worst = topology().port_path(end);
    }
    warnings.push_back(fmt::format(
        "{} waited {} for credit and had to be discarded, most at {}: a credit loop or a stuck "
        "receiver held the fabric, and the times include that; set switch.head_lifetime=0ns to "
        "stop there instead",
        counted(expired, "packet"), readable_time(config().switches.head_lifetime), worst));
  }
  return warnings;
}

std::vector<std::string> Fabric::unfinished() const {
  std::vector<std::string> lines;
  if (std::string cycle = pause_cycle(); !cycle.empty()) lines.push_back("there is " + cycle);
  for (const auto& each : switches_) each->describe_unfinished(lines);
  for (int device = 0; device < topology().size(); ++device) {
    if (const AggregationNode* const node = trees_->node(device)) node->describe_unfinished(lines);
  }
  cables_->describe_unfinished(lines);
  for (const auto& each : hcas_) each->describe_unfinished(lines);
  if (runtime_.packets.in_use() != 0) {
    lines.push_back(fmt::format("{} packets are still in the fabric", runtime_.packets.in_use()));
  }
  return lines;
}

}  // namespace inflight
