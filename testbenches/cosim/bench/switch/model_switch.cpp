#include "testbenches/cosim/bench/switch/model_switch.h"

#include "models/kernel/report.h"

namespace inflight::switch_bench {
namespace {

constexpr Frequency kFlitRate = kSecond / kNanosecond;
constexpr Frequency kSlotRate = kFlitRate / kSlotCycles;

SwitchConfig config_of(const Build& build) {
  SwitchConfig config;
  config.ports = kPorts;
  config.clock = kSlotRate;
  config.stages = {1, 1, 1, 1, 1, 1};
  config.vl_buffer = build.lane_blocks * kFlitsPerBlock * kFlitBytes;
  config.output_buffer = build.output_flits * kFlitBytes;
  config.head_lifetime = 0;
  config.fecn.threshold = 0;
  config.speedup = 1;
  config.cell = 0;
  config.allocator_iterations = 1;
  return config;
}

SwitchPlan plan_of(const Build& build, const Traffic& traffic) {
  LinkConfig link;
  link.rate = kFlitRate * kFlitBytes * 8;
  link.length = 0;
  link.fec_latency = 0;
  link.clock = kSlotRate;
  link.credit_bits = kInfinibandCreditBits;
  link.lanes = build.lanes;
  link.high_table = traffic.high_table;
  link.low_table = traffic.low_table;
  link.high_limit = traffic.high_limit;
  link.carry_weight = traffic.carry;
  SwitchPlan plan;
  for (int port = 0; port < kPorts; ++port) plan.ports.push_back({link, port});
  plan.largest_packet = build.largest_flits * kFlitBytes;
  return plan;
}

}  // namespace

ModelSwitch::ModelSwitch(const Build& build, const Traffic& traffic)
    : traffic_(traffic), switch_("model", config_of(build), plan_of(build, traffic), runtime_) {
  report_type::silence_warnings();  // Some packets are meant to have no route.
  for (Lid lid = 1; lid < kDestinations; ++lid) switch_.table().set_port(lid, traffic.routes[lid]);
  for (int port = 0; port < kPorts; ++port) {
    cables_.emplace_back("cable" + std::to_string(port), *this).connect(switch_.port(port));
  }
}

void ModelSwitch::start() {
  // The calendar runs up to a tick ahead of the kernel.
  origin_ = Clock(kSlotRate).edge_from(calendar_.now() + (Time{1} << Calendar::kTickBits));
}

void ModelSwitch::send(int port, const Frame& frame) {
  const bool is_update = frame.packet == Frame::kUpdate;
  Packet update;
  Packet& packet = is_update ? update : runtime_.packets.take();
  packet.head = origin_ + frame.head * kNanosecond;
  packet.tail = origin_ + frame.tail * kNanosecond;
  packet.wire_bytes = static_cast<std::uint16_t>((frame.tail - frame.head) * kFlitBytes);
  packet.lane = packet.service_level = frame.lane;
  if (is_update) {
    packet.fctbs = frame.fctbs;
    packet.fccl = frame.fccl;
  } else {
    packet.destination = traffic_.packets[frame.packet].destination;
    packet.psn = frame.packet;
  }
  LinkPhase phase = is_update ? LinkPhase::FlowControl : LinkPhase::Head;
  sc_core::sc_time delay = calendar_.delay_until(packet.head);
  cables_[port].tx->nb_transport_fw(packet, phase, delay);
}

std::optional<Frame> ModelSwitch::receive(int port, Cycle now) {
  std::deque<Frame>& frames = cables_[port].frames;
  if (frames.empty() || frames.front().tail > now) return std::nullopt;
  const Frame frame = frames.front();
  frames.pop_front();
  return frame;
}

tlm::tlm_sync_enum ModelSwitch::Cable::nb_transport_fw(Packet& packet, LinkPhase& phase,
                                                       sc_core::sc_time&) {
  Frame& frame = frames.emplace_back(Frame{
      owner_.cycle_of(packet.head), owner_.cycle_of(packet.tail), Frame::kUpdate, packet.lane});
  if (phase == LinkPhase::Head) {
    frame.packet = static_cast<int>(packet.psn);
    owner_.runtime_.packets.give_back(packet);
  } else {
    frame.fctbs = packet.fctbs;
    frame.fccl = packet.fccl;
  }
  return tlm::TLM_COMPLETED;
}

}  // namespace inflight::switch_bench
