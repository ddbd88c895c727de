#include "models/link/link_port.h"

#include <fmt/core.h>

#include "models/link/credit/credit_flow_control.h"
#include "models/link/pfc/priority_flow_control.h"
#include "models/link/runtime.h"

namespace inflight {
namespace {

std::string port_name(const PortConfig& config) { return "port" + std::to_string(config.number); }

std::unique_ptr<PortMeters> meters_for(const PortConfig& config, const Runtime& runtime) {
  if (config.link.is_ethernet() || !(runtime.statistics || runtime.occupancies)) return nullptr;
  return std::make_unique<PortMeters>(config.link.lanes, config.lane_buffer + config.shared_buffer);
}

}  // namespace

LinkPort::LinkPort(const std::string& device, int index, const PortConfig& config, Runtime& runtime)
    : LinkEnd(port_name(config)),
      calendar_(runtime.calendar),
      index_(index),
      lane_count_(static_cast<VirtualLane>(config.link.lanes)),
      is_ethernet_(config.link.is_ethernet()),
      runtime_(runtime),
      path_(device + "." + port_name(config)),
      meters_(meters_for(config, runtime)),
      egress_(path_, index, config, wire_, meters_.get(), runtime),
      wire_(path_, config.link.rate,
            std::max<Time>(config.transmit_latency - egress_.arbiter_lag(), 0) +
                config.link.latency(),
            runtime) {
  if (is_ethernet_) {
    flow_control_ = std::make_unique<PriorityFlowControl>(config.link, wire_, egress_, runtime);
  } else {
    flow_control_ = std::make_unique<CreditFlowControl>(path_, index, config, wire_, egress_,
                                                        meters_.get(), runtime);
  }
  counts_arrivals_ = flow_control_->counts_arrivals();
  wire_.set_bit_error_rate(config.link.bit_error_rate);
}

void LinkPort::start() {
  wire_.start(tx);
  flow_control_->start();
}

void LinkPort::set_up(bool up) {
  if (up == wire_.is_up()) return;
  wire_.set_up(up);
  flow_control_->on_link_change();
  egress_.on_link_change();
  receiver_->on_link_change();
}

tlm::tlm_sync_enum LinkPort::nb_transport_fw(Packet& packet, LinkPhase& phase,
                                             sc_core::sc_time& delay) {
  // The annotation counts, so a module in the cable can delay a packet by adding to it.
  if (const Time head = calendar_.time_after(delay); rarely(head != packet.head))
    packet.tail += head - std::exchange(packet.head, head);
  if (rarely(packet.damage != Damage::None) && !receive_damaged(packet, phase))
    return tlm::TLM_COMPLETED;
  if (phase != LinkPhase::Head && phase != LinkPhase::LoadReport) {
    flow_control_->hear(packet, phase);
    return tlm::TLM_COMPLETED;
  }
  ++packets_received_;
  bytes_received_ += packet.wire_bytes;
  if (rarely(phase == LinkPhase::LoadReport)) {
    receiver_->on_load_report(index_, packet);
  } else {
    if (counts_arrivals_) flow_control_->on_arrival(packet);
    receiver_->on_packet(index_, packet);
  }
  return tlm::TLM_COMPLETED;
}

bool LinkPort::receive_damaged(Packet& packet, LinkPhase phase) {
  ++(packet.damage == Damage::Marked ? remote_errors_ : receive_errors_);
  if (phase != LinkPhase::Head) return phase != LinkPhase::LoadReport;
  if (packet.damage == Damage::Header) {
    runtime_.drop(packet, DropReason::BitError, path_);
    return false;
  }
  packet.damage = Damage::Marked;
  return true;
}

void LinkPort::sample(Statistics& device, Sample part) {
  Statistics& node = node_in(device);
  node.add(metric::kBusy, wire_.busy());
  node.add(metric::kStalled, egress_.stalled());
  Bytes buffered = 0;
  for (VirtualLane lane = 0; meters_ && lane < lane_count_; ++lane) {
    LevelMeter& occupancy = (*meters_)[lane].occupancy;
    buffered += occupancy.level(calendar_.now());
    if (part == Sample::Peaks)
      device.add(metric::kRecentPeakBytes, occupancy.take_peak(calendar_.now()));
  }
  if (part == Sample::Levels) node.add(metric::kBuffered, buffered);
}

void LinkPort::report(Statistics& device) const {
  using namespace metric;
  Statistics& node = node_in(device);
  node.add(kRate, wire_.rate());
  node.add(kBusy, wire_.busy());
  node.add(kStalled, egress_.stalled());
  node.add(kTimesDown, wire_.times_down());
  node.add(kPacketsReceived, packets_received_);
  node.add(kBytesReceived, bytes_received_);
  node.add(kReceiveErrors, receive_errors_);
  node.add(kRemoteErrors, remote_errors_);
  node.add(kRelayErrors, relay_errors_);
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    if (no_buffer_[lane] > 0) node.child(lane_node(lane)).add(kLaneDiscards, no_buffer_[lane]);
  }
  wire_.monitor().report(node, is_ethernet_);
  egress_.report(node);
  flow_control_->report(node);
  if (meters_ && runtime_.statistics) meters_->report(node, wire_.monitor());
}

void LinkPort::describe_unfinished(const std::string& peer_path, const LinkPort* peer,
                                   std::vector<std::string>& lines) const {
  if (is_unused() && peer != nullptr && peer->is_unused()) return;
  const auto add = [&](const std::string& rest) {
    if (!rest.empty()) lines.push_back(path_ + " " + rest);
  };
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    const EgressQueues& queues = egress_.queues(lane);
    if (queues.empty()) {
      add(flow_control_->describe_shortfall(lane, peer ? peer->flow_control_.get() : nullptr));
    } else if (egress_.tables().serves(lane)) {
      add(flow_control_->describe_wait(queues.front(queues.next(kNever)), peer_path));
    } else {
      add(fmt::format("lane {} has packets, but no arbitration table gives it weight", lane));
    }
    add(flow_control_->describe_holding(lane));
  }
}

}  // namespace inflight
