#pragma once

#include "models/link/credit/credit_ledger.h"
#include "models/link/credit/credit_return.h"
#include "models/link/egress_scheduler.h"

namespace inflight {

/// InfiniBand repeats flow control at least every 65,536 symbol times, a byte on each of four
/// lanes.
constexpr Bytes kRefreshBytes = 4 * 65536;

/// InfiniBand's credits. A packet starts only with credit for all of it, and the credit comes back
/// in a flow-control packet once its tail has left the peer's input buffer.
class alignas(64) CreditFlowControl final : public FlowControl,
                                            private CreditLedger::Listener,
                                            private CreditReturn::Listener {
 public:
  /// `path` must outlive it. `meters` may be null.
  CreditFlowControl(const std::string& path, int index, const PortConfig& config, Wire& wire,
                    EgressScheduler& egress, PortMeters* meters, Runtime& runtime);

  void start() override;
  void on_link_change() override;
  void hear(const Packet& packet, LinkPhase phase) override;

  bool may_send(const Packet& packet, Time now) override {
    return blocks(packet) <= ledger_.available(now, packet.lane);
  }
  [[gnu::flatten]] void on_send(const Packet& packet, Time now) override {
    ledger_.spend(now, packet, blocks(packet));
  }
  Time next_chance(VirtualLane lane) override { return ledger_.next_credit(lane); }
  void send_updates(Time due, Time now) override;

  void on_arrival(const Packet& packet) override;
  bool counts_arrivals() const override { return true; }
  void on_release(const Packet& packet, Time at) override;

  Bytes held_by_peer(VirtualLane lane) override;
  std::uint32_t window(VirtualLane lane) const override { return return_.window(lane); }
  Bytes peer_window(VirtualLane lane) const override {
    return Bytes{peer_window_[lane]} << block_bits_;
  }
  std::string describe_wait(const Packet& packet, const std::string& peer) override;
  std::string describe_shortfall(VirtualLane lane, const FlowControl* peer) const override;
  std::string describe_holding(VirtualLane lane) const override;
  void prefetch(VirtualLane lane, int depth) const override {
    ledger_.prefetch(lane, depth);
    if (depth == 1) return_.prefetch(lane);
  }

 private:
  struct Refresh {
    Time at;
    VirtualLane lane;
  };

  void on_credit(Time at) override { egress_.wake_if_stalled(at); }
  /// A new FCCL can be sent from `at`, unless that is kNever.
  void on_update(Time at) override {
    if (at == kNever) return;
    next_update_ = return_.next_update();
    egress_.wake_at(at);
  }
  void on_loss(VirtualLane lane, Time start);
  void refresh();

  std::uint32_t blocks(const Packet& packet) const {
    return (packet.wire_bytes + (1U << block_bits_) - 1) >> block_bits_;
  }
  void meter_occupancy(const Packet& packet, Time at, int sign);

  int block_bits_;
  VirtualLane lanes_;
  EgressScheduler& egress_;
  Wire& wire_;
  PortMeters* meters_;
  CreditLedger ledger_;
  CreditReturn return_;
  const std::string& path_;
  Scheduler& scheduler_;
  std::array<std::uint32_t, kMaxLanes> peer_window_{};  ///< What the peer first advertised.
  RingQueue<Refresh> refreshes_;
  MemberEvent<CreditFlowControl, &CreditFlowControl::refresh> refresh_{*this};
};

}  // namespace inflight
