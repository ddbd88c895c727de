#include "testbenches/cosim/devices/rtl_switch.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/base/text.h"
#include "models/link/credit/credit_flow_control.h"
#include "testbenches/cosim/devices/device_contract.h"
#include "testbenches/cosim/devices/switch_fit.h"

namespace inflight {

RtlSwitch::Port::Port(RtlSwitch& its_chip, int its_index)
    : LinkEnd(its_chip.site_.plan.topology.port_name({its_chip.site_.index, its_index})),
      chip(its_chip),
      index(its_index),
      path(chip.site_.plan.topology.port_path({chip.site_.index, index})),
      wire(path, chip.link_of(index).rate, chip.link_of(index).latency(), chip.runtime_) {
  wire.set_bit_error_rate(chip.link_of(index).bit_error_rate);
  if (chip.link_of(index).is_ethernet()) return;
  // As in the model, flow control is repeated only where that matters: after a loss.
  wire.on_loss([this](const Packet&, LinkPhase, Time) {
    chip.calendar_.schedule(refresh_event,
                            chip.calendar_.now() + wire.serialization(kRefreshBytes));
  });
}

tlm::tlm_sync_enum RtlSwitch::Port::nb_transport_fw(Packet& packet, LinkPhase& phase,
                                                    sc_core::sc_time& delay) {
  const Time head = chip.calendar_.time_after(delay);
  packet.tail += head - std::exchange(packet.head, head);
  chip.receive(*this, packet, phase);
  return tlm::TLM_COMPLETED;
}

void RtlSwitch::Port::refresh() {
  chip.chip_.refresh(index);
  chip.plan();
}

RtlSwitch::RtlSwitch(const sc_core::sc_module_name& name, const DeviceSite& site,
                     RtlDeviceSite& rtl)
    : sc_module(name),
      site_(site),
      rtl_(rtl),
      runtime_(site.runtime),
      calendar_(site.runtime.calendar),
      lead_(switch_lead(site)),
      clock_(site.plan.config.switches.clock),
      period_(clock_.period()),
      chip_(rtl.pins(), rtl.entry().parameters.at("Bytes"), switch_config_at(site)),
      ledger_(site.plan.config.link.framing(), site.runtime),
      waits_(transformed(site.device.ports, [&](const Topology::Port& cable) {
        return site.plan.config.link_at(cable);
      })) {
  for (int index = 0; index < static_cast<int>(site.device.ports.size()); ++index)
    ports_.push_back(std::make_unique<Port>(*this, index));
  try {
    start_up();
  } catch (const std::runtime_error& fault) {
    rtl_.fail(0, RtlFault(fault.what()));
  }
}

void RtlSwitch::start_up() {
  const LinkConfig& link = site_.plan.config.link;
  const std::vector<ClockedSwitch::Output> sent = chip_.start_up();
  if (link.is_ethernet()) return;
  for (const auto& port : ports_) port->first_credits.resize(link.lanes);
  for (const ClockedSwitch::Output& output : sent) {
    PacketBody body;
    Packet packet;
    packet.body = &body;
    if (ledger_.codec().decode_headers(output.frame.bytes, packet) != LinkPhase::FlowControl)
      throw RtlFault("it sent a packet straight after its reset");
    packet.body = nullptr;
    if (packet.lane < link.lanes) ports_[output.port]->first_credits[packet.lane] = packet;
  }
  for (const auto& port : ports_) {
    for (const Packet& credit : port->first_credits) {
      if (credit.fccl * ClockedSwitch::kBlockBytes >= site_.plan.config.largest_packet()) continue;
      throw RtlFault(
          fmt::format("after its reset, {} gave lane {} no credit for a whole packet; lower "
                      "link.lanes or link.mtu",
                      port->path, &credit - port->first_credits.data()));
    }
  }
}

void RtlSwitch::start_of_simulation() {
  for (const auto& port : ports_) {
    port->wire.start(port->tx);
    for (Packet& credit : port->first_credits) port->wire.initialise(credit);
  }
}

ForwardingTable& RtlSwitch::table() {
  has_new_routes_ = true;
  if (!loaded_.empty()) plan();
  return table_;
}

void RtlSwitch::load_table() {
  has_new_routes_ = false;
  const bool is_first = loaded_.empty();
  const Topology& topology = site_.plan.topology;
  for (int hca = 0; hca < topology.hcas; ++hca) {
    const Lid lid = topology.devices[hca].lid;
    const int listed = table_.port(lid);
    const int port = listed < static_cast<int>(ports_.size()) ? listed : ClockedSwitch::kNoRoute;
    loaded_.resize(std::max<std::size_t>(loaded_.size(), lid + 1), -1);
    if (std::exchange(loaded_[lid], port) == port) continue;
    chip_.set_route(lid, port);
    if (!is_first) ledger_.forget_routes(lid);
  }
  if (is_first) chip_.start_up();
}

void RtlSwitch::receive(Port& port, Packet& packet, LinkPhase phase) {
  if (phase == LinkPhase::LoadReport) return;
  if (phase == LinkPhase::Initialise) packet.head = rtl_now();
  if (packet.head + period_ <= chip_.unclocked() * period_)
    throw InputError(cable_too_short(site_, port.index));
  if (packet.damage != Damage::None)
    ++(packet.damage == Damage::Marked ? port.remote_errors : port.receive_errors);
  if (phase != LinkPhase::Head) {
    if (packet.damage == Damage::None) waits_.hear(port.index, packet, phase);
    chip_.receive(port.index, {ledger_.codec().encode(packet, phase), packet.damage != Damage::None,
                               packet.head});
  } else if (packet.damage == Damage::Header) {
    return runtime_.drop(packet, DropReason::BitError, port.path);
  } else if (packet.destination >= kFirstMulticastLid) {
    throw InputError(fmt::format(
        "--rtl: the table of an RTL switch has no multicast groups; leave {} to the model",
        site_.device.name));
  } else {
    const int route = has_new_routes_ || chip_.is_loading() ? TransitLedger::kAnyPort
                                                            : table_.port(packet.destination);
    chip_.receive(port.index, ledger_.enter({&packet, port.index, route,
                                             route >= static_cast<int>(ports_.size())}));
  }
  plan();
}

void RtlSwitch::send(int port, Packet& packet, Source source) {
  Frame frame = ledger_.enter({&packet, TransitLedger::kFromAgent, port});
  frame.start = packet.ready = std::max(packet.ready, calendar_.now()) + lead_;
  chip_.local().send(port, packet.lane, std::move(frame), source == Source::Acknowledgement);
  plan();
}

void RtlSwitch::release(int port, const Packet& packet, Time at) {
  chip_.local().release(port, packet.lane, divide_up(packet.wire_bytes, ClockedSwitch::kBlockBytes),
                        at + lead_);
  plan();
}

/// A cycle is clocked at its end, when all that came in by its start is known.
void RtlSwitch::plan() {
  const std::int64_t cycle = has_new_routes_ ? 0 : chip_.next_cycle();
  if (cycle == kNever) return;
  const Time at =
      std::max((cycle + 1) * period_,
               clock_.edge_from(std::max(rtl_now(), (chip_.unclocked() + 1) * period_)));
  calendar_.schedule(edge_, at - lead_);
}

void RtlSwitch::on_edge() {
  const std::int64_t cycle = rtl_now() / period_ - 1;
  try {
    if (has_new_routes_) load_table();
    while (rtl_.clocks_idle_cycles() && chip_.unclocked() < cycle) run_cycle(chip_.unclocked());
    run_cycle(cycle);
    if (!ledger_.empty() && chip_.is_empty()) account_for_losses();
    if (chip_.is_dormant() && !ledger_.empty() &&
        waits_.may_all_send(rtl_now(), site_.plan.config.largest_packet())) {
      throw RtlFault(
          fmt::format("it has hung: it is not idle, no peer holds it back, and none of its {} has "
                      "come out for {} cycles",
                      counted(static_cast<std::int64_t>(ledger_.size()), "packet"),
                      ClockedSwitch::kDormantCycles));
    }
  } catch (const RtlFault& fault) {
    rtl_.fail(cycle, fault);
  }
  plan();
}

void RtlSwitch::run_cycle(std::int64_t cycle) {
  ++rtl_.tally().cycles;
  for (const ClockedSwitch::Output& output : chip_.clock(cycle)) {
    try {
      pass_on(output);
    } catch (const FrameError& error) {
      throw RtlFault(
          fmt::format("{} sent what is no frame: {}", ports_[output.port]->path, error.what()));
    }
  }
}

void RtlSwitch::pass_on(const ClockedSwitch::Output& output) {
  Port& port = *ports_[output.port];
  const Frame& frame = output.frame;
  PacketBody body;
  Packet seen;
  seen.body = &body;
  const LinkPhase phase = ledger_.codec().decode_headers(frame.bytes, seen);
  rtl_.note_compared();
  if (phase != LinkPhase::LoadReport && seen.lane >= site_.plan.config.link.lanes)
    throw RtlFault(fmt::format("{} sent on lane {}, which is not in use", port.path, seen.lane));
  if (phase == LinkPhase::Pause) {
    for (const auto& [lane, quanta] : WireCodec::pauses_in(frame.bytes)) {
      Packet pause = seen;
      pause.lane = lane;
      pause.quanta = quanta;
      transmit(port, pause, phase, frame.start);
    }
    return;
  }
  if (phase != LinkPhase::Head) {
    ledger_.codec().decode(frame.bytes, seen);
    return transmit(port, seen, phase, frame.start);
  }

  const auto [packet, input, route, mark] = ledger_.leave(frame, seen);
  const bool is_local = input != TransitLedger::kFromAgent && agent_ != nullptr &&
                        packet->destination == site_.device.lid;
  const bool has_choice = input != TransitLedger::kFromAgent &&
                          is_among(output.port, table_.group(packet->destination));
  const bool is_routed = route == TransitLedger::kAnyPort
                             ? !ends_at_other_hca(output.port, packet->destination)
                             : route == output.port || has_choice;
  if (is_local ? !output.is_local || output.port != input : output.is_local || !is_routed) {
    throw RtlFault(
        fmt::format("it sent a packet the wrong way, {} {}",
                    output.is_local ? "to the aggregation node from" : "out of", port.path),
        label_of(*packet));
  }
  if (is_local) return hand_to_agent(output.port, *packet);
  if (packet->has(Packet::kNotify)) {
    packet->clear(Packet::kNotify);
    agent_->on_leave(*packet);
  }
  waits_.note_departure(*packet, input, output.port, port.wire.free(), frame.start);
  transmit(port, *packet, phase, frame.start);
}

bool RtlSwitch::ends_at_other_hca(int port, Lid destination) const {
  const Topology& topology = site_.plan.topology;
  const int peer = site_.device.ports[port].device;
  return !topology.is_switch(peer) && topology.devices[peer].lid != destination;
}

void RtlSwitch::transmit(Port& port, Packet& packet, LinkPhase phase, Time start) {
  const PacketLabel label = label_of(packet);
  try {
    port.wire.send(packet, phase, start);
  } catch (const InternalError& broken_rule) {
    throw RtlFault(broken_rule.what(), label);
  }
}

void RtlSwitch::hand_to_agent(int port, Packet& packet) {
  if (packet.damage == Damage::None) return agent_->on_packet(port, packet);
  release(port, packet, calendar_.now());
  runtime_.drop(packet, DropReason::BitError, ports_[port]->path);
}

/// The RTL is empty, so what has not come out was dropped.
void RtlSwitch::account_for_losses() {
  for (const auto& [packet, input, route, mark] : ledger_.take_all()) {
    const bool is_ethernet = site_.plan.config.link.is_ethernet();
    const bool is_routed = route >= 0 && route < static_cast<int>(ports_.size());
    const bool is_local = packet->destination == site_.device.lid;
    if (packet->damage == Damage::None && (is_routed || is_local) && !is_ethernet)
      throw RtlFault("it went idle, and has lost a packet", label_of(*packet));
    runtime_.drop(*packet,
                  packet->damage != Damage::None ? DropReason::BitError
                  : is_routed                    ? DropReason::InRtl
                                                 : DropReason::NoRoute,
                  ports_[input]->path);
  }
}

void RtlSwitch::report(Statistics& node) const {
  for (const auto& port : ports_) {
    Statistics& own = node.child(site_.plan.topology.port_name({site_.index, port->index}));
    own.add(metric::kReceiveErrors, port->receive_errors);
    own.add(metric::kRemoteErrors, port->remote_errors);
    waits_.report(port->index, own);
  }
  node.child(kRtlNode).add(metric::kRtlOccupied, rtl_.pins().cycles_clocked() * period_);
}

void RtlSwitch::describe_unfinished(std::vector<std::string>& lines) const {
  if (ledger_.empty()) return;
  lines.push_back(fmt::format("the RTL of {} holds {}, and has moved none for {}",
                              site_.device.name,
                              counted(static_cast<std::int64_t>(ledger_.size()), "packet"),
                              counted(chip_.quiet_cycles(), "cycle")));
}

}  // namespace inflight
