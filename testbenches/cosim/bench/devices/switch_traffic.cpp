#include "testbenches/cosim/bench/devices/switch_traffic.h"

#include <fmt/core.h>

#include "models/base/containers.h"
#include "models/link/packet_encoder.h"
#include "testbenches/cosim/devices/device_contract.h"

namespace inflight {
namespace {

constexpr Time kAgentHold = 150 * kCycle;
/// Longer than any peer keeps a packet, or any flow waits to start.
constexpr std::int64_t kStallCycles = 10000;
constexpr std::int64_t kMostCycles = 2000000;

/// From the end of the LIDs.
enum SpecialLid { kAgentLid = 1, kUnroutedLid, kMovingLid, kSpecialLids = kMovingLid };

std::vector<Lid> draw_lids(DeviceTest& test) {
  const auto range = optional_parameter(test.entry, "Lids").value_or(0);
  const auto count = static_cast<std::size_t>(test.parameter("Ports")) + kSpecialLids;
  std::vector<Lid> lids;
  for (std::int64_t lid = 1;
       lid < std::max<std::int64_t>(std::min<std::int64_t>(range, kFirstMulticastLid),
                                    static_cast<std::int64_t>(count) + 1);
       ++lid)
    lids.push_back(static_cast<Lid>(lid));
  test.random.shuffle(lids);
  lids.resize(count);
  return lids;
}

}  // namespace

int bench_lanes(const DeviceTest& test) {
  const bool is_told = test.pins["lanes_i"].exists();
  return static_cast<int>(optional_parameter(test.entry, "Lanes").value_or(is_told ? 2 : 1));
}

SwitchScript SwitchTraffic::fit(const DeviceTest& test, SwitchScript script) {
  const auto limit = [&](Bytes& blocks, const char* parameter) {
    blocks = std::min(blocks, optional_parameter(test.entry, parameter).value_or(blocks));
  };
  limit(script.lane_blocks, "LaneBlocks");
  limit(script.output_blocks, "OutputBlocks");
  if (script.lanes == 0) script.lanes = bench_lanes(test);
  return script;
}

SwitchTraffic::SwitchTraffic(DeviceTest& test, SwitchScript script)
    : test_(test),
      script_(fit(test, std::move(script))),
      is_ethernet_(optional_parameter(test.entry, "Ethernet") == 1),
      rate_(static_cast<BitRate>(script_.load * 8e9 * test.parameter("Bytes"))),
      codec_({{is_ethernet_}, true}),
      lids_(draw_lids(test)),
      chip_(test.pins, test.parameter("Bytes"),
            {std::vector<BitRate>(test.parameter("Ports"), rate_), is_ethernet_, script_.lanes,
             script_.lane_blocks, script_.output_blocks, lids_.end()[-kAgentLid]}),
      peers_(test.parameter("Ports"), {std::vector<Lane>(script_.lanes)}) {
  for (const BenchFlow& flow : script_.flows) {
    flows_.push_back({0, flow.start, flow.payload, {}});
    unfinished_ += flow.packets;
  }
  load_routes();
  play();
}

Time SwitchTraffic::wire_time(const Passage& passage) const {
  return Serializer(static_cast<double>(rate_))
      .time_for(static_cast<Bytes>(passage.frame.bytes.size()) +
                (is_ethernet_ ? kFcsBytes + kGapBytes : kVcrcBytes));
}

void SwitchTraffic::load_routes() {
  const auto ports = static_cast<int>(peers_.size());
  for (int port = 0; port < ports; ++port) chip_.set_route(lids_[port], port);
  chip_.set_route(lids_.end()[-kUnroutedLid],
                  test_.random.below(2) == 0 ? ports : ClockedSwitch::kNoRoute);
  // The aggregation node's packets are its own, whatever the table says.
  chip_.set_route(lids_.end()[-kAgentLid], 0);
  for (const ClockedSwitch::Output& output : chip_.start_up()) take(output);
  credits_.clear();
  for (Peer& peer : peers_) {
    for (Lane& lane : peer.lanes) {
      lane.window = lane.limit;
      if (test_.pins["lane_blocks_i"].exists() && lane.limit != script_.lane_blocks)
        throw RtlFault(
            fmt::format("a lane's first credit is {}, and not lane_blocks_i", lane.limit));
    }
  }
}

void SwitchTraffic::play() {
  std::int64_t cycle = 0;
  for (std::string owed; !(owed = what_is_owed()).empty() || !chip_.is_empty(); ++cycle) {
    if (cycle == script_.cut_at) return;
    if (std::max(chip_.quiet_cycles(), idle_cycles_) > kStallCycles || cycle > kMostCycles)
      throw RtlFault(owed.empty() ? "it holds nothing, but is not idle"
                                  : "it does not finish: " + owed);
    step(cycle);
  }
  if (!test_.pins["refresh_i"].exists()) return;
  const auto port = static_cast<int>(test_.random.below(static_cast<std::uint32_t>(peers_.size())));
  for (Lane& lane : peers_[port].lanes) lane.updates_heard = 0;
  chip_.refresh(port);
  for (const std::int64_t end = cycle + kStallCycles; !chip_.is_empty() && cycle < end;)
    step(cycle++);
  if (any_of(peers_[port].lanes, [](const Lane& lane) { return lane.updates_heard != 1; }))
    throw RtlFault("it does not repeat each lane's flow control once when asked to");
}

std::string SwitchTraffic::what_is_owed() const {
  if (unfinished_ > 0) return "packets are missing";
  for (const Peer& peer : peers_) {
    for (const Lane& lane : peer.lanes) {
      if (!is_ethernet_ &&
          (lane.limit - lane.sent != lane.window || lane.has_news || !lane.leaving.empty()))
        return "credit is missing";
    }
  }
  return "";
}

void SwitchTraffic::step(std::int64_t cycle) {
  const Time now = cycle * kCycle;
  for (int port = 0; port < static_cast<int>(peers_.size()); ++port) {
    free_buffers(port, now);
    for (Time start; (start = std::max(now, peers_[port].wire_free)) < now + kCycle;) {
      if (!send_update(port, start) && !send_packet(port, start)) break;
    }
  }
  for (std::size_t number = 0; number < flows_.size(); ++number) {
    const BenchFlow& flow = script_.flows[number];
    if (flow.kind == FlowKind::FromAgent && flows_[number].sent < flow.packets &&
        flows_[number].next <= now)
      chip_.local().send(flow.to, flow.lane, make_packet(number, now).frame, false);
  }
  // A run does not clock it while it says that it is idle, so it must not need that.
  idle_cycles_ = chip_.next_cycle() > cycle ? idle_cycles_ + 1 : 0;
  if (idle_cycles_ > 0) return;
  ++test_.outcome.cycles;
  for (const ClockedSwitch::Output& output : chip_.clock(cycle)) take(output);
}

void SwitchTraffic::free_buffers(int port, Time now) {
  for (Lane& lane : peers_[port].lanes) {
    for (; !lane.leaving.empty() && lane.leaving.front().first <= now; lane.leaving.pop_front()) {
      lane.freed += lane.leaving.front().second;
      lane.has_news = true;
    }
    for (auto& held = lane.leaving_agent; !held.empty() && held.front().first <= now;
         held.pop_front())
      lane.in_agent -= held.front().second;
  }
}

bool SwitchTraffic::send_update(int port, Time start) {
  std::vector<Lane>& lanes = peers_[port].lanes;
  const auto lane = find_if(lanes, std::mem_fn(&Lane::has_news));
  if (is_ethernet_ || lane == lanes.end() || start < script_.first_credit) return false;
  const bool is_bad = one_in(8);
  Packet update;
  update.lane = static_cast<VirtualLane>(lane - lanes.begin());
  if (!is_bad) lane->advertised = lane->freed + script_.peer_blocks;
  lane->has_news = is_bad;
  update.fctbs = static_cast<std::uint32_t>(is_bad ? test_.random.next() : lane->sent);
  update.fccl = static_cast<std::uint32_t>(is_bad ? test_.random.next() : lane->advertised);
  chip_.receive(port, {codec_.encode(update, LinkPhase::FlowControl), is_bad, start});
  peers_[port].wire_free =
      start + Serializer(static_cast<double>(rate_)).time_for(kFlowControlBytes);
  return true;
}

bool SwitchTraffic::send_packet(int port, Time start) {
  Peer& peer = peers_[port];
  for (std::size_t step = 1; step <= flows_.size(); ++step) {
    const std::size_t number = (peer.turn + step) % flows_.size();
    const BenchFlow& flow = script_.flows[number];
    FlowState& state = flows_[number];
    if (flow.from != port || flow.kind == FlowKind::FromAgent || state.sent == flow.packets ||
        state.next > start)
      continue;
    Lane& lane = peer.lanes[flow.lane];
    const Bytes blocks =
        divide_up(wire_size(Opcode::WriteMiddle, state.payload), ClockedSwitch::kBlockBytes);
    if (!is_ethernet_ && lane.sent + blocks > lane.limit) continue;
    peer.turn = number;
    lane.sent += blocks;
    Passage& passage = make_packet(number, start);
    peer.wire_free = start + wire_time(passage);
    const bool is_lost = one_in(16);
    if (is_lost || flow.kind == FlowKind::Unrouted) {
      state.inside[passage.output].pop_back();
      --unfinished_;
    }
    lane.has_news = lane.has_news || is_lost;
    if (is_lost) return true;
    if (flow.kind == FlowKind::ToAgent) lane.in_agent += blocks;
    chip_.receive(port, passage.frame);
    return true;
  }
  return false;
}

Passage& SwitchTraffic::make_packet(std::size_t number, Time start) {
  const BenchFlow& flow = script_.flows[number];
  FlowState& state = flows_[number];
  RandomStream& random = test_.random;
  PacketBody body;
  Packet packet;
  packet.body = &body;
  packet.lane = flow.lane;
  packet.source = lids_[flow.from];
  packet.queue_pair = static_cast<std::uint32_t>(number);
  packet.psn = state.sent++;
  packet.payload_bytes = static_cast<std::uint16_t>(state.payload);
  packet.wire_bytes = static_cast<std::uint16_t>(wire_size(packet.opcode, state.payload));
  body.data.resize(state.payload);
  for (std::byte& each : body.data) each = static_cast<std::byte>(random.next());
  int output = flow.kind == FlowKind::ToAgent ? flow.from : flow.to;
  packet.destination = lids_[output];
  if (flow.kind == FlowKind::ToAgent) packet.destination = lids_.end()[-kAgentLid];
  if (flow.kind == FlowKind::Unrouted) {
    // Every other one is just beyond the table, where it could be taken for one within.
    const Bytes beyond = optional_parameter(test_.entry, "Lids").value_or(kFirstMulticastLid);
    const bool is_beyond = packet.psn % 2 == 1 && 2 * beyond <= kFirstMulticastLid;
    packet.destination =
        is_beyond ? static_cast<Lid>(beyond + packet.destination) : lids_.end()[-kUnroutedLid];
  }
  if (flow.kind == FlowKind::Rerouted) {
    output = static_cast<int>(random.below(static_cast<std::uint32_t>(peers_.size())));
    chip_.set_route(packet.destination = lids_.end()[-kMovingLid], output);
  }
  if (flow.kind != FlowKind::FromAgent && one_in(16)) packet.damage = Damage::Body;
  state.next = start + flow.interval;
  // Half of the lengths are short, since most happens at a packet's ends.
  if (flow.varies)
    state.payload =
        random.below(static_cast<std::uint32_t>(
                         random.below(2) == 0 ? flow.payload : std::min<Bytes>(flow.payload, 160)) +
                     1);
  Passage& passage = passages_.emplace_back(
      Passage{number,
              output,
              {codec_.encode(packet, LinkPhase::Head), packet.damage != Damage::None, start}});
  state.inside[output].push_back(&passage);
  return passage;
}

void SwitchTraffic::take(const ClockedSwitch::Output& output) {
  PacketBody body;
  Packet packet;
  packet.body = &body;
  const LinkPhase phase = codec_.decode(output.frame.bytes, packet);
  if (phase == LinkPhase::Pause) return;
  if (packet.lane >= peers_[output.port].lanes.size())
    throw RtlFault(
        fmt::format("port {} sent on lane {}, which is not in use", output.port, packet.lane));
  if (phase == LinkPhase::Head) return take_packet(output, packet);
  if (output.frame.is_bad || output.is_local || output.frame.bytes[0] >> 4 != 0)
    throw RtlFault(fmt::format("port {} sent a bad flow-control packet", output.port));
  take_update(output.port, packet, output.frame.start);
}

void SwitchTraffic::take_update(int port, const Packet& update, Time at) {
  Lane& lane = peers_[port].lanes[update.lane];
  const Bytes more = (update.fccl - lane.limit) & kCreditFieldMask;
  lane.limit += more;
  ++lane.updates_heard;
  credits_.push_back({port, update.lane, at, more});
  if (update.fctbs != (lane.received & kCreditFieldMask))
    throw RtlFault(
        fmt::format("the FCTBS of port {} is not the count of blocks that it sent", port));
  if (lane.window > 0 && lane.limit - lane.sent > lane.window - lane.in_agent)
    throw RtlFault(fmt::format("port {} gave credit for room that it does not have", port));
}

void SwitchTraffic::take_packet(const ClockedSwitch::Output& output, const Packet& packet) {
  const std::string name = fmt::format("packet {} of flow {}, out of port {},", packet.psn,
                                       packet.queue_pair, output.port);
  if (packet.queue_pair >= flows_.size() || flows_[packet.queue_pair].inside[output.port].empty() ||
      output.is_local != (script_.flows[packet.queue_pair].kind == FlowKind::ToAgent))
    throw RtlFault(name + " was not due there");
  std::deque<Passage*>& inside = flows_[packet.queue_pair].inside[output.port];
  Passage& passage = *inside.front();
  inside.pop_front();
  PacketBody body;
  Packet given;
  given.body = &body;
  codec_.decode_headers(passage.frame.bytes, given);
  if (given.psn != packet.psn)
    throw RtlFault(fmt::format("{} came before packet {}", name, given.psn));
  // Another design may change the fields that the ICRC leaves out.
  if (test_.is_ours() ? output.frame.bytes != passage.frame.bytes
                      : (packet.damage != Damage::None) != passage.frame.is_bad)
    throw RtlFault(name + " has other bytes than went in");
  if (output.frame.is_bad != passage.frame.is_bad) throw RtlFault(name + " has the wrong tuser");
  passage.left = output.frame.start;
  passage.held = output.frame.held;
  delivered_.push_back(&passage);
  --unfinished_;
  ++test_.outcome.transactions;
  if (is_ethernet_) return;

  Lane& lane = peers_[output.port].lanes[packet.lane];
  const Time now = chip_.unclocked() * kCycle;
  if (output.is_local) {
    lane.leaving_agent.emplace_back(now + kAgentHold, passage.blocks());
    return chip_.local().release(output.port, packet.lane, passage.blocks(), now + kAgentHold);
  }
  lane.received += passage.blocks();
  if (lane.received > lane.advertised) throw RtlFault(name + " had no credit");
  lane.leaving.emplace_back(now + (script_.hold ? script_.hold(output.port, packet.lane) : 0),
                            passage.blocks());
}

}  // namespace inflight
