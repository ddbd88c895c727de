#pragma once

#include "models/transport/congestion_control.h"

namespace inflight {

/// Swift (Kumar et al., SIGCOMM 2020): a window that grows while round trips are under a target,
/// and shrinks with their excess. Below one packet it paces.
///
/// Unlike the paper, it counts its target from the shortest round trip seen instead of scaling it
/// by hops, and it has one window for the fabric and the far host together.
class Swift final : public CongestionControl {
 public:
  Swift(const SwiftConfig& config, Bytes mtu);

  void on_notification(Time) override {}
  bool times_round_trips() const override { return true; }
  void on_round_trip(Time now, Time round_trip, std::int64_t packets) override;
  void on_loss(Time now) override;
  std::int64_t window() const override;
  Time spacing(Time now, Time packet_time) override;

 private:
  Time target() const;
  void shrink(Time now, double factor);

  SwiftConfig config_;
  double initial_window_;  ///< Windows are in packets.
  double window_;
  Time packet_time_ = 0;  ///< The longest so far.
  Time min_round_trip_ = kNever;
  Time round_trip_ = 0;
  Time last_decrease_ = -kNever;
};

}  // namespace inflight
