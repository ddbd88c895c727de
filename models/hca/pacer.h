#pragma once

#include "models/hca/hca_core.h"

namespace inflight {

/// Holds an HCA's queue pairs back, for congestion control and for each tenant's rate limit.
class Pacer {
 public:
  explicit Pacer(HcaCore& core);

  bool limits(std::uint8_t service_level) const { return tenants_[service_level].rate > 0; }

  /// The queue pair sends `packet` now. It is held until it may send the next one.
  void pace(QueuePair& queue_pair, Packet& packet, Time now);
  /// Its wait is over. Returns true, and starts the timer again, if its rate has fallen meanwhile.
  bool extend_wait(QueuePair& queue_pair);

  /// More has been acknowledged to a queue pair with congestion control.
  static void on_progress(QueuePair& queue_pair, Time now);
  /// Packets in flight are given up, so they are no longer timed and no longer fill the window.
  static void on_retransmission(QueuePair& queue_pair);

 private:
  struct Tenant {
    BitRate rate = 0;
    Time free = 0;
  };

  HcaCore& core_;
  std::vector<Tenant> tenants_;  ///< By service level.
};

}  // namespace inflight
