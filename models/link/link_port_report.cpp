// What a LinkPort tells of itself.

#include <fmt/core.h>

#include "models/link/link_port.h"
#include "models/link/runtime.h"

namespace inflight {

using namespace metric;

void LinkPort::meter_occupancy(VirtualLane lane, Time at, std::int64_t blocks_added) {
  (*meters_)[lane].occupancy.change(calendar_.now(), at, blocks_added * (1 << block_bits_));
}

void LinkPort::report_load(Statistics& node) const {
  node.add(kBusy, busy_ - std::max<Time>(wire_free_ - calendar_.now(), 0));
  node.add(kStalled, waited_ + std::max<Time>(calendar_.now() - stalled_since_, 0));
}

void LinkPort::sample(Statistics& device, Sample part) {
  Statistics& node = node_in(device);
  report_load(node);
  Bytes buffered = 0;
  for (VirtualLane lane = 0; meters_ && lane < lane_count_; ++lane) {
    LevelMeter& occupancy = (*meters_)[lane].occupancy;
    buffered += occupancy.level(calendar_.now());
    if (part == Sample::Peaks) device.add(kRecentPeakBytes, occupancy.take_peak(calendar_.now()));
  }
  if (part == Sample::Levels) node.add(kBuffered, buffered);
}

void LinkPort::report(Statistics& device) const {
  Statistics& node = node_in(device);
  report_load(node);
  node.add(kRate, rate_);
  node.add(kEndedStalls, waited_);
  node.add(kPacketsSent, packets_sent_);
  node.add(kDataPacketsSent, packets_sent_ - signals_sent_);
  node.add(kBytesSent, bytes_sent_);
  node.add(kPacketsReceived, packets_received_);
  node.add(kBytesReceived, bytes_received_);
  node.add(pausing_ ? kPauseFramesSent : kCreditPacketsSent, flow_control_sent_);
  node.add(kDiscards, discards_);
  node.add(kReceiveErrors, receive_errors_);
  node.add(kRemoteErrors, remote_errors_);
  node.add(kRelayErrors, relay_errors_);
  node.add(kTimesDown, times_down_);
  // Only the verdict reads these two, and only of a port that stalled.
  for (VirtualLane lane = 0; node[kStalled] > 0 && lane < lane_count_; ++lane) {
    if (lane > 0 && waited_by_lane_[lane] == 0) continue;
    Statistics& of_lane = node.child(lane_node(lane));
    of_lane.add(kEndedStalls, waited_by_lane_[lane]);
    of_lane.add(kCreditWindow, Bytes{peer_window_[lane]} << block_bits_);
  }
  if (pausing_) return report_pauses(node);
  if (runtime_.statistics) meters_->report(node);
}

void LinkPort::describe_unfinished(const LinkPort& peer, std::vector<std::string>& lines) const {
  for (VirtualLane lane = 0; lane < lane_count_; ++lane) {
    const std::uint32_t balance = ledger_.balance(lane);
    if (!lanes_[lane].empty() && !arbiter_.tables().serves(lane)) {
      lines.push_back(fmt::format(
          "{} lane {} has packets, but no arbitration table gives it weight", path_, lane));
    } else if (pausing_) {
      if (!lanes_[lane].empty()) {
        lines.push_back(
            pausing_->heard.is_paused(calendar_.now(), lane)
                ? fmt::format("{} priority {} is paused by {}", path_, lane, peer.path())
                : fmt::format("{} priority {} has packets to send", path_, lane));
      }
    } else if (!lanes_[lane].empty()) {
      const Packet& packet = lanes_[lane].front(lanes_[lane].next(kNever));
      lines.push_back(fmt::format("{} lane {} needs {} credits for a packet to LID {}, and has {}",
                                  path_, lane, blocks(packet), packet.destination, balance));
    } else if (up_ && balance != peer.return_.window(lane)) {
      lines.push_back(fmt::format("{} lane {} has {} of its {} credits", path_, lane, balance,
                                  peer.return_.window(lane)));
    }
    if (return_.held(lane) != 0) {
      lines.push_back(fmt::format("{} lane {} holds {} blocks in its input buffer", path_, lane,
                                  return_.held(lane)));
    }
  }
}

}  // namespace inflight
