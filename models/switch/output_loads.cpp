#include "models/switch/output_loads.h"

#include "models/link/load_report.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

/// A report has no acknowledgement, so the last before a silence is sent this many times.
constexpr int kRepeats = 3;
/// Reports start at least this many of their own lengths apart, so they take at most 2% of a wire.
constexpr int kMinSpacing = 50;

}  // namespace

OutputLoads::OutputLoads(const SwitchParts& parts, const ForwardingTable& table)
    : scheduler_(parts.runtime.calendar), table_(table) {
  ports_.reserve(parts.ports.size());
  for (const SwitchPortPlan& each : parts.plan.ports) {
    ports_.push_back({parts.ports[ports_.size()], each.faces_hca});
    load_report::append(latest_.data, 0);
  }
  if (!parts.plan.routing.looks_at_loads() || parts.config.notification_interval == 0) return;
  Time min_gap = kNever;
  for (const Port& port : ports_) {
    if (port.faces_hca) continue;
    report_bytes_ = load_report::wire_size(latest_.data, parts.plan.ports[0].link.is_ethernet());
    min_gap = std::min(min_gap, kMinSpacing * port.link->wire().serialization(report_bytes_));
  }
  if (min_gap != kNever) interval_ = std::max(parts.config.notification_interval, min_gap);
}

Time OutputLoads::own_load(int port, Bytes beyond) const {
  if (!is_up(port)) return kNever;
  return ports_[port].link->wire().serialization(std::min(datapath_->backlog(port) + beyond, kGiB));
}

[[gnu::flatten]] Time OutputLoads::load(int port, const Packet& packet) {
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
  bool goes_on = false;
  sampled_.clear();
  for (int port = 0; port < static_cast<int>(ports_.size()); ++port) {
    const Time load = own_load(port, 0);
    goes_on = goes_on || (load > 0 && load < kNever);
    load_report::append(sampled_, load);
  }
  const bool has_changed = sampled_ != latest_.data;
  std::swap(sampled_, latest_.data);
  for (Port& port : ports_) {
    if (has_changed) port.repeats_left = kRepeats;
    if (port.faces_hca || !port.link->wire().is_up()) port.repeats_left = 0;
    if (port.repeats_left > 0 && port.next_report <= now()) send_report(port);
    goes_on = goes_on || port.repeats_left > 0;
  }
  next_sample_ = now() + interval_;
  if (goes_on) scheduler_.schedule(sample_, next_sample_);
}

void OutputLoads::send_report(Port& port) {
  Wire& wire = port.link->wire();
  --port.repeats_left;
  // A long frame may delay a report, and the next one must not queue behind that.
  port.next_report = std::max(now() + kMinSpacing * wire.serialization(report_bytes_),
                              wire.free() + wire.serialization(report_bytes_));
  Packet report;
  report.body = &latest_;
  report.wire_bytes = static_cast<std::uint16_t>(report_bytes_);
  wire.send(report, LinkPhase::LoadReport, now());
}

}  // namespace inflight
