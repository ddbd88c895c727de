#include "models/switch/input_queued/crossbar.h"

#include <bitset>
#include <utility>

#include "models/base/containers.h"
#include "models/base/errors.h"
#include "models/stats/metrics.h"

namespace inflight {
namespace {

[[noreturn, gnu::noinline]] void refuse_allocator(const char* fault) {
  throw InternalError(std::string("the allocator granted ") + fault);
}

bool has_several(unsigned lanes) { return (lanes & (lanes - 1)) != 0; }

}  // namespace

Crossbar::Crossbar(const Config& config, std::unique_ptr<Allocator> allocator)
    : config_(config),
      serializer_(config.bits_per_second),
      allocator_(std::move(allocator)),
      inputs_(config.ports),
      outputs_(config.ports),
      arbiters_(config.ports, LaneArbiter(config.tables)),
      waits_(config.ports) {}

const std::vector<Crossbar::Transfer>& Crossbar::allocate(Time now) {
  granted_.clear();
  if (ask(now)) allocator_->match(requests_, granted_);
  return grant(granted_, now);
}

bool Crossbar::ask(Time start) {
  // A port that comes free within this cycle counts as free, so that transfers run back to back.
  cycle_end_ = start + config_.clock.period();
  asks_for_arrivals_ = waiting_.empty() && ask_for_arrivals(cycle_end_);
  if (!asks_for_arrivals_) {
    for (const Transfer& arrival : arrived_) add_to_queue(*arrival.packet, arrival.input);
    arrived_.clear();
    ask_for_queues(cycle_end_);
  }
  return !requests_.empty();
}

const Packet& Crossbar::first_requester() {
  if (asks_for_arrivals_) return *arrived_.front().packet;
  const int output = requests_.front().output;
  return packet_of(outputs_[output].heads[requesting_heads_.front()], output);
}

const std::vector<Crossbar::Transfer>& Crossbar::grant(const std::vector<int>& granted, Time now) {
  if (granted.empty() && !requests_.empty()) refuse_allocator("none of its requests");
  cycle_end_ = std::max(cycle_end_, now + config_.clock.period());
  transfers_.clear();
  if (asks_for_arrivals_) {
    for (const int request : granted) {
      Transfer& arrival = arrived_.at(request);
      if (arrival.packet == nullptr) refuse_allocator("a port twice in one cycle");
      start_transfer(*std::exchange(arrival.packet, nullptr), arrival.input, now);
    }
    for (const Transfer& arrival : arrived_) {
      if (arrival.packet != nullptr) add_to_queue(*arrival.packet, arrival.input);
    }
    arrived_.clear();
    return transfers_;
  }

  for (const int request : granted) {
    const auto [input, output, since, lane] = requests_.at(request);
    if (std::max(inputs_[input].free_for_cell, outputs_[output].free_for_cell) >= cycle_end_)
      refuse_allocator("a port twice in one cycle");
    const bool is_overdue = outputs_[output].heads[requesting_heads_[request]].is_overdue;
    Packet& packet = take_head(output, requesting_heads_[request]);
    waits_[input].resize(config_.ports);
    waits_[input][output] += static_cast<double>(now - since);
    if (outputs_[output].is_contested) arbiters_[output].charge(packet.wire_bytes);
    start_transfer(packet, input, now, is_overdue ? Read::BetweenCells : Read::InTurn);
    if (rarely(chooser_ != nullptr))
      chooser_->on_grant(output, lane, outputs_[output].is_contested);
    if (config_.cell > 0 && !is_cell(packet)) pass_over_busy_inputs(output, input);
  }
  for (std::size_t transfer = 0; transfer < granted.size(); ++transfer) {
    if (transfers_[transfer].packet->destination >= kFirstMulticastLid) fan_out(transfer, now);
  }
  return transfers_;
}

/// In an uncongested switch each arrival can ask at once, and need never be queued.
bool Crossbar::ask_for_arrivals(Time cycle_end) {
  requests_.clear();
  std::bitset<256> seen;
  std::bitset<256> wanted;
  unsigned lanes = 0;
  bool collide = false;
  for (const Transfer& arrival : arrived_) {
    const Packet& packet = *arrival.packet;
    if (seen[arrival.input] || !has_room(packet.output_port, packet.output_lane) ||
        both_free(arrival.input, packet.output_port, is_cell(packet)) >= cycle_end) {
      return false;
    }
    seen[arrival.input] = true;
    collide = collide || wanted[packet.output_port];
    wanted[packet.output_port] = true;
    lanes |= 1U << packet.output_lane;
    requests_.push_back({arrival.input, packet.output_port, packet.ready, packet.output_lane});
  }
  return !collide || !has_several(lanes);
}

void Crossbar::ask_for_queues(Time cycle_end) {
  requests_.clear();
  requesting_heads_.clear();
  for (const int output : waiting_) {
    Output& port = outputs_[output];
    if (port.open_from() >= cycle_end) continue;
    const std::size_t first_request = requests_.size();
    unsigned lanes = 0;
    for (std::size_t index = 0; index < port.heads.size(); ++index) {
      const Head& head = port.heads[index];
      if (both_free(head, output) >= cycle_end || !has_room(output, head.output_lane)) continue;
      requests_.push_back({head.input, output, head.since, head.output_lane});
      requesting_heads_.push_back(index);
      lanes |= 1U << head.output_lane;
    }
    port.is_contested = has_several(lanes);
    if (port.is_contested) keep_one_lane(output, first_request, lanes);
  }
}

[[gnu::noinline]] void Crossbar::keep_one_lane(int output, std::size_t first_request,
                                               unsigned lanes) {
  // A lane without weight may cross too, so that the port can report it as stuck.
  const unsigned served = config_.tables->finalists(lanes & config_.tables->served);
  outputs_[output].is_contested = has_several(served);
  const VirtualLane chosen =
      has_several(served) ? arbiters_[output].choose(served)
                          : static_cast<VirtualLane>(__builtin_ctz(served != 0 ? served : lanes));
  unsigned allowed = 1U << chosen;
  if (chooser_ != nullptr && has_several(served)) {
    const unsigned theirs = chooser_->choose(output, served, cycle_end_);
    if (chooser_->drives(output)) allowed = theirs;
  }
  std::size_t kept = first_request;
  for (std::size_t index = first_request; index < requests_.size(); ++index) {
    if ((allowed >> requests_[index].lane & 1) == 0) continue;
    requests_[kept] = requests_[index];
    requesting_heads_[kept++] = requesting_heads_[index];
  }
  requests_.resize(kept);
  requesting_heads_.resize(kept);
}

std::array<const Packet*, kMaxLanes> Crossbar::contenders(int output, Time cycle_end) const {
  std::array<const Packet*, kMaxLanes> packets{};
  for (const Head& head : outputs_[output].heads) {
    if (packets[head.output_lane] == nullptr && both_free(head, output) < cycle_end &&
        has_room(output, head.output_lane)) {
      packets[head.output_lane] = &packet_of(head, output);
    }
  }
  return packets;
}

void Crossbar::add_to_queue(Packet& packet, int input) {
  InputQueues& queues = inputs_[input].queues;
  const int queue = queue_number(packet.lane, packet.output_port);
  if (queues.first(queue) == nullptr) add_head(packet, input);
  queues.push(queue, packet);
}

void Crossbar::add_head(const Packet& packet, int input) {
  Output& port = outputs_[packet.output_port];
  if (port.heads.empty()) waiting_.push_back(packet.output_port);
  port.heads.push_back({packet.ready, static_cast<std::uint8_t>(input), packet.lane,
                        packet.output_lane, is_cell(packet)});
  port.wanted_lanes |= 1U << packet.output_lane;
  port.cells += is_cell(packet) ? 1 : 0;
}

Packet& Crossbar::take_head(int output, std::size_t head) {
  Output& port = outputs_[output];
  const Head taken = port.heads[head];
  port.heads.erase(port.heads.begin() + static_cast<std::ptrdiff_t>(head));
  port.cells -= taken.is_cell ? 1 : 0;
  if (port.heads.empty()) {
    port.wanted_lanes = 0;
    waiting_.erase(std::find(waiting_.begin(), waiting_.end(), output));
  } else if (has_several(port.wanted_lanes)) {
    port.wanted_lanes = 0;
    for (const Head& each : port.heads) port.wanted_lanes |= 1U << each.output_lane;
  }
  InputQueues& queues = inputs_[taken.input].queues;
  const int queue = queue_number(taken.lane, output);
  Packet& packet = queues.pop(queue);
  if (const Packet* const next = queues.first(queue)) add_head(*next, taken.input);
  return packet;
}

[[gnu::noinline]] void Crossbar::fan_out(std::size_t transfer, Time now) {
  const Transfer granted = transfers_[transfer];
  const VirtualLane lane = granted.packet->lane;
  // The copies were queued in the order of their ports, so a FIFO yields them in that order.
  for (int output = 0; output < config_.ports; ++output) {
    const std::vector<Head>& heads = outputs_[output].heads;
    const auto head = find_if(
        heads, [&](const Head& each) { return each.input == granted.input && each.lane == lane; });
    if (head == heads.end()) continue;
    const Packet& first = packet_of(*head, output);
    if (first.destination == granted.packet->destination &&
        first.body->copies == granted.packet->body->copies &&
        outputs_[output].free_for(head->is_cell) < cycle_end_ &&
        has_room(output, head->output_lane)) {
      start_transfer(take_head(output, head - heads.begin()), granted.input, now, Read::Shared);
    }
  }
}

void Crossbar::pass_over_busy_inputs(int output, int served_input) {
  std::vector<Head>& heads = outputs_[output].heads;
  for (Head& head : heads) {
    if (head.is_cell || head.is_overdue || head.input == served_input) continue;
    if (inputs_[head.input].free >= cycle_end_) head.is_overdue = ++head.passed >= heads.size();
  }
}

void Crossbar::start_transfer(Packet& packet, int input, Time now, Read read) {
  const Time start =
      std::max({now, outputs_[packet.output_port].free_for(is_cell(packet)),
                read == Read::Shared
                    ? now
                    : inputs_[input].free_for(is_cell(packet) || read == Read::BetweenCells)});
  if (start >= cycle_end_) refuse_allocator("a port twice in one cycle");
  const Time length = std::max(serializer_.time_for(packet.wire_bytes), config_.clock.period());
  const auto occupy = [&](Port& port) {
    // A cell that cuts in delays the transfer around it, and leaves that transfer the next slot.
    const bool cuts_in = port.free > start;
    port.free = std::max(port.free, start) + length;
    if (is_cell(packet)) {
      port.free_for_cell = cuts_in ? std::min(start + 2 * length, port.free) : port.free;
    } else {
      port.free_for_cell = cycle_end_;
    }
  };
  const bool interleaves = read == Read::BetweenCells && inputs_[input].free > start;
  if (read != Read::Shared) occupy(inputs_[input]);
  // An input reads two packets at a time at most.
  if (interleaves) inputs_[input].free_for_overdue = inputs_[input].free;
  occupy(outputs_[packet.output_port]);
  hold(packet.output_port, packet.output_lane, packet.wire_bytes);
  transfers_.push_back({&packet, input, start + length});
}

Time Crossbar::find_next_chance(Time now) const {
  const Time soonest = now + config_.clock.period();
  Time earliest = kNever;
  for (const int output : waiting_) {
    const Time open = outputs_[output].open_from();
    for (const Head& head : outputs_[output].heads) {
      if (earliest <= open) break;
      if (has_room(output, head.output_lane))
        earliest = std::min(earliest, both_free(head, output));
    }
    if (earliest <= soonest) return soonest;
  }
  if (earliest == kNever) return kNever;
  return config_.clock.edge_from(earliest - config_.clock.period() + 1);
}

void Crossbar::list_waiting(std::vector<WaitingLanes>& inputs) const {
  inputs.assign(config_.ports, {});
  for (const int output : waiting_) {
    for (const Head& head : outputs_[output].heads) {
      inputs[head.input].all |= 1U << head.lane;
      if (has_room(output, head.output_lane)) inputs[head.input].with_room |= 1U << head.lane;
    }
  }
}

void Crossbar::report_waits(int input, Statistics& port) const {
  port.add_array(metric::kWaitBehindOutput, waits_[input]);
}

}  // namespace inflight
