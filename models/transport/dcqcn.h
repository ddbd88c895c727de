#pragma once

#include "models/transport/congestion_control.h"

namespace inflight {

/// DCQCN's reaction point, with mlx5's parameters. It has no events: each call first applies the
/// timers that have expired since the last.
class Dcqcn final : public CongestionControl {
 public:
  Dcqcn(const DcqcnConfig& config, BitRate line_rate);

  void on_notification(Time now) override;
  Time spacing(Time now, Time packet_time) override;
  Time further_wait(Time now) override;

  double rate(Time now) {
    catch_up(now);
    return current_;
  }

 private:
  void catch_up(Time now);
  void update_alpha(Time now);
  void cut(Time at);
  void raise();

  DcqcnConfig config_;
  double line_rate_;
  double current_;
  double target_;
  double alpha_ = 0;  ///< Out of 1024.
  bool is_limiting_ = false;
  bool is_notified_ = false;         ///< A CNP has come since alpha's last update.
  bool has_risen_ = false;           ///< The rate has risen since the last cut.
  bool has_risen_by_timer_ = false;  ///< The timer has raised it since the last cut.
  std::int64_t stage_ = 0;
  double bytes_counted_ = 0;
  Time next_alpha_ = 0;
  Time next_raise_ = kNever;
  Time next_cut_ = kNever;  ///< A cut that waits for the end of the monitor period.
  Time earliest_cut_ = 0;
  Time last_sent_ = 0;
  Time last_packet_time_ = 0;
};

}  // namespace inflight
