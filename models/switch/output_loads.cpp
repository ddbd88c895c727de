#include "models/switch/output_loads.h"

#include "models/link/load_report.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

/// A report has no acknowledgement, so the last before a silence is sent this many times.
constexpr int kRepeats = 3;

}  // namespace

OutputLoads::OutputLoads(const SwitchParts& parts, const ForwardingTable& table)
    : interval_(parts.plan.routing.looks_at_loads() ? parts.config.notification_interval : 0),
      scheduler_(parts.runtime.calendar),
      table_(table),
      is_ethernet_(!parts.plan.ports.empty() && parts.plan.ports[0].link.is_ethernet()) {
  ports_.reserve(parts.ports.size());
  for (const SwitchPortPlan& each : parts.plan.ports) {
    ports_.push_back({parts.ports[ports_.size()], each.faces_hca});
    load_report::append(latest_.data, 0);
  }
}

Time OutputLoads::own_load(int port, Bytes beyond) const {
  if (!is_up(port)) return kNever;
  return ports_[port].link->wire().serialization(std::min(datapath_->backlog(port) + beyond, kGiB));
}

Time OutputLoads::load(int port, const Packet& packet) {
  const Bytes beyond = ports_[port].link->flow_control().held_by_peer(packet.lane);
  return std::min(own_load(port, beyond) + reported_load(port, packet.destination), kNever);
}

/// Of the neighbour's best port toward `destination`.
Time OutputLoads::reported_load(int port, Lid destination) {
  const ForwardingTable* const next = table_.routes_beyond(port);
  if (next == nullptr) return 0;
  take_arrived(ports_[port]);
  const std::vector<std::byte>& heard = ports_[port].heard;
  const int listed = next->port(destination);
  Time least = listed == ForwardingTable::kNoRoute ? kNever : load_report::read(heard, listed);
  for (const int each : next->group(destination))
    least = std::min(least, load_report::read(heard, each));
  return least;
}

void OutputLoads::take_arrived(Port& port) const {
  while (!port.coming.empty() && port.coming.front().at <= now())
    port.heard = port.coming.pop().loads;
}

void OutputLoads::hear(int port, const Packet& report) {
  take_arrived(ports_[port]);
  ports_[port].coming.push({report.tail, report.body->data});
}

void OutputLoads::sample() {
  bool has_backlog = false;
  sampled_.clear();
  for (int port = 0; port < static_cast<int>(ports_.size()); ++port) {
    const Time load = own_load(port, 0);
    has_backlog = has_backlog || (load > 0 && load < kNever);
    load_report::append(sampled_, load);
  }
  if (sampled_ != latest_.data) repeats_left_ = kRepeats;
  std::swap(sampled_, latest_.data);
  next_sample_ = now() + interval_;
  if (has_backlog || repeats_left_ > 1) scheduler_.schedule(sample_, next_sample_);
  if (repeats_left_ == 0) return;
  --repeats_left_;
  const Bytes bytes = load_report::wire_size(latest_.data, is_ethernet_);
  for (const Port& port : ports_) {
    Wire& wire = port.link->wire();
    if (port.faces_hca || !wire.is_up()) continue;
    Packet report;
    report.body = &latest_;
    report.wire_bytes = static_cast<std::uint16_t>(bytes);
    wire.send(report, LinkPhase::LoadReport, now());
  }
}

}  // namespace inflight
