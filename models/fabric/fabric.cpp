#include "models/fabric/fabric.h"

#include <fmt/core.h>

#include <utility>

#include "models/base/errors.h"
#include "models/base/text.h"
#include "models/fabric/pause_cycle.h"
#include "models/hca/hca.h"
#include "models/hca/memory_module.h"
#include "models/link/protocol_checker.h"
#include "models/sharp/aggregation_node.h"
#include "models/switch/switch.h"

namespace inflight {

SwitchPlan plan_switch(const FabricPlan& fabric, int device) {
  const FabricConfig& config = fabric.config;
  SwitchPlan plan{
      {}, config.largest_packet(), fabric.make_allocator, fabric.routing, fabric.faults.empty()};
  const bool steps = fabric.topology.steps_lanes;
  for (const Topology::Port& cable : fabric.topology.devices.at(device).ports) {
    const bool faces_hca = cable.tier == Tier::Host;
    plan.ports.push_back({config.link_at(cable), cable.number,
                          faces_hca ? config.switches.split : 1, faces_hca,
                          steps && cable.tier == Tier::Core, steps && cable.tier == Tier::Uplink});
  }
  return plan;
}

Fabric::Fabric(FabricPlan plan, Runtime& runtime) : plan_(std::move(plan)), runtime_(runtime) {
  for (int device = 0; device < topology().hcas; ++device) add_hca(device);
  for (int device = topology().hcas; device < topology().size(); ++device) add_switch(device);
  for (const CableEnd& end : topology().all_ports()) {
    const CableEnd far = far_end(end);
    if (std::pair(end.device, end.port) < std::pair(far.device, far.port)) lay_cable(end);
  }
  subnet_.emplace(plan_, runtime.calendar, [this](int device) -> ForwardingTable& {
    return switches_[device - topology().hcas]->table();
  });
  runtime.on_standing_pause = [this] { look_for_deadlock(); };
  if (!plan_.faults.empty()) runtime.calendar.schedule(fault_, plan_.faults.front().at);
}

Fabric::~Fabric() = default;

Verbs& Fabric::hca(int index) { return *hcas_.at(index); }

Memory& Fabric::memory(int hca) { return memories_.at(hca)->memory(); }

LinkPort& Fabric::port(const CableEnd& end) const {
  return topology().is_switch(end.device) ? switches_[end.device - topology().hcas]->port(end.port)
                                          : hcas_[end.device]->port();
}

void Fabric::add_hca(int device) {
  const Topology::Device& own = topology().devices[device];
  // No device has a '+' in its name.
  const std::string memory_name = own.name + "+memory";
  memories_.push_back(
      std::make_unique<MemoryModule>(memory_name.c_str(), config().hca, runtime_.payload));
  hcas_.push_back(std::make_unique<Hca>(own.name.c_str(), config().hca,
                                        config().link_at(own.ports[0]), own.lid, runtime_,
                                        plan_.make_congestion_control));
  hcas_.back()->dma.bind(memories_.back()->socket);
}

void Fabric::add_switch(int device) {
  const Topology::Device& own = topology().devices[device];
  Switch& added = *switches_.emplace_back(std::make_unique<Switch>(
      own.name.c_str(), config().switches, plan_switch(plan_, device), runtime_));
  aggregators_.push_back(std::make_unique<AggregationNode>(
      AggregationNode::Place{own.name + ".sharp", own.lid, added.port_count(), config().link.mtu},
      config().sharp, config().hca.transport, added, runtime_));
  added.attach(own.lid, *aggregators_.back());
}

void Fabric::lay_cable(const CableEnd& near) {
  LinkPort& first = port(near);
  LinkPort& second = port(far_end(near));
  if (!topology().devices[near.device].ports[near.port].up) {
    first.set_up(false);
    second.set_up(false);
  }
  if (const CableEnd far = far_end(near);
      topology().is_switch(near.device) && topology().is_switch(far.device)) {
    Switch& one = *switches_[near.device - topology().hcas];
    Switch& other = *switches_[far.device - topology().hcas];
    one.meet(near.port, other);
    other.meet(far.port, one);
  }
  if (!config().check_links) return first.connect(second);
  const auto checker = std::make_shared<ProtocolChecker>(
      fmt::format("+checker{}", checkers_.size() / 2).c_str(),
      fmt::format("the cable from {} to {}", first.path(), second.path()),
      config().link_at(topology().devices[near.device].ports[near.port]), config().sharp.header,
      runtime_.calendar);
  checker->connect(first, second);
  checkers_[&first] = checkers_[&second] = checker;
}

void Fabric::bring_on_faults() {
  const Fault& fault = plan_.faults[faults_done_++];
  if (config().check_links && fault.kind <= Fault::Kind::Up)
    checkers_.at(&port(fault.cable))->forget_pauses();
  for (LinkPort* end : {&port(fault.cable), &port(far_end(fault.cable))}) {
    if (fault.kind == Fault::Kind::Rate) {
      end->set_rate(fault.rate);
      if (config().check_links) checkers_.at(end)->set_rate(fault.rate);
    } else if (fault.kind == Fault::Kind::BitErrors) {
      end->set_bit_error_rate(fault.bit_error_rate);
    } else {
      end->set_up(fault.kind == Fault::Kind::Up);
    }
  }
  if (fault.kind <= Fault::Kind::Up)
    subnet_->on_cable_change(fault.cable, fault.kind == Fault::Kind::Up);
  if (faults_done_ < plan_.faults.size())
    runtime_.calendar.schedule(fault_, plan_.faults[faults_done_].at);
}

std::string Fabric::pause_cycle() const {
  if (!config().link.is_ethernet()) return "";
  return find_pause_cycle(
      topology(), [this](int device) -> Switch& { return *switches_[device - topology().hcas]; });
}

void Fabric::look_for_deadlock() {
  constexpr Time kBetweenChecks = 100 * kMicrosecond;
  const Time now = runtime_.calendar.now();
  if (now < next_deadlock_check_ || !first_deadlock_.empty()) return;
  next_deadlock_check_ = now + kBetweenChecks;
  const std::string cycle = pause_cycle();
  if (cycle.empty()) return;
  first_deadlock_ = fmt::format("at {} there was {}", readable_time(now), cycle);
  if (config().switches.watchdog > 0) return;
  throw StallError(
      first_deadlock_ +
      "; change the routes, or set switch.pfc.watchdog to have the switches drop their way out");
}

void Fabric::observe(const CableEnd& sender, WireObserver& observer) {
  port(sender).observe(observer);
}

BitRate Fabric::rate(const CableEnd& sender) const { return port(sender).rate(); }

Time Fabric::path_latency(int from, int to) const {
  const SwitchConfig& switches = config().switches;
  Time latency = 0;
  for (CableEnd end{from, 0}; end.port != Routes::kNone;) {
    const LinkConfig link = config().link_at(topology().devices[end.device].ports[end.port]);
    latency += link.latency() + port(end).serialization(config().largest_packet());
    const int device = far_end(end).device;
    if (!topology().is_switch(device)) break;
    latency += Clock(switches.clock).cycles(switches.stages.total());
    end = {device, plan_.routes.port(device, to)};
  }
  return latency;
}

Statistics Fabric::statistics() const {
  Statistics tree;
  for (int device = 0; device < topology().size(); ++device)
    report(device, tree.child(kDevicesNode).child(topology().devices[device].name));
  runtime_.drops.report(tree.child(kDropsNode));
  runtime_.packet_latency.report(tree.child(kPacketLatencyNode));
  return tree;
}

void Fabric::report(int device, Statistics& node) const {
  if (!topology().is_switch(device)) return hcas_[device]->report(node);
  switches_[device - topology().hcas]->report(node);
  aggregators_[device - topology().hcas]->report(node.child(kAggregationNode));
}

void Fabric::sample(int device, Sample part, Statistics& node) {
  if (part == Sample::Everything) return report(device, node);
  if (!topology().is_switch(device)) return hcas_[device]->sample(node, part);
  switches_[device - topology().hcas]->sample(node, part);
  aggregator(device).sample(node.child(kAggregationNode), part);
}

std::int64_t Fabric::acknowledged_packets(bool only_measured) const {
  std::int64_t packets = 0;
  for (const auto& each : hcas_) packets += each->acknowledged_packets(only_measured);
  return packets;
}

std::vector<std::string> Fabric::warnings() const {
  std::vector<std::string> warnings = plan_.warnings;
  for (std::size_t index = faults_done_; index < plan_.faults.size(); ++index) {
    warnings.push_back(
        fmt::format("the run ended before the fault '{}'", plan_.faults[index].text));
  }
  if (!first_deadlock_.empty())
    warnings.push_back(first_deadlock_ + "; the times include waiting for the watchdog");
  std::int64_t expired = 0;
  const LinkPort* worst = nullptr;
  for (const CableEnd& end : topology().all_ports()) {
    expired += port(end).expired();
    if (worst == nullptr || port(end).expired() > worst->expired()) worst = &port(end);
  }
  if (expired > 0) {
    warnings.push_back(fmt::format(
        "{} waited {} for credit and had to be discarded, most at {}: a credit loop or a stuck "
        "receiver held the fabric, and the times include that; set switch.head_lifetime=0ns to "
        "stop there instead",
        counted(expired, "packet"), readable_time(config().switches.head_lifetime), worst->path()));
  }
  return warnings;
}

std::vector<std::string> Fabric::unfinished() const {
  std::vector<std::string> lines;
  if (std::string cycle = pause_cycle(); !cycle.empty()) lines.push_back("there is " + cycle);
  for (const auto& each : switches_) {
    if (each->output_queues() != nullptr)
      each->output_queues()->buffer().describe_unfinished(lines);
  }
  for (const auto& each : aggregators_) each->describe_unfinished(lines);
  for (const CableEnd& end : topology().all_ports())
    port(end).describe_unfinished(port(far_end(end)), lines);
  for (const auto& each : hcas_) each->describe_unfinished(lines);
  if (runtime_.packets.in_use() != 0) {
    lines.push_back(fmt::format("{} packets are still in the fabric", runtime_.packets.in_use()));
  }
  return lines;
}

}  // namespace inflight
