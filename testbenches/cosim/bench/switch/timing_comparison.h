#pragma once

#include "testbenches/cosim/bench/switch/peer.h"

namespace inflight::switch_bench {

/// How far the RTL's cycles are from the model's, once both have delivered every packet.
class TimingComparison {
 public:
  TimingComparison(const Traffic& traffic, const std::vector<Peer>& peers);

  std::int64_t packets() const { return static_cast<std::int64_t>(head_errors_.size()); }
  /// The first difference in any frame on any wire, flow control included.
  const std::optional<std::string>& first_difference() const { return first_difference_; }
  std::string summary() const;

 private:
  void compare_wire(int port, const Peer& peer);

  std::vector<Cycle> head_errors_;  ///< Sorted.
  std::vector<Cycle> tail_errors_;  ///< Sorted.
  std::optional<std::string> first_difference_;
  Cycle first_differs_at_ = 0;
};

}  // namespace inflight::switch_bench
