#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <vector>

#include "models/base/units.h"

namespace inflight {

/// One tree's slot table in one switch, as a block with an RTL twin (see Twin):
/// rtl/sharp/ifl_aggregator.sv. Slots are numbered from 0 in a sequence that wraps. They are
/// completed and freed in that order, but may be contributed to in any.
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

  explicit AggregatorBlock(const Config& config) : config_(config) {}

  Result step(const Request& request) {
    const std::uint32_t mask = config_.sequence_mask;
    const std::uint32_t kept = (oldest_ - freed_) & mask;
    Result result{};
    for (int child = 0; child < config_.children; ++child) {
      if (!request.offers[child]) continue;
      const std::uint32_t sequence = request.sequences[child] & mask;
      const std::uint32_t ahead = (sequence - oldest_) & mask;
      const bool is_behind = ahead > mask / 2;
      if (!is_behind && kept + ahead >= config_.slots) {
        result.held.set(child);
      } else if (is_behind || open_[sequence][child]) {
        result.duplicate.set(child);
      } else {
        open_[sequence].set(child);
        result.accepted.set(child);
      }
    }
    const auto first = open_.find(oldest_);
    result.completed =
        first != open_.end() && static_cast<int>(first->second.count()) == config_.children;
    if (result.completed) {
      open_.erase(first);
      oldest_ = (oldest_ + 1) & mask;
    }
    result.oldest = oldest_;
    result.free_refused = request.frees > ((oldest_ - freed_) & mask);
    if (!result.free_refused) freed_ = (freed_ + request.frees) & mask;
    return result;
  }

 private:
  Config config_;
  std::uint32_t oldest_ = 0;
  std::uint32_t freed_ = 0;
  std::map<std::uint32_t, Children> open_;
};

}  // namespace inflight
