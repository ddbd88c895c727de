#pragma once

#include <vector>

#include "models/link/wire_monitor.h"
#include "models/stats/level_meter.h"
#include "models/stats/metrics.h"

namespace inflight {

/// A port's statistics for each lane, in a run that keeps them.
class PortMeters {
 public:
  struct LaneMeters {
    explicit LaneMeters(Bytes capacity) : occupancy(capacity) {}

    LevelMeter occupancy;  ///< Of the input buffer, in bytes: from a packet's head to its release.

    LevelMeter reduction;  ///< Packets in it that wait for a slot or an ALU.
    Time no_credit = 0;    ///< An output packet was ready, and the lane lacked credit.
    Time outvoted = 0;     ///< It had credit too, and another lane took the wire.
    Time unmatched = 0;    ///< An input packet had room at its output, and waited for the crossbar.
    Time output_full = 0;  ///< There were input packets, and none had room.
  };

  PortMeters(int lanes, Bytes capacity) {
    for (int lane = 0; lane < lanes; ++lane) lanes_.emplace_back(capacity);
  }

  LaneMeters& operator[](VirtualLane lane) { return lanes_[lane]; }
  const LaneMeters& operator[](VirtualLane lane) const { return lanes_[lane]; }

  /// The output arbiter has run. Until it runs again, these masks of lanes wait.
  void note_arbitration(Time now, unsigned without_credit, unsigned outvoted) {
    note(without_credit_, &LaneMeters::no_credit, now, without_credit);
    note(outvoted_, &LaneMeters::outvoted, now, outvoted);
  }

  /// The same for the crossbar.
  void note_crossbar(Time now, unsigned unmatched, unsigned output_full) {
    note(unmatched_, &LaneMeters::unmatched, now, unmatched);
    note(output_full_, &LaneMeters::output_full, now, output_full);
  }

  /// Adds a node for each lane that has been used.
  void report(Statistics& port, const WireMonitor& wire) const {
    for (int index = 0; index < static_cast<int>(lanes_.size()); ++index) {
      const LaneMeters& meters = lanes_[index];
      const LevelMeter::Summary occupancy = meters.occupancy.summary();
      const Bytes sent = wire.bytes_on(static_cast<VirtualLane>(index));
      if (occupancy.peak == 0 && sent == 0) continue;
      Statistics& lane = port.child(lane_node(index));
      lane.add(metric::kLaneBytesSent, sent);
      lane.add(metric::kPeakBytes, occupancy.peak);
      lane.add_array(metric::kOccupancy, occupancy.bins);
      lane.add(metric::kNoCredit, meters.no_credit);
      lane.add(metric::kLostArbitration, meters.outvoted);
      lane.add(metric::kCrossbarWait, meters.unmatched);
      lane.add(metric::kOutputFull, meters.output_full);
      lane.add(metric::kReductionWait, meters.reduction.summary().raised);
    }
  }

 private:
  struct Waiting {
    Time since = 0;
    unsigned lanes = 0;
  };

  void note(Waiting& waiting, Time LaneMeters::*total, Time now, unsigned lanes) {
    for (unsigned rest = waiting.lanes; rest != 0; rest &= rest - 1)
      lanes_[__builtin_ctz(rest)].*total += now - waiting.since;
    waiting = {now, lanes};
  }

  std::vector<LaneMeters> lanes_;
  Waiting without_credit_;
  Waiting outvoted_;
  Waiting unmatched_;
  Waiting output_full_;
};

}  // namespace inflight
