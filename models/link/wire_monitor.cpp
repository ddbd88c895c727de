#include "models/link/wire_monitor.h"

#include "models/stats/metrics.h"

namespace inflight {

void WireMonitor::show(const Packet& packet, LinkPhase phase) const {
  for (WireObserver* observer : observers_) observer->on_wire(packet, phase);
}

std::int64_t WireMonitor::packets() const {
  std::int64_t total = 0;
  for (const Count& lane : lanes_) total += lane.packets;
  return total;
}

void WireMonitor::report(Statistics& port, bool is_ethernet) const {
  using namespace metric;
  port.add(kPacketsSent, packets() + load_reports_.packets);
  port.add(kDataPacketsSent, packets() - signals_);
  port.add(kLoadReportsSent, load_reports_.packets);
  port.add(kBytesSent, load_reports_.bytes);
  port.add(is_ethernet ? kPauseFramesSent : kCreditPacketsSent, flow_control_packets_);
  for (int index = 0; index < kMaxLanes; ++index) {
    if (lanes_[index].packets == 0) continue;
    port.add(kBytesSent, lanes_[index].bytes);
    if (!is_ethernet) continue;
    Statistics& lane = port.child(lane_node(index));
    lane.add(kLanePacketsSent, lanes_[index].packets);
    lane.add(kLaneBytesSent, lanes_[index].bytes);
  }
}

}  // namespace inflight
