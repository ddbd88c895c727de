#pragma once

#include <bitset>

#include "models/base/units.h"
#include "models/sharp/slot_table.h"

namespace inflight {

/// A SlotTable as a block with an RTL twin (see Twin): rtl/sharp/ifl_aggregator.sv. At its ports,
/// slot numbers wrap.
class AggregatorBlock {
 public:
  using Children = std::bitset<256>;

  struct Config {
    Frequency clock;
    int children;
    std::uint32_t slots;          ///< At most half the range of the sequence.
    std::uint32_t sequence_mask;  ///< One less than a power of two.
  };

  /// All children can contribute at once. Then a slot may be completed, and then slots are freed.
  struct Request {
    Children offers;                       ///< Those past the tree's children are ignored.
    std::vector<std::uint32_t> sequences;  ///< For each child, the slot that it offers to.
    std::uint32_t frees;
  };

  /// Each offer is in one of the three masks.
  struct Result {
    Children accepted;
    Children duplicate;    ///< The slot has this child's part, or was completed.
    Children held;         ///< No slot is free for it yet, so it must be offered again.
    bool completed;        ///< The oldest open slot has all children. At most one for each request.
    std::uint32_t oldest;  ///< The first slot that is not completed, after the request.
    bool free_refused;     ///< More than had been completed, so none was freed.
  };

  static int latency(const Config&) { return 2; }

  explicit AggregatorBlock(const Config& config) : config_(config), table_(config.slots) {
    for (int child = 0; child < config.children; ++child) table_.add_child();
  }

  Result step(const Request& request) {
    const std::uint32_t mask = config_.sequence_mask;
    Result result{};
    for (int child = 0; child < config_.children; ++child) {
      if (!request.offers[child]) continue;
      // A number that is more than half the range ahead is really behind.
      const std::int64_t ahead = (request.sequences[child] - table_.completed()) & mask;
      const SlotTable::Verdict verdict =
          table_.offer(child, table_.completed() + (ahead > mask / 2 ? -1 : ahead));
      result.accepted[child] = verdict == SlotTable::Verdict::Accepted;
      result.duplicate[child] = verdict == SlotTable::Verdict::Duplicate;
      result.held[child] = verdict == SlotTable::Verdict::Held;
    }
    result.completed = table_.complete_oldest();
    result.oldest = static_cast<std::uint32_t>(table_.completed()) & mask;
    result.free_refused = !table_.free(request.frees);
    return result;
  }

 private:
  Config config_;
  SlotTable table_;
};

}  // namespace inflight
