#include "models/switch/input_queued/switch_twins.h"

#include <utility>

namespace inflight {

std::unique_ptr<SwitchTwins> SwitchTwins::make(const TwinFactory& factory, const Config& config,
                                               Crossbar& crossbar, Scheduler& scheduler,
                                               Owner& owner) {
  auto twins = std::make_unique<SwitchTwins>(crossbar, scheduler, owner);
  twins->allocator_ = TwinClient<AllocatorBlock>::make(factory, config.name, config.allocator);
  if (twins->allocator_)
    twins->foresight_ = dynamic_cast<AllocatorBlock::Foresight*>(&twins->allocator_->twin());
  twins->packets_ = config.packets;
  bool has_any = twins->allocator_ != nullptr;
  twins->inputs_ = std::vector<Input>(config.inputs.size());
  for (std::size_t input = 0; input < config.inputs.size(); ++input) {
    twins->inputs_[input].voq = TwinClient<VoqBlock>::make(
        factory, config.inputs[input],
        {config.allocator.clock, config.queues, InputQueues::kUnlimited});
    has_any = has_any || twins->inputs_[input].voq;
  }
  return has_any ? std::move(twins) : nullptr;
}

void SwitchTwins::enqueue(Packet& packet, int input) {
  Input& own = inputs_[input];
  if (!own.voq) return;
  send_push(own);
  // The tags toggle all bits, so that a stuck bit in the RTL shows.
  const std::uint32_t tag = ++own.next_tag * 0x9e3779b1U;
  own.packets[tag] = &packet;
  // The copies of a multicast packet share its place in the buffer, but each has a cell.
  own.has_had_multicast = own.has_had_multicast || packet.destination >= kFirstMulticastLid;
  const auto copies = static_cast<std::int64_t>(own.has_had_multicast ? inputs_.size() : 1);
  const auto queue = crossbar_.queue_number(packet.lane, packet.output_port);
  own.push = {true, static_cast<std::uint32_t>(queue), tag, false, 0, packets_ * copies};
  own.pushed = label_of(packet);
}

void SwitchTwins::send_push(Input& input) {
  if (input.push)
    input.voq->ask(scheduler_.now(), *std::exchange(input.push, {}), input.pushed, {});
}

void SwitchTwins::allocate(Time now) {
  if (!allocator_ || !allocator_->drives()) {
    const std::vector<Crossbar::Transfer>& transfers = crossbar_.allocate(now);
    if (allocator_ && !transfers.empty())
      allocator_->ask(now, gather_requests(), label_of(*transfers.front().packet), {});
    for (const Crossbar::Transfer& transfer : transfers) dequeue(transfer, false);
  } else if (!is_matching_) {
    is_pushed_back_ = foresight_ != nullptr && foresight_->pushes_back();
    if (!is_pushed_back_ && crossbar_.ask(now + allocator_lag())) ask_allocator(now);
  }
  for (Input& input : inputs_) send_push(input);
}

void SwitchTwins::ask_allocator(Time now) {
  const AllocatorBlock::Request requests = gather_requests();
  const PacketLabel about = label_of(crossbar_.first_requester());
  const auto foretold = foresight_ != nullptr ? foresight_->foretell(requests) : std::nullopt;
  // What is no matching is left to the scoreboard, which can say so.
  const std::vector<int> granted = foretold ? granted_by(*foretold) : std::vector<int>();
  if (granted.empty()) {
    is_matching_ = true;
    allocator_->ask(now, requests, about, [this](Time, const AllocatorBlock::Result& matching) {
      take_matching(matching);
    });
    return;
  }
  allocator_->ask(now, requests, about,
                  [this, booked = crossbar_.grant(granted, now + allocator_lag())](
                      Time late, const AllocatorBlock::Result&) {
                    for (const Crossbar::Transfer& transfer : booked)
                      dequeue({transfer.packet, transfer.input, transfer.end + late}, true);
                  });
}

Time SwitchTwins::next_chance(Time now) const {
  if (is_pushed_back_) return now + allocator_->clock().period();
  const Time chance = is_matching_ ? kNever : crossbar_.next_chance(now + allocator_lag());
  return chance == kNever ? kNever : chance - allocator_lag();
}

AllocatorBlock::Request SwitchTwins::gather_requests() const {
  AllocatorBlock::Request gathered;
  gathered.wanted.resize(inputs_.size());
  gathered.lanes.resize(inputs_.size());
  for (const AllocationRequest& request : crossbar_.requests()) {
    gathered.wanted[request.input].set(request.output);
    gathered.lanes[request.output] = request.lane;
  }
  return gathered;
}

std::vector<int> SwitchTwins::granted_by(const AllocatorBlock::Result& matching) const {
  std::vector<int> outputs = matching.outputs;
  std::vector<int> granted;
  std::bitset<AllocatorBlock::kMaxPorts> taken;
  const std::vector<AllocationRequest>& requests = crossbar_.requests();
  for (int index = 0; index < static_cast<int>(requests.size()); ++index) {
    const AllocationRequest& request = requests[index];
    if (outputs[request.input] != request.output) continue;
    if (taken[request.output]) return {};
    taken[request.output] = true;
    outputs[request.input] = AllocatorBlock::kUnmatched;
    granted.push_back(index);
  }
  return granted;
}

void SwitchTwins::take_matching(const AllocatorBlock::Result& matching) {
  is_matching_ = false;
  for (const Crossbar::Transfer& transfer : crossbar_.grant(granted_by(matching), scheduler_.now()))
    dequeue(transfer, true);
  owner_.on_match();
}

void SwitchTwins::dequeue(const Crossbar::Transfer& transfer, bool is_later) {
  Input& own = inputs_[transfer.input];
  if (!own.voq) return owner_.on_transfer(transfer, is_later);
  VoqBlock::Request request = std::exchange(own.push, {}).value_or(VoqBlock::Request{});
  request.pop = true;
  request.pop_queue = crossbar_.queue_number(transfer.packet->lane, transfer.packet->output_port);
  own.voq->ask(
      scheduler_.now(), request, label_of(*transfer.packet),
      [this, &own, transfer, is_later](Time, const VoqBlock::Result& result) {
        Packet* const popped = own.packets.at(result.data);
        own.packets.erase(result.data);
        owner_.on_transfer({popped, transfer.input, transfer.end}, is_later || own.voq->drives());
      });
}

}  // namespace inflight
