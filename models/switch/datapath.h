#pragma once

#include <string>
#include <vector>

#include "models/link/link_port.h"
#include "models/switch/local_agent.h"
#include "models/switch/switch_plan.h"

namespace inflight {

/// What the blocks of a switch are constructed from.
struct SwitchParts {
  std::string name;
  const SwitchConfig& config;
  const SwitchPlan& plan;
  std::shared_ptr<const LaneTables> tables;
  std::vector<LinkPort*> ports;
  Runtime& runtime;
};

/// Where a switch keeps a packet between its route and its output's queues, and how it gets there.
class Datapath : public EgressScheduler::Client {
 public:
  virtual ~Datapath() = default;

  /// From a head's arrival at `input` until the datapath takes the packet.
  virtual Time input_latency(int input) const = 0;
  /// Whether packets that fall due at one instant must come in the order of their inputs.
  virtual bool wants_port_order() const { return false; }

  /// Takes a packet whose output port and lane are set.
  virtual void enqueue(Packet& packet, int input, Time now) = 0;
  /// Called after the packets of a cycle. Returns the next cycle that it needs, or kNever.
  virtual Time end_cycle(Time /*now*/) { return kNever; }

  /// Everything in the switch that is bound for `output`.
  virtual Bytes backlog(int output) = 0;
  /// The outputs that must all stand still for that lane of `input` to stay full. It is empty if
  /// the lane holds nothing, or is sure to drain a little.
  virtual std::vector<int> outputs_holding(int /*input*/, VirtualLane /*lane*/) const { return {}; }
  virtual void report(Statistics& node) const = 0;
  virtual void sample(Statistics& /*node*/, Sample /*part*/) {}
  virtual void describe_unfinished(std::vector<std::string>& /*lines*/) const {}

  /// Fetches what such a packet will touch: see Event::prefetch.
  virtual void prefetch(int /*input*/, int /*output*/) const {}

  /// `agent` hears when its packets leave.
  void attach(LocalAgent& agent) { agent_ = &agent; }

 private:
  void on_leave(Packet& packet) final { agent_->on_leave(packet); }

  LocalAgent* agent_ = nullptr;
};

}  // namespace inflight
