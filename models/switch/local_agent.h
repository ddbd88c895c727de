#pragma once

#include "models/link/egress_queues.h"

namespace inflight {

/// Something inside a switch with a LID of its own: the aggregation node. It reads the input
/// buffers and writes to the output queues by paths of its own, beside the crossbar.
class LocalAgent {
 public:
  /// The switch's side. Ports count from 0.
  class Ports {
   public:
    /// Packets for `lid` go to `agent`, which must outlive the simulation.
    virtual void attach(Lid lid, LocalAgent& agent) = 0;
    virtual void send(int port, Packet& packet, Source source) = 0;
    /// The agent will have read `packet` out of its input buffer by `at`.
    virtual void release(int port, const Packet& packet, Time at) = 0;

    /// A contribution in that input lane begins (+1) or ends (-1) its wait at `at`, for statistics.
    virtual void note_wait(int port, VirtualLane lane, Time at, int step) = 0;
    /// Whether data that the agent has sent is queueing in that output lane.
    virtual bool is_backed_up(int port, VirtualLane lane) const = 0;
    /// Fetch what send() will touch: see Event::prefetch.
    virtual void prefetch_send(int /*port*/, VirtualLane /*lane*/) const {}

   protected:
    ~Ports() = default;
  };

  /// `packet` has wholly arrived and been routed. It holds its credits until it is released.
  virtual void on_packet(int port, Packet& packet) = 0;

  /// A packet that the agent marked kNotify leaves its port now.
  virtual void on_leave(const Packet& packet) = 0;

 protected:
  ~LocalAgent() = default;
};

}  // namespace inflight
