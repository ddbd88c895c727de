#pragma once

#include <algorithm>
#include <vector>

#include "models/base/units.h"
#include "models/nccl/group_layout.h"

namespace inflight {

/// Limits the harm of repeating calls whose samples scatter. Each such repeat has a doubt: how far
/// its time may be off. Doubts add up along every chain of calls, and over all calls, and each sum
/// is kept to a small share of the time that it could spoil. Calls that were simulated too late
/// have a sum of their own.
class ErrorBudget {
 public:
  /// All members of a call have come, and so each now depends on what the others did before.
  void join(const GroupLayout& group, Time now) {
    Chain joined{0, 0};
    for (int member = 0; member < group.size(); ++member) {
      const auto gpu = static_cast<std::size_t>(group.gpu_of(member));
      if (gpu >= chains_.size()) chains_.resize(gpu + 1);
      joined.doubt = std::max(joined.doubt, chains_[gpu].doubt);
      joined.since = std::max(joined.since, std::min(chains_[gpu].since, now));
    }
    for (int member = 0; member < group.size(); ++member) chains_[group.gpu_of(member)] = joined;
  }

  /// The doubt that a call may have, once its members have joined.
  Time allowance(const GroupLayout& group, Time now) const {
    const Chain& chain = chains_[group.gpu_of(0)];
    return std::min((now - chain.since) / kParts - chain.doubt, transfer_ / kParts - doubt_);
  }

  void spend(const GroupLayout& group, Time doubt) {
    doubt_ += doubt;
    for (int member = 0; member < group.size(); ++member)
      chains_[group.gpu_of(member)].doubt += doubt;
  }

  /// A call was simulated that much later than the rivals that it should have met.
  void owe(Time lateness) { lateness_ += lateness; }
  /// Whether the lateness is too much for the transfer time that the whole run will have. No call
  /// should then be held, since only held calls become late.
  bool is_overdrawn(double share_done) const {
    return static_cast<double>(lateness_) * share_done * kParts > static_cast<double>(transfer_);
  }

  /// A call has taken that long.
  void earn(Time transfer) { transfer_ = std::min(transfer_ + transfer, kNever / 2); }

 private:
  static constexpr Time kParts = 300;

  struct Chain {
    Time doubt = 0;
    Time since = kNever;  ///< Its first call.
  };

  std::vector<Chain> chains_;  ///< By GPU.
  Time transfer_ = 0;
  Time doubt_ = 0;
  Time lateness_ = 0;
};

}  // namespace inflight
