#include "models/switch/input_queued/input_queued_datapath.h"

#include "models/link/runtime.h"

namespace inflight {
namespace {

Crossbar::Config crossbar_config(const SwitchParts& parts) {
  const SwitchConfig& config = parts.config;
  BitRate fastest = 1;
  for (const SwitchPortPlan& port : parts.plan.ports) fastest = std::max(fastest, port.link.rate);
  return {static_cast<int>(parts.ports.size()),
          Clock(config.clock),
          config.speedup * static_cast<double>(fastest),
          config.queueing == "voq",
          config.output_buffer - parts.plan.largest_packet,
          config.cell,
          parts.tables};
}

}  // namespace

InputQueuedDatapath::InputQueuedDatapath(const SwitchParts& parts, Pipeline& pipeline,
                                         const RandomStream& random)
    : ports_(parts.ports),
      latency_(Clock(parts.config.clock).cycles(parts.config.stages.to_output())),
      to_crossbar_(latency_ - Clock(parts.config.clock).cycles(parts.config.stages.crossbar)),
      keeps_statistics_(parts.runtime.statistics),
      fecn_(parts.config.fecn),
      clock_(parts.config.clock),
      crossbar_(crossbar_config(parts),
                parts.plan.make_allocator(static_cast<int>(ports_.size()),
                                          static_cast<int>(parts.config.allocator_iterations))),
      scheduler_(parts.runtime.calendar),
      pipeline_(pipeline),
      random_(random),
      starved_(ports_.size()) {
  for (const SwitchPortPlan& port : parts.plan.ports) faces_hca_.push_back(port.faces_hca);
  if (parts.runtime.twins.empty() || ports_.empty()) return;
  const SwitchConfig& config = parts.config;
  const auto count = static_cast<int>(ports_.size());
  const LinkConfig& link = parts.plan.ports[0].link;
  const auto last_lane = static_cast<VirtualLane>(link.lanes - 1);
  SwitchTwins::Config twins{
      parts.name,
      {},
      {config.clock, count, static_cast<int>(config.allocator_iterations), config.allocator},
      crossbar_.queue_number(last_lane, count - 1) + 1,
      (link.lanes * config.vl_buffer + config.shared_buffer) / link.credit_block};
  for (const LinkPort* port : ports_) twins.inputs.push_back(port->path());
  twins_ = SwitchTwins::make(parts.runtime.twins, twins, crossbar_, scheduler_, *this);
  lane_twins_ = LaneTwins::make(parts, crossbar_);
}

[[gnu::flatten]] void InputQueuedDatapath::enqueue(Packet& packet, int input, Time) {
  if (fecn_.threshold > 0) mark_if_congested(packet);
  if (twins_) twins_->enqueue(packet, input);
  crossbar_.enqueue(packet, input);
}

[[gnu::noinline]] void InputQueuedDatapath::mark_if_congested(Packet& packet) {
  const int output = packet.output_port;
  // A port that lacks credit is a victim of congestion further on, and leaves marking to its root.
  const bool is_root =
      faces_hca_[output] || !ports_[output]->egress().is_blocked(packet.output_lane);
  if (is_root && crossbar_.backlog(output) > fecn_.threshold &&
      packet.wire_bytes >= fecn_.least_packet && !is_signal(packet.opcode)) {
    if (fecn_.gap > 0) note_draw(Chance::Marking);
    if (random_.below(static_cast<std::uint32_t>(fecn_.gap) + 1) != 0) return;
    packet.set(Packet::kFecn);
    ++marked_;
  }
}

[[gnu::flatten]] Time InputQueuedDatapath::end_cycle(Time now) {
  if (twins_) {
    twins_->allocate(now);
  } else {
    for (const Crossbar::Transfer& transfer : crossbar_.allocate(now)) cross(transfer, now);
  }
  if (keeps_statistics_) meter_waiting(now);
  return twins_ ? twins_->next_chance(now) : crossbar_.next_chance(now);
}

void InputQueuedDatapath::on_transfer(const Crossbar::Transfer& transfer, bool is_later) {
  const Time now = scheduler_.now();
  if (cross(transfer, now) && is_later) pipeline_.wake_at(now);
}

bool InputQueuedDatapath::cross(const Crossbar::Transfer& transfer, Time now) {
  Packet& packet = *transfer.packet;
  // The copies of a multicast packet share its input buffer, which the last of them frees.
  if (packet.destination < kFirstMulticastLid || --*packet.body->copies == 0) {
    ports_[transfer.input]->flow_control().on_release(
        packet, std::max({now, transfer.end, packet.tail + to_crossbar_}));
  }
  const int output = packet.output_port;
  const VirtualLane lane = packet.lane = packet.output_lane;
  const Bytes wire_bytes = packet.wire_bytes;
  LinkPort& port = *ports_[output];
  const Time wanted = crossbar_.wanted_since(output);
  const Time idle = now - std::max(wanted, port.wire().free());
  if (!port.egress().forward(packet, now + clock_.period())) return false;
  // Waiting for the next clock edge is part of the pipeline.
  if (rarely(wanted + clock_.period() <= now && idle > 0)) starved_[output] += idle;
  return crossbar_.make_room(output, lane, wire_bytes);
}

void InputQueuedDatapath::on_room(int port, VirtualLane lane, Bytes wire_bytes) {
  if (crossbar_.make_room(port, lane, wire_bytes))
    pipeline_.wake_at(clock_.edge_from(scheduler_.now() + 1));
}

[[gnu::noinline]] void InputQueuedDatapath::meter_waiting(Time now) {
  crossbar_.list_waiting(waiting_);
  for (std::size_t input = 0; input < ports_.size(); ++input) {
    const auto [all, with_room] = waiting_[input];
    ports_[input]->meters()->note_crossbar(now, with_room, all & ~with_room);
  }
}

void InputQueuedDatapath::report(Statistics& node) const {
  for (int index = 0; index < static_cast<int>(ports_.size()); ++index) {
    Statistics& port = ports_[index]->node_in(node);
    crossbar_.report_waits(index, port);
    port.add(metric::kStarved, starved_[index]);
  }
  node.child(kCountersNode).set({"fecn_marked_packets"}, marked_);
}

}  // namespace inflight
