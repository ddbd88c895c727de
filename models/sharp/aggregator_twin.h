#pragma once

#include <deque>
#include <optional>

#include "models/base/twin_client.h"
#include "models/kernel/scheduler.h"
#include "models/sharp/aggregator_block.h"

namespace inflight {

/// Gives the twin of a tree's SlotTable what the TreeNode gives the table, in the same order. What
/// falls in one cycle becomes one request, but a child hands over only one contribution a cycle.
class AggregatorTwin {
 public:
  static constexpr std::uint32_t kSequenceMask = (1U << 24) - 1;

  /// The twin has completed that slot. Only called if it drives.
  using OnComplete = std::function<void(std::int64_t slot, Time late)>;

  AggregatorTwin(std::unique_ptr<TwinClient<AggregatorBlock>> client, std::size_t children,
                 Scheduler& scheduler, OnComplete on_complete)
      : scheduler_(scheduler),
        on_complete_(std::move(on_complete)),
        client_(std::move(client)),
        children_(children) {}

  bool drives() const { return client_->drives(); }

  /// The tree has taken one of the child's packets. Its label goes with the child's next offer.
  void note_packet(std::size_t child, const PacketLabel& label) {
    children_[child].last_packet = label;
    ++children_[child].packets_taken;
  }
  std::int64_t packets_taken(std::size_t child) const { return children_[child].packets_taken; }

  void offer(std::size_t child, std::int64_t slot, std::optional<PacketLabel> about = {});
  /// The tree tries a held contribution again and again, but the twin sees only the first try.
  void offer_held(std::size_t child, std::int64_t slot, std::optional<PacketLabel> about) {
    if (std::exchange(children_[child].held_for, slot) != slot) offer(child, slot, about);
  }
  void free(std::int64_t slots);

 private:
  struct Cycle {
    Time at;
    AggregatorBlock::Request request;
    PacketLabel about;
  };

  struct Child {
    Time next_cycle = 0;  ///< The first in which it can make another offer.
    std::int64_t held_for = -1;
    std::int64_t packets_taken = 0;
    PacketLabel last_packet;
  };

  Cycle& cycle_from(Time earliest);
  void send();

  Scheduler& scheduler_;
  OnComplete on_complete_;
  std::unique_ptr<TwinClient<AggregatorBlock>> client_;
  std::deque<Cycle> cycles_;  ///< Consecutive, and not yet sent.
  Time first_open_ = 0;       ///< Offers go no earlier, so that they follow the last free().
  Time unsent_ = 0;           ///< The cycle after the last one that was sent.
  std::vector<Child> children_;
  std::int64_t completed_ = 0;
  MemberEvent<AggregatorTwin, &AggregatorTwin::send> send_{*this, Event::Kind::Arbitration};
};

}  // namespace inflight
