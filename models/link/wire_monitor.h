#pragma once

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
    if (phase == LinkPhase::Head) {
      lanes_[packet.lane].add(packet);
      signals_ += is_signal(packet.opcode) ? 1 : 0;
    } else if (phase == LinkPhase::LoadReport) {
      load_reports_.add(packet);
    } else {
      ++flow_control_packets_;
    }
    if (rarely(is_observed_)) show(packet, phase);
  }

  /// `observer` must outlive the traffic.
  void observe(WireObserver& observer) {
    observers_.push_back(&observer);
    is_observed_ = true;
  }

  Bytes bytes_on(VirtualLane lane) const { return lanes_[lane].bytes; }
  /// Those that have a transport header.
  std::int64_t packets() const;
  /// The time of all packets so far, even of those that have not ended.
  Time busy() const { return busy_; }
  void report(Statistics& port, bool is_ethernet) const;

 private:
  struct Count {
    void add(const Packet& packet) {
      ++packets;
      bytes += packet.wire_bytes;
    }

    std::int64_t packets = 0;
    Bytes bytes = 0;
  };

  void show(const Packet& packet, LinkPhase phase) const;

  Time busy_ = 0;
  std::int64_t signals_ = 0;  ///< Acknowledgements and congestion notifications.
  std::int64_t flow_control_packets_ = 0;
  bool is_observed_ = false;
  std::array<Count, kMaxLanes> lanes_;
  Count load_reports_;
  std::vector<WireObserver*> observers_;
};

}  // namespace inflight
