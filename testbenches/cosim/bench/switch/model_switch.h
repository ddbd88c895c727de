#pragma once

#include "models/kernel/calendar.h"
#include "models/link/runtime.h"
#include "models/switch/switch.h"
#include "testbenches/cosim/bench/switch/peer.h"

namespace inflight::switch_bench {

/// An inflight::Switch with the settings of what ifl_switch physically is, on cables of no length.
/// Construct it inside a module.
class ModelSwitch {
 public:
  ModelSwitch(const Build& build, const Traffic& traffic);

  /// Makes cycle 0 the first edge of the model's clock that a call from outside can still reach.
  /// From then on, cycles must keep pace with the kernel, at one a nanosecond.
  void start();
  void send(int port, const Frame& frame);
  /// The next frame from `port`, once its tail has left.
  std::optional<Frame> receive(int port, Cycle now);

 private:
  class Cable final : public LinkEnd {
   public:
    Cable(const std::string& name, ModelSwitch& owner) : LinkEnd(name), owner_(owner) {}

    std::deque<Frame> frames;

   private:
    tlm::tlm_sync_enum nb_transport_fw(Packet& packet, LinkPhase& phase,
                                       sc_core::sc_time& delay) override;
    ModelSwitch& owner_;
  };

  Cycle cycle_of(Time time) const { return divide_up(time - origin_, kNanosecond); }

  const Traffic& traffic_;
  Calendar calendar_{"calendar"};
  Runtime runtime_{calendar_};
  Switch switch_;
  std::deque<Cable> cables_;
  Time origin_ = 0;
};

}  // namespace inflight::switch_bench
