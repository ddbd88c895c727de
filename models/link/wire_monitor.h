#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "models/link/wire_observer.h"

namespace inflight {

class Statistics;

/// Counts what goes onto one wire, and shows it to observers.
class WireMonitor {
 public:
  /// The packet's head and tail times are set.
  void note(const Packet& packet, LinkPhase phase) {
    busy_ += packet.tail - packet.head;
    last_tail_ = packet.tail;
    Count& count = phase == LinkPhase::Head         ? lanes_[packet.lane]
                   : phase == LinkPhase::LoadReport ? load_reports_
                                                    : flow_control_;
    ++count.packets;
    count.bytes += packet.wire_bytes;
    signals_ += phase == LinkPhase::Head && is_signal(packet.opcode) ? 1 : 0;
    if (rarely(!observers_.empty())) show(packet, phase);
  }

  /// `observer` must outlive the traffic.
  void observe(WireObserver& observer) { observers_.push_back(&observer); }

  Bytes bytes_on(VirtualLane lane) const { return lanes_[lane].bytes; }
  /// Those that have a transport header.
  std::int64_t packets() const;
  /// How long the far end has been receiving by `end`, which is in the latest run of packets or
  /// later.
  Time busy_until(Time end) const { return busy_ - std::max<Time>(last_tail_ - end, 0); }
  void report(Statistics& port, bool is_ethernet) const;

 private:
  struct Count {
    std::int64_t packets = 0;
    Bytes bytes = 0;
  };

  void show(const Packet& packet, LinkPhase phase) const;

  Time busy_ = 0;
  Time last_tail_ = 0;
  std::int64_t signals_ = 0;  ///< Acknowledgements and congestion notifications.
  std::vector<WireObserver*> observers_;
  Count flow_control_;
  std::array<Count, kMaxLanes> lanes_;
  Count load_reports_;
};

}  // namespace inflight
