#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "models/base/twin_client.h"
#include "models/kernel/calendar.h"
#include "models/kernel/watchdog.h"
#include "models/link/bit_errors.h"
#include "models/link/credit/credit_ledger.h"
#include "models/link/credit/credit_return.h"
#include "models/link/drop_log.h"
#include "models/link/egress_queues.h"
#include "models/link/link_config.h"
#include "models/link/pfc/pause_state.h"
#include "models/link/port_meters.h"
#include "models/link/protocol.h"
#include "models/link/vl_arbiter_block.h"
#include "models/link/wire_observer.h"
#include "models/stats/metrics.h"

namespace inflight {

struct Runtime;

struct PortConfig {
  LinkConfig link;
  std::shared_ptr<const LaneTables> tables;  ///< Read from `link`. A device's ports share them.
  int number = 1;
  Bytes lane_buffer = 0;    ///< Input buffer that each lane has to itself.
  Bytes shared_buffer = 0;  ///< And that all lanes borrow from; see SharedBuffer.
  double shared_alpha = 1;
  Time transmit_latency = 0;  ///< From winning the wire to the first byte leaving.
  Time head_lifetime = 0;     ///< How long a Transit packet may wait for credit; 0 is for ever.
  /// On Ethernet that is the PFC watchdog, which then discards the whole lane, and for this long.
  Time watchdog_restore = 0;
  bool tells_departures = false;  ///< Whether the owner gets on_depart in the place of on_room.
};

/// One port, of a switch or an HCA: its wire, its lanes, and their credits or on Ethernet their
/// pauses. A lane that is paused is said to wait for credit too.
///
/// Timed: serialization, lane arbitration, credit waits, flow-control packets (which go first, but
/// never cut into a packet), FEC and cable. Left out: link training and the management lane.
/// No events when idle.
class LinkPort final : public LinkEnd,
                       private CreditLedger::Listener,
                       private CreditReturn::Listener {
 public:
  /// The switch or HCA around the port.
  class Owner {
   public:
    /// The packet is on its way, and is the owner's from now: see its head and tail times.
    virtual void on_packet(int port, Packet& packet) = 0;
    /// A Transit packet has left the queues.
    virtual void on_room(int port, VirtualLane lane, Bytes wire_bytes) = 0;
    /// A Transit packet leaves the queues now, and its tail will have gone at `end`.
    virtual void on_depart(int /*port*/, const Packet& /*packet*/, Time /*end*/) {}
    /// Fetch what a departure or an arrival will touch: see Event::look_ahead.
    virtual void expect_departure(int /*port*/, VirtualLane /*lane*/, int /*depth*/) const {}
    virtual void expect_arrival() const {}
    /// A packet marked kNotify leaves the queues now.
    virtual void on_leave(Packet& /*packet*/) {}
    /// On Ethernet the owner keeps the buffer's accounts, so release() comes here.
    virtual void on_release(const Packet& /*packet*/, Time /*at*/) {}

   protected:
    ~Owner() = default;
  };

  /// `index` comes back in the owner's calls. The port is called DEVICE.portNUMBER.
  LinkPort(const std::string& device, int index, const PortConfig& config, Runtime& runtime,
           Owner& owner);

  /// Tells the peer of the empty buffers. The owner calls it from start_of_simulation.
  void initialise();

  /// Sends `packet` once it is ready, has its turn and has credit.
  void enqueue(Packet& packet, Source source) {
    // A packet cannot pass the one before it, for which a wake-up is planned.
    if (!lanes_[packet.lane].push(packet, source)) return;
    filled_lanes_ |= bit_of(packet.lane);
    likely_next_ = &packet;
    wake_at(std::max(packet.ready, calendar_.now()));
  }

  /// The same for a Transit packet that is ready now, from an owner that will bring no other
  /// before `cycle_end`. If nothing else wants the wire by then, it needs no queue and no event.
  /// Returns whether it has gone already; on_room is then not called for it.
  bool forward(Packet& packet, Time cycle_end);

  /// Gives back a received packet's buffer space. Its tail leaves at `at`, now or later.
  void release(const Packet& packet, Time at) {
    if (pausing_) return owner_.on_release(packet, at);
    const std::uint32_t count = blocks(packet);
    if (meters_) meter_occupancy(packet.lane, at, -Bytes{count});
    wake_at(return_.release(at, packet, count));
  }

  /// Fetch what enqueue() will touch: see Event::look_ahead.
  void expect_packet(VirtualLane lane) const {
    prefetch_lines(&wake_);
    prefetch_lines(&lanes_[lane]);
  }
  /// The same on InfiniBand, for release() and forward(): first the port's own lines.
  void expect_credits() const { prefetch_lines(&wake_, kCreditLines * kCacheLine); }
  void expect_release(VirtualLane lane) const;
  void expect_forward(VirtualLane lane) const;

  Time serialization(Bytes bytes) const { return serializer_.time_for(bytes); }

  /// See TwinClient::lag. The port takes it off its transmit_latency, as far as that goes.
  Time arbiter_lag() const { return twin_ ? twin_->client->lag() : 0; }

  /// What `lane` has sent and not yet got credit back for.
  Bytes unreturned(VirtualLane lane) {
    return (Bytes{peer_window_[lane]} - ledger_.available(calendar_.now(), lane)) *
           (1 << block_bits_);
  }
  bool waits_for_credit(VirtualLane lane) const { return (starved_lanes_ >> lane & 1) != 0; }
  /// Whether a packet from `source` is ready and waits, for the wire or for credit.
  bool is_backed_up(VirtualLane lane, Source source) const {
    return lanes_[lane].is_ready(source, calendar_.now());
  }

  const PacketQueue& transit_queue(VirtualLane lane) const {
    return lanes_[lane].queue(Source::Transit);
  }

  /// When the packets that have started will have left.
  Time wire_free() const { return wire_free_; }

  /// For Ethernet.
  void pause_peer(VirtualLane lane, bool pauses);
  bool is_pausing_peer(VirtualLane lane) const { return (pausing_->asked >> lane & 1) != 0; }
  /// Whether the lane has packets, and no end of its pause is on the way.
  bool is_held_by_pause(VirtualLane lane) {
    return lane < lane_count_ && !lanes_[lane].empty() &&
           pausing_->heard.is_paused(calendar_.now(), lane) &&
           pausing_->heard.next_resume(lane) == kNever;
  }
  void count_discard(VirtualLane lane) { ++pausing_->counts[lane].discards; }

  /// Faults. Each acts on this direction, so do the same to the peer. A port that is down
  /// discards what it should send; what is already on the wire arrives.
  void set_up(bool up);
  void set_rate(BitRate rate);
  void set_bit_error_rate(double rate);
  bool is_up() const { return up_; }
  BitRate rate() const { return rate_; }

  const std::string& path() const { return path_; }
  /// Null unless the run keeps statistics.
  PortMeters* meters() { return meters_.get(); }
  void count_relay_error() { ++relay_errors_; }
  /// Packets discarded for outliving the head lifetime.
  std::int64_t expired() const { return expired_; }
  void observe(WireObserver& observer);

  /// Its node in its device's statistics.
  Statistics& node_in(Statistics& device) const {
    return device.child(std::string_view(path_).substr(path_.rfind('.') + 1));
  }
  void report(Statistics& device) const;
  /// Sample::Levels or Sample::Peaks.
  void sample(Statistics& device, Sample part);

  /// Adds a line for each lane that holds packets, waits, or lacks credit that `peer` has free. At
  /// rest there is none.
  void describe_unfinished(const LinkPort& peer, std::vector<std::string>& lines) const;

 private:
  /// From wake_ to the end of what every packet touches in return_.
  static constexpr std::size_t kCreditLines = 6;

  void serve();
  void arbitrate_ahead();
  void renew_pauses();
  void check_expiries();

  struct Pausing {
    Pausing(LinkPort& port, const PortConfig& config);

    struct Counts {
      std::int64_t sent = 0;  ///< Pause frames, this and the next.
      std::int64_t heard = 0;
      /// This and the next: but for those since the port last changed its counted_lane_.
      std::int64_t frames = 0;
      Bytes bytes = 0;
      std::int64_t discards = 0;
    };

    std::uint32_t quanta;
    Time reaction;
    Time restore;
    PauseState heard;
    unsigned asked = 0;        ///< The lanes that the peer should hold back.
    unsigned must_expire = 0;  ///< Those whose resuming frame was lost.
    std::array<Time, kPriorities> discards_until{};
    std::int64_t storms = 0;
    std::array<Counts, kPriorities> counts;
    std::int64_t counted_frames = 0;  ///< This and the next: the port's totals at that change.
    Bytes counted_bytes = 0;
    MemberEvent<LinkPort, &LinkPort::renew_pauses> renewal;
    MemberEvent<LinkPort, &LinkPort::check_expiries> expiry;
  };

  struct ArbiterTwin {
    ArbiterTwin(std::unique_ptr<TwinClient<VlArbiterBlock>> its_client, LinkPort& port)
        : client(std::move(its_client)), ahead(port, Event::Kind::Arbitration) {}

    std::unique_ptr<TwinClient<VlArbiterBlock>> client;
    bool has_asked = false;  ///< About the next packet to go.
    MemberEvent<LinkPort, &LinkPort::arbitrate_ahead> ahead;
  };

  struct Refresh {
    Time at;
    VirtualLane lane;
  };

  tlm::tlm_sync_enum nb_transport_fw(Packet& packet, LinkPhase& phase,
                                     sc_core::sc_time& delay) override;
  void on_credit(Time at) override;
  void on_update(Time at) override { wake_at(at); }

  void wake_at(Time at) { calendar_.schedule(wake_, std::max(at, wire_free_)); }
  void serve_any(Time now);
  void send_frame(VirtualLane lane, Time now);
  void count_frames_on(VirtualLane lane);
  bool arbitrate(Time now);
  void send_from(VirtualLane lane, Source source, Time now);
  void plan_while_stalled(Time now);
  void end_stall(Time now);
  void send_flow_control(Time due, Time now);
  void transmit(Packet& packet, std::uint32_t credit, Time now);
  void put_on_wire(Packet& packet, LinkPhase phase, Time now);
  void call_socket(Packet& packet, LinkPhase phase);
  void receive(Packet& packet);

  bool may_send(const Packet& packet, Time now) {
    return pausing_ ? !pausing_->heard.is_paused(now, packet.lane)
                    : blocks(packet) <= ledger_.available(now, packet.lane);
  }
  void update_quick_lanes() {
    open_lanes_ = 0;
    quick_lanes_ =
        static_cast<std::uint16_t>(up_ && !is_driven() && !pausing_ ? arbiter_.tables().served : 0);
  }

  // In link_port_pause.cpp.
  Time pause_time(std::uint32_t quanta) const;
  void send_pause(VirtualLane lane);
  void hear_pause(const Packet& packet);
  /// Returns when the port must wake, if it knows.
  Time await_resume(VirtualLane lane);
  void restart_pauses();
  void reopen_lanes(Time now);
  void bark(VirtualLane lane);
  void discard_while_stormy(Time now);
  void report_pauses(Statistics& node) const;

  // In link_port_look_ahead.cpp.
  void look_ahead(int depth) const;
  void look_ahead_to_packet(VirtualLane lane, int depth) const;
  void look_ahead_to_rivals(int depth) const;
  void look_ahead_to_credits(VirtualLane lane, int depth) const;

  // In link_port_twin.cpp.
  void attach_arbiter_twin(const PortConfig& config);
  bool is_driven() const { return twin_ && twin_->client->drives(); }
  void ask_twin(unsigned contenders, const LaneArbiter::Sizes& sizes, const Packet& about);
  void show_twin(const Packet& packet);
  void take_grant(VirtualLane lane, unsigned contenders);
  Time earliest_question() const;

  // In link_port_faults.cpp.
  bool receive_damaged(Packet& packet, LinkPhase phase);
  void watch_wire(Packet& packet, LinkPhase phase, Time now);
  void add_errors(Packet& packet, LinkPhase phase, Time now);
  void refresh_credits();
  void discard(VirtualLane lane, Source source, DropReason reason);
  void discard_ready_packets(Time now);
  void note_starved(unsigned lanes, Time now);
  void expire_heads();
  void watch_heads();

  void report_load(Statistics& node) const;
  void meter_occupancy(VirtualLane lane, Time at, std::int64_t blocks_added);

  static std::uint16_t bit_of(VirtualLane lane) { return static_cast<std::uint16_t>(1U << lane); }

  std::uint32_t blocks(const Packet& packet) const {
    return (packet.wire_bytes + (1U << block_bits_) - 1) >> block_bits_;
  }

  std::string path_;
  Runtime& runtime_;
  VirtualLane lane_count_;
  BitRate rate_;
  Time tick_;  ///< PortXmitWait's unit.
  Time head_lifetime_;
  LaneArbiter arbiter_;
  std::unique_ptr<ArbiterTwin> twin_;  ///< Null where the model arbitrates alone.
  std::array<std::uint32_t, kMaxLanes> peer_window_{};
  std::vector<Time> starved_since_;  ///< For each lane whose first packet waits for credit.
  Watchdog<LinkPort, &LinkPort::expire_heads> head_timer_;
  std::optional<BitErrors> errors_;
  std::vector<WireObserver*> observers_;
  RingQueue<Refresh> refreshes_;
  MemberEvent<LinkPort, &LinkPort::refresh_credits> refresh_{*this};
  Time waited_ = 0;
  std::array<Time, kMaxLanes> waited_by_lane_{};
  std::int64_t discards_ = 0;
  std::int64_t expired_ = 0;
  std::int64_t receive_errors_ = 0;
  std::int64_t remote_errors_ = 0;
  std::int64_t relay_errors_ = 0;
  std::int64_t times_down_ = 0;

  tlm::tlm_fw_transport_if<LinkProtocol>* peer_ = nullptr;

  // What every packet touches, a cache line at a time. First, to queue it:
  alignas(64) MemberEvent<LinkPort, &LinkPort::serve, &LinkPort::look_ahead> wake_{
      *this, Event::Kind::Arbitration};
  Time wire_free_ = 0;
  Calendar& calendar_;
  Serializer serializer_;
  std::uint16_t filled_lanes_ = 0;
  /// The lanes that may skip the arbiter when alone: those with weight, while the port is up
  /// and has credits, and no twin drives.
  std::uint16_t quick_lanes_ = 0;
  /// The same on Ethernet, while no pause is in force or on its way, and there is no twin.
  std::uint16_t open_lanes_ = 0;
  bool up_ = true;
  bool is_watched_ = false;  ///< By observers or a twin, or for bit errors.
  // To receive it:
  Owner& owner_;
  std::unique_ptr<Pausing> pausing_;  ///< Null on InfiniBand.
  std::unique_ptr<PortMeters> meters_;
  std::int64_t packets_received_ = 0;
  Bytes bytes_received_ = 0;
  Time stalled_since_ = kNever;  ///< Since when the wire has been idle for want of credit.
  /// What the socket is bound to, if that is a LinkPort, so that the call can be inlined.
  LinkPort* peer_port_ = nullptr;
  std::uint16_t index_;
  std::uint16_t starved_lanes_ = 0;
  std::uint8_t block_bits_;
  bool tells_departures_;
  VirtualLane counted_lane_ = 0;
  // To send it:
  alignas(64) Time latency_;
  Time busy_ = 0;
  std::int64_t packets_sent_ = 0;
  std::int64_t signals_sent_ = 0;
  Bytes bytes_sent_ = 0;
  std::int64_t flow_control_sent_ = 0;
  const Packet* likely_next_ = nullptr;  ///< To fetch it along with its queue, and not after.
  CreditLedger ledger_;
  CreditReturn return_;
  std::array<EgressQueues, kMaxLanes> lanes_;
};

}  // namespace inflight
