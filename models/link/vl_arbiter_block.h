#pragma once

#include "models/link/lane_arbiter.h"

namespace inflight {

/// A port's LaneArbiter as a block with an RTL twin (see Twin): rtl/link/ifl_vl_arbiter.sv.
class VlArbiterBlock {
 public:
  struct Config {
    Frequency clock;
    std::shared_ptr<const LaneTables> tables;
  };

  struct Request {
    unsigned contenders;  ///< A mask of the lanes that have a packet and credit for it.
    LaneArbiter::Sizes sizes;
  };

  /// All zero if the tables give none of the contenders weight.
  struct Result {
    bool granted;
    VirtualLane lane;
  };

  static int latency(const Config&) { return 2; }

  explicit VlArbiterBlock(const Config& config) : arbiter_(config.tables) {}

  Result step(const Request& request) {
    const unsigned contenders = request.contenders & arbiter_.tables().served;
    if (contenders == 0) return {false, 0};
    return {true, arbiter_.grant(contenders, request.sizes)};
  }

 private:
  LaneArbiter arbiter_;
};

}  // namespace inflight
