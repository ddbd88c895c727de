#include "models/switch/switch.h"

#include <utility>

#include "models/link/runtime.h"

namespace inflight {
namespace {

constexpr std::int64_t kLookupScale = 1024;

Crossbar::Config crossbar_config(const SwitchConfig& config, const SwitchPlan& plan,
                                 std::shared_ptr<const LaneTables> tables) {
  BitRate fastest = 1;
  for (const SwitchPortPlan& port : plan.ports) fastest = std::max(fastest, port.link.rate);
  return {static_cast<int>(plan.ports.size()),
          Clock(config.clock),
          config.speedup * static_cast<double>(fastest),
          config.queueing == "voq",
          config.output_buffer - plan.largest_packet,
          config.cell,
          std::move(tables)};
}

}  // namespace

Switch::Switch(const sc_core::sc_module_name& name, const SwitchConfig& config,
               const SwitchPlan& plan, Runtime& runtime)
    : sc_module(name),
      calendar_(runtime.calendar),
      to_agent_(Clock(config.clock).cycles(config.stages.receive + config.stages.route)),
      to_output_(to_agent_ + Clock(config.clock)
                                 .cycles(config.stages.enqueue + config.stages.allocate +
                                         config.stages.crossbar)),
      stores_(config.forwarding == "store_and_forward"),
      keeps_statistics_(runtime.statistics),
      clock_(config.clock),
      lookup_time_(kSecond * kLookupScale / config.packet_rate),
      lanes_(std::make_shared<LaneTables>(plan.ports.empty() ? LinkConfig() : plan.ports[0].link)),
      lane_of_(lanes_->lane_of),
      fecn_(config.fecn),
      crossbar_(crossbar_config(config, plan, lanes_),
                plan.make_allocator(static_cast<int>(plan.ports.size()),
                                    static_cast<int>(config.allocator_iterations))),
      runtime_(runtime),
      neighbours_(plan.ports.size()),
      notices_{config.notification_interval},
      random_(runtime.seed, basename(), Chance::None) {
  if (plan.routing.make_selector) {
    selector_ = plan.routing.make_selector(
        config, RandomStream(random_.next(), "routing", Chance::Routing));
  }
  for (const SwitchPortPlan& each : plan.ports) {
    const PortConfig port{each.link,
                          lanes_,
                          each.number,
                          config.vl_buffer / each.share,
                          config.shared_buffer / each.share,
                          config.shared_alpha,
                          clock_.cycles(config.stages.transmit),
                          each.link.is_ethernet() ? config.watchdog : config.head_lifetime,
                          config.watchdog_restore,
                          each.link.is_ethernet()};
    LinkPort::Owner& owner = *this;
    ports_.push_back({std::make_unique<LinkPort>(basename(), port_count(), port, runtime, owner),
                      each.faces_hca, each.lifts, each.lifted});
  }
  if (ports_.empty()) return;
  if (plan.ports[0].link.is_ethernet()) {
    std::vector<OutputQueues::Port> outputs;
    outputs.reserve(port_count());
    for (int index = 0; index < port_count(); ++index)
      outputs.push_back({&port(index), plan.ports[index].link});
    output_queues_ = std::make_unique<OutputQueues>(basename(), config, outputs, runtime);
    to_output_ = clock_.cycles(config.stages.to_admission());
    keeps_statistics_ = false;
    if (plan.is_steady && (!selector_ || plan.routing.is_oblivious))
      output_queues_->allow_batches([this] { run_cycles_until(calendar_.now() - 1); });
  } else if (!runtime.twins.empty()) {
    attach_twins(config, plan);
  }
}

void Switch::attach_twins(const SwitchConfig& config, const SwitchPlan& plan) {
  const auto last_lane = static_cast<VirtualLane>(plan.ports[0].link.lanes - 1);
  SwitchTwins::Config twins{
      basename(),
      {},
      {config.clock, port_count(), static_cast<int>(config.allocator_iterations), config.allocator},
      crossbar_.queue_number(last_lane, port_count() - 1) + 1};
  for (const Port& port : ports_) twins.inputs.push_back(port.link->path());
  twins_ = SwitchTwins::make(runtime_.twins, twins, crossbar_, calendar_, *this);
}

void Switch::attach(Lid lid, LocalAgent& agent) {
  agent_lid_ = lid;
  agent_ = &agent;
}

void Switch::start_of_simulation() {
  for (const Port& port : ports_) port.link->initialise();
}

[[gnu::flatten]] void Switch::on_packet(int port, Packet& packet) {
  packet.ready = packet.destination == agent_lid_
                     ? packet.tail + to_agent_
                     : (stores_ ? packet.tail : packet.head) + to_output(port);
  const bool is_first = packet.ready < arrivals_.next_time();
  arrivals_.push(packet.ready, {&packet, port, 0});
  if (!output_queues_) {
    if (is_first) calendar_.schedule(cycle_, clock_.edge_from(packet.ready));
    return;
  }
  const bool is_plain = output_queues_->buffer().is_lossless(packet.lane) &&
                        packet.damage == Damage::None && packet.destination < kFirstMulticastLid;
  if (rarely(!is_plain))
    punctual_until_ = std::max(punctual_until_, packet.tail + to_output_ + clock_.period());
  if (is_first) next_cycle_ = std::min(next_cycle_, clock_.edge_from(packet.ready));
  if (is_first || rarely(!is_plain)) plan_batch();
}

[[gnu::flatten]] void Switch::run_cycle() {
  const Time now = calendar_.now();
  if (!output_queues_) return run_crossbar(now, route_arrivals(now));
  run_cycles_until(now);
  if (arrivals_.next_time() > now) output_queues_->note_caught_up(now);
  plan_batch();
}

[[gnu::flatten, gnu::noinline]] void Switch::run_cycles_until(Time end) {
  CellBuffer& buffer = output_queues_->buffer();
  const Time now = calendar_.now();
  while (next_cycle_ <= end) {
    buffer.set_time(next_cycle_, now);
    next_cycle_ = route_arrivals(next_cycle_);
  }
  buffer.set_time(now, now);
}

void Switch::plan_batch() {
  const bool may_wait =
      next_cycle_ > punctual_until_ && next_cycle_ < arrivals_.next_time() + clock_.period();
  calendar_.schedule(
      cycle_,
      std::max(may_wait ? output_queues_->deadline(next_cycle_) : next_cycle_, calendar_.now()));
}

Time Switch::route_arrivals(Time now) {
  const Time elapsed = std::min(now - std::exchange(last_cycle_, now), kSecond);
  lookup_debt_ = std::max<std::int64_t>(lookup_debt_ - elapsed * kLookupScale, 0);
  // Past the chip's packet rate, arrivals wait their turn in their input buffers.
  while (arrivals_.next_time() <= now && lookup_debt_ < clock_.period() * kLookupScale) {
    // Batches change the order in which neighbours send at one instant, which must not show.
    if (output_queues_) arrivals_.settle_tie([](const Arrival& each) { return each.input; });
    const Arrival arrival = arrivals_.pop();
    if (rarely(arrival.is_routed != 0)) {
      join_late(*arrival.packet, arrival.input, now);
    } else {
      lookup_debt_ += lookup_time_;
      route(*arrival.packet, arrival.input, now);
    }
  }
  const Time next = arrivals_.next_time();
  if (next == kNever) return kNever;
  const Time engine_free = now + lookup_debt_ / kLookupScale - clock_.period();
  return clock_.edge_from(std::max({next, engine_free + 1, now + 1}));
}

[[gnu::flatten, gnu::noinline]] void Switch::run_crossbar(Time now, Time next_arrival) {
  if (twins_) {
    twins_->allocate(now);
  } else {
    for (const Crossbar::Transfer& transfer : crossbar_.allocate(now)) cross(transfer, now);
  }
  if (keeps_statistics_) meter_waiting(now);
  calendar_.schedule(cycle_, std::min(next_arrival, twins_ ? twins_->next_chance(now)
                                                           : crossbar_.next_chance(now)));
}

void Switch::look_ahead(int depth) const {
  if (depth == 1) return arrivals_.expect_pop();
  if (depth == 4 && output_queues_) return;
  arrivals_.for_most_before((output_queues_ ? output_queues_->deadline(next_cycle_)
                                            : clock_.edge_from(arrivals_.next_time())) +
                                1,
                            [&](Time, const Arrival& arrival) { expect_routing(arrival, depth); });
}

inline void Switch::expect_routing(const Arrival& arrival, int depth) const {
  const Packet& packet = *arrival.packet;
  const Port& input = ports_[arrival.input];
  if (depth == 2) {
    prefetch_lines(&packet);
    return prefetch_lines(&input);
  }
  const LinkPort& output = *ports_[input.last_output].link;
  if (output_queues_) {
    table_.expect(packet.destination);
    output.expect_packet(packet.lane);
    return output_queues_->buffer().expect_admission(arrival.input, input.last_output, packet.lane);
  }
  if (depth == 3) {
    input.link->expect_credits();
  } else {
    input.link->expect_release(packet.lane);
  }
  if (packet.destination == agent_lid_ && agent_ != nullptr) {
    agent_->expect_packet(packet, depth - 2);
  } else if (depth == 3) {
    table_.expect(packet.destination);
    crossbar_.expect(arrival.input, input.last_output);
    output.expect_credits();
  } else {
    output.expect_forward(packet.lane);
  }
}

void Switch::expect_arrival() const { arrivals_.expect_push(); }

void Switch::expect_departure(int port, VirtualLane lane, int depth) const {
  if (!output_queues_) return;
  if (depth == 1) {
    prefetch_lines(&ports_[port]);
    return output_queues_->buffer().expect_release();
  }
  if (const Packet* const packet = ports_[port].link->transit_queue(lane).first())
    output_queues_->expect_departure(port, *packet);
}

[[gnu::noinline]] void Switch::meter_waiting(Time now) {
  crossbar_.list_waiting(waiting_);
  for (std::size_t input = 0; input < ports_.size(); ++input) {
    const auto [all, with_room] = waiting_[input];
    ports_[input].link->meters()->note_crossbar(now, with_room, all & ~with_room);
  }
}

void Switch::route(Packet& packet, int input, Time now) {
  const bool is_whole = stores_ || packet.destination == agent_lid_;
  if (rarely(is_whole && packet.damage != Damage::None))
    return drop(packet, input, DropReason::BitError);
  if (packet.destination == agent_lid_ && agent_ != nullptr)
    return agent_->on_packet(input, packet);
  if (rarely(packet.destination >= kFirstMulticastLid)) return replicate(packet, input, now);

  int output = table_.port(packet.destination);
  if (rarely(output == ForwardingTable::kNoRoute)) {
    ports_[input].link->count_relay_error();
    return drop(packet, input, DropReason::NoRoute);
  }
  if (selector_ && table_.has_group(packet.destination)) {
    const ForwardingTable::Ports& choices = table_.group(packet.destination);
    if (choices.size() > 1) output = selector_->select(packet, choices, output, *this);
  }
  send_toward(packet, input, output, now);
}

[[gnu::noinline]] void Switch::replicate(Packet& packet, int input, Time now) {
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
  ports_[input].link->count_relay_error();
  drop(packet, input, DropReason::NoRoute);
}

void Switch::send_toward(Packet& packet, int input, int output, Time now) {
  const int lift = ports_[input].lifts && ports_[output].lifted ? 1 : 0;
  const auto lane = static_cast<VirtualLane>(lane_of_[packet.service_level] + lift);
  packet.output_port = ports_[input].last_output = static_cast<std::uint8_t>(output);
  packet.output_lane = ports_[output].faces_hca ? lane : std::max(lane, packet.lane);
  // Toward a faster port, the head waits until the tail can follow it without a gap.
  const Time gapless =
      packet.tail + to_output(input) - ports_[output].link->serialization(packet.wire_bytes);
  if (rarely(gapless > now)) {
    packet.ready = gapless;
    arrivals_.push(gapless, {&packet, input, 1});
  } else {
    join_queue(packet, input, now);
  }
}

[[gnu::noinline]] void Switch::join_late(Packet& packet, int input, Time now) {
  join_queue(packet, input, now);
}

void Switch::join_queue(Packet& packet, int input, Time now) {
  if (!output_queues_) return join_crossbar(packet, input);
  output_queues_->admit(packet, input, *ports_[packet.output_port].link, now);
}

[[gnu::flatten, gnu::noinline]] void Switch::join_crossbar(Packet& packet, int input) {
  if (fecn_.threshold > 0) mark_if_congested(packet);

  if (twins_) twins_->enqueue(packet, input);
  crossbar_.enqueue(packet, input);
}

[[gnu::noinline]] void Switch::mark_if_congested(Packet& packet) {
  const Port& output = ports_[packet.output_port];
  // A port that lacks credit is a victim of congestion further on, and leaves marking to its root.
  const bool is_root = output.faces_hca || !output.link->waits_for_credit(packet.output_lane);
  if (is_root && crossbar_.backlog(packet.output_port) > fecn_.threshold &&
      packet.wire_bytes >= fecn_.least_packet && !is_signal(packet.opcode)) {
    if (fecn_.gap > 0) note_draw(Chance::Marking);
    if (random_.below(static_cast<std::uint32_t>(fecn_.gap) + 1) != 0) return;
    packet.set(Packet::kFecn);
    ++marked_;
  }
}

void Switch::on_transfer(const Crossbar::Transfer& transfer, bool is_later) {
  const Time now = calendar_.now();
  if (cross(transfer, now) && is_later) calendar_.schedule(cycle_, now);
}

bool Switch::cross(const Crossbar::Transfer& transfer, Time now) {
  Packet& packet = *transfer.packet;
  LinkPort& input = *ports_[transfer.input].link;

  if (packet.destination < kFirstMulticastLid || --*packet.body->copies == 0) {
    input.release(packet, std::max({now, transfer.end, packet.tail + to_output(transfer.input)}));
  }
  const int output = packet.output_port;
  const VirtualLane lane = packet.lane = packet.output_lane;
  const Bytes wire_bytes = packet.wire_bytes;
  return ports_[output].link->forward(packet, now + clock_.period()) &&
         crossbar_.make_room(output, lane, wire_bytes);
}

[[gnu::noinline]] void Switch::drop(Packet& packet, int input, DropReason reason) {
  ports_[input].link->release(packet, std::max(calendar_.now(), packet.tail));
  runtime_.drop(packet, reason, ports_[input].link->path());
}

[[gnu::flatten]] void Switch::on_depart(int port, const Packet& packet, Time end) {
  output_queues_->on_depart(port, packet, end, calendar_.now());
}

void Switch::on_room(int port, VirtualLane lane, Bytes wire_bytes) {
  if (crossbar_.make_room(port, lane, wire_bytes)) {
    calendar_.schedule(cycle_, clock_.edge_from(calendar_.now() + 1));
  }
}

Time Switch::load(int port, const Packet& packet) {
  Switch* const next = notices_.interval > 0 ? neighbours_[port] : nullptr;
  return std::min(
      own_load(port, packet.lane) + (next != nullptr ? next->told_load(packet.destination) : 0),
      kNever);
}

Time Switch::own_load(int port, std::optional<VirtualLane> lane) {
  LinkPort& link = *ports_[port].link;
  if (!link.is_up()) return kNever;
  const Bytes bytes = output_queues_ ? output_queues_->buffer().queued(port)
                                     : crossbar_.backlog(port) +
                                           (lane ? std::max<Bytes>(link.unreturned(*lane), 0) : 0);
  return link.serialization(std::min(bytes, kGiB));
}

/// The loads are looked at only when a neighbour asks, so an idle switch has no events. What it
/// hears is one to two intervals old while traffic flows.
Time Switch::told_load(Lid destination) {
  const Time age = calendar_.now() - notices_.taken;
  if (age >= notices_.interval) {
    notices_.taken = calendar_.now();
    std::swap(notices_.told, notices_.on_their_way);
    notices_.on_their_way.clear();
    for (int port = 0; port < port_count(); ++port)
      notices_.on_their_way.push_back(own_load(port, {}));
    if (age >= 2 * notices_.interval) notices_.told = notices_.on_their_way;
  }
  const int listed = table_.port(destination);
  Time least = listed == ForwardingTable::kNoRoute ? kNever : notices_.told[listed];
  for (const int port : table_.group(destination)) least = std::min(least, notices_.told[port]);
  return least;
}

void Switch::send(int port, Packet& packet, Source source) {
  ports_[port].link->enqueue(packet, source);
}

void Switch::release(int port, const Packet& packet, Time at) {
  ports_[port].link->release(packet, at);
}

void Switch::note_wait(int port, VirtualLane lane, Time at, int step) {
  if (keeps_statistics_)
    (*ports_[port].link->meters())[lane].reduction.change(calendar_.now(), at, step);
}

void Switch::report(Statistics& node) const {
  for (int index = 0; index < port_count(); ++index) {
    ports_[index].link->report(node);
    crossbar_.report_waits(index, ports_[index].link->node_in(node));
  }
  if (output_queues_) {
    output_queues_->report(node);
  } else {
    node.child(kCountersNode).set({"fecn_marked_packets"}, marked_);
  }
  node.child(kCountersNode).set({"multicast_copies"}, replicated_);
}

void Switch::sample(Statistics& node, Sample part) {
  for (const Port& port : ports_) port.link->sample(node, part);
  if (!output_queues_) return;
  CellBuffer& buffer = output_queues_->buffer();
  if (part == Sample::Peaks) return node.set(metric::kRecentPeakBytes, buffer.take_peak());
  for (int index = 0; index < port_count(); ++index)
    port(index).node_in(node).set(metric::kBuffered, buffer.queued(index));
}

}  // namespace inflight
