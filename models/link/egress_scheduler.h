#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "models/base/twin_client.h"
#include "models/kernel/watchdog.h"
#include "models/link/drop_log.h"
#include "models/link/egress_queues.h"
#include "models/link/flow_control.h"
#include "models/link/port_config.h"
#include "models/link/port_meters.h"
#include "models/link/vl_arbiter_block.h"
#include "models/link/wire.h"

namespace inflight {

/// Queues a port's packets by lane, and chooses the next whenever the wire is free.
///
/// Flow control's own packets go first, but never cut into another. Of the lanes that flow control
/// allows, the arbitration tables pick one. It has no events when idle.
class EgressScheduler {
 public:
  /// Whoever fills the queues. Each call is made for a packet that is discarded too.
  class Client {
   public:
    /// A Transit packet leaves the queues now, and its tail will have gone at `end`.
    virtual void on_depart(int /*port*/, const Packet& /*packet*/, Time /*end*/) {}
    /// It has left, so another may take its place.
    virtual void on_room(int /*port*/, VirtualLane /*lane*/, Bytes /*wire_bytes*/) {}
    /// A packet marked kNotify leaves the queues now.
    virtual void on_leave(Packet& /*packet*/) {}

   protected:
    ~Client() = default;
  };

  /// `index` comes back in the client's calls. `meters` may be null. `path` must outlive it.
  EgressScheduler(const std::string& path, int index, const PortConfig& config, Wire& wire,
                  PortMeters* meters, Runtime& runtime);

  /// Call it before anything else.
  void attach(FlowControl& flow_control, Client& client) {
    flow_control_ = &flow_control;
    client_ = &client;
  }

  /// Sends `packet` once it is ready, has its turn, and flow control allows it.
  void enqueue(Packet& packet, Source source) {
    // A packet cannot pass the one before it, for which a wake-up is planned.
    if (!lanes_[packet.lane].push(packet, source)) return;
    filled_lanes_ |= bit_of(packet.lane);
    wake_at(std::max(packet.ready, scheduler_.now()));
  }

  /// The same for a Transit packet that is ready now, from a client that will bring no other before
  /// `cycle_end`. If nothing else wants the wire by then, it needs no queue and no event. Returns
  /// whether it has gone already, in which case the client is not called.
  bool forward(Packet& packet, Time cycle_end);

  /// Makes it look at its queues and its flow control at `at`, or once the wire is free.
  void wake_at(Time at) { scheduler_.schedule(wake_, std::max(at, wire_.free())); }
  /// The same, if the wire is idle because flow control blocks it.
  void wake_if_stalled(Time at) {
    if (stalled_since_ != kNever) wake_at(at);
  }
  /// Flow control can promise that it restricts no lane, has nothing to send and counts no packet.
  /// Until it takes that back, a lane that is alone sends without asking it.
  void set_unrestricted(bool promised) {
    open_lanes_ = promised && !twin_ && meters_ == nullptr ? quick_lanes_ : 0;
  }
  /// The link has gone down or come up. While it is down, packets are discarded.
  void on_link_change();

  /// Whether flow control held the lane back when that was last tried.
  bool is_blocked(VirtualLane lane) const { return (blocked_lanes_ & bit_of(lane)) != 0; }
  bool is_empty() const { return filled_lanes_ == 0; }
  const EgressQueues& queues(VirtualLane lane) const { return lanes_[lane]; }
  const LaneTables& tables() const { return arbiter_.tables(); }
  /// See TwinClient::lag. It is taken off the transmit latency, as far as that goes.
  Time arbiter_lag() const { return twin_ ? twin_->lag() : 0; }
  /// How long flow control has kept the wire idle so far.
  Time stalled() const { return stalled_ + std::max<Time>(scheduler_.now() - stalled_since_, 0); }
  void report(Statistics& port) const;

  /// Fetches what enqueue() will touch: see Event::prefetch.
  void prefetch_enqueue(VirtualLane lane) const {
    prefetch_lines(&wake_, 4 * kCacheLine);
    prefetch_lines(&lanes_[lane]);
  }

 private:
  static std::uint16_t bit_of(VirtualLane lane) { return static_cast<std::uint16_t>(1U << lane); }

  void serve();
  void serve_any(Time now);
  bool send_without_arbiter(Time now);
  bool arbitrate(Time now);
  void send_from(VirtualLane lane, Source source, Time now);
  void send(Packet& packet, Time now);
  void send_updates(Time due, Time now) {
    if (flow_control_->next_update() <= due) flow_control_->send_updates(due, now);
  }
  void stall(Time now);
  void end_stall(Time now);
  void update_quick_lanes();
  void prefetch(int depth) const;

  void discard(VirtualLane lane, Source source, DropReason reason);
  void discard_ready(VirtualLane lane, Time until, DropReason reason);
  void note_blocked(unsigned lanes, Time now);
  void watch_heads();
  void expire_heads();

  bool is_driven() const { return twin_ && twin_->drives(); }
  Time earliest_question() const;
  void ask_twin(unsigned contenders, const LaneArbiter::Sizes& sizes, const Packet& about);
  void show_twin(const Packet& packet);
  void take_grant(VirtualLane lane, unsigned contenders);
  void arbitrate_ahead();

  const std::string& path_;
  Runtime& runtime_;
  VirtualLane lane_count_;
  LaneArbiter arbiter_;
  Time cycle_;
  bool has_asked_twin_ = false;  ///< About the next packet to go.
  MemberEvent<EgressScheduler, &EgressScheduler::arbitrate_ahead> ahead_{*this,
                                                                         Event::Kind::Arbitration};
  Time head_lifetime_;
  std::optional<Time> watchdog_restore_;
  std::vector<Time> blocked_since_;
  std::vector<Time> discards_until_;  ///< By lane. It is empty until the PFC watchdog has fired.
  Watchdog<EgressScheduler, &EgressScheduler::expire_heads> head_timer_;
  Time stalled_ = 0;
  std::array<Time, kMaxLanes> stalled_by_lane_{};
  std::int64_t discards_ = 0;
  std::int64_t storms_ = 0;
  std::array<EgressQueues, kMaxLanes> lanes_;

  // What every packet touches lies together, and next to the port's wire.
  alignas(64)
      MemberEvent<EgressScheduler, &EgressScheduler::serve, &EgressScheduler::prefetch> wake_{
          *this, Event::Kind::Arbitration};
  Scheduler& scheduler_;
  Wire& wire_;
  Client* client_ = nullptr;
  std::uint16_t filled_lanes_ = 0;
  std::uint16_t open_lanes_ = 0;  ///< See set_unrestricted.
  std::uint16_t blocked_lanes_ = 0;
  std::uint16_t index_;
  std::uint16_t quick_lanes_ = 0;  ///< Those that need no arbiter when they are alone.
  FlowControl* flow_control_ = nullptr;
  Time stalled_since_ = kNever;  ///< Since when flow control has kept the wire idle.
  PortMeters* meters_;
  std::unique_ptr<TwinClient<VlArbiterBlock>> twin_;  ///< Null where the model arbitrates alone.
};

}  // namespace inflight
