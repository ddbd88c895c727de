#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/base/hints.h"
#include "models/kernel/timed_queue.h"
#include "models/link/link_port.h"
#include "models/switch/input_queued/crossbar.h"
#include "models/switch/input_queued/switch_twins.h"
#include "models/switch/local_agent.h"
#include "models/switch/port_selector.h"
#include "models/switch/shared_buffer/output_queues.h"
#include "models/switch/switch_config.h"

namespace inflight {

/// One cabled port of a switch.
struct SwitchPortPlan {
  LinkConfig link;
  int number = 1;
  std::int64_t share = 1;  ///< Of a split port, how many divide its input buffers.
  bool faces_hca = false;  ///< Its packets are marked even when it only passes congestion on.
  /// A packet from a port that `lifts` to one that is `lifted` moves to the next lane.
  bool lifts = false;
  bool lifted = false;
};

struct SwitchPlan {
  std::vector<SwitchPortPlan> ports;
  Bytes largest_packet = largest_wire_size(4096);
  AllocatorMaker make_allocator = standard_allocators().find("islip");
  RoutingPolicy routing;
  /// A promise that no route, and no port's state or rate, will change while packets flow. An
  /// Ethernet switch can then admit them in batches, which is quicker and changes no result.
  bool is_steady = false;
};

/// A switch that forwards by destination LID, with input queues and a crossbar, or on Ethernet with
/// OutputQueues. docs/switch.md has the diagram, and says what is timed and what is left out.
class Switch final : public sc_core::sc_module,
                     public LocalAgent::Ports,
                     private LinkPort::Owner,
                     private OutputView,
                     private SwitchTwins::Owner {
 public:
  /// Each port of `plan` must be connected.
  Switch(const sc_core::sc_module_name& name, const SwitchConfig& config, const SwitchPlan& plan,
         Runtime& runtime);

  LinkPort& port(int index) { return *ports_.at(index).link; }
  int port_count() const { return static_cast<int>(ports_.size()); }

  /// It may be changed at any time.
  ForwardingTable& table() { return table_; }
  /// Packets for `lid` go to `agent`, which must outlive the simulation.
  void attach(Lid lid, LocalAgent& agent);

  /// It hears from that switch how its queues stand, if switch.notification_interval says so.
  void meet(int port, Switch& neighbour) { neighbours_.at(port) = &neighbour; }
  /// Null on InfiniBand.
  const OutputQueues* output_queues() const { return output_queues_.get(); }
  OutputQueues* output_queues() { return output_queues_.get(); }

  void report(Statistics& node) const;
  /// Sample::Levels or Sample::Peaks. Buffers are measured only with Runtime::occupancies.
  void sample(Statistics& node, Sample part);

 private:
  struct Port {
    std::unique_ptr<LinkPort> link;
    bool faces_hca;
    bool lifts;
    bool lifted;
    std::uint8_t last_output = 0;  ///< Of its packets: a guess at the next, for prefetching.
  };

  /// The ports' loads at two times. The neighbours know the earlier.
  struct Notices {
    Time interval;
    Time taken = -kNever;
    std::vector<Time> told{};
    std::vector<Time> on_their_way{};
  };

  struct Arrival {
    Packet* packet;
    std::int32_t input;
    std::int32_t is_routed;  ///< And held back since, until its tail can follow.
  };

  void start_of_simulation() override;
  void on_packet(int port, Packet& packet) override;
  void on_room(int port, VirtualLane lane, Bytes wire_bytes) override;
  void on_depart(int port, const Packet& packet, Time end) override;
  void expect_departure(int port, VirtualLane lane, int depth) const override;
  void expect_arrival() const override;
  void send(int port, Packet& packet, Source source) override;
  void release(int port, const Packet& packet, Time at) override;
  void note_wait(int port, VirtualLane lane, Time at, int step) override;
  bool is_backed_up(int port, VirtualLane lane) const override {
    return ports_[port].link->is_backed_up(lane, Source::Aggregation);
  }
  void expect_send(int port, VirtualLane lane) const override {
    ports_[port].link->expect_packet(lane);
  }
  void on_leave(Packet& packet) override { agent_->on_leave(packet); }
  bool is_up(int port) const override { return ports_[port].link->is_up(); }
  bool leads_on(int port, const Packet& packet) override {
    return notices_.interval > 0 ? load(port, packet) < kNever : is_up(port);
  }
  Time load(int port, const Packet& packet) override;
  Time now() const override { return calendar_.now(); }
  Time own_load(int port, std::optional<VirtualLane> lane);
  Time told_load(Lid destination);

  void on_transfer(const Crossbar::Transfer& transfer, bool is_later) override;
  void on_match() override { calendar_.schedule(cycle_, calendar_.now()); }

  void attach_twins(const SwitchConfig& config, const SwitchPlan& plan);
  Time to_output(int input) const {
    return rarely(twins_ != nullptr) ? std::max<Time>(to_output_ - twins_->lag(input), 0)
                                     : to_output_;
  }
  void run_cycle();
  /// Returns the next cycle that has any to route.
  Time route_arrivals(Time now);
  /// These two on Ethernet.
  void run_cycles_until(Time end);
  void plan_batch();
  void look_ahead(int depth) const;
  void expect_routing(const Arrival& arrival, int depth) const;
  void run_crossbar(Time now, Time next_arrival);
  void meter_waiting(Time now);
  void route(Packet& packet, int input, Time now);
  void replicate(Packet& packet, int input, Time now);
  void send_toward(Packet& packet, int input, int output, Time now);
  void join_queue(Packet& packet, int input, Time now);
  /// The same, off the usual path.
  void join_late(Packet& packet, int input, Time now);
  void join_crossbar(Packet& packet, int input);

  void mark_if_congested(Packet& packet);
  /// Returns whether it has made room that another packet may wait for.
  bool cross(const Crossbar::Transfer& transfer, Time now);
  void drop(Packet& packet, int input, DropReason reason);

  // What every packet touches comes first.
  alignas(64) MemberEvent<Switch, &Switch::run_cycle, &Switch::look_ahead> cycle_{*this};
  Calendar& calendar_;
  Time to_agent_;   ///< The stages up to and including the route.
  Time to_output_;  ///< The stages before the output's arbiter, or on Ethernet before admission.
  std::unique_ptr<SwitchTwins> twins_;  ///< Null where the models work alone.
  bool stores_;
  bool keeps_statistics_;
  Lid agent_lid_ = 0;
  TimedQueue<Arrival> arrivals_;
  Clock clock_;
  std::unique_ptr<OutputQueues> output_queues_;
  /// In 1/1024 ps: one lookup, and how far those so far reach past the start of the last cycle.
  std::int64_t lookup_time_;
  std::int64_t lookup_debt_ = 0;
  Time last_cycle_ = 0;
  Time next_cycle_ = kNever;  ///< On Ethernet, where it may be in the past.
  Time punctual_until_ = 0;   ///< For a packet that might be dropped or copied.
  std::shared_ptr<const LaneTables> lanes_;
  LaneMap lane_of_;
  std::vector<Port> ports_;
  std::unique_ptr<PortSelector> selector_;
  LocalAgent* agent_ = nullptr;
  ForwardingTable table_;
  SwitchConfig::Marking fecn_;
  Crossbar crossbar_;
  Runtime& runtime_;
  std::vector<Switch*> neighbours_;
  std::vector<Crossbar::WaitingLanes> waiting_;
  Notices notices_;
  RandomStream random_;
  std::int64_t marked_ = 0;
  std::int64_t replicated_ = 0;
};

}  // namespace inflight
