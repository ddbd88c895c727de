#include "models/fabric/cables.h"

#include <fmt/core.h>

#include "models/base/errors.h"
#include "models/kernel/report.h"
#include "models/link/device.h"
#include "models/link/protocol_checker.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

/// A device may have counted the same things, which must not count twice.
void overwrite(Statistics& node, const Statistics& seen) {
  for (const auto& [metric, value] : seen.values()) node.set(metric, value);
  for (const auto& [name, child] : seen.children()) overwrite(node.child(name), child);
}

}  // namespace

Cables::Cables(const FabricPlan& plan, const std::vector<Device*>& devices, Runtime& runtime,
               JobClock& clock, ChangeHandler on_change)
    : plan_(plan),
      calendar_(runtime.calendar),
      on_change_(std::move(on_change)),
      fault_(
          clock, [this] { bring_on_fault(); }, Event::Kind::Background) {
  const Topology& topology = plan.topology;
  for (const Topology::Device& device : topology.devices) ports_.emplace_back(device.ports.size());
  for (const CableEnd& near : topology.all_ports()) {
    const CableEnd far = topology.far_end(near);
    if (std::pair(near.device, near.port) < std::pair(far.device, far.port))
      lay(near, far, devices);
  }
  for (const Fault& fault : plan.faults) {
    for (const CableEnd& end : {fault.cable, topology.far_end(fault.cable)}) {
      if (link_port(end) != nullptr) continue;
      throw InputError(fmt::format(
          "fabric.faults: '{}': {} is a port of a replaced device, which takes no faults; "
          "choose another cable",
          fault.text, topology.port_path(end)));
    }
  }
  if (!plan.faults.empty()) fault_.set(plan.faults.front().at);
}

Cables::~Cables() = default;

void Cables::lay(const CableEnd& near, const CableEnd& far, const std::vector<Device*>& devices) {
  const Topology& topology = plan_.topology;
  const std::array<LinkEnd*, 2> sockets{&devices[near.device]->port(near.port),
                                        &devices[far.device]->port(far.port)};
  const std::array<Port*, 2> ends{&ports_[near.device][near.port], &ports_[far.device][far.port]};
  for (const int side : {0, 1}) {
    LinkPort* const link = ends[side]->link = dynamic_cast<LinkPort*>(sockets[side]);
    if (link == nullptr) continue;
    ends[side]->monitor = &link->wire().monitor();
    link->set_up(topology.port(near).up);
  }
  if (!plan_.config.check_links && ends[0]->link != nullptr && ends[1]->link != nullptr)
    return sockets[0]->connect(*sockets[1]);

  ProtocolChecker& checker = *checkers_.emplace_back(std::make_unique<ProtocolChecker>(
      fmt::format("+checker{}", checkers_.size()).c_str(),
      fmt::format("the cable from {} to {}", topology.port_path(near), topology.port_path(far)),
      plan_.config.link_at(topology.port(near)), plan_.config.sharp.header, calendar_));
  checker.connect(*sockets[0], *sockets[1]);
  for (const int side : {0, 1}) {
    ends[side]->checker = &checker;
    ends[side]->side = side;
    if (ends[side]->link == nullptr) ends[side]->monitor = &checker.monitor(side);
  }
}

void Cables::bring_on_fault() {
  const Fault& fault = plan_.faults[faults_done_++];
  const bool is_up_or_down = fault.kind <= Fault::Kind::Up;
  if (ProtocolChecker* const checker = port(fault.cable).checker) {
    if (is_up_or_down) checker->forget_pauses();
    if (fault.kind == Fault::Kind::Rate) checker->set_rate(fault.rate);
  }
  for (LinkPort* end : {link_port(fault.cable), link_port(plan_.topology.far_end(fault.cable))}) {
    if (is_up_or_down) end->set_up(fault.kind == Fault::Kind::Up);
    if (fault.kind == Fault::Kind::Rate) end->wire().set_rate(fault.rate);
    if (fault.kind == Fault::Kind::BitErrors) end->wire().set_bit_error_rate(fault.bit_error_rate);
  }
  SC_REPORT_INFO_VERB(report_type::kFault, fault.text.c_str(), sc_core::SC_HIGH);
  if (is_up_or_down) on_change_(fault.cable, fault.kind == Fault::Kind::Up);
  if (faults_done_ < plan_.faults.size()) fault_.set(plan_.faults[faults_done_].at);
}

std::vector<Fault> Cables::faults_ahead() const {
  return {plan_.faults.begin() + static_cast<std::ptrdiff_t>(faults_done_), plan_.faults.end()};
}

BitRate Cables::rate(const CableEnd& sender) const {
  const LinkPort* const link = link_port(sender);
  return link != nullptr ? link->wire().rate()
                         : plan_.config.link_at(plan_.topology.port(sender)).rate;
}

void Cables::report_other_ports(int device, Statistics& node) const {
  const Topology& topology = plan_.topology;
  for (int index = 0; index < static_cast<int>(ports_[device].size()); ++index) {
    const CableEnd end{device, index};
    if (link_port(end) != nullptr) continue;
    const LinkConfig link = plan_.config.link_at(topology.port(end));
    const ProtocolChecker& checker = *port(end).checker;
    Statistics seen;
    seen.add(metric::kRate, link.rate);
    seen.add(metric::kBusy, checker.busy_time(port(end).side));
    monitor(end).report(seen, link.is_ethernet());
    // What the peer has sent is what this port has received.
    Statistics peer;
    monitor(topology.far_end(end)).report(peer, link.is_ethernet());
    seen.add(metric::kPacketsReceived, peer[metric::kPacketsSent]);
    seen.add(metric::kBytesReceived, peer[metric::kBytesSent]);
    overwrite(node.child(topology.port_name(end)), seen);
  }
}

void Cables::describe_unfinished(std::vector<std::string>& lines) const {
  for (const CableEnd& end : plan_.topology.all_ports()) {
    const CableEnd far = plan_.topology.far_end(end);
    if (const LinkPort* const link = link_port(end))
      link->describe_unfinished(plan_.topology.port_path(far), link_port(far), lines);
  }
}

}  // namespace inflight
