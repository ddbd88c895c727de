#pragma once

#include "models/kernel/timed_queue.h"
#include "models/switch/output_loads.h"

namespace inflight {

/// A switch's ingress stages. A packet waits out their latency and its turn for a lookup, and is
/// then routed: to the datapath, once for each output, or to the switch's own agent.
class Pipeline final : public LinkPort::Receiver, public LocalAgent::Ports {
 public:
  /// A routing policy takes its seed from `random`.
  Pipeline(const SwitchParts& parts, RandomStream& random);

  /// Call it before any packet comes.
  void feed(Datapath& datapath);
  void attach(Lid lid, LocalAgent& agent) override;
  ForwardingTable& table() { return table_; }
  /// Runs a cycle at the clock edge `at`, for the datapath's sake.
  void wake_at(Time at) { scheduler_.schedule(cycle_, at); }
  std::int64_t multicast_copies() const { return replicated_; }

  // What on_packet() and a cycle do, for a caller that keeps the time itself.

  /// Returns whether the packet falls due before all others.
  bool accept(Packet& packet, int input) {
    packet.ready = packet.destination == agent_lid_
                       ? packet.tail + to_agent_
                       : (stores_ ? packet.tail : packet.head) + ports_[input].latency;
    const bool is_first = packet.ready < arrivals_.next_time();
    arrivals_.push(packet.ready, {&packet, input, 0});
    return is_first;
  }
  /// When the first packet falls due, or kNever.
  Time next_due() const { return arrivals_.next_time(); }
  /// Routes the packets of the cycle at `now`. Returns the next cycle that has any.
  Time route_due(Time now);
  /// Fetches what the packets that fall due by `end` will touch: see Event::prefetch.
  void prefetch_until(Time end, int depth) const;

 private:
  struct Port {
    LinkPort* link;
    FlowControl* flow_control;  ///< That of `link`.
    Time latency;               ///< See Datapath::input_latency.
    bool faces_hca;
    bool lifts;  ///< See SwitchPortPlan.
    bool lifted;
    std::uint8_t last_output = 0;  ///< Of its packets: a guess at the next, for prefetching.
  };

  struct Arrival {
    Packet* packet;
    std::int32_t input;
    std::int32_t is_routed;  ///< And held back since, until its tail can follow.
  };

  void on_packet(int port, Packet& packet) override;
  void on_load_report(int port, const Packet& report) override { loads_.hear(port, report); }
  void on_link_change() override { loads_.note_change(); }

  void send(int port, Packet& packet, Source source) override;
  void release(int port, const Packet& packet, Time at) override;
  void note_wait(int port, VirtualLane lane, Time at, int step) override;
  bool is_backed_up(int port, VirtualLane lane) const override;
  void prefetch_send(int port, VirtualLane lane) const override {
    ports_[port].link->egress().prefetch_enqueue(lane);
  }

  void run_cycle();
  void prefetch(int depth) const { prefetch_until(clock_.edge_from(next_due()), depth); }
  void route(Packet& packet, int input, Time now);
  void replicate(Packet& packet, int input, Time now);
  void send_toward(Packet& packet, int input, int output, Time now);
  void drop(Packet& packet, int input, DropReason reason);

  // What every packet touches comes first.
  alignas(64) MemberEvent<Pipeline, &Pipeline::run_cycle, &Pipeline::prefetch> cycle_{*this};
  Scheduler& scheduler_;
  std::vector<Port> ports_;
  bool stores_;
  bool keeps_port_order_ = false;
  Lid agent_lid_ = 0;
  TimedQueue<Arrival> arrivals_;
  Clock clock_;
  Datapath* datapath_ = nullptr;
  std::int64_t lookup_time_;      ///< In 1/1024 ps.
  std::int64_t lookup_debt_ = 0;  ///< How far the lookups reach past the start of the last cycle.
  Time last_cycle_ = 0;
  LaneMap lane_of_;
  std::unique_ptr<PortSelector> selector_;
  Time to_agent_;  ///< The stages up to and including the route.
  LocalAgent* agent_ = nullptr;
  ForwardingTable table_;
  OutputLoads loads_;
  Runtime& runtime_;
  std::int64_t replicated_ = 0;
};

}  // namespace inflight
