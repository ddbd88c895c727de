#include "models/link/lane_arbiter.h"

#include <algorithm>

namespace inflight {
namespace {

constexpr Bytes kWeightUnit = 64;
constexpr Bytes kLimitUnit = 4096;
constexpr int kNoLimit = 255;

bool contends(unsigned contenders, VirtualLane lane) { return (contenders >> lane & 1) != 0; }

bool any_contends(const ArbitrationTable& table, unsigned contenders) {
  return std::any_of(table.begin(), table.end(), [&](const ArbitrationEntry& entry) {
    return contends(contenders, entry.lane);
  });
}

}  // namespace

VirtualLane LaneArbiter::choose(unsigned contenders) {
  low_waits_ = any_contends(tables_->low, contenders);
  const bool within_limit = tables_->high_limit == kNoLimit || high_sent_ == 0 ||
                            high_sent_ < tables_->high_limit * kLimitUnit;
  chose_high_ = !low_waits_ || (within_limit && any_contends(tables_->high, contenders));
  return chose_high_ ? choose_from(tables_->high, high_, contenders)
                     : choose_from(tables_->low, low_, contenders);
}

void LaneArbiter::charge(Bytes bytes) {
  Turn& turn = chose_high_ ? high_ : low_;
  turn.balance[turn.entry] -= divide_up(bytes, kWeightUnit) * kWeightUnit;
  if (low_waits_) high_sent_ = chose_high_ ? high_sent_ + bytes : 0;
}

VirtualLane LaneArbiter::choose_from(const ArbitrationTable& table, Turn& turn,
                                     unsigned contenders) const {
  turn.balance.resize(table.size());
  for (;; turn.started = false, turn.entry = (turn.entry + 1) % table.size()) {
    const ArbitrationEntry& entry = table[turn.entry];
    Bytes& balance = turn.balance[turn.entry];
    if (!turn.started) {
      // Weight that was not used is lost; a debt may be kept.
      balance =
          (tables_->carry_weight ? std::min<Bytes>(balance, 0) : 0) + entry.weight * kWeightUnit;
      turn.started = true;
    }
    if (balance > 0 && contends(contenders, entry.lane)) return entry.lane;
  }
}

}  // namespace inflight
