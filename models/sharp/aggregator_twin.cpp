#include "models/sharp/aggregator_twin.h"

#include <algorithm>
#include <utility>

namespace inflight {

void AggregatorTwin::offer(std::size_t child, std::int64_t slot, std::optional<PacketLabel> about) {
  Child& own = children_[child];
  Cycle& cycle = cycle_from(std::max(first_open_, own.next_cycle));
  own.next_cycle = cycle.at + client_->clock().period();
  cycle.request.offers.set(child);
  cycle.request.sequences[child] = static_cast<std::uint32_t>(slot) & kSequenceMask;
  if (cycle.about.wire_bytes == 0) cycle.about = about.value_or(own.last_packet);
}

void AggregatorTwin::free(std::int64_t slots) {
  Cycle& cycle = cycle_from(cycles_.empty() ? unsent_ : cycles_.back().at);
  cycle.request.frees += static_cast<std::uint32_t>(slots);
  first_open_ = cycle.at + client_->clock().period();
}

AggregatorTwin::Cycle& AggregatorTwin::cycle_from(Time earliest) {
  const Time period = client_->clock().period();
  const Time at = std::max({earliest, unsent_, client_->clock().edge_from(scheduler_.now())});
  while (cycles_.empty() || cycles_.back().at < at) {
    const Time next = cycles_.empty() ? at : cycles_.back().at + period;
    cycles_.push_back({next, {{}, std::vector<std::uint32_t>(children_.size()), 0}, {}});
  }
  scheduler_.schedule(send_, cycles_.front().at);
  return cycles_[(at - cycles_.front().at) / period];
}

void AggregatorTwin::send() {
  const Cycle cycle = std::move(cycles_.front());
  cycles_.pop_front();
  unsent_ = cycle.at + client_->clock().period();
  if (!cycles_.empty()) scheduler_.schedule(send_, cycles_.front().at);
  client_->ask(cycle.at, cycle.request, cycle.about,
               [this](Time late, const AggregatorBlock::Result& result) {
                 if (result.completed && drives()) on_complete_(completed_++, late);
               });
}

}  // namespace inflight
