#include "models/switch/pipeline.h"

#include <utility>

#include "models/link/runtime.h"

namespace inflight {
namespace {

constexpr std::int64_t kLookupScale = 1024;

}  // namespace

Pipeline::Pipeline(const SwitchParts& parts, RandomStream& random)
    : scheduler_(parts.runtime.calendar),
      stores_(parts.config.forwarding == "store_and_forward"),
      clock_(parts.config.clock),
      lookup_time_(kSecond * kLookupScale / parts.config.packet_rate),
      lane_of_(parts.tables->lane_of),
      to_agent_(clock_.cycles(parts.config.stages.receive + parts.config.stages.route)),
      loads_(parts, table_),
      runtime_(parts.runtime) {
  if (const auto& make_selector = parts.plan.routing.make_selector)
    selector_ =
        make_selector(parts.config, RandomStream(random.next(), "routing", Chance::Routing));
  for (const SwitchPortPlan& each : parts.plan.ports) {
    LinkPort* const link = parts.ports[ports_.size()];
    ports_.push_back({link, &link->flow_control(), 0, each.faces_hca, each.lifts, each.lifted});
  }
}

void Pipeline::feed(Datapath& datapath) {
  datapath_ = &datapath;
  keeps_port_order_ = datapath.wants_port_order();
  loads_.watch(datapath);
  for (std::size_t input = 0; input < ports_.size(); ++input)
    ports_[input].latency = datapath.input_latency(static_cast<int>(input));
}

void Pipeline::attach(Lid lid, LocalAgent& agent) {
  agent_lid_ = lid;
  agent_ = &agent;
  datapath_->attach(agent);
}

[[gnu::flatten]] void Pipeline::on_packet(int port, Packet& packet) {
  if (accept(packet, port)) wake_at(clock_.edge_from(packet.ready));
}

void Pipeline::run_cycle() {
  const Time now = scheduler_.now();
  const Time next_arrival = route_due(now);
  loads_.note_change();
  wake_at(std::min(next_arrival, datapath_->end_cycle(now)));
}

[[gnu::flatten]] Time Pipeline::route_due(Time now) {
  const Time elapsed = std::min(now - std::exchange(last_cycle_, now), kSecond);
  lookup_debt_ = std::max<std::int64_t>(lookup_debt_ - elapsed * kLookupScale, 0);
  // Past the chip's packet rate, arrivals wait their turn in their input buffers.
  while (next_due() <= now && lookup_debt_ < clock_.period() * kLookupScale) {
    if (keeps_port_order_) arrivals_.settle_tie([](const Arrival& each) { return each.input; });
    const Arrival arrival = arrivals_.pop();
    if (rarely(arrival.is_routed != 0)) {
      datapath_->enqueue(*arrival.packet, arrival.input, now);
    } else {
      lookup_debt_ += lookup_time_;
      route(*arrival.packet, arrival.input, now);
    }
  }
  if (next_due() == kNever) return kNever;
  const Time engine_free = now + lookup_debt_ / kLookupScale - clock_.period();
  return clock_.edge_from(std::max({next_due(), engine_free + 1, now + 1}));
}

void Pipeline::route(Packet& packet, int input, Time now) {
  const bool is_whole = stores_ || packet.destination == agent_lid_;
  if (rarely(is_whole && packet.damage != Damage::None))
    return drop(packet, input, DropReason::BitError);
  if (packet.destination == agent_lid_ && agent_ != nullptr)
    return agent_->on_packet(input, packet);
  if (rarely(packet.destination >= kFirstMulticastLid)) return replicate(packet, input, now);

  int output = table_.port(packet.destination);
  if (rarely(output == ForwardingTable::kNoRoute)) return drop(packet, input, DropReason::NoRoute);
  if (selector_ && table_.has_group(packet.destination)) {
    const ForwardingTable::Ports& choices = table_.group(packet.destination);
    if (choices.size() > 1) output = selector_->select(packet, choices, output, loads_);
  }
  send_toward(packet, input, output, now);
}

[[gnu::noinline]] void Pipeline::replicate(Packet& packet, int input, Time now) {
  const auto copies = std::make_shared<int>(0);
  for (const int output : table_.multicast(packet.destination)) {
    if (output == input) continue;
    Packet& copy = runtime_.packets.take();
    PacketBody* const body = copy.body;
    copy = packet;
    copy.body = body;
    *body = *packet.body;
    body->copies = copies;
    ++*copies;
    ++replicated_;
    send_toward(copy, input, output, now);
  }
  if (*copies > 0) return runtime_.packets.give_back(packet);
  drop(packet, input, DropReason::NoRoute);
}

void Pipeline::send_toward(Packet& packet, int input, int output, Time now) {
  Port& from = ports_[input];
  const Port& to = ports_[output];
  const auto lane =
      static_cast<VirtualLane>(lane_of_[packet.service_level] + (from.lifts && to.lifted ? 1 : 0));
  packet.output_port = from.last_output = static_cast<std::uint8_t>(output);
  packet.output_lane = to.faces_hca ? lane : std::max(lane, packet.lane);
  // Toward a faster port, the head waits until the tail can follow it without a gap.
  const Time gapless =
      packet.tail + from.latency - to.link->wire().serialization(packet.wire_bytes);
  if (usually(gapless <= now)) return datapath_->enqueue(packet, input, now);
  packet.ready = gapless;
  arrivals_.push(gapless, {&packet, input, 1});
}

[[gnu::noinline]] void Pipeline::drop(Packet& packet, int input, DropReason reason) {
  if (reason == DropReason::NoRoute) ports_[input].link->count_relay_error();
  release(input, packet, std::max(scheduler_.now(), packet.tail));
  runtime_.drop(packet, reason, ports_[input].link->path());
}

void Pipeline::prefetch_until(Time end, int depth) const {
  if (depth == 1) return arrivals_.prefetch_pop();
  arrivals_.for_most_before(end + 1, [&](Time, const Arrival& arrival) {
    const Port& input = ports_[arrival.input];
    if (depth == 2) {
      prefetch_lines(arrival.packet);
      return prefetch_lines(&input);
    }
    const Packet& packet = *arrival.packet;
    const auto prefetch_port = [&](const Port& port) {
      if (depth == 4) return port.flow_control->prefetch(packet.lane, 1);
      prefetch_lines(port.flow_control, kFlowControlLines * kCacheLine);
      port.link->egress().prefetch_enqueue(packet.lane);
    };
    prefetch_port(input);
    if (packet.destination == agent_lid_) return;
    prefetch_port(ports_[input.last_output]);
    if (depth == 4) return ports_[input.last_output].link->wire().prefetch_socket();
    table_.prefetch(packet.destination);
    datapath_->prefetch(arrival.input, input.last_output);
  });
}

void Pipeline::send(int port, Packet& packet, Source source) {
  ports_[port].link->egress().enqueue(packet, source);
}

void Pipeline::release(int port, const Packet& packet, Time at) {
  ports_[port].flow_control->on_release(packet, at);
}

void Pipeline::note_wait(int port, VirtualLane lane, Time at, int step) {
  PortMeters* const meters = runtime_.statistics ? ports_[port].link->meters() : nullptr;
  if (meters != nullptr) (*meters)[lane].reduction.change(scheduler_.now(), at, step);
}

bool Pipeline::is_backed_up(int port, VirtualLane lane) const {
  return ports_[port].link->egress().queues(lane).is_ready(Source::Aggregation, scheduler_.now());
}

}  // namespace inflight
