#pragma once

#include <functional>
#include <memory>

#include "models/base/registry.h"
#include "models/transport/transport_config.h"

namespace inflight {

/// One queue pair's congestion control. It needs no timer, since every call gives it the time.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;

  /// The receiver has reported a marked packet.
  virtual void on_notification(Time now) = 0;
  /// A packet that takes `packet_time` on the link goes now. Returns how soon the next may.
  virtual Time spacing(Time now, Time packet_time) = 0;
  /// That time has passed. Returns how much longer to wait, for a rate that has changed meanwhile.
  virtual Time further_wait(Time /*now*/) { return 0; }

  /// How many request packets may be unacknowledged.
  virtual std::int64_t window() const { return kNever; }
  virtual bool times_round_trips() const { return false; }
  /// Only if it times round trips. The acknowledgement covers `packets` more than the last one.
  virtual void on_round_trip(Time /*now*/, Time /*round_trip*/, std::int64_t /*packets*/) {}
  /// After a NAK or a timeout.
  virtual void on_loss(Time /*now*/) {}
};

/// May return null, for none.
using CongestionControlMaker =
    std::function<std::unique_ptr<CongestionControl>(const TransportConfig&)>;

/// Ours: "none", "becn", "dcqcn" and "swift".
Registry<CongestionControlMaker> standard_congestion_controls();

}  // namespace inflight
